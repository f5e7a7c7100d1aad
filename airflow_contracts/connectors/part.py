"""One of the things that a batch is made of: a file, a table, a DataFrame, or stored rows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import IO, TYPE_CHECKING

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.hive import folder_values
from airflow_contracts.contract.types.column import folded

if TYPE_CHECKING:
    from airflow_contracts.connectors.records import Opener, Reader

NO_MODIFICATION_TIME = "A table or a DataFrame has no modification time. Give the contract's freshness a column."


@dataclass(frozen=True)
class Provenance:
    """What a replay must know of a part, to read its copy or its quarantined rows as they were first read."""

    address: str
    format: str | None = None
    sheet: str | None = None
    modified: str | None = None
    delimiter: str | None = None
    """Given where every cell is text."""
    names: Sequence[str] = ()
    decimals: Sequence[str] = ()
    """The columns whose type was decimal."""
    has_places: bool = False
    totals: Sequence[int] = ()
    """The quarantined rows that have no label, and the sums of their columns."""

    @property
    def folders(self) -> dict[str, str | None]:
        """The values in its folders' names, for the columns that its header lacks."""
        own = set(map(folded, self.names))
        return {key: value for key, value in folder_values(self.address).items() if key not in own}

    @property
    def is_workbook(self) -> bool:
        return (self.format or self.address.partition("?")[0]).lower().endswith("xlsx")

    def is_from_folder(self, name: str) -> bool:
        return folded(name) in self.folders


class Part(ABC):
    name: str
    """Of the copy that a failed batch keeps."""
    address: str
    """Whole, for the report and the quarantine."""
    size: int = 0
    is_file = False
    """Whether its records are as a producer wrote them, and its address is a path."""
    has_places = False
    """Whether it gives every record of the file at its address, in order."""
    bytes_read: int = 0

    @property
    def label(self) -> str:
        """For messages."""
        return self.name

    def provenance(self) -> Provenance:
        return Provenance(self.address)

    @abstractmethod
    def opener(self) -> "Opener":
        """Raises a UsageError if it cannot be read at all, before any part of the batch is."""

    @abstractmethod
    def open(self) -> AbstractContextManager[IO[bytes]]:
        """Its bytes, for the copy that a held batch keeps."""

    @abstractmethod
    def modified(self) -> datetime: ...


class OwnReader(Part):
    """A part that is no file, and so needs no reader of a format."""

    @abstractmethod
    def reader(self, declared: Mapping[str, str]) -> "Reader": ...

    def opener(self) -> "Opener":
        return lambda _dialect, declared: self.reader(declared)

    def modified(self) -> datetime:
        raise UsageError(NO_MODIFICATION_TIME)
