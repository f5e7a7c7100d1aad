"""The clauses about one value, as a column's keys."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

from airflow_contracts.contract.rules.patterns import FORMATS
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.draft import refusal
from airflow_contracts.interop.jsonschema.clauses import Clause, Clauses
from airflow_contracts.interop.jsonschema.keywords import type_of
from airflow_contracts.interop.patterns import as_re2

Keys = dict[str, Any]
Proposals = Iterator[tuple[list[Clause], Keys]]
"""Clauses, with the column keys that are equivalent to them."""

_TIME_TYPES = {"date": "date", "date-time": "timestamp"}
_SIDES = (
    ("minimum", "exclusiveMinimum", "min", "greater_than", 1),
    ("maximum", "exclusiveMaximum", "max", "less_than", -1),
)
_COUNTS = (
    ("minLength", "min_length", max),
    ("maxLength", "max_length", min),
    ("minItems", "min_items", max),
    ("maxItems", "max_items", min),
)


def with_rules(column: Keys, clauses: Clauses) -> Keys:
    """The column with every proposed rule that the loader accepts."""
    for propose in (_choices, _bounds, counts, _pattern, _format):
        for sources, keys in propose(clauses, column):
            # An array's items were already validated.
            trial = column | keys | ({"items": {"type": "any"}} if column["type"] == "array" else {})
            if clauses.resolve(sources, refusal({"value": trial})):
                column = column | keys
    return column


def _choices(clauses: Clauses, column: Keys) -> Proposals:
    kind = column["type"]
    sources = clauses.of("enum", "const")
    if not sources or kind in ("array", "object"):
        return
    fitting = (kind, "integer") if kind == "number" else (kind,)
    first, *others = (
        {Decimal(value) if "integer" in fitting else value: value for value in lists if type_of(value) in fitting}
        for lists in (clause.choices for clause in sources)
    )
    yield sources, {"allowed": [value for key, value in first.items() if all(key in other for other in others)]}


def _bounds(clauses: Clauses, column: Keys) -> Proposals:
    for inclusive, exclusive, key, strict_key, sign in _SIDES:
        # In draft 4 the exclusive keyword is a flag on the inclusive one.
        clauses.drop([clause for clause in clauses.of(exclusive) if isinstance(clause.value, bool)])
        if not (sources := clauses.of(inclusive, exclusive)):
            continue
        _, strict, text = max(
            (
                Decimal(c.value) if sign > 0 else Decimal(c.value).copy_negate(),
                c.keyword == exclusive or c.schema.get(exclusive) is True,
                c.value,
            )
            for c in sources
        )
        if column["type"] == "integer":
            whole = Decimal(text).to_integral_value(ROUND_CEILING if sign > 0 else ROUND_FLOOR)
            strict = strict and whole == Decimal(text)
            text = _whole(whole)
        yield sources, {strict_key if strict else key: text}


def counts(clauses: Clauses, column: Keys) -> Proposals:
    for keyword, key, tightest in _COUNTS:
        if sources := clauses.of(keyword):
            yield sources, {key: _whole(tightest(Decimal(clause.value) for clause in sources))}


def _whole(number: Decimal) -> Number:
    return Number(f"{number.to_integral_value():f}" if number else "0")


def _pattern(clauses: Clauses, column: Keys) -> Proposals:
    for first in clauses.of("pattern")[:1]:
        same = [clause for clause in clauses.of("pattern") if clause.value == first.value]
        try:
            yield same, {"pattern": as_re2(first.value)}
        except ValueError as error:
            clauses.resolve(same, str(error))
    clauses.resolve(clauses.of("pattern"), "a column has only one pattern")


def _format(clauses: Clauses, column: Keys) -> Proposals:
    kind = column["type"]
    clauses.drop([c for c in clauses.of("format") if (kind, c.value) in (("integer", "int64"), ("number", "double"))])
    sources = clauses.of("format")
    if kind != "string" or len({clause.value for clause in sources}) != 1:
        return
    name = sources[0].value
    if name in FORMATS:
        yield sources, {"format": name}
    elif name in _TIME_TYPES and column.keys() != {"type"}:
        clauses.resolve(sources, "its other rules need it to be a string")
    elif name in _TIME_TYPES:
        yield sources, {"type": _TIME_TYPES[name]}
