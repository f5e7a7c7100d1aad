"""Chooses the reader for a file."""

from collections.abc import Callable, Mapping

from airflow_contracts.errors import UsageError
from airflow_contracts.sources.delimited import DelimitedReader
from airflow_contracts.sources.files import SourceFile
from airflow_contracts.sources.json_lines import JsonLinesReader
from airflow_contracts.sources.parquet import ParquetReader
from airflow_contracts.sources.records import Reader
from airflow_contracts.values.column import Dialect
from airflow_contracts.wording import suggestion

ReaderClass = Callable[[SourceFile, Dialect, Mapping[str, str]], Reader]

_READERS: dict[str, ReaderClass] = {
    "csv": DelimitedReader,
    "tsv": DelimitedReader,
    "txt": DelimitedReader,
    "jsonl": JsonLinesReader,
    "ndjson": JsonLinesReader,
    "parquet": ParquetReader,
}
_COMPRESSED = ("gz", "gzip", "zst", "zstd")


def reader_class(file: SourceFile) -> ReaderClass:
    if named := file.spec.format:
        if named.lower() not in _READERS:
            raise UsageError(f'There is no format "{named}". {suggestion(named, _READERS)}')
        return _READERS[named.lower()]
    endings = [ending for ending in file.location.name.lower().split(".")[1:] if ending not in _COMPRESSED]
    if not endings or endings[-1] not in _READERS:
        raise UsageError(
            f"The name of {file.location} does not tell its format. "
            f"Name it with File(path, format=...) or --format: {', '.join(_READERS)}."
        )
    return _READERS[endings[-1]]
