"""The parts of one batch as a single run of typed chunks, under the contract's column names."""

import hashlib
import json
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain, repeat

import pyarrow as pa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.hive import with_masked_folders
from airflow_contracts.base.overlap import read_ahead
from airflow_contracts.base.runtime import CHUNK_BYTES
from airflow_contracts.connectors.chunk import Chunk, undeclared_array
from airflow_contracts.connectors.endings import Follower
from airflow_contracts.connectors.envelopes import KeysSeen, NoColumnsError, with_foreign_objects_malformed
from airflow_contracts.connectors.files.delimited import DelimitedReader
from airflow_contracts.connectors.folder_columns import with_folder_columns
from airflow_contracts.connectors.joined import Piece, joined, runs
from airflow_contracts.connectors.message_members import with_extra_members_malformed, with_surplus_members_malformed
from airflow_contracts.connectors.part import Part, Provenance
from airflow_contracts.connectors.records import Header, Places, Reader, Records, UnreadableError
from airflow_contracts.connectors.undeclared import UndeclaredName, UndeclaredNames
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.required import Required
from airflow_contracts.contract.types.aliases import TwoValuesError, cells_of
from airflow_contracts.contract.types.cells import Cells
from airflow_contracts.contract.types.column import Column, folded
from airflow_contracts.contract.types.json import TooSparseError
from airflow_contracts.contract.types.nested import Field, published_type, read_field

_WORTH_A_THREAD = 64 * 1024
_JOINED_SHARE = 8
"""Joined files make a chunk this many times smaller than others."""


