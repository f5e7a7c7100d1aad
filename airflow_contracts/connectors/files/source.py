"""Files, folders and globs as a snapshot."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow_contracts.base.locations import Locator
from airflow_contracts.base.specs import Files
from airflow_contracts.connectors.files.listing import confirm_none_landed, confirm_settled, find_files
from airflow_contracts.connectors.lakehouse.folders import refuse_files_of_tables
from airflow_contracts.connectors.lakehouse.source import open_if_table
from airflow_contracts.connectors.snapshot import Request, Snapshot


class FilesSnapshot(Snapshot):
    def __init__(self, source: Files, locate: Locator) -> None:
        self._source = source
        self._locate = locate
        self._files = find_files(source, locate)
        refuse_files_of_tables([file.location for file in self._files])
        super().__init__(self._files)

    def confirm_settled(self, seconds: float) -> None:
        confirm_settled(self._files, self._source, self._locate, seconds)

    def confirm_unchanged(self) -> None:
        for file in self._files:
            file.confirm_unchanged()
        confirm_none_landed(self._files, self._source, self._locate)


@contextmanager
def open_files(source: Files, request: Request) -> Iterator[Snapshot]:
    yield open_if_table(source, request) or FilesSnapshot(source, request.runtime.locate)
