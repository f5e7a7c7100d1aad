"""What a person asked for on a page, with its preview, its confirmation and its outcome.

The API server writes a request after it has authorised the person, and a task only reads it. So the right to trigger
that task is no right to choose a batch or a name.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.report import FORMAT, from_stored
from airflow_contracts.store import layout
from airflow_contracts.store.layout import Store, new_attempt_id, started_at

T = TypeVar("T")

Kind = Literal["replay", "discard", "release", "mute", "unmute"]
Stage = Literal["preview", "outcome"]

CONFIRM_WITHIN = timedelta(hours=1)
LIFETIME = timedelta(days=1)
"""Short, since a condition may hold personal values."""


@dataclass(frozen=True, kw_only=True)
class Request:
    kind: Kind
    by: str
    contract: str
    batch: str = ""
    attempt: str = ""
    """The batch's latest report when this was asked. The request applies to no other."""
    rule: str | None = None
    where: str | None = field(default=None, repr=False)
    set: tuple[str, ...] = field(default=(), repr=False)
    reason: str = ""
    length: str = ""
    """Of a mute, as it was typed."""
    masked: frozenset[str] = frozenset()
    """The personal paths that the API server knew of."""
    format: int = FORMAT

    @property
    def needs_task(self) -> bool:
        return self.kind not in ("mute", "unmute")


@dataclass(frozen=True)
class Result:
    at: datetime
    lines: tuple[str, ...] = ()
    error: str | None = None
    may_be_retried: bool = False
    contract_digest: str = ""
    """Of the contract that a preview judged by."""
    format: int = FORMAT


@dataclass(frozen=True)
class Confirmation:
    at: datetime
    writer: str = field(default_factory=new_attempt_id)
    format: int = FORMAT


@dataclass(frozen=True)
class StoredRequest:
    folder: Location
    request: Request

    @property
    def id(self) -> str:
        return self.folder.name

    def result(self, stage: Stage) -> Result | None:
        return _read(Result, self.folder / f"{stage}.json")

    def write_result(self, stage: Stage, result: Result) -> None:
        layout.write_bytes(self.folder / f"{stage}.json", _json(result))

    def confirmation(self) -> Confirmation | None:
        return _read(Confirmation, self.folder / "confirmation.json")

    def confirm(self, now: datetime) -> None:
        """The first confirmation stands."""
        layout.write_new(self.folder / "confirmation.json", _json(Confirmation(now)))


def add_request(store: Store, request: Request) -> StoredRequest:
    folder = _requests_folder(store) / new_attempt_id()
    layout.write_bytes(folder / "request.json", _json(request))
    return StoredRequest(folder, request)


def find_request(store: Store, request_id: str, now: datetime) -> StoredRequest | None:
    """None also for one that has ended, and for any text that is no id."""
    if not _is_alive(request_id, now):
        return None
    folder = _requests_folder(store) / request_id
    request = _read(Request, folder / "request.json")
    return StoredRequest(folder, request) if request else None


def delete_ended_requests(store: Store, now: datetime) -> None:
    for folder in layout.children(_requests_folder(store)):
        if not _is_alive(folder.name, now):
            with faults_as(StoreError, f"delete {folder}"):
                layout.delete(folder)


def _is_alive(request_id: str, now: datetime) -> bool:
    try:
        made = started_at(request_id)
    except ValueError:  # digits that are no date
        return False
    return made is not None and now - made < LIFETIME


def _requests_folder(store: Store) -> Location:
    return store.root / layout.RUNS / "_requests"


def _read(kind: type[T], file: Location) -> T | None:
    file.fs.invalidate_cache()
    stored = layout.read_json(file)
    return from_stored(kind, stored) if stored else None


def _json(record: Any) -> bytes:
    return TypeAdapter(type(record)).dump_json(record, indent=1)
