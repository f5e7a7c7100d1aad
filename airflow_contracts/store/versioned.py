"""A small document that many tasks change at once, with no lock and no database.

Each change is a new numbered file that is created only if it does not exist. Whoever loses that race starts again.
"""

import json
import random
import time
from collections.abc import Callable
from typing import Any, TypeVar

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import FORMAT
from airflow_contracts.store.layout import children, claim_name, delete, new_attempt_id, read_json, write_new

T = TypeVar("T")
Document = dict[str, Any]

_TRIES = 200
_KEPT = 100
"""Old versions to keep. A writer would have to stall for this many changes to reuse a deleted number."""


def latest(folder: Location, *, strict: bool = False) -> Document:
    """A damaged version is passed over, unless ``strict``."""
    return _newest(_versions(folder), strict)


def change(folder: Location, edit: Callable[[Document], tuple[Document, T]], *, strict: bool = False) -> T:
    """Apply an edit to the latest version. It may be called several times, so it must do nothing else."""
    for _ in range(_TRIES):
        versions = _versions(folder)
        before = _newest(versions, strict)
        after, result = edit(before)
        if after == before:
            return result
        number = int(versions[-1].name.removesuffix(".json")) + 1 if versions else 1
        stored = {"format": FORMAT, "writer": new_attempt_id(), **after}
        if write_new(folder / f"{number:09}.json", json.dumps(stored, indent=1).encode()):
            with faults_as(StoreError, f"tidy {folder}"):
                for old in versions[:-_KEPT]:
                    delete(old)
                    delete(folder / claim_name(old.name))
            return result
        time.sleep(random.uniform(0, 0.05))  # noqa: S311 - only spreads the retries
    raise StoreError(f"Could not write to {folder}: too many tasks are changing it at once.")


def _versions(folder: Location) -> list[Location]:
    return [file for file in children(folder) if file.name.removesuffix(".json").isdigit()]


def _newest(versions: list[Location], strict: bool) -> Document:
    stored: Document = {}
    for file in reversed(versions):
        stored = read_json(file) or {}
        if stored:
            break
        if strict:
            raise StoreError(f"{file} is damaged, and going on without it could read messages twice. Restore it.")
    return {key: value for key, value in stored.items() if key not in ("format", "writer")}
