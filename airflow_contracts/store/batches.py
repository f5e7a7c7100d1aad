"""What has become of one batch: its current check, and the replays and release that followed it."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from airflow_contracts.contract import Contract, parse_contract
from airflow_contracts.errors import ContractError, StoreError, UsageError
from airflow_contracts.locations import Location, faults_as
from airflow_contracts.report import Report
from airflow_contracts.store import layout
from airflow_contracts.store.layout import Store, children, read_json, read_report


@dataclass(frozen=True)
class StoredBatch:
    folder: Location
    """Of the check."""
    check: Report

    @cached_property
    def reports(self) -> list[Report]:
        files = (file for file in children(self.folder / layout.REPLAYS) if file.name.endswith(".json"))
        followers = (Report.from_dict(stored) for stored in map(read_json, files) if stored)
        return [self.check, *(layout.resolved(report, self.folder) for report in followers)]

    @cached_property
    def is_purged(self) -> bool:
        return any(child.name == layout.PURGED for child in children(self.folder))

    @property
    def contract_folder(self) -> Location:
        return Location(self.folder.fs, self.folder.path.rsplit("/", 3)[0])

    @property
    def current(self) -> Report:
        """Its quarantine is what still waits."""
        return self.reports[-1]

    @property
    def published(self) -> list[Report]:
        return [report for report in self.reports if report.accepted]

    @property
    def is_held(self) -> bool:
        return self.check.mode == "enforce" and not self.published

    @property
    def is_unresolved(self) -> bool:
        waits = self.is_held or (self.check.mode == "enforce" and self.current.quarantine is not None)
        return waits and not self.is_purged

    def data_folder(self, report: Report) -> Location:
        return self.folder / layout.REPLAYS / report.attempt if report.action else self.folder

    def contract(self, report: Report | None = None) -> Contract:
        """As one of its reports was judged by, by default the last."""
        file = self.data_folder(report or self.current) / layout.CONTRACT
        with faults_as(StoreError, f"read {file}"):
            text = file.fs.cat_file(file.path).decode()
        try:
            return replace(_parsed(text), file=str(file))
        except ContractError as error:
            raise StoreError(f"{file} cannot be read: {error}") from None


@lru_cache(maxsize=1024)
def _parsed(text: str) -> Contract:
    """Most of a contract's batches were judged by the same text."""
    return parse_contract(text, layout.CONTRACT)


def find_batch(store: Store, contract: str, batch: str) -> StoredBatch | None:
    return current_in(store.batch_folder(contract, batch))


def current_in(batch_folder: Location) -> StoredBatch | None:
    attempts = reversed(children(batch_folder))
    return next((StoredBatch(folder, report) for folder in attempts if (report := read_report(folder))), None)


def open_batch(store: Store, contract: str, batch: str) -> StoredBatch:
    """For reading its rows."""
    found = find_batch(store, contract, batch)
    if found is None:
        raise UsageError(f'{store.root} has no batch "{batch}" of {contract}. `quarantine list` shows those that wait.')
    if found.is_purged:
        raise UsageError(f'The rows of the batch "{batch}" were purged. Check its source again.')
    return found
