"""A quarantined row, masked, as JSON and as a person reads it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from airflow_contracts.base.report import Report
from airflow_contracts.contract import Contract
from airflow_contracts.engine.verdict.masked_rows import Shape, as_text, masked, masked_address
from airflow_contracts.store.quarantine import QuarantinedRow


@dataclass(frozen=True)
class ShownRow:
    entry: QuarantinedRow
    file: str | None
    data: Any


def shown_row(entry: QuarantinedRow, report: Report, contract: Contract, personal: frozenset[str]) -> ShownRow:
    data = masked(entry, report, contract, personal)
    return ShownRow(entry, entry.file and masked_address(entry.file, contract, personal), data)


def row_as_json(row: ShownRow) -> dict[str, Any]:
    entry = row.entry
    return {
        "row": entry.row,
        **({"file": row.file} if row.file else {}),
        **({} if entry.partition is None else {"partition": entry.partition}),
        **dict([entry.place] if entry.place else []),
        "data": row.data,
        "masked": list(dict.fromkeys(_stand_ins(row.data, ""))),
        "reasons": entry.reasons,
    }


def row_cells(row: ShownRow) -> tuple[str, ...]:
    members = row.data.items() if isinstance(row.data, dict) else [("record", row.data)]
    return (
        str(row.entry.row),
        ", ".join(filter(None, (row.file, row.entry.place_in_words))),
        "; ".join(why["message"] for why in row.entry.reasons),
        "; ".join(f"{name}={as_text(value)}" for name, value in members),
    )


def _stand_ins(value: Any, path: str) -> Iterator[str]:
    """The paths that show only a shape."""
    if isinstance(value, Shape):
        yield path
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _stand_ins(member, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value:
            yield from _stand_ins(item, f"{path}[]")
