"""The digests of one step's rows, as a Parquet file in the order of their keys."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.contract.rules.deduplicate.digests import DIGESTS
from airflow_contracts.store import layout

Fate: TypeAlias = Literal["published", "skipped"]

_ROWS_IN_GROUP = 250_000
_SUFFIX = ".parquet"


class KeyFileName(NamedTuple):
    attempt: str
    fate: str
    key_form: str
    row_form: str

    def __str__(self) -> str:
        return "~".join(self) + _SUFFIX


def day_folder(contract_folder: Location, as_of: datetime) -> Location:
    """Keys expire a day at a time."""
    return contract_folder / layout.KEYS / as_of.date().isoformat()


def names_in_day(folder: Location) -> list[KeyFileName]:
    names = (name.removesuffix(_SUFFIX).split("~") for name in layout.names_in(folder) if name.endswith(_SUFFIX))
    return [KeyFileName._make(parts) for parts in names if len(parts) == len(KeyFileName._fields)]


def write_keys(file: Location, digests: pl.DataFrame) -> None:
    """Whole or not at all, since another check may read it at once. Digests do not compress."""
    data = pa.BufferOutputStream()
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
    pq.write_table(digests.sort("high").to_arrow(), data, _ROWS_IN_GROUP, **options)
    layout.write_new(file, data.getvalue().to_pybytes())


def read_keys(file: Location, wanted: np.ndarray | None = None) -> pl.DataFrame:
    """``wanted`` has values of ``high``, sorted. Memory follows what is found, and not the file."""
    with (
        faults_as(StoreError, f"read {file} (if it is damaged, delete it, and it is made again)"),
        file.fs.open(file.path, "rb") as raw,
    ):
        found = _matching(pq.ParquetFile(raw, page_checksum_verification=True), wanted)
        return pl.concat([pl.DataFrame(schema=DIGESTS), *found])


def _matching(stored: pq.ParquetFile, wanted: np.ndarray | None) -> Iterator[pl.DataFrame]:
    for group in range(stored.num_row_groups):
        if wanted is None:
            yield pl.DataFrame(stored.read_row_group(group))
            continue
        highs = stored.read_row_group(group, ["high"]).column(0).to_numpy()
        is_wanted = wanted.take(np.searchsorted(wanted, highs), mode="clip") == highs
        if is_wanted.any():
            yield pl.DataFrame(stored.read_row_group(group)).filter(is_wanted)
