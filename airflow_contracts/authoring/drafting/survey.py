"""Reads a sample to its end with the gate's own readers, and keeps a profile of each column."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import polars as pl

from airflow_contracts.authoring.drafting import layout, names
from airflow_contracts.authoring.drafting.envelopes import records_path
from airflow_contracts.authoring.drafting.folders import folder_cells, with_folders
from airflow_contracts.authoring.drafting.personal import is_like_a_person, is_personal_value
from airflow_contracts.authoring.drafting.profile import Profile, text_of
from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.endings import Follower
from airflow_contracts.connectors.files.doubts import DoubtError
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.footer import LAST_ROWS, Ending, Lines, may_be_sums
from airflow_contracts.connectors.files.formats import format_of, opener_of
from airflow_contracts.connectors.files.header import HEAD_BYTES
from airflow_contracts.connectors.files.text import EncodingError, TextFile, check_is_text
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.records import Reader, Records, UnreadableError, check_width
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import Dialect, folded

_DELIMITED = ("csv", "tsv", "txt")
_JSON = ("json", "jsonl", "ndjson")
_CHUNK_BYTES = 4 * 1024 * 1024
_KEYS_TRIED = 8


class UnsettledError(UsageError):
    """The sample can be read only once ``csv.quote`` or ``csv.escape`` is set."""

    def __init__(self, subject: str, doubt: DoubtError) -> None:
        super().__init__(f"{subject} cannot be read: {doubt}. For init, give it as --{doubt.setting}.")
        self.doubt = doubt


@dataclass
class Survey:
    dialect: Dialect
    """The settings that the sample was read with."""
    columns: dict[str, Profile] = field(default_factory=dict)
    rows: int = 0
    """Well-formed records only."""
    malformed: int = 0
    delimiters: set[str] = field(default_factory=set)
    unique: list[Profile] = field(default_factory=list)
    """The candidate keys that never repeat a value."""
    footers: list[int] = field(default_factory=list)
    """For each delimited file or sheet that has records, how many of the last ones look like a footer."""
    ends_like_a_total: bool = False
    may_end_in_sums: bool = False
    """Whether a last line may be totals with no label, which only the columns' types can show."""
    may_use_quotes: bool = False
    """Whether a cell is wholly in quotes that were read as text, or a last record opens one, as if cut short."""

    def note(self, ending: Ending) -> None:
        if lines := ending.lines:
            self.footers.append(ending.footer_size)
            self.ends_like_a_total |= ending.has_total
            self.may_end_in_sums |= any(may_be_sums(lines, at) for at in range(len(lines))[-LAST_ROWS * 2 :])
            self.may_use_quotes |= any(cell.startswith('"') for cell in lines[-1])


def envelope_of(file: Part, dialect: Dialect) -> str | None:
    """A line of JSON Lines is always taken for a record."""
    if not isinstance(file, SourceFile) or format_of(file) != "json":
        return None
    with _as_usage_error(file.label):
        return records_path(TextFile(file, dialect.encoding).head(HEAD_BYTES))


def survey(files: Sequence[Part], dialect: Dialect, *, trust_header: bool) -> Survey:
    found = Survey(dialect)
    keys: _CandidateKeys | None = None
    for file, folders in zip(files, folder_cells(files), strict=True):
        with _as_usage_error(file.label):
            reader = _open_reader(file, found, trust_header=trust_header)
            _add_columns(found, reader.header.names or ())
            follower = Follower(reader.header)
            for own in reader.records(_CHUNK_BYTES, ()):
                if reader.header.delimiter:
                    follower.see(own)
                records = with_folders(own, folders)
                _add_columns(found, list(records.cells))
                _add_records(found, records)
                if keys is None and found.columns:
                    keys = _CandidateKeys(_possible_keys(found)[:_KEYS_TRIED])
                if keys:
                    keys.see(records)
            found.note(follower.ending())
    if keys:
        found.unique = [found.columns[name] for name in keys.unique()]
    if not (found.rows and found.columns):
        raise UsageError("The sample has no well-formed record to learn from. Give one that has some.")
    return found


