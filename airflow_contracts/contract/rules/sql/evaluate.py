"""Walks a parsed condition. Anything that is not handled here is refused when the contract is loaded."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any

import polars as pl
import pyarrow.compute as pc
import sqlglot
from sqlglot import exp

from airflow_contracts.base.wording import shortened
from airflow_contracts.contract.rules.sql import arithmetic, casts, time_parts
from airflow_contracts.contract.rules.sql.operand import Operand, SqlError, as_kind, coerced
from airflow_contracts.contract.types.column import Column, folded

MAX_DEPTH = 100
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
"""Also a time with which to try out SQL, whose types do not depend on it."""

_ARITHMETIC: dict[type, Callable[[Operand, Operand, str], Operand]] = {
    exp.Add: arithmetic.add,
    exp.Sub: arithmetic.subtract,
    exp.Mul: arithmetic.multiply,
    exp.Div: arithmetic.divide,
    exp.Mod: arithmetic.remainder,
}
_COMPARISONS: dict[type, Callable[[pl.Series, pl.Series], pl.Series]] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
    exp.NullSafeEQ: pl.Series.eq_missing,
    exp.NullSafeNEQ: pl.Series.ne_missing,
}
_TEXT_FUNCTIONS: dict[type, Callable[[pl.Series], pl.Series]] = {
    exp.Lower: lambda text: text.str.to_lowercase(),
    exp.Upper: lambda text: text.str.to_uppercase(),
    exp.Trim: lambda text: text.str.strip_chars(" "),
}
_SECONDS = {"SECOND": 1, "MINUTE": 60, "HOUR": 3600, "DAY": 86_400, "WEEK": 604_800}
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,38}\.?[0-9]{0,38}|\.[0-9]{1,38})(?:[eE][+-]?[0-9]{1,2})?")
# The parts of each node that are evaluated. With any other part, such as TRIM(LEADING ...), the meaning would be lost.
_PARTS: dict[type, set[str]] = {
    exp.Between: {"this", "low", "high"},
    exp.Case: {"this", "ifs", "default"},
    exp.Cast: {"this", "to"},
    exp.Coalesce: {"this", "expressions"},
    exp.Column: {"this", "table", "db", "catalog"},
    exp.CurrentDate: set(),
    exp.CurrentTimestamp: set(),
    exp.DateTrunc: {"this", "unit"},
    exp.DPipe: {"this", "expression", "safe"},
    exp.ILike: {"this", "expression", "negate"},
    exp.In: {"this", "expressions"},
    exp.Interval: {"this", "unit"},
    exp.Is: {"this", "expression", "negate"},
    exp.Like: {"this", "expression", "negate"},
    exp.Literal: {"this", "is_string"},
    exp.Replace: {"this", "expression", "replacement"},
    exp.Round: {"this", "decimals"},
    exp.Trim: {"this"},
}


def column_names(sql: str) -> list[str]:
    return [column_name(column) for column in parsed(sql).find_all(exp.Column, bfs=False)]


def same_meaning(one: str, other: str) -> bool:
    """Whether they differ only in spacing, or in the case of keywords."""
    return bool(parsed(one).sql() == parsed(other).sql())


def reads_clock(sql: str) -> bool:
    return any(_is_now(node) or isinstance(node, exp.CurrentDate) for node in parsed(sql).walk())


def holds(sql: str, columns: Mapping[Column, pl.Series], timezone: str, now: datetime) -> pl.Series:
    """True, false or null for each row. A row in which the condition overflows or divides by zero is false."""
    operands = {folded(column.name): Operand.of(column, values) for column, values in columns.items()}
    result = Evaluator(operands, len(next(iter(columns.values()))), timezone, now).value(parsed(sql))
    if result.kind != "boolean":
        raise SqlError("it is not true or false. Write a condition, such as total > 0.")
    return result.values & ~result.invalid


@lru_cache(maxsize=1024)
def parsed(sql: str) -> Any:
    too_deep = SqlError(f"it is nested more than {MAX_DEPTH} levels deep. Split it into several checks.")
    try:
        statements = [statement for statement in sqlglot.parse(sql) if statement]
    except RecursionError:
        raise too_deep from None
    except sqlglot.errors.SqlglotError as error:
        near = next((f' near "{found["highlight"]}"' for found in getattr(error, "errors", [])), "")
        raise SqlError(f"it is not valid SQL{near}. Put 'text' in single quotes and \"odd names\" in double.") from None
    if len(statements) != 1:
        raise SqlError("it must be one condition. Join conditions with AND, and not with a semicolon.")
    (tree,) = statements
    if any(node.depth > MAX_DEPTH for node in tree.walk()):
        raise too_deep
    return tree


def column_name(column: Any) -> str:
    """With dots, for a member of an object."""
    return ".".join(part.name for part in column.parts)


def _is_now(node: Any) -> bool:
    return isinstance(node, exp.CurrentTimestamp) or (isinstance(node, exp.Anonymous) and node.name.lower() == "now")


def _is_text(node: Any, part: str) -> bool:
    return bool(node.args.get(part) and node.args[part].is_string)


def _unsupported(node: Any) -> SqlError:
    return SqlError(f"{shortened(node.sql(), 60)} is not in the SQL that checks support. See docs/checks.md.")


def _and_or(operands: Iterable[Operand], *, decisive: bool) -> Operand:
    """OR if ``decisive`` is true, else AND. If one side decides the result, an overflow on the other is ignored."""

    def join(left: Operand, right: Operand) -> Operand:
        decided = (left.values.eq_missing(decisive) & ~left.invalid) | (
            right.values.eq_missing(decisive) & ~right.invalid
        )
        values = left.values | right.values if decisive else left.values & right.values
        return Operand("boolean", values, (left.invalid | right.invalid) & ~decided)

    return reduce(join, (operand.require("boolean") for operand in operands))


class Evaluator:
    def __init__(self, columns: Mapping[str, Operand], size: int, timezone: str, now: datetime) -> None:
        """``columns`` is by folded name. ``now`` is the time that the batch is judged as of."""
        self._columns = columns
        self._size = size
        self._timezone = timezone
        self._now = now

    def value(self, node: Any) -> Operand:
        kind = type(node)
        if {part for part, given in node.args.items() if given} - _PARTS.get(kind, {"this", "expression"}):
            raise _unsupported(node)
        if kind in _ARITHMETIC:
            return _ARITHMETIC[kind](self.value(node.this), self.value(node.expression), self._timezone)
        if kind in _COMPARISONS:
            return self._compared(kind, self.value(node.this), self.value(node.expression))
        if kind in _TEXT_FUNCTIONS:
            text = self.value(node.this).require("string")
            return Operand("string", _TEXT_FUNCTIONS[kind](text.values), text.invalid)
        result = self._leaf(node) or self._condition(node) or self._time(node) or self._function(node)
        return replace(result, values=~result.values) if node.args.get("negate") else result

    def column(self, node: Any) -> Operand:
        return self._columns[folded(column_name(node))]

    def cast(self, node: Any) -> Operand:
        return casts.cast(self.value(node.this), node.to, self._timezone)

    def _leaf(self, node: Any) -> Operand | None:
        match node:
            case exp.Column():
                return self.column(node)
            case exp.Cast():
                return self.cast(node)
            case exp.Null():
                return Operand.constant("null", None, self._size)
            case exp.Boolean():
                return Operand.constant("boolean", node.this, self._size)
            case exp.Literal() if node.is_string:
                return Operand.constant("string", node.this, self._size)
            case exp.Literal() if _NUMBER.fullmatch(node.this):
                number = Fraction(node.this)
                whole = node.this.isdigit() and int(node.this) < 2**63
                return Operand.constant(
                    "integer" if whole else "decimal", number.numerator, self._size, number.denominator
                )
            case exp.Interval() if node.text("unit").upper().rstrip("S") in _SECONDS and _NUMBER.fullmatch(node.name):
                seconds = Fraction(node.name) * _SECONDS[node.text("unit").upper().rstrip("S")]
                return Operand.constant("interval", int(seconds * 10**9), self._size)
        return None

    def _time(self, node: Any) -> Operand | None:
        match node:
            case exp.CurrentDate():
                today = time_parts.day_of(self._now_in(1), self._timezone)
                return Operand.constant("date", today.values.item(), self._size)
            case exp.Extract():
                return time_parts.extracted(node.name.lower(), self.value(node.expression), self._timezone)
            case exp.DateTrunc():
                return time_parts.truncated(node.text("unit").lower(), self.value(node.this), self._timezone)
        return self._now_in(self._size) if _is_now(node) else None

    def _now_in(self, size: int) -> Operand:
        return Operand.constant("timestamp", (self._now - EPOCH) // timedelta(microseconds=1) * 1000, size)

    def _condition(self, node: Any) -> Operand | None:
        match node:
            case exp.And() | exp.Or():
                return _and_or(map(self.value, (node.this, node.expression)), decisive=isinstance(node, exp.Or))
            case exp.Not():
                operand = self.value(node.this).require("boolean")
                return replace(operand, values=~operand.values)
            case exp.Is() if isinstance(node.expression, exp.Null | exp.Boolean):
                return self._compared(exp.NullSafeEQ, self.value(node.this), self.value(node.expression))
            case exp.In() if node.expressions:
                operand = self.value(node.this)
                return _and_or(
                    (self._compared(exp.EQ, operand, self.value(e)) for e in node.expressions), decisive=True
                )
            case exp.Between():
                operand = self.value(node.this)
                sides = ((exp.GTE, "low"), (exp.LTE, "high"))
                return _and_or(
                    (self._compared(op, operand, self.value(node.args[s])) for op, s in sides), decisive=False
                )
            case exp.Like() | exp.ILike() if node.expression.is_string:
                text = self.value(node.this).require("string")
                like = pc.match_like(
                    text.values.to_arrow(), node.expression.name, ignore_case=isinstance(node, exp.ILike)
                )
                return Operand("boolean", pl.Series("", like), text.invalid)
        return None

    def _function(self, node: Any) -> Operand:
        match node:
            case exp.Paren():
                return self.value(node.this)
            case exp.Neg():
                return arithmetic.negate(self.value(node.this))
            case exp.Abs():
                return arithmetic.absolute(self.value(node.this))
            case exp.Round() if (places := node.args.get("decimals")) is None or places.is_int:
                return arithmetic.rounded(self.value(node.this), int(places.to_py()) if places else 0)
            case exp.Length():
                text = self.value(node.this).require("string")
                return Operand("integer", text.values.str.len_chars().cast(pl.Int128), text.invalid)
            case exp.Replace() if node.expression.is_string and node.expression.name and _is_text(node, "replacement"):
                text = self.value(node.this).require("string")
                replaced = text.values.str.replace_all(node.expression.name, node.text("replacement"), literal=True)
                return Operand("string", replaced, text.invalid)
            case exp.DPipe():
                left, right = (self.value(side).require("string") for side in (node.this, node.expression))
                return Operand("string", left.values + right.values, left.invalid | right.invalid)
            case exp.Coalesce():
                *choices, last = map(self.value, (node.this, *node.expressions))
                return self._first_true_branch(
                    [(Operand("boolean", c.values.is_not_null(), c.invalid), c) for c in choices], last
                )
            case exp.Case():
                return self._case(node)
        raise _unsupported(node)

    def _compared(self, comparison: type, left: Operand, right: Operand) -> Operand:
        left, right = coerced([left, right], self._timezone)
        return Operand("boolean", _COMPARISONS[comparison](left.values, right.values), left.invalid | right.invalid)

    def _case(self, node: Any) -> Operand:
        def condition(when: Operand) -> Operand:
            return self._compared(exp.EQ, self.value(node.this), when) if node.this else when.require("boolean")

        branches = [(condition(self.value(when.this)), self.value(when.args["true"])) for when in node.args["ifs"]]
        return self._first_true_branch(branches, self.value(node.args.get("default") or exp.Null()))

    def _first_true_branch(self, branches: list[tuple[Operand, Operand]], otherwise: Operand) -> Operand:
        """The value of the first branch whose condition is true. Overflows in other branches do not count."""
        result = otherwise
        for condition, choice in reversed(branches):
            taken = condition.values.fill_null(False)
            if isinstance(choice.denominator, int) and isinstance(result.denominator, int):
                chosen, other = coerced([choice, result], self._timezone)
                denominator = chosen.denominator
            else:
                kind = coerced([choice, result], self._timezone)[0].kind
                chosen, other = (as_kind(operand, kind, self._timezone) for operand in (choice, result))
                denominator = 1 if kind == "number" else chosen.denominators.zip_with(taken, other.denominators)
            invalid = condition.invalid | chosen.invalid.zip_with(taken, other.invalid)
            result = Operand(chosen.kind, chosen.values.zip_with(taken, other.values), invalid, denominator)
        return result
