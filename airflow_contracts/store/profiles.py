"""Each batch's profile, in a file beside its report. A purge keeps it, as it does the report."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter, ValidationError

from airflow_contracts.base.locations import Location
from airflow_contracts.base.profile import Profile
from airflow_contracts.base.report import FORMAT, Report
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.history import earlier_reports
from airflow_contracts.store.layout import PROFILE, Store, read_json, write_bytes

_STORED = TypeAdapter(Profile)


def write_profile(attempt: Location, profile: Profile | None) -> None:
    if profile:
        stored = {"format": FORMAT, **_STORED.dump_python(profile, mode="json", exclude_defaults=True)}
        write_bytes(attempt / PROFILE, json.dumps(stored, separators=(",", ":")).encode())


@dataclass(frozen=True)
class StoredHistory:
    store: Store
    contract: str
    batch: str
    """The one being judged, whose earlier checks are left out."""

    def reports(self, before: datetime) -> Iterator[Report]:
        return earlier_reports(self.store, self.contract, self.batch, before)

    def profile(self, check: Report) -> tuple[Profile, bool]:
        stored = StoredBatch(self.store.batch_folder(self.contract, check.batch) / check.attempt, check)
        step = check if check.is_published else next(iter(stored.published), check)
        was_released = step.action is not None and step.action.kind == "release"
        with suppress(ValidationError):
            return _STORED.validate_python(read_json(stored.data_folder(step) / PROFILE)), was_released
        # A batch from before there were profiles still tells its size.
        return Profile(step.rows.total if step.rows else 0), was_released
