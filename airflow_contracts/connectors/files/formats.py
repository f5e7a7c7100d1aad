"""The registry of file formats."""

from collections.abc import Callable, Mapping
from functools import partial

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import suggestion
from airflow_contracts.connectors.files.avro import AvroReader
from airflow_contracts.connectors.files.delimited import DelimitedReader
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.json_array import JsonReader, open_lines
from airflow_contracts.connectors.files.parquet import ParquetReader
from airflow_contracts.connectors.files.xlsx import XlsxReader
from airflow_contracts.connectors.records import Opener, Reader
from airflow_contracts.contract.types.column import Dialect

_READERS: dict[str, Callable[[SourceFile, Dialect, Mapping[str, str]], Reader]] = {
    "csv": DelimitedReader,
    "tsv": DelimitedReader,
    "txt": DelimitedReader,
    "jsonl": open_lines,
    "ndjson": open_lines,
    "json": JsonReader,
    "parquet": ParquetReader,
    "avro": AvroReader,
    "xlsx": XlsxReader,
}
_COMPRESSED = ("gz", "gzip", "zst", "zstd")


def opener_of(file: SourceFile) -> Opener:
    return partial(_READERS[format_of(file)], file)


def format_of(file: SourceFile) -> str:
    endings = [ending for ending in file.name.lower().split(".")[1:] if ending not in _COMPRESSED]
    name = (file.spec.format or "".join(endings[-1:])).lower().lstrip(".")
    if name not in _READERS and file.spec.format:
        raise UsageError(f'There is no format "{file.spec.format}". {suggestion(name, _READERS)}')
    if name not in _READERS:
        raise UsageError(
            f"The name of {file.location} does not tell a format that can be read. "
            f"Name it with File(path, format=...) or --format: {', '.join(_READERS)}."
        )
    if file.spec.sheet is not None and name != "xlsx":
        raise UsageError(f"{file.location} is not a workbook, so it has no sheets. Leave sheet out.")
    return name
