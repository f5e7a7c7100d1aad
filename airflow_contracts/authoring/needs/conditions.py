"""Reads the SQL of checks for what can be proved from it. A row passes a check if it passes each part of its AND."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from sqlglot import exp

from airflow_contracts.authoring.needs.values import Limit
from airflow_contracts.contract.rules.sql.evaluate import column_name, parsed, reads_clock
from airflow_contracts.contract.types.column import NUMERIC, Column, folded

_SIDES: dict[type, tuple[bool, bool]] = {
    exp.LT: (True, True),
    exp.LTE: (True, False),
    exp.GT: (False, True),
    exp.GTE: (False, False),
}
"""Whether the right side is an upper limit of the left, and whether it is strict."""
_MIRRORED: dict[type, type] = {exp.GT: exp.LT, exp.GTE: exp.LTE}
_SAFE_DIGITS = 10**37


@dataclass(frozen=True)
class Condition:
    tree: Any
    columns: tuple[Column, ...]

    @property
    def sql(self) -> str:
        return str(self.tree.sql())

    @property
    def meaning(self) -> str:
        """The same for two that differ only in spacing, case, quotes, or a > b against b < a."""
        tree = self.tree.copy()
        for identifier in tree.find_all(exp.Identifier):
            identifier.set("this", folded(identifier.name))
            identifier.set("quoted", True)
        if mirrored := _MIRRORED.get(type(tree)):
            tree = mirrored(this=tree.expression, expression=tree.this)
        return str(tree.sql())

    @property
    def reads_clock(self) -> bool:
        return reads_clock(self.sql)

    @property
    def reads_timezone(self) -> bool:
        """Only instants, or only dates, compare alike in every zone."""
        if self.tree.find(exp.CurrentDate, exp.Extract, exp.DateTrunc, exp.Cast):
            return True
        types = {column.type for column in self.columns}
        has_instant = "timestamp" in types or self.reads_clock
        if "date" in types:
            return has_instant or bool(self.tree.find(exp.Interval))
        texts = (node for node in self.tree.find_all(exp.Literal) if node.is_string)
        return has_instant and any(not isinstance(text.parent, exp.Interval) for text in texts)

    @property
    def not_null(self) -> str | None:
        """The column, if all that this says is that it is not null."""
        tree = self.tree
        test = tree.this if isinstance(tree, exp.Not) else tree
        is_null_test = isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)
        if is_null_test and isinstance(test.this, exp.Column) and (test is not tree) != bool(test.args.get("negate")):
            return self.columns[0].name
        return None

    @property
    def limits(self) -> list[Limit]:
        """Empty unless all that this does is compare one column with numbers."""
        tree = self.tree
        if isinstance(tree, exp.Between) and isinstance(tree.this, exp.Column):
            sides = [(tree.args["low"], False, False), (tree.args["high"], True, False)]
        elif type(tree) in _SIDES and isinstance(tree.this, exp.Column):
            sides = [(tree.expression, *_SIDES[type(tree)])]
        elif type(tree) in _SIDES and isinstance(tree.expression, exp.Column):
            is_upper, strict = _SIDES[type(tree)]
            sides = [(tree.this, not is_upper, strict)]
        else:
            return []
        column = self.columns[0]
        amounts = [(_amount(node, column), is_upper, strict) for node, is_upper, strict in sides]
        limits = [Limit(column.name, amount, *side) for amount, *side in amounts if amount is not None]
        return limits if len(limits) == len(sides) else []


def conditions_of(sql: str, reads: Sequence[Column]) -> list[Condition]:
    by_name = {folded(column.name): column for column in reads}
    conditions = []
    for tree in _parts(parsed(sql)):
        columns = dict.fromkeys(by_name[folded(column_name(node))] for node in tree.find_all(exp.Column))
        conditions.append(Condition(tree, tuple(columns)))
    return conditions


def _parts(tree: Any) -> Iterator[Any]:
    tree = tree.unnest()
    if isinstance(tree, exp.And):
        yield from _parts(tree.this)
        yield from _parts(tree.expression)
    else:
        yield tree


def _amount(node: Any, column: Column) -> Fraction | None:
    """None also where comparing it with the column could overflow, which fails a row."""
    literal = node.this if isinstance(node, exp.Neg) else node
    if column.type not in NUMERIC or not isinstance(literal, exp.Literal) or literal.is_string:
        return None
    amount = Fraction(literal.this) * (1 if literal is node else -1)
    if column.type == "number":
        return Fraction(float(amount))
    units = amount * 10**column.scale
    largest = 10 ** (column.precision if column.type == "decimal" else 19)
    if abs(units.numerator) >= _SAFE_DIGITS:
        return None
    return amount if units.denominator == 1 or largest * amount.denominator < _SAFE_DIGITS else None
