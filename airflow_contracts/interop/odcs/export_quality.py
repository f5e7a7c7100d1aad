"""Row counts, checks and expectations as quality rules, where the standard has one that says the same."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.check import Check
from airflow_contracts.contract.rules.expectation import NamedExpectation
from airflow_contracts.contract.rules.row_count import RowCount
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.contract.tolerance import RuleLimit
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.odcs.custom_properties import TAG
from airflow_contracts.interop.odcs.export_properties import standard_values
from airflow_contracts.interop.odcs.quality import CHECK_QUERY
from airflow_contracts.interop.odcs.thresholds import as_threshold, plain_number
from airflow_contracts.interop.patterns import as_ecma_search

_NONE = {"mustBe": Number(0)}


def quality_rules(contract: Contract) -> Iterator[tuple[str | None, dict[str, Any]]]:
    """Each with the path of its property, or None for the object."""
    for rule in contract.rules:
        if fields := standard_rule(contract, rule):
            if isinstance(rule, Check | NamedExpectation | Unenforced):
                fields = {"name": rule.name, **fields, "tags": [TAG]}
            on_property = isinstance(rule, NamedExpectation) and len(rule.reads) == 1
            severity = {"severity": "warning"} if rule.id in contract.warn else {}
            if severity and (limit := contract.limits.get(rule.id)) and _takes(limit, rule):
                fields.pop("mustBe")
                severity = as_threshold(limit)
            yield rule.columns[0].name if on_property else None, fields | severity


def _takes(limit: RuleLimit, rule: Rule) -> bool:
    """A check's query gives a number of rows, and no share."""
    return not (isinstance(rule, Check) and "unit" in as_threshold(limit))


def standard_rule(contract: Contract, rule: Rule) -> dict[str, Any] | None:
    match rule:
        case RowCount():
            return _row_count(rule.fewest, rule.most)
        case Check():
            end_of_comment = "\n" * ("--" in rule.sql)
            return {"type": "sql", "query": f"{CHECK_QUERY}{rule.sql}{end_of_comment})", **_NONE}
        case Unenforced():
            return {"type": "text", "description": rule.clause}
        case NamedExpectation():
            return _expectation(contract, rule)
    return None


def _expectation(contract: Contract, rule: NamedExpectation) -> dict[str, Any] | None:
    given = rule.arguments
    limit = _percent({"min_value": given["mostly"]}) if "mostly" in given else _NONE
    # Our share leaves out nulls and the standard's does not, so they agree only where there are none.
    same_share = "mostly" not in given or rule.reads[0].name in contract.never_null & contract.columns.keys()
    match rule.type.removeprefix("expect_"):
        case "column_values_to_not_be_null":
            return {"metric": "nullValues", **limit}
        case "column_proportion_of_non_null_values_to_be_between" if share := _percent(given):
            return {"metric": "nullValues", **share}
        case "column_values_to_be_in_set" if same_share:
            values = standard_values(rule.reads[0], given["value_set"].texts, given["value_set"].values)
            return {"metric": "invalidValues", "arguments": {"validValues": values}, **limit}
        case "column_values_to_match_regex" if same_share:
            with suppress(ValueError):
                return {"metric": "invalidValues", "arguments": {"pattern": as_ecma_search(given["regex"])}, **limit}
        case "column_values_to_be_unique" if given["mostly"] == 1:
            return {"metric": "duplicateValues", **_NONE}
        case "compound_columns_to_be_unique" if dict(given) == {"mostly": 1, "ignore_row_if": "any_value_is_missing"}:
            return {"metric": "duplicateValues", "arguments": {"properties": [one.name for one in rule.reads]}, **_NONE}
        case "table_row_count_to_equal":
            return _row_count(given["value"], given["value"])
        case "table_row_count_to_be_between" if not (given.get("strict_min") or given.get("strict_max")):
            return _row_count(given.get("min_value", 0), given.get("max_value"))
    return None


def _row_count(fewest: int, most: int | None) -> dict[str, Any]:
    limit = {"mustBeGreaterOrEqualTo": Number(fewest)} if most is None else _between(Decimal(fewest), Decimal(most))
    return {"metric": "rowCount", **limit}


def _between(low: Decimal, high: Decimal) -> dict[str, Any]:
    return {"mustBe": plain_number(low)} if low == high else {"mustBeBetween": [plain_number(low), plain_number(high)]}


def _percent(good: Mapping[str, Any]) -> dict[str, Any]:
    """Bounds on the share of good rows, as a threshold on the others. Empty where no one operator says it."""
    bad = {side: (1 - Decimal(repr(good[f"{side}_value"]))) * 100 for side in ("min", "max") if f"{side}_value" in good}
    strict = any(good.get(f"strict_{side}") for side in bad)
    if len(bad) == 2:
        return {} if strict else _between(bad["max"], bad["min"]) | {"unit": "percent"}
    ((side, limit),) = bad.items()
    operator = f"mustBe{'Less' if side == 'min' else 'Greater'}{'Than' if strict else 'OrEqualTo'}"
    return {operator: plain_number(limit), "unit": "percent"}