class Batch:
    """Reads a batch's parts as chunks.

    It learns their columns from the headers when it is opened, and from JSON records as they are read.
    """

    def __init__(self, contract: Contract, parts: Sequence[Part]) -> None:
        self.contract = contract
        self.parts = parts
        self.absent: dict[str, list[Part]] = {}
        """For each declared column, the files whose header lacks it."""
        self.possible_renames: set[str] = set()
        """The absent columns whose file has an undeclared one."""
        self.headers = 0
        self.totals: Mapping[str | None, Sequence[int]] = {}
        """The quarantined lines of sums, by their chunks' file. They are known once the rows are judged."""
        self._declared = contract.names_by_source_key
        self._is_closed = contract.extra_columns == "block" and "extra_columns" not in contract.warn
        self._never_seen = set(contract.columns)
        self._has_records = False
        self._readers: list[Reader] = []
        self._undeclared = UndeclaredNames()
        self._members = {path.name: UndeclaredNames(path) for path in contract.paths if path.type == "object"}
        self._types: dict[str, set[pa.DataType]] = {}

    def open(self) -> None:
        for file, opener in [(file, file.opener()) for file in self.parts]:
            with _name_file_in_errors(file):
                self._readers.append(opener(self.contract.dialect, self._declared))
                self._note_header(file, self._readers[-1])

    def rewind(self) -> None:
        """Start new readers, for another pass."""
        self._readers = [part.opener()(self.contract.dialect, self._declared) for part in self.parts]

    def chunks(
        self, chunk_bytes: int = CHUNK_BYTES, only: Sequence[Column] = (), *, joins_files: bool = False
    ) -> Generator[Chunk, None, None]:
        columns = list(dict.fromkeys(map(self.contract.column_holding, only)) or self.contract.columns.values())
        # How many members a nested value may have depends on its chunk's size.
        joins_files &= all(column.type not in ("array", "object") for column in columns)
        with closing(self._pieces(chunk_bytes, columns, only=bool(only), joins_files=joins_files)) as pieces:
            for run in runs(pieces, chunk_bytes // _JOINED_SHARE + 1):
                with _name_file_in_errors(run[0].part):
                    chunk = self._chunk_of(run, columns)
                yield chunk

    def _chunk_of(self, run: Sequence[Piece], columns: list[Column]) -> Chunk:
        first = run[0]
        records, pieces = joined(run, self.contract.dialect) if len(run) > 1 else (first.records, [])
        whole = replace(with_folder_columns(records, first.folders, columns), folders=first.folders)
        chunk = self._typed_chunk(whole, first.first_row, first.part, columns)
        if pieces:
            return replace(chunk, file=None, pieces=pieces)
        if first.follower:
            first.follower.see(records, chunk.fields.values())
        return replace(chunk, text_header=first.header if first.header.delimiter else None)

    def _pieces(
        self, chunk_bytes: int, columns: list[Column], *, only: bool, joins_files: bool
    ) -> Generator[Piece, None, None]:
        row = 1
        for file, reader in zip(self.parts, self._readers, strict=True):
            first_row = row
            # Any key can make a message malformed. Other records with no header come from files.
            needs_all_keys = self._is_closed and reader.header.names is None and not file.is_file
            wanted = _keys_of(columns, reader.header) if only and not needs_all_keys else []
            parsing = (records for records in reader.records(chunk_bytes, wanted))
            folders = _folders_of(file, reader.header)
            text_header = reader.header if reader.header.delimiter else None
            has_own_keys = reader.header.names is None and not only
            keys = KeysSeen(self._declared) if file.is_file and has_own_keys else None
            checks_footer = self.contract.dialect.footer and self.contract.dialect.check_footer and not only
            follower = Follower(text_header) if text_header and checks_footer else None
            may_join = joins_files and isinstance(reader, DelimitedReader) and not follower
            in_folders = {key: value for key, value in folders.items() if key in self._declared}
            is_small = file.is_file and 0 < file.size < _WORTH_A_THREAD
            with _name_file_in_errors(file), closing(parsing) if is_small else read_ahead(parsing) as parsed:
                for records in parsed:
                    if keys:
                        keys.see(records)
                    own_folders = records.folders or folders
                    own = self._without_foreign(records, own_folders) if has_own_keys else records
                    if self._is_closed and own.are_messages:
                        own = with_extra_members_malformed(own, self.contract)
                    own = replace(own, places=self._places(records, file, row - first_row + 1))
                    joins = may_join and row == first_row and own.places and not len(own.malformed)
                    kind = (tuple(own.cells), in_folders) if joins else None
                    yield Piece(file, reader.header, own, row, own_folders, follower, kind)
                    row += records.size
                if keys:
                    keys.confirm_records()
                if follower and reader.header.footer_start:
                    follower.confirm_footer(list(reader.header.footer_start), self.contract)

    @property
    def skipped_lines(self) -> int:
        """Titles, footers and repeated headers."""
        return sum(reader.header.title_lines + reader.header.footer_lines for reader in self._readers)

    @property
    def tombstones(self) -> int:
        return sum(reader.header.tombstones for reader in self._readers)

    @property
    def addresses(self) -> list[str]:
        return [shown_address(part, self.contract) for part in self.parts]

    @property
    def undeclared(self) -> list[UndeclaredName]:
        """The undeclared columns, and then the undeclared members of objects."""
        return list(chain(self._undeclared, *self._members.values()))

    @property
    def lacking(self) -> list[str]:
        """The declared columns that a header lacks, or that no record of JSON has."""
        unseen = self._never_seen if self._has_records and not self.headers else set()
        return [name for name in self.contract.columns if name in self.absent or name in unseen]

    def columns_digest(self) -> str | None:
        difference = [sorted(self.absent), sorted(folded(one.path) for one in self.undeclared)]
        return hashlib.sha256(json.dumps(difference).encode()).hexdigest()[:16] if any(difference) else None

    def provenance(self) -> list[Provenance]:
        headers = chain((reader.header for reader in self._readers), repeat(Header(None)))
        sources = [header.describing(file.provenance()) for file, header in zip(self.parts, headers, strict=False)]
        return [replace(one, totals=self.totals.get(one.address if len(sources) > 1 else None, ())) for one in sources]

    def schema(self) -> pa.Schema:
        """The schema of the published rows, given what has been read so far."""
        members = self._published_members()
        declared = [pa.field(name, published_type(column, members)) for name, column in self.contract.columns.items()]
        return pa.schema([*declared, *self._published_fields()])

    def _published_fields(self) -> list[pa.Field]:
        """A column keeps its own type only where every file agrees on it, and is text otherwise."""
        if self.contract.extra_columns != "keep":
            return []
        agreed = {key: next(iter(types)) for key, types in self._types.items() if len(types) == 1}
        typed = agreed if self.headers == len(self.parts) else {}
        return [pa.field(one.name, typed.get(folded(one.name), pa.large_string())) for one in self._undeclared]

    def _published_members(self) -> dict[str, list[str]]:
        kept = self._members if self.contract.extra_columns == "keep" else {}
        return {path: [one.name for one in names] for path, names in kept.items()}

    def _note_header(self, file: Part, reader: Reader) -> None:
        header = reader.header
        if header.names is None:
            return
        self.headers += 1
        self._refuse_foreign_dictionaries(header)
        extra = [name for name in header.names if folded(name) not in self._declared]
        for name in extra:
            self._undeclared.note(name, is_key=header.from_keys)
            self._types.setdefault(folded(name), set()).add(header.types.get(name, pa.large_string()))
        present = {self._declared.get(key) for key in (*map(folded, header.names), *_folders_of(file, header))}
        for name in self.contract.columns.keys() - present:
            self.absent.setdefault(name, []).append(file)
            if extra:
                self.possible_renames.add(name)

    def _refuse_foreign_dictionaries(self, header: Header) -> None:
        """As columns, and so in the quarantine, such a dictionary cannot be told from a row of nulls."""
        foreign = [number for keys, number in header.key_sets.items() if keys and keys.isdisjoint(self._declared)]
        has_records = any(not keys.isdisjoint(self._declared) for keys in header.key_sets)
        blocking = (rule for rule in self.contract.rules_of(Required) if not self.contract.only_warns(rule))
        is_caught = any(rule.column.name in self.contract.columns for rule in blocking)
        if foreign and has_records and self.contract.rules and not is_caught:
            raise UsageError(
                f"Item {min(foreign):,} of the source has none of the contract's columns, and may be an error's body. "
                "Leave it out, or make a column required so that it is quarantined."
            )

    def _without_foreign(self, records: Records, folders: Mapping[str, str | None]) -> Records:
        if not self.contract.rules:
            return records  # it only picks one column of another's file, which a record may well lack
        return with_foreign_objects_malformed(records, self._declared.keys(), folders.keys())

    def _places(self, records: Records, part: Part, first: int) -> Places | None:
        if part.is_file and not part.has_places:
            return None  # the lines of a table's kept copy mean nothing to its producer
        needs_numbers = part.has_places and len(self.parts) > 1
        return records.places or (Places("record", first) if needs_numbers else None)

    def _others(self, records: Records) -> dict[str, Cells]:
        return {name: one for name, one in records.cells.items() if folded(name) not in self._declared}

    def _typed_chunk(self, records: Records, row: int, file: Part, columns: list[Column]) -> Chunk:
        fields = _fields_of(records, columns)
        objects = {self._members[path]: field for path, field in fields.items() if path in self._members}
        if records.are_messages and not self._is_closed:
            narrower = with_surplus_members_malformed(records, self._others(records), self._undeclared, objects)
            if narrower:
                records = narrower
                fields = _fields_of(records, columns)
        self._undeclared.see(self._others(records))
        by_key = {folded(name): cells for name, cells in records.cells.items()}
        self._never_seen.difference_update(map(self._declared.get, by_key))
        self._has_records = True
        if not (self._is_closed and records.are_messages):
            for members, field in objects.items():
                members.see(fields[field.column.name].others, only_noted=records.are_messages)
        undeclared = {
            field.name: undeclared_array(by_key.get(folded(field.name)), field.type, records.size)
            for field in self._published_fields()
        }
        address = file.address if len(self.parts) > 1 else None
        return Chunk(row, address, records, fields, undeclared, self._published_members())


def shown_address(part: Part, contract: Contract) -> str:
    """For a report: without the personal values that its folders' names may hold."""
    return with_masked_folders(part.address, contract.personal_source_keys)


def _folders_of(part: Part, header: Header) -> dict[str, str | None]:
    return header.describing(Provenance(part.address)).folders if part.is_file else {}


def _fields_of(records: Records, columns: list[Column]) -> dict[str, Field]:
    by_key = {folded(name): cells for name, cells in records.cells.items()}
    top_level = (read_field(column, cells_of(column, by_key, records.size), records.size) for column in columns)
    return {field.column.name: field for parent in top_level for field in parent.walk()}


def _keys_of(columns: Sequence[Column], header: Header) -> list[str]:
    """The columns' folded names in one file. Empty if those may differ from record to record."""
    if header.names is None and any(column.aliases for column in columns):
        return []
    names = list(map(folded, header.names or ()))
    return [next((key for key in names if key in own.source_keys), own.source_keys[0]) for own in columns]


@contextmanager
def _name_file_in_errors(file: Part) -> Iterator[None]:
    try:
        yield
    except NoColumnsError as error:
        raise NoColumnsError(f"{file.label} cannot be read: {error}") from None
    except (UnreadableError, TwoValuesError) as error:
        raise UnreadableError(f"{file.label} cannot be read: {error}") from None
    except TooSparseError:
        reason = "its objects have too many different keys. Leave that column undeclared, and it is kept as JSON"
        raise UnreadableError(f"{file.label} cannot be read: {reason}") from None
