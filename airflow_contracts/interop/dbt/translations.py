"""Translates each supported dbt test and constraint into a contract's rule."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.dbt.clauses import Clause
from airflow_contracts.interop.dbt.conditions import PLAIN_NAME, constant, identifier, quoted
from airflow_contracts.interop.dbt.relations import Relations
from airflow_contracts.interop.dbt.syntax import is_on, text_list
from airflow_contracts.interop.draft import InexactError

_RANGE = {"min": ">=", "greater_than": ">", "max": "<=", "less_than": "<"}
_REFERRING = {
    "relationships": "to field",
    "dbt_utils.relationships_where": "to field",
    "foreign_key constraint": "columns to to_columns",
}


@dataclass(frozen=True)
class Translation:
    """One test as column keys, a SQL condition or an expectation. The first form that is available is used."""

    columns: list[str] = field(default_factory=list)
    rule: str | None = None
    """The suffix of the rule id that ``keys`` create, or ``primary_key``."""
    keys: dict[str, Any] = field(default_factory=dict)
    condition: str | None = None
    expectation: dict[str, Any] | None = None


def translate(clause: Clause, relations: Relations) -> Translation:
    translators = _TRANSLATORS | {kind: (partial(_references, relations), known) for kind, known in _REFERRING.items()}
    if clause.kind not in translators:
        raise InexactError("contracts have no rule that means the same")
    translator, known = translators[clause.kind]
    if unknown := [key for key, value in clause.arguments.mapping.items() if value and key not in known.split()]:
        raise InexactError(f"its argument {unknown[0]} has no counterpart")
    return translator(clause)


def _column(clause: Clause) -> str:
    return clause.column or clause.arguments.refuse('it names no column. Move it below one, or add "column_name".')


def _columns(clause: Clause) -> list[str]:
    return [clause.column] if clause.column else text_list(clause.arguments, "columns")


def _not_null(clause: Clause) -> Translation:
    columns = _columns(clause) if "columns" in clause.arguments.mapping else [_column(clause)]
    condition = " AND ".join(f"{identifier(column)} IS NOT NULL" for column in columns)
    return Translation(columns, "required" if len(columns) == 1 else None, {"required": True}, condition)


def _unique(clause: Clause) -> Translation:
    columns = _columns(clause) if "columns" in clause.arguments.mapping else [_column(clause)]
    if len(columns) == 1:
        return Translation(columns, "unique", {"unique": True})
    return _combination(columns, ignoring="any_value_is_missing")


def _unique_combination(clause: Clause) -> Translation:
    # It groups rows, so two nulls are equal. A primary key would refuse even one.
    return _combination(text_list(clause.arguments, "combination_of_columns"), ignoring="never")


def _combination(columns: list[str], ignoring: str) -> Translation:
    arguments = {"column_list": columns, "ignore_row_if": ignoring, "mostly": 1}
    return Translation(columns, expectation={"type": "expect_compound_columns_to_be_unique", **arguments})


def _references(relations: Relations, clause: Clause) -> Translation:
    arguments = clause.arguments
    columns = _columns(clause) if "columns" in arguments.mapping else [_column(clause)]
    targets = arguments.values("to_columns") if clause.kind.endswith("constraint") else [arguments.text("field")]
    if len(columns) > 1 or len(targets) > 1:
        raise InexactError("a reference is to one column")
    if not (targets and targets[0] and arguments.text("to")):
        raise InexactError("it does not name both a table and a column")
    if not PLAIN_NAME.fullmatch(str(targets[0]).strip('"`')):
        raise InexactError(f"{targets[0]} is not a column's name")
    return Translation(
        columns, "references", {"references": relations.reference(arguments.name("to"), str(targets[0]))}
    )


def _values(clause: Clause) -> list[str]:
    """As SQL. dbt puts quotes around a value and escapes nothing, so its users double their own."""
    if None in clause.arguments.values("values"):
        raise InexactError("null is among its values")
    texts = text_list(clause.arguments, "values")
    has_flags = any(isinstance(value, bool) for value in clause.arguments.values("values"))
    if is_on(clause.arguments, "quote", default=True) and not has_flags:
        return [quoted(text.replace("''", "'")) for text in texts]
    return texts


def _accepted_values(clause: Clause) -> Translation:
    column = _column(clause)
    values = _values(clause)
    condition = f"{identifier(column)} IN ({', '.join(values)})"
    return Translation([column], "allowed", {"allowed": list(map(constant, values))}, condition)


def _not_accepted_values(clause: Clause) -> Translation:
    column = _column(clause)
    return Translation([column], condition=f"{identifier(column)} NOT IN ({', '.join(_values(clause))})")


def _accepted_range(clause: Clause) -> Translation:
    column = _column(clause)
    inclusive = is_on(clause.arguments, "inclusive", default=True)
    given = (clause.arguments.text("min_value"), clause.arguments.text("max_value"))
    keys = ("min", "max") if inclusive else ("greater_than", "less_than")
    bounds = {key: sql for key, sql in zip(keys, given, strict=True) if sql is not None}
    if not bounds:
        clause.arguments.refuse('it has no bound. Add "min_value" or "max_value".')
    condition = " AND ".join(f"{identifier(column)} {_RANGE[key]} {sql}" for key, sql in bounds.items())
    try:
        values = {key: constant(sql) if "'" in sql else Number(constant(sql)) for key, sql in bounds.items()}
    except InexactError:
        return Translation([column], condition=condition)
    return Translation([column], "range", values, condition)


def _expression_is_true(clause: Clause) -> Translation:
    expression = clause.arguments.name("expression")
    if clause.column:
        return Translation([clause.column], condition=f"{identifier(clause.column)} {expression}")
    return Translation(condition=expression)


def _not_empty_string(clause: Clause) -> Translation:
    name = identifier(_column(clause))
    text = f"trim({name})" if is_on(clause.arguments, "trim_whitespace", default=True) else name
    return Translation([_column(clause)], condition=f"{text} <> ''")


def _not_null_proportion(clause: Clause) -> Translation:
    bounds = {"min_value": clause.arguments.name("at_least"), "max_value": clause.arguments.text("at_most") or "1"}
    return _aggregate(clause, "proportion_of_non_null_values", **{key: Number(n) for key, n in bounds.items()})


def _aggregate(clause: Clause, measure: str, **bounds: object) -> Translation:
    column = _column(clause)
    return Translation(
        [column], expectation={"type": f"expect_column_{measure}_to_be_between", "column": column, **bounds}
    )


_TRANSLATORS: dict[str, tuple[Callable[[Clause], Translation], str]] = {
    "not_null constraint": (_not_null, "columns"),
    "unique constraint": (_unique, "columns"),
    "primary_key constraint": (lambda clause: Translation(_columns(clause), "primary_key"), "columns"),
    "check constraint": (
        lambda clause: Translation(condition=clause.arguments.name("expression")),
        "columns expression",
    ),
    "not_null": (_not_null, ""),
    "unique": (_unique, ""),
    "accepted_values": (_accepted_values, "values quote"),
    "dbt_utils.not_accepted_values": (_not_accepted_values, "values quote"),
    "dbt_utils.accepted_range": (_accepted_range, "min_value max_value inclusive"),
    "dbt_utils.expression_is_true": (_expression_is_true, "expression"),
    "dbt_utils.not_empty_string": (_not_empty_string, "trim_whitespace"),
    "dbt_utils.not_null_proportion": (_not_null_proportion, "at_least at_most"),
    "dbt_utils.at_least_one": (lambda clause: _aggregate(clause, "unique_value_count", min_value=1), ""),
    "dbt_utils.unique_combination_of_columns": (_unique_combination, "combination_of_columns quote_columns"),
}
"""Each translator, with the arguments that it supports."""
