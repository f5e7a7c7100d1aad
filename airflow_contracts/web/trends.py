"""A contract's batches side by side: each rule's record, and the charts' scale."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import RuleResult
from airflow_contracts.store.damage import noticing_damage
from airflow_contracts.store.entries import ListedBatch
from airflow_contracts.store.layout import REPORT, read_json
from airflow_contracts.store.timeline import attempt_folder
from airflow_contracts.web.outcome import Outcome, Unreadable
from airflow_contracts.web.site import Site

_READ_TOGETHER = 64
_MOST_READ = 512
_REMEMBERED_REPORTS = 50_000


@dataclass(frozen=True)
class RuleRecord:
    id: str
    results: Sequence[RuleResult | None]
    """For each batch on the page. None where its contract had no such rule, or it is unreadable."""
    failing_since: str | None
    """When its current run of failures began. None unless it failed the last time it ran."""
    may_be_earlier: bool
    """Whether that run goes back as far as was read."""


def rule_records(
    site: Site, folder: Location, shown: Sequence[Outcome | Unreadable], history: Iterator[ListedBatch]
) -> list[RuleRecord]:
    """A record for each rule that failed in a batch that is shown. Those that still fail come first."""
    by_id = [{rule.id: rule for rule in one.report.rules} if isinstance(one, Outcome) else {} for one in shown]
    failed = dict.fromkeys(rule.id for rules in reversed(by_id) for rule in rules.values() if rule.status == "failed")
    since, unsettled = _failing_since(site, folder, failed, history)
    records = [
        RuleRecord(rule, [rules.get(rule) for rules in by_id], since.get(rule), rule in unsettled) for rule in failed
    ]
    return sorted(records, key=lambda record: record.failing_since is None)


def _failing_since(
    site: Site, folder: Location, rules: Collection[str], history: Iterator[ListedBatch]
) -> tuple[dict[str, str], set[str]]:
    """Reads back from the latest batch until each rule has passed. A batch in which it did not run ends nothing.

    Also gives the rules that had not passed where the reading stopped.
    """

    def read(listed: ListedBatch) -> Mapping[str, str] | None:
        with suppress(StoreError):
            return _not_passed(attempt_folder(folder, listed.check))
        return None

    since: dict[str, str] = {}
    unsettled = set(rules)
    for _ in range(_MOST_READ // _READ_TOGETHER):
        if not unsettled:
            break
        some = list(islice(history, _READ_TOGETHER))
        for listed, statuses in zip(some, site.each(read, some), strict=True):
            if statuses is not None:
                unsettled &= statuses.keys()
                since |= {rule: listed.check.as_of for rule in unsettled if statuses[rule] == "failed"}
    return since, unsettled if unsettled and any(history) else set()


@lru_cache(maxsize=_REMEMBERED_REPORTS)
def _not_passed(attempt: Location) -> Mapping[str, str]:
    """Cached, since a report never changes, and a rule may have been failing for hundreds of them."""
    with noticing_damage(attempt):
        stored = read_json(attempt / REPORT)
        if stored is None:
            raise StoreError(f"{attempt} has no whole report.")  # raised, so that this is not cached
        return {rule["id"]: rule["status"] for rule in stored["rules"] if rule["status"] != "passed"}


def axis_top(values: Sequence[float | None], least: float) -> float:
    """A round number that no value is above."""
    highest = max([least, *(value for value in values if value)])
    power = 10 ** math.floor(math.log10(highest))
    return float(next(step * power for step in (1, 2, 3, 4, 6, 8, 10) if step * power >= highest))
