"""How one contract stands now: a line of the overview, and the head of its own page."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from airflow_contracts.alerts.cases import Trouble
from airflow_contracts.alerts.events import Level
from airflow_contracts.alerts.incident import Incident
from airflow_contracts.alerts.mutes import Mute, active_mutes
from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location
from airflow_contracts.contract import Contract
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.history import ListedBatch
from airflow_contracts.web.site import Site

STRIP = 14
_MAX_BATCHES_OPENED = 10
"""How many batches are opened in search of one that is committed."""


@dataclass(frozen=True)
class Age:
    state: str
    length: timedelta
    promise: timedelta


@dataclass(frozen=True)
class Standing:
    name: str
    owner: str
    incidents: Sequence[tuple[Incident, Trouble]] = ()
    mutes: Sequence[Mute] = ()
    strip: Sequence[ListedBatch] = ()
    rows_waiting: int = 0
    batches_held: int = 0
    last: StoredBatch | None = None
    contract: Contract | None = None
    age: Age | None = None
    fault: str | None = None

    @property
    def level(self) -> Level:
        judged = self.last is not None and self.last.check.mode == "enforce"
        states = {self.age and self.age.state, self.last and judged and self.last.current.verdict}
        stopped = self.fault or "stale" in states or (self.last and self.last.is_held)
        degraded = states & {"late", "partial"} or self.rows_waiting or self.batches_held
        if stopped:
            level = Level.STOPPED
        elif degraded:
            level = Level.DEGRADED
        else:
            level = Level.GOOD
        return max([level, *(incident.level for incident, _ in self.incidents)])

    def matches(self, search: str) -> bool:
        texts = (self.name, self.owner, *(self.contract.consumers if self.contract else ()))
        return all(any(word in text.casefold() for text in texts) for word in search.casefold().split())


def standing_of(site: Site, folder: Location, batches: list[ListedBatch]) -> Standing | None:
    """None where the viewer may see nothing of it. One damaged contract does not take the overview down."""
    try:
        return _standing(site, folder, batches)
    except StoreError as error:
        return Standing(folder.name, "", fault=str(error)) if batches else None


def _standing(site: Site, folder: Location, batches: list[ListedBatch]) -> Standing | None:
    incidents = site.incidents(folder)
    # Observed batches count only if there are no enforced ones, since they do not affect the pipeline.
    batches = [batch for batch in batches if batch.check.standing != "observed"] or batches
    for number, listed in enumerate(batches[:_MAX_BATCHES_OPENED]):
        if last := site.opened(folder, listed):
            contract = last.contract()
            batches = batches[number:]
            return Standing(
                contract.name,
                contract.owner,
                incidents,
                active_mutes(site.store, contract.name, site.now),
                strip=batches[:STRIP][::-1],
                rows_waiting=sum(int(batch.last.waiting) for batch in batches),
                batches_held=sum(batch.is_held for batch in batches),
                last=last,
                contract=contract,
                age=_age(contract, max(batch.last.newest for batch in batches), site.now),
            )
    if not incidents:
        return None
    trouble = incidents[0][1]
    return Standing(trouble.contract, trouble.owner, incidents, active_mutes(site.store, trouble.contract, site.now))


def _age(contract: Contract, newest: str, now: datetime) -> Age | None:
    promise = contract.freshness
    if promise is None or not newest:
        return None
    time = datetime.fromisoformat(newest).replace(tzinfo=UTC)
    state = promise.reading(time, now).state
    only_late = state == "stale" and contract.only_warns(promise)
    return Age("late" if only_late else state, max(promise.age(time, now), timedelta()), promise.max_age)
