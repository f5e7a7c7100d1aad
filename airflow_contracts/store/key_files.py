"""The digests of one step's rows, as a Parquet file."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import IO, NamedTuple

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.contract.rules.deduplicate.digests import DIGESTS
from airflow_contracts.store import layout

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


def write_keys(out: IO[bytes], digests: Iterable[pl.DataFrame]) -> None:
    """Digests do not compress. Each row group is sorted, which makes a search through it several times faster."""
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
    with pq.ParquetWriter(out, pl.DataFrame(schema=DIGESTS).to_arrow().schema, **options) as writer:
        for frame in filter(len, digests):
            writer.write_table(frame.sort("high").to_arrow(), _ROWS_IN_GROUP)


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
