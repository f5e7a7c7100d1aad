"""A check as a database's SQL, with the meaning that the evaluator gives it.

Databases differ on overflow, so a row with a large number is left to the worker. So is a check that divides, or
that casts a column or takes it apart: databases round, and have their own zones. now() goes to them as a constant.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import polars as pl
from sqlglot import exp

from airflow_contracts.contract.rules.in_database import Condition, Function, NotInSqlError, Sql, SqlRows
from airflow_contracts.contract.rules.sql.evaluate import Evaluator, column_name, parsed
from airflow_contracts.contract.rules.sql.operand import Kind, Operand, as_kind
from airflow_contracts.contract.types.column import Column, folded

_DIGITS_TRIED = (17, 12, 9, 6, 4)
"""The whole digits up to which the database judges a row. The first under which nothing can overflow is taken."""
_MAX_DEPTH = 16
"""SQLite's parser has a small stack."""
_MAX_SHIFT_SECONDS = 2**31
_EXACT = ("integer", "decimal")
_OPERATORS: dict[type, str] = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_CASES: dict[type, Function] = {exp.Lower: "lower", exp.Upper: "upper"}


class _TooLargeError(NotInSqlError):
    pass


@dataclass(frozen=True)
class _Term:
    kind: Kind
    sql: Sql = None
    """None for a constant, which is written once the type that it meets is known."""
    constant: Operand | None = None
    bound: float = 0
    """An exact number is no larger than this."""
    scale: int = 0


def translated(sql: str, columns: Sequence[Column], timezone: str, rows: SqlRows) -> Condition:
    tree = parsed(sql)
    if any(node.depth > _MAX_DEPTH for node in tree.walk()):
        raise NotInSqlError
    for digits in _DIGITS_TRIED:
        with suppress(_TooLargeError):
            return _Translator(rows, columns, timezone, digits).condition(tree)
    raise NotInSqlError


