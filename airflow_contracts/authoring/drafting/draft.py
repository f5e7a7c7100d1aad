"""From a sample to the text of a contract that the sample passes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from airflow_contracts.authoring.drafting import names
from airflow_contracts.authoring.drafting.candidates import INTEGER, OBJECT, STRING
from airflow_contracts.authoring.drafting.choice import NumberMarks, choose_type, number_marks
from airflow_contracts.authoring.drafting.columns import Describer, DraftedColumn
from airflow_contracts.authoring.drafting.dialect import settled_survey
from airflow_contracts.authoring.drafting.survey import Survey, survey, with_sums
from airflow_contracts.base.wording import counted
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.part import Part
from airflow_contracts.contract import parse_contract
from airflow_contracts.contract.types.column import ESCAPED_NULL, TEMPORAL, Dialect
from airflow_contracts.contract.types.time_formats import EPOCH_UNITS
from airflow_contracts.contract.types.times import start_of
from airflow_contracts.contract.writer import Document, write_contract
from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.importing import NO_OWNER

_ROWS_FOR_AN_UNNAMED_KEY = 20
_MAX_AGE = "24h"
_STILL_FRESH = timedelta(hours=23)
"""Less than max_age, so that the sample still passes when it is checked a little later."""


@dataclass(frozen=True)
class ContractDraft:
    text: str
    warnings: list[str]


def draft_contract(
    files: Sequence[Part],
    name: str | None,
    owner: str | None,
    now: datetime,
    given: Dialect,
    *,
    trust_header: bool = False,
) -> ContractDraft:
    def read(dialect: Dialect) -> Survey:
        found = survey(files, dialect, trust_header=trust_header)
        if given.footer is not None or not found.may_end_in_sums:
            return found
        so_far = _draft(found, files[0], name, owner, now, given)
        return with_sums(found, files, parse_contract(so_far.text, "the draft"))

    found = settled_survey(files, given, read)
    return _draft(found, files[0], name, owner, now, given)


def _draft(
    found: Survey, first: Part, name: str | None, owner: str | None, now: datetime, given: Dialect
) -> ContractDraft:
    marks = number_marks(found.columns.values(), comma_separated=found.delimiters == {","})
    describer = Describer(marks, _null_values(found, marks))
    columns = [describer.describe(profile, found.rows) for profile in found.columns.values()]
    writer = _DraftWriter(found, columns)
    writer.put("name", name or _name_of(first), None if name else "from the source's name")
    writer.put("version", "1.0.0")
    writer.put("owner", owner or NO_OWNER, None if owner else "name the team that produces the data")
    writer.put("anomalies", True)
    writer.put_key()
    writer.put_freshness(now)
    writer.put_csv(describer, given)
    writer.put_json(given)
    warnings = [*_footer_warnings(found, given), *writer.put_tolerance()]
    return ContractDraft(parse_contract(writer.text(), "the draft").text, warnings)


class _DraftWriter:
    def __init__(self, found: Survey, columns: list[DraftedColumn]) -> None:
        self._found = found
        self._columns = columns
        self._document: Document = {"columns": {column.profile.name: column.keys for column in columns}}
        self._comments = dict(pair for c in columns for pair in c.comments(("columns", c.profile.name)))
        self._head = [
            f"Drafted from {counted(found.rows, 'record')}. Review it: a sample shows what is, not what is promised.",
            'Each type and each "required" is a guess from the sample. Other guesses are marked.',
        ]
        times = (drafted.column for _, drafted in _outside_arrays(columns) if drafted.column.type == "timestamp")
        if any(column.time_format not in EPOCH_UNITS for column in times):
            self._head.append('Times with no offset are taken for UTC. If they are local, set "timezone".')

    def text(self) -> str:
        return write_contract(self._document, self._comments | {(): "\n".join(self._head)})

    def put(self, key: str, value: object, guess: str | None = None) -> None:
        self._document[key] = value
        if guess:
            self._comments[(key,)] = f"guess: {guess}"

    def put_key(self) -> None:
        drafted = {column.profile.name: column for column in self._columns}
        for profile in self._found.unique:
            column = drafted[profile.name]
            is_named = names.ends_in(profile.name, names.KEY)
            # Uniqueness was tested on text, where 1 and 1.0 differ although they are the same integer.
            is_exact = column.column == STRING or (column.column == INTEGER and profile.is_bare_digits)
            is_likely = is_named or (column.column == STRING and self._found.rows >= _ROWS_FOR_AN_UNNAMED_KEY)
            if is_exact and is_likely and "required" in column.keys and self._found.rows > 1:
                self.put("primary_key", [profile.name], "it never repeats in the sample")
                return

    def put_freshness(self, now: datetime) -> None:
        times = [(path, c) for path, c in _outside_arrays(self._columns) if c.column.type in TEMPORAL]
        times = [(path, c) for path, c in times if not names.mentions(path, names.NOT_RECENT)]
        if not times:
            return
        path, column = max(times, key=lambda pair: (names.mentions(pair[0], names.RECENT), "required" in pair[1].keys))
        promise = {"column": path, "max_age": _MAX_AGE}
        if _is_fresh(column.profile.newest[column.column], now):
            self.put("freshness", promise, "both the column and the age")
            return
        self._head.append("A guess at freshness, left as a comment since the sample's newest time would not pass it:")
        self._head.append(f"freshness: {on_one_line(promise)}")

    def put_csv(self, describer: Describer, given: Dialect) -> None:
        dialect = describer.marks.dialect
        read_with = self._found.dialect
        delimiters = self._found.delimiters
        settings = {
            "delimiter": min(delimiters) if len(delimiters) == 1 and delimiters != {","} else None,
            "encoding": read_with.encoding,
            "null_values": describer.null_values,
            "decimal": dialect.decimal,
            "thousands": dialect.thousands,
            "quote": read_with.quote,
            "escape": read_with.escape,
            "footer": read_with.footer,
        }
        needed = {key: value for key, value in settings.items() if value not in (None, [])}
        is_guessed = any(value != getattr(given, key) for key, value in needed.items())
        self.put("csv", needed, "these read the sample" if is_guessed else None)

    def put_json(self, given: Dialect) -> None:
        if path := self._found.dialect.records:
            guess = "the rest is an envelope, and is not read; if it is a record, draft again with --records none"
            self.put("json", {"records": path}, None if given.records else guess)

    def put_tolerance(self) -> list[str]:
        if not (malformed := self._found.malformed):
            return []
        warning = f"{counted(malformed, 'record is', 'records are')} malformed in the sample, and will be quarantined"
        self.put("tolerance", malformed, f"{warning}; remove this to hold such a batch")
        return [f"{warning}. The draft's tolerance lets the others through."]


def _footer_warnings(found: Survey, given: Dialect) -> list[str]:
    if given.footer is not None or not found.dialect.footer:
        return []
    lines = counted(found.dialect.footer, "line")
    return [f"The draft skips a footer of {lines} at the end of each file. If that is wrong, pass --footer."]


def _null_values(found: Survey, marks: NumberMarks) -> list[str]:
    """Markers count as null only in columns that are not text. In text, NA may be Namibia."""
    typed = (column for column in found.columns.values() if choose_type(column, marks).column.type != "string")
    markers = {marker for column in typed for marker in column.markers}
    # The gate takes no \N for text unless csv.escape is set.
    if found.dialect.escape is None and any(ESCAPED_NULL in column.markers for column in found.columns.values()):
        markers.add(ESCAPED_NULL)
    return sorted(markers)


def _outside_arrays(columns: list[DraftedColumn], prefix: str = "") -> Iterator[tuple[str, DraftedColumn]]:
    """Each column and object member with its path, except personal ones."""
    for column in (column for column in columns if "pii" not in column.keys):
        yield prefix + column.profile.name, column
        if column.column == OBJECT:
            yield from _outside_arrays(column.parts, f"{prefix}{column.profile.name}.")


def _is_fresh(newest: date, now: datetime) -> bool:
    if isinstance(newest, datetime):
        return now - _STILL_FRESH <= newest <= now
    return (now - _STILL_FRESH).astimezone(UTC).date() <= newest and start_of(newest, "UTC") <= now


def _name_of(part: Part) -> str:
    """The source's name, without a trailing date or batch number."""
    own = part.name.partition(".")[0] if isinstance(part, SourceFile) else re.split(r"[/.]", part.address)[-1]
    words = re.sub(r"\W+", "_", re.sub(r"^query-[0-9a-f]+$", "", own).lower())
    return re.sub(r"(?:^|_)[\d_]+$", "", words).strip("_") or "sample"
