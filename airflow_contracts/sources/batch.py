"""The files of one batch as a single run of typed chunks, under the contract's column names."""

import hashlib
import json
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from airflow_contracts.contract import Contract
from airflow_contracts.sources.files import SourceFile
from airflow_contracts.sources.formats import reader_class
from airflow_contracts.sources.records import CHUNK_BYTES, Reader, Records, UnreadableError, check_width
from airflow_contracts.values.cells import Cells, Typed
from airflow_contracts.values.column import Column, folded


@dataclass(frozen=True)
class Chunk:
    first_row: int
    file: str | None
    """Named only where the batch has several."""
    records: Records
    cells: Mapping[str, Cells]
    typed: Mapping[str, Typed]
    undeclared: Mapping[str, pa.Array]

    @property
    def size(self) -> int:
        return self.records.size

    @property
    def values(self) -> dict[str, pl.Series]:
        return {name: typed.values for name, typed in self.typed.items()}


class Batch:
    """Its attributes are known from the headers once it is opened, and from JSON as that is read."""

    def __init__(self, contract: Contract, files: Sequence[SourceFile]) -> None:
        self.contract = contract
        self.files = files
        self.absent: dict[str, list[SourceFile]] = {}
        """For each declared column, the files whose header lacks it."""
        self.undeclared: dict[str, str] = {}
        """By folded name, the first spelling."""
        self.possible_renames: set[str] = set()
        """The absent columns whose file has an undeclared one."""
        self.headers = 0
        self.title_lines = 0
        self._declared = {folded(name): name for name in contract.columns}
        self._readers: list[Reader] = []
        self._types: dict[str, set[pa.DataType]] = {}

    def open(self) -> None:
        for file, reader in [(file, reader_class(file)) for file in self.files]:
            with _naming(file):
                self._readers.append(reader(file, self.contract.dialect, self._declared))
                self._note_header(file, self._readers[-1])

    def chunks(self, chunk_bytes: int = CHUNK_BYTES, only: Column | None = None) -> Generator[Chunk, None, None]:
        row = 1
        for file, reader in zip(self.files, self._readers, strict=True):
            with _naming(file):
                for records in reader.records(chunk_bytes, folded(only.name) if only else None):
                    yield self._typed(records, row, file, [only] if only else list(self.contract.columns.values()))
                    row += records.size

    def columns_digest(self) -> str | None:
        difference = [sorted(self.absent), sorted(self.undeclared)]
        return hashlib.sha256(json.dumps(difference).encode()).hexdigest()[:16] if any(difference) else None

    def confirm_unchanged(self) -> None:
        for file in self.files:
            file.confirm_unchanged()

    def undeclared_fields(self) -> list[pa.Field]:
        """A column keeps its own type only where every file agrees on it, and is text otherwise."""
        if self.contract.extra_columns != "keep":
            return []
        agreed = {key: next(iter(types)) for key, types in self._types.items() if len(types) == 1}
        typed = agreed if self.headers == len(self.files) else {}
        return [pa.field(name, typed.get(key, pa.large_string())) for key, name in self.undeclared.items()]

    def _note_header(self, file: SourceFile, reader: Reader) -> None:
        header = reader.header
        if header.names is None:
            return
        self.headers += 1
        self.title_lines += header.title_lines
        extra = self._note_names(header.names)
        for name in extra:
            kind = header.types.get(name, pa.large_string())
            self._types.setdefault(folded(name), set()).add(kind)
        for key in self._declared.keys() - map(folded, header.names):
            self.absent.setdefault(self._declared[key], []).append(file)
            if extra:
                self.possible_renames.add(self._declared[key])

    def _note_names(self, names: Sequence[str]) -> list[str]:
        extra = [name for name in names if folded(name) not in self._declared]
        for name in extra:
            self.undeclared.setdefault(folded(name), name)
        check_width(len(self.undeclared))
        return extra

    def _typed(self, records: Records, row: int, file: SourceFile, columns: list[Column]) -> Chunk:
        self._note_names(list(records.cells))
        by_key = {folded(name): cells for name, cells in records.cells.items()}
        cells = {name: by_key[key] for key, name in self._declared.items() if key in by_key}
        typed = {c.name: cells[c.name].typed(c) if c.name in cells else Typed.absent(c, records.size) for c in columns}
        undeclared = {
            field.name: _published(by_key.get(folded(field.name)), field.type, records.size)
            for field in self.undeclared_fields()
        }
        return Chunk(row, str(file.location) if len(self.files) > 1 else None, records, cells, typed, undeclared)


def _published(cells: Cells | None, kind: pa.DataType, size: int) -> pa.Array:
    if cells is None:
        return pa.nulls(size, kind)
    array = cells.undeclared()
    return array if array.type == kind else cells.shown(pl.int_range(size, eager=True)).to_arrow()


@contextmanager
def _naming(file: SourceFile) -> Iterator[None]:
    try:
        yield
    except UnreadableError as flaw:
        raise UnreadableError(f"{file.location.name} cannot be read: {flaw}") from None
