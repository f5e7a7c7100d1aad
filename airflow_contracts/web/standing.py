"""How one contract stands now: a line of the overview, and the head of its own page."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from itertools import islice

from airflow_contracts.alerts.cases import Trouble, open_incidents
from airflow_contracts.alerts.events import Level
from airflow_contracts.alerts.incident import Incident
from airflow_contracts.alerts.mutes import Mute, active_mutes
from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location
from airflow_contracts.contract import Contract
from airflow_contracts.contract.deprecation import Deprecation
from airflow_contracts.store.damage import noticing_damage
from airflow_contracts.store.entries import Count, ListedBatch
from airflow_contracts.store.life import Life
from airflow_contracts.store.timeline import Timeline
from airflow_contracts.web.outcome import Outcome, Unreadable, listed_state, outcome_of
from airflow_contracts.web.site import Site

STRIP = 14


@dataclass(frozen=True)
class Age:
    state: str
    length: timedelta
    promise: timedelta


@dataclass(frozen=True)
class Sunset:
    day: date
    has_passed: bool
    is_whole: bool
    """Whether it is the contract's own, and not a column's."""
    notice: str


@dataclass(frozen=True)
class Standing:
    name: str
    owner: str = ""
    incidents: Sequence[tuple[Incident, Trouble]] = ()
    mutes: Sequence[Mute] = ()
    strip: Sequence[ListedBatch] = ()
    opened: Mapping[ListedBatch, Outcome | Unreadable] = field(default_factory=dict)
    """The latest batches of the strip, back to one that is readable, and those that were last replayed or released."""
    rows_waiting: int = 0
    rows_undelivered: int = 0
    """Of the batches that were last replayed or released."""
    is_undelivered_whole: bool = True
    """Whether there are no other such batches."""
    batches_unreadable: int = 0
    """Of those that were opened. The last verdict speaks for itself."""
    batches_held: int = 0
    batches_uncounted: int = 0
    """Held batches that add nothing to ``rows_waiting``, as when a check stopped at the header."""
    batches_ahead: int = 0
    contract: Contract | None = None
    tags: Sequence[str] = ()
    age: Age | None = None
    sunsets: Sequence[Sunset] = ()
    fault: str | None = None

    @property
    def last(self) -> Outcome | Unreadable | None:
        return self.opened[self.strip[-1]] if self.strip else None

    def mark(self, listed: ListedBatch) -> tuple[str, str]:
        outcome = self.opened.get(listed)
        return (outcome.state, outcome.label.lower()) if outcome else listed_state(listed)

    @property
    def level(self) -> Level:
        states = {self.age and self.age.state, self.last and self.last.state}
        has_work = self.rows_waiting or self.rows_undelivered or self.batches_held or self.batches_unreadable
        if self.fault or states & {"stale", "failed", "unreadable"}:
            level = Level.STOPPED
        elif has_work or states & {"late", "partial", "discarded"}:
            level = Level.DEGRADED
        else:
            level = Level.GOOD
        return max([level, *(incident.level for incident, _ in self.incidents)])

    def matches(self, search: str) -> bool:
        texts = (self.name, self.owner, *self.tags, *(self.contract.consumers if self.contract else ()))
        return all(any(word in text.casefold() for text in texts) for word in search.casefold().split())


def counting(timeline: Timeline) -> Count:
    """Observed batches count only if there are no enforced ones, since they do not affect the pipeline."""
    return "enforced" if timeline.total("enforced") else "observed"


def standing_of(site: Site, timeline: Timeline, declared: Contract | None = None) -> Standing | None:
    """None where the viewer may see nothing of it. What is damaged takes nothing else down with it."""
    folder = timeline.folder
    standing = _of_batches(site, timeline)
    try:
        with noticing_damage(folder):
            standing = replace(standing, incidents=site.incidents(folder))
            if not (standing.last or standing.incidents or (declared and _is_new(site, folder))):
                return None
            standing = _named(standing, declared, site.now)
            return replace(standing, mutes=active_mutes(site.store, standing.name, site.now))
    except StoreError as error:
        is_seen = standing.last or standing.incidents
        return replace(_named(standing, declared, site.now), fault=str(error)) if is_seen else None


def _is_new(site: Site, folder: Location) -> bool:
    """A contract with no record belongs to no DAG. One with records of other DAGs belongs to those."""
    viewer = site.viewer
    return (
        viewer.sees(None)
        and all(viewer.sees_key(one.dag) for one in Timeline(folder).tallies)
        and not open_incidents(folder)
    )


def _named(standing: Standing, declared: Contract | None, now: datetime) -> Standing:
    contract = standing.contract or declared
    if contract is None:
        trouble = standing.incidents[0][1] if standing.incidents else None
        return replace(standing, name=trouble.contract, owner=trouble.owner) if trouble else standing
    # The file counts too, since a contract that is going away may never check another batch.
    sunsets = _sunsets(declared or contract, now) or _sunsets(contract, now)
    tags = (declared or contract).tags
    return replace(standing, name=contract.name, owner=contract.owner, contract=contract, sunsets=sunsets, tags=tags)


def _sunsets(contract: Contract, now: datetime) -> list[Sunset]:
    today = contract.day_of(now)

    def sunset(subject: str, one: Deprecation) -> Sunset:
        return Sunset(one.sunset, one.has_passed(today), one is contract.deprecated, one.notice(subject, today))

    found = (sunset(*pair) for pair in contract.deprecations.items())
    return sorted(found, key=lambda one: (not one.is_whole, one.day))


def _of_batches(site: Site, timeline: Timeline) -> Standing:
    folder = timeline.folder
    count = counting(timeline)
    opened = {}
    contract = None
    for listed in islice(site.due(timeline, count), STRIP):
        outcome = outcome_of(site, folder, listed)
        if outcome is None:
            timeline.leave_out(listed)
            continue
        opened[listed] = outcome
        if isinstance(outcome, Outcome):
            contract = _latest_contract(site, timeline, count, outcome)
            break
    if not opened:
        return Standing(folder.name)
    due = list(islice(site.due(timeline, count), STRIP))
    undelivered = 0
    for listed in islice(timeline.ranked("repaired", min), STRIP):
        if outcome := opened.get(listed) or outcome_of(site, folder, listed):
            opened[listed], rows = _with_undelivered(outcome)
            undelivered += rows
    return Standing(
        folder.name,
        strip=due[::-1],
        rows_waiting=timeline.total("rows"),
        rows_undelivered=undelivered,
        is_undelivered_whole=timeline.total("repaired") <= STRIP,
        batches_unreadable=sum(isinstance(one, Unreadable) for listed, one in opened.items() if listed != due[0]),
        batches_held=timeline.total("held"),
        batches_uncounted=timeline.total("uncounted"),
        batches_ahead=len(site.ahead(timeline, count)),
        opened=opened,
        contract=contract,
        age=_age(site, contract, timeline) if contract else None,
    )


def _with_undelivered(outcome: Outcome | Unreadable) -> tuple[Outcome | Unreadable, int]:
    """A batch whose deliveries cannot be read is unreadable too."""
    if isinstance(outcome, Unreadable):
        return outcome, 0
    try:
        with noticing_damage(outcome.batch.deliveries_folder):
            return outcome, Life.of(outcome.batch).undelivered
    except StoreError as error:
        return Unreadable(outcome.as_of, str(error)), 0


def _latest_contract(site: Site, timeline: Timeline, count: Count, last: Outcome) -> Contract:
    """The one that was used last, which may have been for an old day."""
    newest = next(timeline.last_checked(count))
    if newest.check.attempt > last.batch.current.attempt:
        other = outcome_of(site, timeline.folder, newest)
        last = other if isinstance(other, Outcome) else last
    with suppress(StoreError):
        if last.batch.current.action:
            return last.batch.contract()
    return last.contract


def _newest(site: Site, timeline: Timeline) -> str:
    """The time of the newest published row. A day is listed only where its tally reaches into the future."""
    horizon = site.horizon
    has_ahead = bool(site.ahead(timeline, "enforced"))
    times = [""]
    for tally in timeline.tallies:
        if tally.newest <= horizon and tally.day < horizon[:8]:
            times.append(tally.newest)
            continue
        end_of_day = f"{tally.day}T235959"
        batches = timeline.batches("with_rows", tally.day, min(end_of_day, horizon) if has_ahead else end_of_day)
        # A row with a mistyped year must not keep the data fresh until then.
        times += (batch.last.newest if batch.last.newest <= horizon else batch.check.as_of for batch in batches)
    return max(times)


def _age(site: Site, contract: Contract, timeline: Timeline) -> Age | None:
    promise = contract.freshness
    if promise is None:
        return None
    newest = _newest(site, timeline)
    if not newest:
        return None
    time = datetime.fromisoformat(newest).replace(tzinfo=UTC)
    state = promise.reading(time, site.now).state
    only_late = state == "stale" and contract.only_warns(promise)
    return Age("late" if only_late else state, max(promise.age(time, site.now), timedelta()), promise.max_age)
