"""Chooses a table's rows. The condition is taken apart here and never run as SQL, and nor are its values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import reduce
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
import sqlglot
from sqlglot import exp

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import suggestion
from airflow_contracts.connectors.lakehouse.fields import TableField
from airflow_contracts.contract.types.column import folded

Range: TypeAlias = tuple[int, int]
"""No value is below the first or above the second. Dates and times are counted in their type's unit."""

_COMPARISONS: dict[type, str] = {
    exp.EQ: "equal",
    exp.NEQ: "not_equal",
    exp.LT: "less",
    exp.LTE: "less_equal",
    exp.GT: "greater",
    exp.GTE: "greater_equal",
}
_UNSUPPORTED = (
    "where takes a column, then =, <>, <, <=, >, >=, IN, BETWEEN or IS [NOT] NULL, and then values or :parameters. "
    "Join several with AND, as in \"day = :day AND region IN ('us', 'eu')\"."
)


@dataclass(frozen=True)
class Condition:
    field: TableField
    test: str
    """The name of Arrow's function."""
    values: Sequence[pa.Scalar] = ()
    """A row must pass the test with one of them."""

    def matches(self, cells: pa.Array) -> pa.Array:
        if not self.values:
            return pc.call_function(self.test, [cells])
        return reduce(pc.or_, (pc.call_function(self.test, [cells, value]) for value in self.values))

    def overlaps(self, limits: Range) -> bool:
        low, high = limits
        values = list(map(as_integer, self.values))
        match self.test:
            case "equal":
                return any(low <= value <= high for value in values)
            case "less":
                return low < values[0]
            case "less_equal":
                return low <= values[0]
            case "greater":
                return high > values[0]
            case "greater_equal":
                return high >= values[0]
        return True


def is_counted(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_date32(kind) or pa.types.is_timestamp(kind))


def as_integer(value: pa.Scalar) -> int:
    return int(value.as_py() if pa.types.is_integer(value.type) else value.value)


def conditions_of(
    where: str | None, parameters: Mapping[str, Any] | None, fields: Sequence[TableField], timezone: str
) -> list[Condition]:
    """A row is chosen if it meets them all. A time with no zone is in ``timezone``."""
    parameters = parameters or {}
    tree = None if where is None else _parsed(where)
    wanted = {node.name for node in tree.find_all(exp.Placeholder)} if tree else set()
    if missing := sorted(wanted - parameters.keys()):
        raise UsageError(f'where has :{missing[0]}, which has no value. Give parameters a key "{missing[0]}".')
    if unused := sorted(parameters.keys() - wanted):
        raise UsageError(f'The parameter "{unused[0]}" is not used. Write :{unused[0]} in where, without quotes.')
    if tree is None:
        return []
    conditions = []
    for column, test, nodes in _tests(tree):
        field = _field(column, fields)
        values = [_typed(_value(node, parameters), field, ZoneInfo(timezone)) for node in nodes]
        conditions.append(Condition(field, test, values))
    return conditions


def _parsed(where: str) -> Any:
    try:
        (tree,) = filter(None, sqlglot.parse(where))
    except (sqlglot.errors.SqlglotError, RecursionError, ValueError):
        raise UsageError(_UNSUPPORTED) from None
    return tree


def _tests(node: Any) -> Iterator[tuple[Any, str, list[Any]]]:
    """Each test's column, function and values."""
    node = node.unnest()
    if isinstance(node, exp.And):
        yield from _tests(node.left)
        yield from _tests(node.right)
    elif type(node) in _COMPARISONS:
        yield node.left, _COMPARISONS[type(node)], [node.right]
    elif node.args.get("negate") or node.args.get("symmetric"):
        raise UsageError(_UNSUPPORTED)
    elif isinstance(node, exp.In) and node.expressions:
        yield node.this, "equal", node.expressions
    elif isinstance(node, exp.Between):
        yield node.this, "greater_equal", [node.args["low"]]
        yield node.this, "less_equal", [node.args["high"]]
    elif _is_null_test(node):
        yield node.this, "is_null", []
    elif isinstance(node, exp.Not) and _is_null_test(node.this):
        yield node.this.this, "is_valid", []
    else:
        raise UsageError(_UNSUPPORTED)


def _is_null_test(node: Any) -> bool:
    return isinstance(node, exp.Is) and isinstance(node.expression, exp.Null)


def _field(column: Any, fields: Sequence[TableField]) -> TableField:
    if not isinstance(column, exp.Column) or column.table:
        raise UsageError(_UNSUPPORTED)
    for field in fields:
        if folded(field.name) == folded(column.name):
            return field
    hint = suggestion(column.name, [field.name for field in fields])
    raise UsageError(f'where names "{column.name}", which is no column of the table. {hint}')


def _value(node: Any, parameters: Mapping[str, Any]) -> Any:
    if isinstance(node, exp.Placeholder):
        return parameters[node.name]
    if isinstance(node, exp.Literal | exp.Boolean):
        return node.this
    if isinstance(node, exp.Neg) and node.this.is_number:
        return f"-{node.this.name}"
    raise UsageError(_UNSUPPORTED)


def _typed(value: Any, field: TableField, zone: ZoneInfo) -> pa.Scalar:
    """By way of text, since that is what a template gives."""
    if value is None or isinstance(value, list | tuple | set | dict):
        raise UsageError(f'where compares "{field.name}" with a {type(value).__name__}. Give it a single value.')
    text = value.isoformat() if isinstance(value, date) else str(value)
    try:
        if not pa.types.is_timestamp(field.type):
            return pa.scalar(text).cast(field.type)
        time = datetime.fromisoformat(text)
        local = time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)
        return pa.scalar(local if field.type.tz else local.replace(tzinfo=None), field.type)
    except (ValueError, pa.ArrowException):
        raise UsageError(
            f'where compares "{field.name}" with a value that is not of its type, {field.type}. Correct the value.'
        ) from None
