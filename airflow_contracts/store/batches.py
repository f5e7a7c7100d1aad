"""What has become of one batch: its current check, and the replays, release and discards that followed it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from airflow_contracts.base.errors import ContractError, StoreError, UsageError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import Action, Report
from airflow_contracts.contract import Contract, parse_contract
from airflow_contracts.store import layout
from airflow_contracts.store.damage import intact_report, noticing_damage, require_intact_steps
from airflow_contracts.store.layout import Store, children, names_in, read_json, read_report, started_at


class OvertakenError(Exception):
    """While this attempt was judging, another changed the batch, or published a key that it has."""


@dataclass(frozen=True)
class StoredBatch:
    folder: Location
    """The folder of the check's attempt."""
    check: Report

    @cached_property
    def _later_steps(self) -> list[dict[str, Any]]:
        """The stored reports of its replays and release, followed by the purge marker if there is one."""
        files = (file for file in children(self.folder / layout.REPLAYS) if file.name.endswith(".json"))
        return [stored for stored in map(read_json, files) if stored]

    @cached_property
    def reports(self) -> list[Report]:
        later = (Report.from_dict(stored) for stored in self._later_steps if "purged_at" not in stored)
        return [self.check, *(layout.resolved(report, self.folder) for report in later)]

    @cached_property
    def is_purged(self) -> bool:
        return any("purged_at" in step for step in self._later_steps) or layout.PURGED in names_in(self.folder)

    @property
    def next_step(self) -> Location:
        """The file for the next step's report. Only one writer can create it."""
        return self.folder / layout.REPLAYS / f"{len(self.reports):06}.json"

    @property
    def contract_folder(self) -> Location:
        return self.folder.parent.parent.parent

    @property
    def deliveries_folder(self) -> Location:
        """Shared by all checks of this batch id, since a table may still hold an earlier check's rows."""
        return self.folder.parent / layout.DELIVERIES

    @property
    def undelivered_mark(self) -> Location:
        return undelivered_mark(self.folder)

    @property
    def current(self) -> Report:
        """The latest report. Its quarantine has the rows that still wait."""
        return self.reports[-1]

    @property
    def published(self) -> list[Report]:
        return [report for report in self.reports if report.is_published]

    @property
    def is_in_place(self) -> bool:
        """Whether its rows are in its source's database."""
        return bool(self.check.accepted_table or self.check.held_table)

    @property
    def is_held(self) -> bool:
        return self.check.mode == "enforce" and not self.published and not self.discards

    @property
    def discards(self) -> list[Action]:
        return [report.action for report in self.reports if report.action and report.action.kind == "discard"]

    @property
    def is_discarded(self) -> bool:
        """Whether it was held, and then discarded whole."""
        return bool(self.discards) and not self.published

    @property
    def is_unresolved(self) -> bool:
        waits = self.is_held or (self.check.mode == "enforce" and self.current.quarantine is not None)
        return waits and not self.is_purged

    def data_folder(self, report: Report) -> Location:
        return self.folder / layout.REPLAYS / report.attempt if report.action else self.folder

    def contract(self, report: Report | None = None) -> Contract:
        """The contract that a report was judged by. By default, that of the latest report."""
        report = report or self.current
        file = self.data_folder(report) / layout.CONTRACT
        with faults_as(StoreError, f"read {file}"):
            text = file.fs.cat_file(file.path).decode()
        try:
            return replace(_parsed(text), file=str(file), environment=report.environment)
        except ContractError as error:
            raise StoreError(f"{file} cannot be read: {error}") from None


def undelivered_mark(attempt: Location) -> Location:
    return attempt.parent.parent.parent / layout.UNDELIVERED / f"{attempt.name}~{attempt.parent.name}"


@lru_cache(maxsize=1024)
def _parsed(text: str) -> Contract:
    """Cached, since most of a contract's batches were judged by the same text."""
    return parse_contract(text, layout.CONTRACT, stored=True)


def find_batch(store: Store, contract: str, batch: str) -> StoredBatch | None:
    return current_in(store.batch_folder(contract, batch))


def current_in(batch_folder: Location) -> StoredBatch | None:
    """The latest check that was enforced. An observed one is current only where there is none."""
    observed = None
    for batch in checks_in(batch_folder):
        if batch.check.mode == "enforce":
            return batch
        observed = observed or batch
    return observed


def checks_in(batch_folder: Location) -> Iterator[StoredBatch]:
    """Every committed check, the latest first."""
    attempts = (folder for folder in reversed(children(batch_folder)) if started_at(folder.name))
    return (StoredBatch(folder, report) for folder in attempts if (report := read_report(folder)))


def intact_check(attempt: Location) -> StoredBatch | None:
    """None for an attempt with no report yet. Raises StoreError if its report, or a later step's, is damaged."""
    with noticing_damage(attempt):
        report = intact_report(attempt)
        if report is None:
            return None
        # Counted before they are read, so that a step which commits meanwhile is not taken for a damaged one.
        files = sum(name.endswith(".json") for name in names_in(attempt / layout.REPLAYS))
        stored = StoredBatch(attempt, report)
        require_intact_steps(stored.folder, files, stored.reports, is_purged=files > 0 and stored.is_purged)
        return stored


def enforced_checks(batch_folder: Location) -> Iterator[StoredBatch]:
    """The latest first. A damaged one may have superseded those before it, so it raises StoreError."""
    attempts = (folder for folder in reversed(children(batch_folder)) if started_at(folder.name))
    return (batch for batch in filter(None, map(intact_check, attempts)) if batch.check.mode == "enforce")


def intact_current(batch_folder: Location) -> StoredBatch | None:
    return next(enforced_checks(batch_folder), None)


def known_batch(store: Store, contract: str, batch: str) -> StoredBatch:
    found = find_batch(store, contract, batch)
    if found is None:
        raise UsageError(f'{store.root} has no batch "{batch}" of {contract}. `quarantine list` shows those that wait.')
    return found


def open_batch(store: Store, contract: str, batch: str) -> StoredBatch:
    """Like ``known_batch``, but also raises if the batch is damaged, or its rows were purged."""
    found = intact_current(store.batch_folder(contract, batch)) or known_batch(store, contract, batch)
    if found.is_purged:
        raise UsageError(f'The rows of the batch "{batch}" were purged. Check its source again.')
    return found
