"""The SQL of checks on cells as they were received, for choosing and repairing quarantined rows.

A cell may not be of its column's type. So it is read as its text wherever the SQL treats it as text, as in
``total = 'N/A'``. Elsewhere it has its type, and a row in which it has none gets no result.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Context, Decimal, Inexact
from functools import cached_property
from typing import Any, Self

import polars as pl
from sqlglot import exp

from airflow_contracts.contract.rules.sql import casts
from airflow_contracts.contract.rules.sql.evaluate import EPOCH, Evaluator, column_name, parsed
from airflow_contracts.contract.rules.sql.operand import Operand, SqlError
from airflow_contracts.contract.types.column import PLAIN, TEMPORAL, Column, folded
from airflow_contracts.contract.types.json import Parsed
from airflow_contracts.contract.types.nested import Field
from airflow_contracts.contract.types.series import all_but, null_unless
from airflow_contracts.contract.types.text import from_text

_ASSIGNMENT = re.compile(r"""(?s)\s*((?:"[^"]*"|[^="'])+?)\s*=(.*)""")
_TAKE_TEXT = (exp.Like, exp.ILike, exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.DPipe, exp.Replace)
# As text, 9 would come after 100, so < and > always take the type.
_COMPARE = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Coalesce, exp.Case)
_EXACT = Context(prec=80, traps=[Inexact])


class NoValueError(Exception):
    """The expression has no exact value in this row."""


@dataclass(frozen=True)
class Expression:
    sql: str

    @classmethod
    def assigned_in(cls, assignment: str) -> tuple[str, Self]:
        """The column's name, and the expression."""
        found = _ASSIGNMENT.fullmatch(assignment)
        if not found or not found[2].strip() or not isinstance(target := parsed(found[1]), exp.Column):
            raise SqlError("it is no assignment. Write it as country = 'GB'.")
        return column_name(target), cls(found[2].strip())

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(column_name(node) for node in parsed(self.sql).find_all(exp.Column, bfs=False)))

    @property
    def canonical(self) -> str:
        return str(parsed(self.sql).sql(comments=False))

    @property
    def meaning(self) -> str:
        """The same however its columns are spelled."""

        def plain(node: Any) -> Any:
            return exp.to_identifier(folded(node.name), quoted=True) if isinstance(node, exp.Identifier) else node

        return str(parsed(self.sql).transform(plain).sql(comments=False))

    @property
    def texts(self) -> list[str]:
        return [node.name for node in parsed(self.sql).find_all(exp.Literal) if node.is_string]

    @property
    def without_values(self) -> str:
        hidden = parsed(self.sql).transform(lambda node: exp.var("***") if isinstance(node, exp.Literal) else node)
        return str(hidden.sql(comments=False))

    def holds(self, fields: Mapping[str, Field], size: int, timezone: str, now: datetime) -> pl.Series:
        result = _OnReceived(fields, size, timezone, now, gives_text=False).value(parsed(self.sql))
        if result.kind != "boolean":
            raise SqlError("it is not true or false. Write a condition, such as country = 'UK'.")
        return (result.values & ~result.invalid).fill_null(False)

    def result(self, fields: Mapping[str, Field], size: int, target: Column, timezone: str, now: datetime) -> Operand:
        result = _OnReceived(fields, size, timezone, now, gives_text=target.type == "string").value(parsed(self.sql))
        if result.kind == "interval":
            raise SqlError("it is a length of time, which no column holds. Add it to a time.")
        return result


def cell_of(result: Operand, position: int, target: Column) -> Parsed:
    """One row's result, as JSON would hold it."""
    value = result.values[position]
    if result.invalid[position]:
        raise NoValueError
    if value is None or result.kind in ("string", "boolean"):
        return value if value is None or isinstance(value, str) or target.type != "string" else str(value).lower()
    if result.kind in TEMPORAL:
        return _time_text(result, position, target)
    try:
        denominator = result.denominator if isinstance(result.denominator, int) else result.denominator[position]
        number = _EXACT.divide(Decimal(repr(value)), denominator).normalize(_EXACT)
    except Inexact:
        raise NoValueError from None
    return f"{number:f}" if target.type == "string" else f"{number:f}".encode()


def _time_text(result: Operand, position: int, target: Column) -> str:
    """In ISO 8601, which any column reads unless its own format has the same shape."""
    count = int(result.values[position])
    seconds, nanos = (count * 86_400, 0) if result.kind == "date" else divmod(count, 10**9)
    try:
        time = EPOCH + timedelta(seconds=seconds)
    except OverflowError:
        raise NoValueError from None
    fraction = f".{nanos:09}".rstrip("0").rstrip(".")
    text = time.date().isoformat() if result.kind == "date" else f"{time.isoformat()[:19]}{fraction}Z"
    if target.time_format:
        as_read, as_meant = (
            from_text(pl.Series([text]), c, PLAIN) for c in (target, replace(target, time_format=None))
        )
        if (as_read != as_meant).any():
            raise NoValueError
    return text


class _OnReceived(Evaluator):
    def __init__(
        self, fields: Mapping[str, Field], size: int, timezone: str, now: datetime, *, gives_text: bool
    ) -> None:
        super().__init__({}, size, timezone, now)
        self._fields = {folded(name): field for name, field in fields.items()}
        self._gives_text = gives_text

    def column(self, node: Any) -> Operand:
        field = self._fields[folded(column_name(node))]
        if field.column.type == "string" or self._is_read_as_text(node, field.column):
            return self._text(field)
        return replace(Operand.of(field.column, field.typed.values), invalid=~all_but(field.unread, self._size))

    def cast(self, node: Any) -> Operand:
        """A cell that is not of its column's type is cast from its text."""
        typed = super().cast(node)
        if not isinstance(source := node.this.unnest(), exp.Column):
            return typed
        field = self._fields[folded(column_name(source))]
        is_read = Operand.of(Column("", "boolean"), all_but(field.unread, self._size))
        return self._first_true_branch([(is_read, typed)], casts.cast(self._text(field), node.to, self._timezone))

    def _text(self, field: Field) -> Operand:
        typed = field.typed
        is_mistyped = ~all_but(field.unread, self._size)
        text = pl.Series(dtype=pl.String).clear(self._size)
        if field.cells:
            text = field.cells.shown(pl.int_range(self._size, eager=True))
        if field.column.type == "string":
            text = text.zip_with(is_mistyped, typed.values)
        return Operand(
            "string", null_unless(text, is_mistyped | typed.values.is_not_null()), is_mistyped & text.is_null()
        )

    def _is_read_as_text(self, node: Any, column: Column) -> bool:
        parent = node.parent
        while isinstance(parent, exp.Paren | exp.If):
            parent = parent.parent
        if parent is None:
            return self._gives_text
        if isinstance(parent, _TAKE_TEXT) or (isinstance(parent, exp.Is) and isinstance(parent.expression, exp.Null)):
            return True
        if not isinstance(parent, _COMPARE):
            return False
        beside = [
            *parent.iter_expressions(),
            *(part for when in parent.args.get("ifs", ()) for part in when.iter_expressions()),
        ]
        texts = pl.Series([other.name for other in beside if other.is_string], dtype=pl.String)
        if column.type in TEMPORAL:
            return from_text(texts, replace(column, time_format=None), PLAIN).has_nulls()
        return bool(len(texts))
