"""One of the things that a batch is made of: a file, or a DataFrame."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from datetime import datetime
from typing import IO


class Part(ABC):
    name: str
    """Short, for messages and for the copy that a failed batch keeps."""
    address: str
    """Whole, for the report and the quarantine."""
    size: int = 0
    bytes_read: int = 0

    @abstractmethod
    def open(self) -> AbstractContextManager[IO[bytes]]: ...

    @abstractmethod
    def modified(self) -> datetime: ...

    @abstractmethod
    def confirm_unchanged(self) -> None: ...
