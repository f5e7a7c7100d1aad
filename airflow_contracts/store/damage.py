"""Tells a damaged record from an absent one, so that a page can say so, and no step builds on an earlier check."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Report
from airflow_contracts.store.layout import COMMITTED, PURGED, REPLAYS, REPORT, names_in, read_report

_AFTER_COMMIT = frozenset((REPORT, COMMITTED, REPLAYS, PURGED))


class DamageError(StoreError):
    """A file is not as it was written, so trying again would not help."""


def has_had_report(attempt: Location) -> bool:
    return not _AFTER_COMMIT.isdisjoint(names_in(attempt))


def _damaged(place: Location) -> DamageError:
    return DamageError(
        f"A file in {place} is damaged or missing. Restore it, or if it is a batch's, check that batch again."
    )


@contextmanager
def noticing_damage(place: Location) -> Iterator[None]:
    """JSON of the wrong shape raises these, with messages that may quote it."""
    try:
        yield
    except (KeyError, TypeError, ValueError):
        raise _damaged(place) from None


def whole_report(attempt: Location) -> Report | None:
    """None also for one that is damaged."""
    with suppress(DamageError), noticing_damage(attempt):
        return read_report(attempt)
    return None


def intact_report(attempt: Location) -> Report | None:
    """None for an attempt with no report yet."""
    report = read_report(attempt)
    if report is None and not has_had_report(attempt):
        return None
    report = report or read_report(attempt)  # it may have been written just now
    if report is None:
        raise _damaged(attempt)
    return report


def require_intact_steps(attempt: Location, files: int, reports: Sequence[Report], *, is_purged: bool) -> None:
    """``files`` is how many files of later steps the check has, and ``reports`` has its own and those read of them."""
    unread = files - len(reports[1:])
    if unread > 1 or (unread == 1 and not is_purged):  # a purge's mark takes the place of one step
        raise _damaged(attempt / REPLAYS)
    for report in reports:
        datetime.fromisoformat(report.as_of)
        datetime.fromisoformat(report.checked_at)