class _Translator:
    def __init__(self, rows: SqlRows, columns: Sequence[Column], timezone: str, digits: int) -> None:
        self._rows = rows
        self._columns = {folded(column.name): column for column in columns}
        self._timezone = timezone
        self._digits = digits
        self._computes = False
        self._doubts: list[Sql] = []

    def condition(self, tree: Any) -> Condition:
        rows = self._rows
        holds = self._as(self._term(tree), "boolean")
        if self._computes:
            numbers = [rows.value(column) for column in self._columns.values() if column.type in _EXACT]
            limit = 10**self._digits
            self._doubts += [rows.sql(f"{{0}} NOT BETWEEN -{limit} AND {limit}", number) for number in numbers]
        read = rows.joined(" AND ", [rows.sql("NOT {0}", rows.is_mistyped(own)) for own in self._columns.values()])
        if not self._doubts:
            return Condition(rows.sql("{0} AND NOT {1}", read, holds))
        unsure = rows.joined(" OR ", self._doubts)
        return Condition(rows.sql("CASE WHEN {2} THEN FALSE ELSE {0} AND NOT {1} END", read, holds, unsure), unsure)

    def _term(self, node: Any) -> _Term:
        if node.find(exp.Column) is None:
            return self._constant(node)
        term = self._condition(node) or self._function(node) or self._arithmetic(node)
        return self._boolean("NOT {0}", term.sql) if node.args.get("negate") else term

    def _constant(self, node: Any) -> _Term:
        constant = Evaluator({}, 1, self._timezone, self._rows.as_of).value(node)
        if constant.invalid.any() or not isinstance(constant.denominator, int):
            raise NotInSqlError
        scale = next((places for places in range(19) if 10**places % constant.denominator == 0), None)
        if scale is None:
            raise NotInSqlError
        bound = abs(constant.values[0] or 0) / constant.denominator if constant.kind in _EXACT else 0
        return _Term(constant.kind, constant=constant, bound=bound, scale=scale)

    def _condition(self, node: Any) -> _Term | None:
        match node:
            case exp.And() | exp.Or():
                sides = [self._as(self._term(side), "boolean") for side in node.flatten()]
                return _Term("boolean", self._rows.joined(" OR " if isinstance(node, exp.Or) else " AND ", sides))
            case exp.Not():
                return self._boolean("NOT {0}", self._as(self._term(node.this), "boolean"))
            case exp.Is() if isinstance(node.expression, exp.Null):
                return self._boolean("{0} IS NULL", self._term(node.this).sql)
            case exp.Is() | exp.NullSafeEQ() | exp.NullSafeNEQ():
                same = self._rows.function("same", *self._alike(node.this, node.expression)[1])
                return self._boolean("NOT {0}" if isinstance(node, exp.NullSafeNEQ) else "{0}", same)
            case exp.In():
                tests = [self._compared("=", node.this, choice) for choice in node.expressions]
                return _Term("boolean", self._rows.joined(" OR ", tests))
            case exp.Between():
                low = self._compared(">=", node.this, node.args["low"])
                return self._boolean("{0} AND {1}", low, self._compared("<=", node.this, node.args["high"]))
            case exp.Like() if "\\" not in node.expression.name:
                sides = [self._as(self._term(side), "string") for side in (node.this, node.expression)]
                return _Term("boolean", self._rows.function("like", *sides))
            case _ if type(node) in _OPERATORS:
                return _Term("boolean", self._compared(_OPERATORS[type(node)], node.this, node.expression))
        return None

    def _function(self, node: Any) -> _Term | None:
        rows = self._rows
        match node:
            case exp.Paren():
                return self._term(node.this)
            case exp.Column():
                column = self._columns[folded(column_name(node))]
                return _Term(column.type, rows.value(column), bound=10**self._digits, scale=column.scale)
            case exp.Length():
                length = rows.function("length", self._term(node.this).sql)
                return _Term("integer", rows.cast(length, Column("", "integer")), bound=2**31)
            case exp.Trim():
                return _Term("string", rows.function("trim", self._term(node.this).sql))
            case exp.Lower() | exp.Upper():
                text = self._term(node.this).sql
                self._doubts.append(rows.sql("NOT {0}", rows.function("is_ascii", text)))
                return _Term("string", rows.function(_CASES[type(node)], text))
            case exp.DPipe():
                return _Term("string", rows.function("concat", *self._alike(node.this, node.expression)[1]))
            case exp.Coalesce() if node.expressions:
                common, choices = self._alike(node.this, *node.expressions, mixing=False)
                return replace(common, sql=rows.sql("coalesce{0}", rows.joined(", ", choices)))
            case exp.Case():
                return self._case(node)
        return None

    def _case(self, node: Any) -> _Term:
        branches = node.args["ifs"]
        results = [*(branch.args["true"] for branch in branches), node.args.get("default") or exp.Null()]
        common, (*choices, chosen) = self._alike(*results, mixing=False)
        if len(branches) > _MAX_DEPTH:
            raise NotInSqlError
        for branch, choice in reversed(list(zip(branches, choices, strict=True))):
            if node.this:
                when = self._compared("=", node.this, branch.this)
            else:
                when = self._as(self._term(branch.this), "boolean")
            chosen = self._rows.sql("CASE WHEN {0} THEN {1} ELSE {2} END", when, choice, chosen)
        return replace(common, sql=chosen)

    def _arithmetic(self, node: Any) -> _Term:
        if isinstance(node, exp.Neg | exp.Abs):
            term = self._term(node.this)
            return self._computed("- {0}" if isinstance(node, exp.Neg) else "abs({0})", [term], term.bound, term.scale)
        if not isinstance(node, exp.Add | exp.Sub | exp.Mul):
            raise NotInSqlError
        left = self._term(node.this)
        right = self._term(node.expression)
        if isinstance(node, exp.Mul):
            return self._computed("{0} * {1}", [left, right], left.bound * right.bound, left.scale + right.scale)
        is_sum = isinstance(node, exp.Add)
        if left.kind in ("date", "timestamp"):
            return self._shifted(left, right, 1 if is_sum else -1)
        template = "{0} + {1}" if is_sum else "{0} - {1}"
        scale = max(left.scale, right.scale)
        terms = [replace(term, scale=scale) for term in (left, right)]
        return self._computed(template, terms, left.bound + right.bound, scale)

    def _computed(self, template: str, terms: Sequence[_Term], bound: float, scale: int) -> _Term:
        kinds = {term.kind for term in terms}
        if not kinds <= set(_EXACT):
            raise NotInSqlError
        kind: Kind = "decimal" if "decimal" in kinds else "integer"
        self._require_room(kind, max(bound, *(term.bound for term in terms)), scale)
        return _Term(kind, self._rows.sql(template, *(self._as(term, kind) for term in terms)), None, bound, scale)

    def _require_room(self, kind: Kind, bound: float, scale: int) -> None:
        self._computes = True
        if scale > 18 or bound * 10**scale > (9e18 if kind == "integer" else 1e36):
            raise _TooLargeError
        if scale:
            self._rows.cast(self._rows.sql("NULL"), Column("", "decimal", scale=scale))  # raises if it would round

    def _shifted(self, time: _Term, by: _Term, sign: int) -> _Term:
        amount = by.constant.values[0] if by.constant and by.kind in ("integer", "interval") else None
        if amount is None or time.sql is None:
            raise NotInSqlError
        if time.kind == "date" and by.kind == "interval" and not (by.constant and by.constant.literal):
            raise NotInSqlError  # the evaluator adds it to the day's start
        nanos_in_step = 86_400 * 10**9 if time.kind == "date" else 10**9
        steps, rest = divmod(amount, nanos_in_step if by.kind == "interval" else 1)
        if rest or abs(steps) * nanos_in_step >= _MAX_SHIFT_SECONDS * 10**9:
            raise NotInSqlError
        name: Function = "plus_days" if time.kind == "date" else "plus_seconds"
        return _Term(
            time.kind, self._unless_lost(time, self._rows.function(name, time.sql, self._rows.sql(str(sign * steps))))
        )

    def _unless_lost(self, term: _Term, result: Sql) -> Sql:
        """A database may give null for a time that is out of its range."""
        self._doubts.append(self._rows.sql("{0} IS NOT NULL AND {1} IS NULL", term.sql, result))
        return result

    def _compared(self, operator: str, left: Any, right: Any) -> Sql:
        return self._rows.sql(f"{{0}} {operator} {{1}}", *self._alike(left, right)[1])

    def _alike(self, *nodes: Any, mixing: bool = True) -> tuple[_Term, list[Sql]]:
        """The values as one kind. Without ``mixing`` they must have it, since the evaluator converts them in pairs."""
        terms = [self._term(node) for node in nodes]
        kinds = {term.kind for term in terms} - {"null"}
        order: tuple[Kind, ...] = ("timestamp", "date", "number", "decimal", "integer", "boolean", "string")
        kind = next((kind for kind in order if kind in kinds), None)
        if kind is None or not (mixing or len(kinds) == 1 or kinds == set(_EXACT)):
            raise NotInSqlError
        common = _Term(kind, bound=max(term.bound for term in terms), scale=max(term.scale for term in terms))
        if kind == "decimal":
            self._require_room(kind, common.bound, common.scale)
        # At one scale, since DuckDB rounds to the smallest where the digits would not all fit.
        return common, [self._as(replace(term, scale=common.scale), kind) for term in terms]

    def _as(self, term: _Term, kind: Any) -> Sql:
        column = Column("", kind, scale=term.scale)
        if term.constant:
            return self._rows.literals(_typed(as_kind(term.constant, kind, self._timezone), column), column)[0]
        if kind == "decimal":
            return self._rows.cast(term.sql, column)
        if term.kind == kind:
            return term.sql
        if kind == "timestamp":
            return self._unless_lost(term, self._rows.midnight(term.sql, self._timezone))
        if term.kind == "integer":
            return self._rows.cast(term.sql, column)
        raise NotInSqlError

    def _boolean(self, template: str, *parts: Sql) -> _Term:
        return _Term("boolean", self._rows.sql(template, *parts))


def _typed(constant: Operand, column: Column) -> pl.Series:
    """From the evaluator's form of a value."""
    stored = constant.values[0]
    if stored is None:
        return column.nulls(1)
    if constant.invalid.any() or (column.type == "timestamp" and stored % 1000):
        raise NotInSqlError
    if column.type == "decimal":
        digits = stored * 10**column.scale // constant.denominators[0]
        return pl.Series([Decimal(f"{digits}e-{column.scale}")], dtype=column.dtype)
    if column.type in ("date", "timestamp"):
        return pl.Series([stored // 1000 if column.type == "timestamp" else stored]).cast(column.dtype)
    return pl.Series([stored], dtype=column.dtype)
