"""The columns that a sample has only in its folders' names, such as ``region=eu/``."""

import re
from collections.abc import Sequence
from dataclasses import replace

from airflow_contracts.base.hive import folder_values
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.records import Records
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.json import JsonCells, json_cells
from airflow_contracts.contract.types.series import all_but

_INTEGER = re.compile("0|-?[1-9][0-9]{0,17}")


def folder_cells(files: Sequence[Part]) -> list[dict[str, JsonCells]]:
    """One cell for each folder of each file. They are JSON, since the ``csv`` settings do not apply to them."""
    folders = [folder_values(file.address) if file.is_file else {} for file in files]
    texts = {name for own in folders for name, value in own.items() if value and not _INTEGER.fullmatch(value)}

    def cell(name: str, value: str | None) -> JsonCells:
        return json_cells([value if value is None or name in texts else value.encode()])

    return [{name: cell(name, value) for name, value in own.items()} for own in folders]


def with_folders(records: Records, folders: dict[str, JsonCells]) -> Records:
    """A file's own column comes before its folder's."""
    own = set(map(folded, records.cells))
    well_formed = all_but(records.malformed, records.size)
    added = {name: cell.repeated(records.size).where(well_formed) for name, cell in folders.items() if name not in own}
    return replace(records, cells={**records.cells, **added})
