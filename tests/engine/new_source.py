"""A source in one file: a log of numbers, read from the offset that was last acknowledged."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from airflow_contracts.base.specs import Spec
from airflow_contracts.connectors.memory import Frame
from airflow_contracts.connectors.snapshot import Snapshot


@dataclass
class Log(Spec):
    path: str

    @property
    def address(self):
        return f"log://{self.path}"


class LogSnapshot(Snapshot):
    def __init__(self, log, request):
        self.offset_file = Path(f"{log.path}.offset")
        start = int(self.offset_file.read_text()) if self.offset_file.exists() else 0
        lines = Path(log.path).read_text().split()
        self.position = request.pin(f"{start}-{len(lines)}")
        start, self.end = map(int, self.position.split("-"))
        part = Frame([{"n": int(line)} for line in lines[start : self.end]])
        part.address = log.address
        super().__init__([part])

    def acknowledge(self):
        self.offset_file.write_text(str(self.end))
        return ()


@contextmanager
def open_log(log, request):
    yield LogSnapshot(log, request)
