"""Reads quality rules: the library's, simple SQL, SodaCL and Great Expectations. Any other is listed."""

import re
from collections.abc import Mapping
from typing import Any

from airflow_contracts.base.errors import ContractError
from airflow_contracts.contract.rules.catalogue import CATALOGUE
from airflow_contracts.contract.types.column import NUMERIC, folded
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.draft import InexactError
from airflow_contracts.interop.gx.expectations import SuiteExpectation
from airflow_contracts.interop.odcs import quality as odcs
from airflow_contracts.interop.odcs.metrics import METRICS, Metric, only_warns
from airflow_contracts.interop.odcs.table_draft import Property, TableDraft
from airflow_contracts.interop.odcs.thresholds import OPERATORS, interval_of
from airflow_contracts.interop.place import Place

AGGREGATES = {"min": "min", "max": "max", "sum": "sum", "avg": "mean"}
"""GX's word for each of SQL's."""
_BEFORE_1_2 = {"mustBeGreaterThanOrEqualTo": "mustBeGreaterOrEqualTo", "mustBeLessThanOrEqualTo": "mustBeLessOrEqualTo"}
_QUERY = re.compile(
    r"(?is)\s*SELECT\s+(?P<function>\w+)\s*\(\s*(?P<of>[^()]+?)\s*\)(?:\s+(?:AS\s+)?\w+)?"
    r"\s+FROM\s+(?P<table>[^\s;]+)(?:\s+WHERE\s+(?P<where>.+?))?[\s;]*"
)
_TABLE = re.compile(r"\$?\{(?:model|table|object)\}")
_FIELD = re.compile(r"""["']?\$?\{(?:field|column|property)\}["']?""")
_OTHER_SQL = "of SQL we run only a count of rows, or the min, max, sum or avg of a field, in this model"


def read_quality(draft: TableDraft, holder: Place, prop: Property | None) -> None:
    for given in holder.items("quality") if isinstance(holder.get("quality"), list) else [holder["quality"]]:
        if given.value is None:
            continue
        keys = given.mapping if isinstance(given.value, dict) else {"type": "text", "description": given.value}
        rule = given.with_value({_BEFORE_1_2.get(key, key): value for key, value in keys.items()})
        kind = rule.text("type") or ("sql" if "query" in rule else "")
        try:
            if kind == "sql":
                _read_query(draft, rule, prop)
            elif kind == "custom" and rule.text("engine") == "great-expectations":
                add_expectation(draft, rule["implementation"], prop)
            else:
                odcs.read_quality(draft, holder.with_value({"quality": [rule.value]}), prop)
        except InexactError as reason:
            draft.skip(prop, rule.text("name") or kind, rule.clause(*rule.keys_except({"type"})), str(reason))


def add_metric(
    draft: TableDraft,
    rule: Place,
    prop: Property | None,
    name: str,
    limits: Mapping[str, Any],
    *,
    percent: bool = False,
) -> None:
    """One of ODCS's metrics, or an aggregate of a field, with a value for each ``mustBe...`` operator."""
    for operator, value in limits.items():
        metric = Metric(draft, rule, prop, name, interval_of(operator, value, percent))
        if name in METRICS:
            METRICS[name][0](metric)
        elif operator.startswith("mustNot"):
            raise InexactError("we can keep a metric within a range, but not out of one")
        elif metric.prop.column["type"] not in NUMERIC:
            raise InexactError(f"{metric.prop.name} is not a number")
        else:
            metric.expect(f"column_{AGGREGATES[name]}_to_be_between", [metric.prop], **_bounds(operator, value))


def field_named(draft: TableDraft, name: str) -> Property:
    prop = draft.named(name.strip().strip('"`'))
    if prop is None:
        raise InexactError(f"the model has no field {name}")
    return prop


def add_expectation(draft: TableDraft, place: Place, prop: Property | None) -> None:
    try:
        expectation = SuiteExpectation.read(place)
    except ContractError:
        raise InexactError("it is not an expectation, with its type and kwargs") from None
    if reason := expectation.unsupported_reason:
        raise InexactError(reason)
    if expectation.type not in CATALOGUE:
        raise InexactError("it is not among the expectations that a contract can name")
    signature = CATALOGUE[expectation.type]
    entry = {"type": expectation.type, **expectation.arguments}
    if prop and "column" in signature.arguments:
        entry.setdefault("column", prop.name)
    if signature.scope == "rows":
        entry.setdefault("mostly", Number(1))
    if reason := draft.contract_refusal({"expectations": {expectation.type: entry}}):
        raise InexactError(reason)
    name = draft.add("expectations", expectation.name, entry)
    if expectation.warns:
        draft.warn.add(f"expect.{name}")


def _bounds(operator: str, value: Any) -> dict[str, Any]:
    values = sorted(value, key=float) if isinstance(value, list) else [value]
    bounds: dict[str, Any] = {}
    for side, bound, other in (("min", values[0], "Less"), ("max", values[-1], "Greater")):
        if other not in operator:
            bounds[f"{side}_value"] = Number(bound)
            bounds |= {f"strict_{side}": True} if operator.endswith("Than") else {}
    return bounds


def _read_query(draft: TableDraft, rule: Place, prop: Property | None) -> None:
    text = rule.text("query") or ""
    query = _QUERY.fullmatch(_FIELD.sub(lambda _: f'"{prop.name}"', text) if prop else text)
    table = query["table"].strip("\"'`") if query else ""
    if not query or not (_TABLE.fullmatch(table) or folded(table) == folded(draft.document["name"])):
        raise InexactError(_OTHER_SQL)
    limits = {operator: rule.get(operator) for operator in OPERATORS if operator in rule}
    if not limits:
        raise InexactError("it has no threshold, such as mustBe: 0")
    if (rule.text("unit") or "rows") != "rows":
        raise InexactError("its unit is not rows")
    function = query["function"].lower()
    counts_rows = function == "count" and query["of"] in ("*", "1")
    if counts_rows and query["where"]:
        _add_check(draft, rule, query["where"], limits)
    elif counts_rows:
        add_metric(draft, rule, None, "rowCount", limits)
    elif function in AGGREGATES and not query["where"]:
        add_metric(draft, rule, field_named(draft, query["of"]), function, limits)
    else:
        raise InexactError(_OTHER_SQL)


def _add_check(draft: TableDraft, rule: Place, where: str, limits: Mapping[str, Any]) -> None:
    """A row is counted exactly when the opposite condition is false."""
    from airflow_contracts.interop.dbt import conditions  # noqa: PLC0415 - the SQL parser is slow to import

    interval, *others = (interval_of(operator, value, False) for operator, value in limits.items())
    if others or not (interval.is_zero or interval.ceiling):
        raise InexactError("we can set only an upper limit on a number of rows")
    condition = f"NOT ({conditions.without_comments(where)})"
    if "/" in re.sub(r"'[^']*'", "", condition):
        raise InexactError("databases divide integers in different ways")
    untyped = {folded(name) for name, prop in draft.properties.items() if prop.column["type"] == "any"}
    conditions.refuse_guessed_types(condition, untyped)
    if reason := draft.contract_refusal({"checks": {"sql": condition}}):
        raise InexactError(reason)
    label = rule.text("name") or rule.annotation("description") or "sql"
    rule_id = f"check.{draft.add('checks', label, condition)}"
    if interval.ceiling or only_warns(rule):
        draft.warn.add(rule_id)
        draft.limit(rule_id, interval.ceiling, None if only_warns(rule) else interval.ceiling)
