"""Puts the commits of a contract's batches in one order, with no lock, so that only one of two gets a key.

A step takes the next turn only if what it compared itself with still holds. The turn is then its commit: if it is
killed before it has written its report, whoever comes next writes it.
"""

from collections.abc import Callable
from contextlib import suppress

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.store import layout, versioned


def settled_turn(contract_folder: Location) -> versioned.Document:
    """The latest turn, once its report is in place."""
    turn = versioned.latest(contract_folder / layout.TURNS)
    _settle(contract_folder, turn)
    return turn


def commit_in_turn(
    contract_folder: Location,
    attempt: Location,
    file: Location,
    report: bytes,
    confirm: Callable[[versioned.Document], None],
) -> bool:
    """As ``write_new``. ``confirm`` is given the latest turn, and raises if this step must not come after it."""
    pending = attempt / layout.PENDING
    layout.write_new(pending, report)
    own = {"pending": _within(contract_folder, pending), "report": _within(contract_folder, file)}

    def take(latest: versioned.Document) -> tuple[versioned.Document, None]:
        _settle(contract_folder, latest)
        confirm(latest)
        return own, None

    versioned.change(contract_folder / layout.TURNS, take)
    is_committed = layout.write_new(file, report) or _read(file) == report
    with suppress(StoreError), faults_as(StoreError, f"delete {pending}"):
        layout.delete(pending)
    return is_committed


def _settle(contract_folder: Location, turn: versioned.Document) -> None:
    """A replay's report may find its name taken by another step of its batch. That turn then counts for nothing."""
    if turn and (report := _read(contract_folder / turn["pending"])):
        layout.write_new(contract_folder / turn["report"], report)


def _read(file: Location) -> bytes | None:
    with faults_as(StoreError, f"read {file}"), suppress(FileNotFoundError):
        return bytes(file.fs.cat_file(file.path))
    return None


def _within(folder: Location, file: Location) -> str:
    return file.path.removeprefix(folder.path).lstrip("/")
