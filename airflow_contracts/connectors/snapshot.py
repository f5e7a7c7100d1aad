"""The seam for sources: a spec opens to a snapshot, which is one batch and does not change while it is checked."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from datetime import datetime
from typing import IO, TYPE_CHECKING, Protocol

from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.bookkeeping import Bookkeeping
from airflow_contracts.connectors.part import Part
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.rules.newest import Newest
from airflow_contracts.contract.types.arrow import ArrowCells
from airflow_contracts.contract.types.column import Column

if TYPE_CHECKING:
    from airflow_contracts.connectors.sql.in_place.workspace import Workspace

_COPY_BYTES = 8 * 1024 * 1024


@dataclass(frozen=True)
class Request:
    """What an opener needs to know."""

    runtime: Runtime
    contract: Contract | None = None
    reads_twice: bool = False
    """Whether the rows may be needed again: for a first pass, or for the copy that a held batch keeps."""
    is_check: bool = False
    """Whether its rows are to be judged. Only then does ``in_place`` apply."""
    pin: Callable[[str], str] = str
    """Stores a position for this batch before it is read. A later try gets the first try's, and reads the same rows."""
    books: Bookkeeping | None = None
    """Given where there is a store."""


class CopyFolder(Protocol):
    """Where a held batch's source is kept. It can be sent to another process."""

    def create(self, name: str) -> AbstractContextManager[IO[bytes]]: ...

    def put(self, name: str, data: bytes) -> None:
        """Whole or not at all, so that two processes may write the same file."""

    def confirm(self, names: Sequence[str]) -> None:
        """Raise unless it holds exactly these files, which other processes wrote."""


class Snapshot:
    """A source overrides only what it does differently."""

    executor = "local"
    """The name of the executor that judges it."""
    notices: tuple[str, ...] = ()
    """What the report must say of how the source was read."""
    position: str | None = None
    """A table's version or a topic's offsets, for the report."""
    is_stream = False
    """Whether a batch is what has arrived since the last, and so may well be empty."""
    is_behind = False
    """Whether it is only the oldest part of what has arrived, and so says nothing of freshness."""
    workspace: "Workspace | None" = None
    """Where its rows are kept in a database, in place of the store."""

    def __init__(self, parts: Sequence[Part] = ()) -> None:
        self._parts = parts

    @property
    def parts(self) -> Sequence[Part]:
        return self._parts

    def parts_with_values_of(self, name: str) -> Sequence[Part]:
        """Enough to give each distinct value of one column."""
        return self.parts

    def newest(self, contract: Contract, promise: Freshness, as_of: datetime) -> Newest | None:
        """Reads no more than the promise needs. None if the source lacks its column."""
        if promise.column is None:
            return Newest(promise, as_of, [part.modified() for part in self.parts])
        batch = Batch(contract, self.parts)
        batch.open()
        if len(batch.absent.get(promise.column.name, [])) == len(batch.parts):
            return None
        newest = Newest(promise, as_of)
        if read_times(batch, newest, only=promise.columns):
            # Parquet's statistics may have pointed at a value that is not of the type.
            newest = Newest(promise, as_of)
            read_times(batch, newest, only=())
        return newest

    def oldest_unread(self) -> datetime | None:
        """When the oldest message that no batch has judged was sent."""
        return None

    def confirm_settled(self, seconds: float) -> None:
        """For the sensor: raise MissingSourceError if the source changes within this long."""

    def keep(self, folder: CopyFolder) -> None:
        """Copy a held batch's source, so that a replay can read it."""
        for number, part in enumerate(self.parts, 1):
            name = part.name if len(self.parts) == 1 else f"{number:06}-{part.name[-200:]}"
            with part.open() as original, folder.create(name) as copy:
                shutil.copyfileobj(original, copy, _COPY_BYTES)

    def confirm_unchanged(self) -> None:
        """Called just before the result is committed. Raise a SourceError if what was read has changed since."""

    def acknowledge(self) -> Sequence[str]:
        """Called once an enforced result is in the store, so that the source may move past it. Gives notices."""
        return ()


def read_times(batch: Batch, newest: Newest, only: Sequence[Column]) -> bool:
    """Returns whether a source with types of its own had a mistyped time. That column is the first of ``only``."""
    has_mistyped = False
    with closing(batch.chunks(only=only)) as chunks:
        for chunk in chunks:
            newest.see_unjudged(chunk.rows)
            field = chunk.fields[only[0].name] if only else None
            has_mistyped |= bool(field and isinstance(field.cells, ArrowCells) and len(field.typed.mistyped))
    return has_mistyped
