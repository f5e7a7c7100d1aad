"""The digests of each step's rows, as Parquet files. Those that are missing are made again from its rows."""

import io
import json
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import IO, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import FORMAT
from airflow_contracts.base.specs import File
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.deduplicate.digests import DIGESTS, ROW
from airflow_contracts.contract.rules.deduplicate.keys import Fate
from airflow_contracts.contract.rules.deduplicate.rules import Deduplicate
from airflow_contracts.contract.types.cells import no_positions, typed_text
from airflow_contracts.store import layout
from airflow_contracts.store.accepted import parts_in
from airflow_contracts.store.key_holders import Holder

_ROWS_IN_GROUP = 250_000
_SUFFIX = ".parquet"


class _Name(NamedTuple):
    attempt: str
    fate: str
    key_form: str
    row_form: str

    def __str__(self) -> str:
        return "~".join(self) + _SUFFIX


class KeyFile(NamedTuple):
    file: Location | None
    is_complete: bool
    """False where some copy of the step's rows might go unrecognised."""


class KeyFiles:
    """A contract's, in the form that its columns have today. They are in a folder for each day, and expire with it."""

    def __init__(self, contract_folder: Location, contract: Contract) -> None:
        self._folder = contract_folder / layout.KEYS
        self._contract = contract
        (rule,) = contract.rules_of(Deduplicate)
        self._digester = rule.digester(self.secret)
        self._listed: dict[Location, dict[str, list[_Name]]] = {}

    @cached_property
    def secret(self) -> str:
        file = self._folder / layout.SECRET
        if (stored := layout.read_json(file)) is None:
            layout.write_new(file, json.dumps({"format": FORMAT, "secret": secrets.token_hex(16)}).encode())
            stored = layout.read_json(file)
        if stored is None:
            raise StoreError(f"{file} is damaged. Restore it, or delete it to have the keys made again.")
        return str(stored["secret"])

    def place(self, attempt: str, as_of: datetime, fate: Fate) -> Location:
        return self._folder / as_of.date().isoformat() / str(self._name(attempt, fate))

    def of(self, holder: Holder, fate: Fate) -> KeyFile:
        if not (holder.has_published if fate == "published" else holder.copies_of):
            return KeyFile(None, is_complete=True)
        file = self.place(holder.attempt, holder.as_of, fate)
        exact = self._name(holder.attempt, fate)
        names = self._names_in(file.parent).setdefault(holder.attempt, [])
        if exact not in names and self._made_again(holder, fate, file):
            names.append(exact)
        if exact in names:
            return KeyFile(file, is_complete=True)
        # Without the rows, keys from before a change of columns still know most copies, and never a false one.
        older = (file.parent / str(name) for name in names if (name.fate, name.key_form) == (fate, exact.key_form))
        return KeyFile(next(older, None), is_complete=False)

    def list_again(self) -> None:
        self._listed.clear()

    def _name(self, attempt: str, fate: Fate) -> _Name:
        return _Name(attempt, fate, self._digester.key_form, self._digester.row_form)

    def _names_in(self, day: Location) -> dict[str, list[_Name]]:
        if day not in self._listed:
            self._listed[day] = {}
            for name in layout.names_in(day):
                parts = name.removesuffix(_SUFFIX).split("~")
                if name.endswith(_SUFFIX) and len(parts) == len(_Name._fields):
                    self._listed[day].setdefault(parts[0], []).append(_Name._make(parts))
        return self._listed[day]

    def _made_again(self, holder: Holder, fate: Fate, file: Location) -> bool:
        if holder.folder is None:
            return False
        rows = holder.folder / (layout.ACCEPTED if fate == "published" else layout.SKIPPED_ROWS)
        with faults_as(StoreError, f"read {rows}"):
            parts = [SourceFile(part, File(part.path), part.fs.info(part.path)) for part in parts_in(rows)]
            batch = Batch(self._contract, parts)
            batch.open()
            found = (self._digester.digests(self._as_typed_today(chunk).rows) for chunk in batch.chunks())
            digests = [frame.filter("has_key").select(ROW) for frame in found]
        if not any(map(len, digests)):
            return False
        data = io.BytesIO()
        write_keys(data, digests)
        layout.write_new(file, data.getvalue())  # whole, since others may read it at once
        return True

    def _as_typed_today(self, chunk: Chunk) -> Chunk:
        """What was published as text is read as its source would now be."""
        fields = dict(chunk.fields)
        for name, column in self._contract.columns.items():
            field = fields[name]
            if field.cells and not column.parts:
                stored = field.cells.undeclared()
                if column.type != "string" and stored.type in (pa.string(), pa.large_string()):
                    values = typed_text(pl.Series("", stored), column, self._contract.dialect, delimited=True).values
                else:
                    values = chunk.retyped(column)
                fields[name] = replace(field, typed=replace(field.typed, values=values), unread=no_positions())
        return replace(chunk, fields=fields)


def write_keys(out: IO[bytes], digests: Iterable[pl.DataFrame]) -> None:
    """Digests do not compress. Each row group is sorted, which makes a search through it several times faster."""
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
    with pq.ParquetWriter(out, pl.DataFrame(schema=DIGESTS).to_arrow().schema, **options) as writer:
        for frame in filter(len, digests):
            writer.write_table(frame.sort("high").to_arrow(), _ROWS_IN_GROUP)


def read_keys(file: Location, wanted: np.ndarray | None) -> pl.DataFrame:
    """``wanted`` has values of ``high``, sorted. Memory follows what is found, and not the file."""
    reading = faults_as(StoreError, f"read {file} (if it is damaged, delete it, and it is made again)")
    with reading, file.fs.open(file.path, "rb") as raw:
        found = _matching(pq.ParquetFile(raw, page_checksum_verification=True), wanted)
        return pl.concat([pl.DataFrame(schema=DIGESTS), *found])


def _matching(stored: pq.ParquetFile, wanted: np.ndarray | None) -> Iterator[pl.DataFrame]:
    for group in range(stored.num_row_groups):
        if wanted is None:
            yield pl.DataFrame(stored.read_row_group(group))
            continue
        highs = stored.read_row_group(group, ["high"]).column(0).to_numpy()
        is_wanted = wanted.take(np.searchsorted(wanted, highs), mode="clip") == highs
        if is_wanted.any():
            yield pl.DataFrame(stored.read_row_group(group)).filter(is_wanted)
