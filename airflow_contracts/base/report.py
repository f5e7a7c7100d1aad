"""The result of a check. It is frozen, fits in JSON, and holds no personal or undeclared value."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, Self, TypeVar

from pydantic import TypeAdapter, model_validator

from airflow_contracts.base.wording import counted, printable, stand_in, with_visible_ends

FORMAT = 2
NOTHING_CHOSEN = "No waiting row matches."

T = TypeVar("T")

Verdict = Literal["passed", "partial", "failed"]
Mode = Literal["enforce", "observe"]
MeasureKind = Literal["rows", "nulls", "size", "zeros", "negatives", "old", "category", "segment"]


@dataclass(frozen=True)
class Sample:
    row: int
    value: str | None
    masked: bool = False
    """Whether the value is a stand-in of the same shape."""

    @model_validator(mode="before")
    @classmethod
    def _mark_in_format_1(cls, stored: Any) -> Any:
        """That format did not say which values are stand-ins, so take for one whatever could be."""
        if not isinstance(stored, dict) or "masked" in stored:
            return stored
        values = re.sub(r"(?:^|, )[^=]+=(?:null)?", "", stored.get("value") or "")
        is_shape = re.search("[Aa9]", values) and not re.search(r"[^\WAa9_]", values)
        return stored | {"masked": bool(is_shape)}

    def __str__(self) -> str:
        if not self.value:
            return f"row {self.row}"
        return f"row {self.row}: {stand_in(self.value) if self.masked else with_visible_ends(printable(self.value))}"


@dataclass(frozen=True)
class Measure:
    """A figure about a batch, and the band that earlier batches gave it. There is none during the warm-up."""

    kind: MeasureKind
    value: float
    low: float | None = None
    high: float | None = None
    label: str | None = None
    """Which category or segment, or what age is old."""

    @property
    def is_unusual(self) -> bool:
        return (self.low is not None and self.value < self.low) or (self.high is not None and self.value > self.high)

    @property
    def expected(self) -> str:
        low = self.written(self.low or 0)
        if self.high is None:
            return f"at least {low}"
        return low if self.low == self.high else f"{low} to {self.written(self.high)}"

    def written(self, figure: float) -> str:
        if self.kind not in ("rows", "segment", "size"):
            return f"{figure * 100:.3g}%"
        return f"{figure:,.0f}" if 100 <= figure < 1e15 else f"{figure:.3g}"


@dataclass(frozen=True)
class RuleResult:
    id: str
    column: str | None
    kind: Literal["schema", "business"]
    severity: Literal["block", "warn"]
    status: Literal["passed", "failed", "not_run"]
    count: int
    message: str
    samples: tuple[Sample, ...] = ()
    judged_by: str | None = None
    """The GX expectation that ran, or ``reader``, ``database``, ``spark`` or ``history``. None if nothing did."""
    tells_owner: bool = False
    """Whether its failure is worth a message to the owner, even where it only warns."""
    measures: tuple[Measure, ...] = ()

    @property
    def blocks(self) -> bool:
        return self.status == "failed" and self.severity == "block"


@dataclass(frozen=True)
class Rows:
    total: int
    accepted: int
    quarantined: int
    held: int
    skipped: int = 0
    """Exact copies of rows that this batch has, or that another has published, and tombstones."""

    @property
    def can_be_released(self) -> bool:
        """For a held batch. One with only copies publishes no row, but replaces its earlier check."""
        return bool(self.held or self.skipped)


@dataclass(frozen=True)
class Origin:
    """The Airflow task that ran a check."""

    dag_id: str
    task_id: str
    run_id: str
    map_index: int = -1

    @property
    def instance(self) -> str:
        """The same for every try of one task instance."""
        return f"{self.dag_id}/{self.task_id}[{self.map_index}]/{self.run_id}"


@dataclass(frozen=True)
class Action:
    kind: Literal["replay", "release", "discard"]
    id: str
    by: str | None = None
    reason: str | None = None
    rule: str | None = None
    where: str | None = None
    """Like each of ``set``, with *** for its values if it is about personal data."""
    set: tuple[str, ...] = ()
    rows: int | None = 0
    """How many it changed or discarded. None for a discarded batch whose rows could not be counted."""
    dry_run: bool = False


@dataclass(frozen=True, kw_only=True)
class Report:
    format: int = FORMAT
    contract: str
    version: str
    environment: str | None = None
    """The one that was chosen, whether or not the contract has an entry for it."""
    owner: str
    consumers: tuple[str, ...]
    batch: str
    attempt: str
    verdict: Verdict
    summary: str
    """Why the verdict is what it is, in a sentence."""
    mode: Mode = "enforce"
    rows: Rows | None
    rules: tuple[RuleResult, ...] = field(repr=False)
    accepted: str | None = None
    accepted_table: str | None = None
    """After a check in place, the relation that has the accepted rows, as SQL names it. There is then no folder."""
    quarantine: str | None = None
    held_source: str | None = None
    """The folder with a byte-exact copy of a failed batch's files."""
    held_table: str | None = None
    """In its place, the table that has the rows of a batch that failed in place."""
    gx_result: str | None = None
    """The validation result in GX's own JSON form."""
    sources: tuple[str, ...]
    position: str | None = None
    """Where in its source the batch was read, for a source that has versions or offsets."""
    tombstones: int = 0
    """How many of the skipped rows were messages with no value."""
    title_lines: int
    """How many lines were no records: titles above the header, footers, and repeats of the header."""
    columns_digest: str | None
    """Stands for the source's set of columns, where that is not the contract's."""
    absent_columns: tuple[str, ...] = ()
    """Those of the contract that the source lacks. An upsert leaves them alone."""
    copies_of: tuple[str, ...] = ()
    """The other batches that published the rows which it skipped."""
    newest: str | None
    """The newest time among the good rows, unless it is personal data."""
    as_of: str
    checked_at: str
    notices: tuple[str, ...] = ()
    """How the source was read, what is deprecated, and how many clauses are not enforced."""
    origin: Origin | None = None
    action: Action | None = None
    """Where this is the report of a replay, a release or a discard, and not of a check."""

    @property
    def failures(self) -> list[RuleResult]:
        """The rules that failed, those that block first."""
        return sorted((rule for rule in self.rules if rule.status == "failed"), key=lambda rule: not rule.blocks)

    @property
    def is_published(self) -> bool:
        """Whether a sink has its accepted rows, even if there are none."""
        return self.accepted is not None or self.accepted_table is not None

    @property
    def chose_nothing(self) -> bool:
        """Whether it is of a step whose rule or condition matched no row. Such a report is not stored."""
        return self.summary == NOTHING_CHOSEN

    @property
    def published_rows(self) -> int:
        return self.rows.accepted if self.is_published and self.rows else 0

    @property
    def skipped_rows(self) -> int:
        return self.rows.skipped if self.rows else 0

    @property
    def position_kind(self) -> str:
        """A table's version is a number, and offsets are written with their partitions."""
        return "version" if (self.position or "").lstrip("-").isdigit() else "offsets"

    @property
    def whereabouts(self) -> str:
        """What was and was not published, in a sentence."""
        action = self.action
        if action and action.dry_run:
            return "This was a dry run, so nothing was changed."
        if action and self.rows and not (self.is_published or self.held_source or self.held_table or self.rows.held):
            return f"This {action.kind} published no row. Still waiting: {self.rows.quarantined:,}."
        if self.rows is None:
            return "Nothing was published: the check stopped before any row was judged."
        rows = self.rows
        total = counted(rows.total, "row")
        copies = rows.skipped - min(self.tombstones, rows.skipped)
        skipped = f"{copies:,} skipped as {'a copy' if copies == 1 else 'copies'}, " if copies else ""
        skipped += f"{counted(self.tombstones, 'tombstone')} skipped, " if copies < rows.skipped else ""
        if self.mode == "observe":
            would = f"{rows.accepted:,} would go on and {rows.quarantined:,} to quarantine"
            return f"Observed only: of {total}, {skipped}{would}."
        if self.verdict == "failed":
            return (
                f"Nothing was published: of {total}, {skipped}{rows.quarantined:,} quarantined and {rows.held:,} held."
            )
        return f"Of {total}, {skipped}{rows.accepted:,} accepted and {rows.quarantined:,} quarantined."

    @property
    def places(self) -> list[tuple[str, str]]:
        places = (
            ("Accepted", self.accepted or self.accepted_table),
            ("Quarantine", self.quarantine),
            ("Held source", self.held_source or self.held_table),
        )
        return [(name, path) for name, path in places if path]

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = _adapter(Report).dump_python(self, mode="json")
        return plain

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return from_stored(cls, data)


def from_stored(kind: type[T], stored: object) -> T:
    """A dataclass from its JSON. Keys that only a later release knows are ignored."""
    loaded: T = _adapter(kind).validate_python(stored)  # type: ignore[arg-type, unused-ignore]
    return loaded


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
