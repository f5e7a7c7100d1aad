"""Reads a sample to its end with the gate's own readers, and keeps a profile of each column."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from airflow_contracts.authoring.drafting import layout, names
from airflow_contracts.authoring.drafting.personal import is_like_a_person
from airflow_contracts.authoring.drafting.profile import Profile, text_of
from airflow_contracts.authoring.drafting.repeats import HOLDING, Repeats
from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.scratch import scratch_file
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.formats import format_of, opener_of
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.records import Reader, Records, UnreadableError, check_width
from airflow_contracts.contract.types.column import Dialect, folded
from airflow_contracts.engine.verdict.masking import looks_personal

_DELIMITED = ("csv", "tsv", "txt")
_CHUNK_BYTES = 4 * 1024 * 1024
_KEYS_TRIED = 8


@dataclass
class Survey:
    columns: dict[str, Profile] = field(default_factory=dict)
    rows: int = 0
    """Those that are not malformed."""
    malformed: int = 0
    encoding: str | None = None
    delimiters: set[str] = field(default_factory=set)
    unique: list[Profile] = field(default_factory=list)
    """Of the columns that may be keys, those that never repeat."""


def survey(files: Sequence[Part], *, trust_header: bool) -> Survey:
    found = Survey()
    with _naming("The sample"):
        texts = [f for f in files if isinstance(f, SourceFile) and format_of(f) not in ("parquet", "xlsx")]
        found.encoding = layout.encoding_of(texts)
    with ExitStack() as stack:
        repeats = [Repeats(stack.enter_context(scratch_file(HOLDING))) for _ in range(_KEYS_TRIED)]
        keys: dict[str, Repeats] = {}
        for file in files:
            with _naming(file.label):
                reader = _opened(file, found, trust_header=trust_header)
                _note_columns(found, reader.header.names or ())
                for records in reader.records(_CHUNK_BYTES, None):
                    _note_columns(found, list(records.cells))
                    keys = keys or dict(zip(_possible_keys(found), repeats, strict=False))
                    _see(found, records, keys)
        found.unique = [found.columns[key] for key, seen in keys.items() if not seen.found()]
    if not (found.rows and found.columns):
        raise UsageError("The sample has no well-formed record to learn from. Give one that has some.")
    return found


def _opened(file: Part, found: Survey, *, trust_header: bool) -> Reader:
    if not isinstance(file, SourceFile):
        return file.opener()(Dialect(), {})
    dialect, lines = Dialect(encoding=found.encoding), None
    if format_of(file) in _DELIMITED:
        delimiter, lines = layout.delimited_lines(file, found.encoding)
        dialect = replace(dialect, delimiter=delimiter)
        found.delimiters.add(delimiter)
    elif format_of(file) == "xlsx":
        lines = layout.sheet_lines(file)
    header = layout.header_in(lines, trusted=trust_header) if lines else ()
    reader = opener_of(file)(dialect, {folded(name): name for name in header if name.strip()})
    return reader if trust_header or lines else _WithoutPersonalKeys(reader)


class _WithoutPersonalKeys:
    """A JSON object may be a map from people to their data, and not a record."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.header = reader.header

    def records(self, chunk_bytes: int, only: str | None) -> Iterator[Records]:
        for records in self._reader.records(chunk_bytes, only):
            # Keys such as @timestamp are no addresses.
            are_people = bool(records.cells) and all(map(is_like_a_person, records.cells))
            if are_people or any(looks_personal(name.removeprefix("@")) for name in records.cells):
                raise UnreadableError("its keys look like personal data. Pass --header if they are the columns' names")
            yield records


def _note_columns(found: Survey, spellings: Sequence[str]) -> None:
    for name in filter(folded, spellings):
        found.columns.setdefault(folded(name), Profile(name.strip()))
    check_width(len(found.columns))


def _possible_keys(found: Survey) -> list[str]:
    """The likeliest first: id, then names that end like a key's, then the first column."""
    named = [key for key, column in found.columns.items() if names.ends_in(column.name, names.KEY)]
    return list(dict.fromkeys([*sorted(named, key=lambda key: key != "id"), *list(found.columns)[:1]]))


def _see(found: Survey, records: Records, keys: dict[str, Repeats]) -> None:
    found.rows += records.size - len(records.malformed)
    found.malformed += len(records.malformed)
    for name, cells in records.cells.items():
        if profile := found.columns.get(folded(name)):
            profile.see(cells)
        if repeats := keys.get(folded(name)):
            repeats.see(text_of(cells))


@contextmanager
def _naming(subject: str) -> Iterator[None]:
    try:
        yield
    except UnreadableError as flaw:
        raise UsageError(f"{subject} cannot be read: {flaw}.") from None
