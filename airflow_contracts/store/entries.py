"""What the names in a contract's history say: of one step, of one batch, and of one day."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple, Self, TypeAlias

SEPARATOR = "~"
NO_DAG = "none"
CHECK = "000000"
PURGED = "purged"
PUBLISHING = "publishing"
"""Written before a later step publishes, since that step's own entry comes after its commit."""
SUPERSEDED = "superseded"
RESTORED = "restored"
"""Takes back SUPERSEDED, once a purge has deleted the damaged check that followed."""

Count: TypeAlias = Literal[
    "batches", "enforced", "observed", "published", "with_rows", "repaired", "unresolved", "held", "uncounted", "rows"
]


class HistoryEntry(NamedTuple):
    """The fields of one history file's name. All stay text, since a listing has thousands and few are used."""

    as_of: str
    attempt: str
    step: str
    """The check is 0, and its replays are counted from 1. Otherwise one of the words above."""
    standing: str
    """For a check, its verdict or "observed". For a later step, "held", "published" or "discarded"."""
    waiting: str
    """How many rows were waiting after this step."""
    newest: str
    """The newest time in the rows published up to this step. Empty if there are none."""
    dag: str
    batch: str
    at: str = ""
    """When what followed the check was done. Format 1 did not record it."""

    @property
    def name(self) -> str:
        return SEPARATOR.join(self)

    @property
    def day(self) -> str:
        return self.as_of[:8]

    @property
    def is_check(self) -> bool:
        return self.step == CHECK

    @property
    def is_later_step(self) -> bool:
        return self.step.isdigit() and not self.is_check

    @property
    def latest_at(self) -> str:
        """It was done no later than this."""
        return self.at or "9"

    @property
    def rank(self) -> tuple[bool, str]:
        """A sort key: among a batch's checks, the highest is the current one."""
        return self.standing != "observed", self.attempt

    def noting(self, word: str) -> Self:
        return self._replace(step=word, at=f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}")


class ListedBatch(NamedTuple):
    """A batch as the history's file names describe it: its current check, and its latest step.

    It has a property for each Count.
    """

    check: HistoryEntry
    last: HistoryEntry
    was_publishing: bool

    @property
    def batches(self) -> int:
        return 1

    @property
    def observed(self) -> bool:
        return self.check.standing == "observed"

    @property
    def enforced(self) -> bool:
        return not self.observed

    @property
    def published(self) -> bool:
        """Like ``with_rows``, true also where the step was killed, and only the reports can tell."""
        return self.was_publishing or self.last.standing in ("passed", "partial", "published")

    @property
    def with_rows(self) -> bool:
        return self.was_publishing or bool(self.last.newest)

    @property
    def repaired(self) -> bool:
        return self.last.standing == "published" and self.last.step != PURGED

    @property
    def held(self) -> bool:
        return self.last.standing in ("failed", "held") and self.last.step != PURGED

    @property
    def rows(self) -> int:
        """Those that wait."""
        return int(self.last.waiting)

    @property
    def uncounted(self) -> bool:
        return self.held and not self.rows

    @property
    def unresolved(self) -> bool:
        return self.held or self.rows > 0


class Tally(NamedTuple):
    """The sums of one DAG's entries for one day. It too is stored as a name."""

    day: str
    dag: str
    entries: int
    """Entries are only ever added, so of two tallies the one that has seen more is right."""
    batches: int
    enforced: int
    observed: int
    published: int
    with_rows: int
    repaired: int
    unresolved: int
    held: int
    uncounted: int
    rows: int
    newest: str
    first_attempt: str
    last_attempt: str
    last_step: str

    @classmethod
    def of(cls, entries: Sequence[HistoryEntry]) -> Self:
        listed = batches_in(entries)
        attempts = [entry.attempt for entry in entries]
        return cls._make(
            (
                entries[0].day,
                entries[0].dag,
                len(entries),
                *(sum(getattr(batch, count) for batch in listed) for count in cls._fields[3:-4]),
                max((batch.last.newest for batch in listed), default=""),
                min(attempts),
                max(attempts),
                max((entry.latest_at for entry in entries if entry.is_later_step), default=""),
            )
        )

    @classmethod
    def parse(cls, name: str) -> Self | None:
        parts = name.split(SEPARATOR)
        if len(parts) != len(cls._fields) or not parts[0].isdigit():
            return None
        return cls._make((*parts[:2], *map(int, parts[2:-4]), *parts[-4:]))

    @property
    def name(self) -> str:
        # Padded, so that a tally sorts after the one that it replaces, and a listing in pages cannot miss both.
        return SEPARATOR.join(map(str, (self.day, self.dag, f"{self.entries:07}", *self[3:])))


def parse_entries(names: Iterable[str], fields: int = len(HistoryEntry._fields)) -> list[HistoryEntry]:
    split = (name.split(SEPARATOR) for name in names)
    return [HistoryEntry(*parts) for parts in split if len(parts) == fields and parts[0][:8].isdigit()]


def batches_in(entries: Iterable[HistoryEntry]) -> list[ListedBatch]:
    """The checks that are not superseded, the latest first."""
    checks = []
    last = {}
    publishing = set()
    noted = []
    for entry in sorted(entries):
        if entry.step == PUBLISHING:
            publishing.add(entry.attempt)
        elif entry.step in (SUPERSEDED, RESTORED):
            noted.append(entry)
        else:
            last[entry.attempt] = entry
            if entry.is_check:
                checks.append(entry)
    fates = {entry.attempt: entry.step for entry in sorted(noted, key=lambda entry: entry.at)}
    current = (check for check in reversed(checks) if fates.get(check.attempt) != SUPERSEDED)
    return [ListedBatch(check, last[check.attempt], check.attempt in publishing) for check in current]


def tallies_of(entries: Iterable[HistoryEntry]) -> list[Tally]:
    groups: dict[tuple[str, str], list[HistoryEntry]] = {}
    for entry in entries:
        groups.setdefault((entry.day, entry.dag), []).append(entry)
    return list(map(Tally.of, groups.values()))


def dag_key(dag_id: str | None) -> str:
    """A short hash of a DAG's id, which may itself be too long for a file name."""
    return NO_DAG if dag_id is None else hashlib.sha256(dag_id.encode()).hexdigest()[:20]


def stamp(time: datetime | str) -> str:
    """A time as names spell it: in UTC, to the second. Text is from a report, and so in UTC already."""
    iso = time if isinstance(time, str) else time.astimezone(UTC).isoformat()
    return iso[:19].replace("-", "").replace(":", "")