def with_sums(found: Survey, files: Sequence[Part], draft: Contract) -> Survey:
    """Reads the sample again, with the types that it has been found to have."""
    typed = replace(found, footers=[])
    for file in files:
        batch = Batch(draft, [file])
        follower: Follower | None = None
        with _as_usage_error("The sample"):
            batch.open()
            for chunk in batch.chunks(_CHUNK_BYTES):
                if chunk.text_header:
                    follower = follower or Follower(chunk.text_header)
                    follower.see(chunk.records, chunk.fields.values())
        if follower:
            typed.note(follower.ending())
    return typed


class _CandidateKeys:
    """Compares hashes, not values. At worst, a collision keeps a key out of the draft."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._hashes = {name: [pl.Series(dtype=pl.UInt64)] for name in columns}

    def see(self, records: Records) -> None:
        for name, cells in records.cells.items():
            key = folded(name)
            if key not in self._hashes:
                continue
            hashes = text_of(cells).drop_nulls().hash()
            if _all_differ(hashes):
                self._hashes[key].append(hashes)
            else:
                del self._hashes[key]

    def unique(self) -> list[str]:
        return [name for name, chunks in self._hashes.items() if _all_differ(pl.concat(chunks))]


def _all_differ(hashes: pl.Series) -> bool:
    return hashes.n_unique() == len(hashes)


def _open_reader(file: Part, found: Survey, *, trust_header: bool) -> Reader:
    if not isinstance(file, SourceFile):
        return file.opener()(Dialect(), {})
    delimiter: str | None = None
    lines: Lines = ()
    if format_of(file) in (*_DELIMITED, *_JSON):
        head = TextFile(file, found.dialect.encoding).head(HEAD_BYTES)
        check_is_text(head)
        if format_of(file) in _DELIMITED:
            delimiter, lines = layout.delimited_lines(head, found.dialect)
            found.delimiters.add(delimiter)
    elif format_of(file) == "xlsx":
        lines = layout.sheet_lines(file)
    dialect = replace(found.dialect, delimiter=delimiter)
    header = layout.header_in(lines, trusted=trust_header) if lines else ()
    reader = opener_of(file)(dialect, {folded(name): name for name in header if name.strip()})
    return reader if trust_header or lines else _WithoutPersonalKeys(reader)


class _WithoutPersonalKeys:
    """Refuses JSON objects that map people to their data, whose keys would be copied into the draft."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.header = reader.header

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        for records in self._reader.records(chunk_bytes, only):
            # A key such as @timestamp is not an e-mail address.
            are_people = bool(records.cells) and all(map(is_like_a_person, records.cells))
            if are_people or any(is_personal_value(name.removeprefix("@")) for name in records.cells):
                raise UnreadableError("its keys look like personal data. Pass --header if they are the columns' names")
            yield records


def _add_columns(found: Survey, spellings: Sequence[str]) -> None:
    for name in filter(folded, spellings):
        found.columns.setdefault(folded(name), Profile(name.strip()))
    check_width(len(found.columns))


def _possible_keys(found: Survey) -> list[str]:
    """The likeliest first: id, then names that end like a key's, then the first column."""
    named = [key for key, column in found.columns.items() if names.ends_in(column.name, names.KEY)]
    return list(dict.fromkeys([*sorted(named, key=lambda key: key != "id"), *list(found.columns)[:1]]))


def _add_records(found: Survey, records: Records) -> None:
    found.rows += records.size - len(records.malformed)
    found.malformed += len(records.malformed)
    for name, cells in records.cells.items():
        if profile := found.columns.get(folded(name)):
            profile.see(cells)
        if found.dialect.quote == "none":
            found.may_use_quotes |= text_of(cells).str.contains('^".*"$').any()


@contextmanager
def _as_usage_error(subject: str) -> Iterator[None]:
    try:
        yield
    except EncodingError as error:
        raise UsageError(
            f"{subject} cannot be read: {error.problem}. "
            "Name its encoding with --encoding, such as cp1252 or utf-16-le."
        ) from None
    except DoubtError as doubt:
        raise UnsettledError(subject, doubt) from None
    except UnreadableError as error:
        hint = " For init, give json.records as --records." if "json.records" in str(error) else ""
        raise UsageError(f"{subject} cannot be read: {error}.{hint}") from None
