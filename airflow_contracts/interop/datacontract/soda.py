"""Reads the common checks of SodaCL."""

import re

from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.datacontract.quality import AGGREGATES, add_metric, field_named
from airflow_contracts.interop.datacontract.service_levels import add_freshness
from airflow_contracts.interop.draft import InexactError
from airflow_contracts.interop.extensions import NO_EQUIVALENT
from airflow_contracts.interop.odcs.table_draft import TableDraft
from airflow_contracts.interop.odcs.thresholds import interval_of
from airflow_contracts.interop.place import Place

_CHECK = re.compile(
    r"(?P<metric>\w+)(?:\((?P<fields>[^()]*)\))? *"
    r"(?:(?P<sign>[<>!]?=|[<>]) *(?P<value>\S+?)|between +(?P<low>\S+?) *%? +and +(?P<high>\S+?)) *%?"
)
_OPERATORS = {
    "=": "mustBe",
    "!=": "mustNotBe",
    ">": "mustBeGreaterThan",
    ">=": "mustBeGreaterOrEqualTo",
    "<": "mustBeLessThan",
    "<=": "mustBeLessOrEqualTo",
    None: "mustBeBetween",
}
_METRICS = {
    "row_count": "rowCount",
    "missing_count": "nullValues",
    "missing_percent": "nullValues",
    "invalid_count": "invalidValues",
    "invalid_percent": "invalidValues",
    "duplicate_count": "duplicateValues",
    "duplicate_percent": "duplicateValues",
    **{name: name for name in AGGREGATES},
}
_VALIDITY = {"valid values": "validValues", "valid regex": "pattern"}


def read_check(draft: TableDraft, item: Place) -> None:
    """A check is a line, or a line with settings below it."""
    has_settings = isinstance(item.value, dict) and len(item.value) == 1
    line, settings = item.entries().popitem() if has_settings else (str(item.value), item.with_value(None))
    try:
        _add(draft, line.strip(), settings)
    except InexactError as reason:
        draft.not_enforced(f"soda_{line.split('(')[0]}", f"SodaCL: {on_one_line(item.value)}", str(reason))


def _add(draft: TableDraft, line: str, settings: Place) -> None:
    check = _CHECK.fullmatch(line)
    if not check or check["metric"] not in (*_METRICS, "freshness") or not isinstance(settings.value, dict | None):
        raise InexactError(NO_EQUIVALENT)
    metric = check["metric"]
    validity = _VALIDITY if metric.startswith("invalid_") else {}
    if unknown := settings.keys_except({"name", "attributes", "samples limit", *validity}):
        raise InexactError(f"no rule of ours has {unknown[0]}")
    props = [field_named(draft, name) for name in check["fields"].split(",")] if check["fields"] else []
    operator = _OPERATORS[check["sign"]]
    value = check["value"] or [check["low"], check["high"]]
    if len(props) > 1 and not metric.startswith("duplicate_"):
        raise InexactError("it names several fields")
    if metric == "freshness":
        if not props or "Less" not in operator:
            raise InexactError("it sets no upper limit on the age of a field")
        add_freshness(draft, props[0], check["value"])
        return
    is_percent = metric.endswith("_percent")
    if metric.startswith("duplicate_") and not interval_of(operator, value, is_percent).is_zero:
        raise InexactError("Soda counts repeats in another way, so we can only forbid them all")
    arguments = {ours: settings.get(theirs) for theirs, ours in validity.items() if theirs in settings}
    arguments |= {"properties": [prop.name for prop in props]}
    rule = settings.with_value({"name": settings.annotation("name"), "arguments": arguments})
    add_metric(draft, rule, next(iter(props), None), _METRICS[metric], {operator: value}, percent=is_percent)
