"""Types a cell in SQL, as the reader would. It reads the usual spellings, and gives null for any other.

So a null here does not yet mean a mistyped cell: the worker looks at those.
"""

from typing import Any

import sqlalchemy as sa

from airflow_contracts.connectors.sql.databases.judging import Judging, Kind
from airflow_contracts.connectors.sql.expressions import sql
from airflow_contracts.connectors.sql.in_place.patterns import search
from airflow_contracts.connectors.sql.in_place.zones import in_utc
from airflow_contracts.contract.rules.in_database import NotInSqlError
from airflow_contracts.contract.types.column import Column

_DAYS = "(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"
_DATE = f"(?:[12][0-9]{{3}}-(?:{_DAYS})|20(?:[02468][048]|[13579][26])-02-29)"
_MINUTE = "[T ](?:[01][0-9]|2[0-3]):[0-5][0-9]"
_SECOND = ":[0-5][0-9](?:[.][0-9]{1,6})?"
_OFFSET = "(?:Z|[-+](?:0[0-9]|1[0-4])(?::[0-5][0-9])?)"
_EXACT_IN_A_FLOAT = 15
_UNCHANGED = {
    ("text", "string"),
    ("integer", "integer"),
    ("double", "number"),
    ("boolean", "boolean"),
    ("date", "date"),
    ("instant", "timestamp"),
}


def is_converted(judging: Judging, kind: Kind, column: Column) -> bool:
    """Whether typing is done once, and stored."""
    if kind == "instant" and judging.shows_instants_in_local_time:
        return True
    return (kind, column.type) not in _UNCHANGED


def is_always_typed(kind: Kind, column: Column) -> bool:
    """Whether no cell of the kind can be mistyped."""
    return (kind, column.type) in (("text", "string"), ("integer", "integer"), ("boolean", "boolean"))


def typed(judging: Judging, cell: Any, kind: Kind, column: Column) -> Any:
    """Raises NotInSqlError if the worker must type the whole column."""
    if (
        column.symbol
        or column.time_format
        or column.parts
        or column.unit == "ns"
        or (column.untyped and kind != "text")
    ):
        raise NotInSqlError
    if (own := judging.typed_by_own_rules(cell, column)) is not None:
        return own
    match column.type, kind:
        case ("string", "text") | ("boolean", "boolean"):
            return cell
        case "string", "other":
            return judging.function("other_text", cell)
        case "boolean", "integer" if not judging.has_booleans:
            return _when(sql("{0} IN (0, 1)", cell), judging.cast(cell, column))
        case "integer" | "decimal", _:
            return _exact_number(judging, cell, kind, column)
        case "number", _:
            return _number(judging, cell, kind, column)
        case "date", _:
            return _date(judging, cell, kind, column)
        case "timestamp", _:
            return _timestamp(judging, cell, kind, column)
    raise NotInSqlError


def _exact_number(judging: Judging, cell: Any, kind: Kind, column: Column) -> Any:
    whole_digits = 18 if column.type == "integer" else column.precision - column.scale
    if (kind, column.type) == ("integer", "integer"):
        return judging.cast(cell, column)
    if kind in ("integer", "decimal"):
        fits = _is_below(judging, cell, whole_digits)
        if kind == "decimal":
            fits = sql(f"CASE WHEN {{0}} THEN {{1}} = round({{1}}, {column.scale}) END", fits, cell)
        return _when(fits, judging.cast(cell, column))
    if kind in ("double", "real") or (kind, column.type) == ("text", "decimal"):
        text = judging.function("as_text", cell)  # a float stands for its shortest text
        whole = f"[0-9]{{1,{whole_digits}}}" if whole_digits else "0"
        fraction = f"[0-9]{{1,{column.scale}}}0{{0,12}}" if column.scale else "0{1,12}"
        exact = judging.cast(text, Column("", "decimal", scale=column.scale))
        return _when(_is_written(judging, text, f"-?{whole}(?:[.]{fraction})?"), judging.cast(exact, column))
    raise NotInSqlError


def _number(judging: Judging, cell: Any, kind: Kind, column: Column) -> Any:
    if kind == "double":
        return _when(sql("abs({0}) < 1e308", cell), cell)
    by_text = judging.cast(judging.function("as_text", cell), column)
    if kind == "real":
        return _when(sql("abs({0}) < 1e38", cell), by_text)
    if kind in ("integer", "decimal"):
        is_tiny = sql("length({0}) > 100", judging.function("as_text", cell))
        return _when(sql("{0} AND NOT {1}", _is_below(judging, cell, _EXACT_IN_A_FLOAT), is_tiny), by_text)
    raise NotInSqlError


def _date(judging: Judging, cell: Any, kind: Kind, column: Column) -> Any:
    if kind == "date":
        return _when(judging.function("is_date", cell), cell)
    if kind == "text":
        return _when(_is_written(judging, cell, _DATE), judging.cast(judging.function("as_text", cell), column))
    raise NotInSqlError


def _timestamp(judging: Judging, cell: Any, kind: Kind, column: Column) -> Any:
    if kind == "instant":
        instant = judging.function("local_time", cell) if judging.shows_instants_in_local_time else cell
        return _when(judging.function("is_instant", cell), instant)
    if kind in ("local_time", "date"):
        local = judging.function("local_time", cell)
        return _when(judging.function(f"is_{kind}", cell), in_utc(judging, local, column.timezone))
    if kind != "text":
        raise NotInSqlError
    text = judging.function("as_text", cell)
    return sql(
        "CASE WHEN {0} THEN {1} WHEN {2} THEN {3} END",
        _is_written(judging, text, f"{_DATE}{_MINUTE}{_SECOND}{_OFFSET}"),
        judging.function("instant", text),
        _is_written(judging, text, f"{_DATE}(?:{_MINUTE}(?:{_SECOND})?)?"),
        in_utc(judging, judging.function("local_time", text), column.timezone),
    )


def _is_below(judging: Judging, number: Any, digits: int) -> Any:
    return judging.function("is_below", number, sa.literal_column(str(10**digits)))


def _is_written(judging: Judging, text: Any, pattern: str) -> Any:
    return search(judging, judging.function("exact_text", text), f"^(?:{pattern})$")


def _when(condition: Any, value: Any) -> Any:
    """The guard comes first, since a database's own cast may round or raise."""
    return sql("CASE WHEN {0} THEN {1} END", condition, value)
