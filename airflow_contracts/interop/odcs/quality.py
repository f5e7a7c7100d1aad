"""Reads quality rules, and lists those that no rule of ours matches."""

from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.draft import InexactError
from airflow_contracts.interop.extensions import NO_EQUIVALENT
from airflow_contracts.interop.odcs.custom_properties import is_exported_rule
from airflow_contracts.interop.odcs.metrics import METRICS, Metric, add_named_rule, only_warns
from airflow_contracts.interop.odcs.table_draft import Property, TableDraft
from airflow_contracts.interop.odcs.thresholds import OPERATORS, interval_of
from airflow_contracts.interop.place import Place

CHECK_QUERY = "SELECT COUNT(*) FROM {object} WHERE NOT ("
_DESCRIPTIVE = set(
    "id name description type dimension method severity businessImpact schedule scheduler tags "
    "authoritativeDefinitions customProperties".split()
)
_KNOWN = {*_DESCRIPTIVE, *OPERATORS, "metric", "rule", "unit", "arguments"}
_AT_MOST = "mustBeLessOrEqualTo"
_BEFORE_3_1 = {"nullCount": "nullValues", "duplicateCount": "duplicateValues", "validValues": "invalidValues"}
_REASONS = {"sql": "we run no SQL queries", "custom": "it is for another engine", "text": "it is only described"}


def read_quality(draft: TableDraft, holder: Place, prop: Property | None) -> None:
    for rule in holder.children("quality"):
        metric = rule.text("metric") or rule.text("rule")
        kind = rule.text("type") or ("library" if metric else "sql" if "query" in rule else "text")
        try:
            if kind == "library":
                _read_metric(draft, rule, prop, _BEFORE_3_1.get(metric or "", metric or ""))
            elif not _read_exported_rule(draft, rule, kind):
                raise InexactError(_REASONS.get(kind, NO_EQUIVALENT))
        except InexactError as reason:
            clause = rule.clause(*rule.keys_except(_DESCRIPTIVE), "description") or rule.clause(*rule.mapping)
            draft.skip(prop, rule.text("name") or metric or kind, clause, str(reason))


def _read_exported_rule(draft: TableDraft, rule: Place, kind: str) -> bool:
    """A check, or a clause that is not enforced, as ``export`` wrote it."""
    if not is_exported_rule(rule):
        return False
    query = rule.text("query") or ""
    most = interval_of(_AT_MOST, rule.mapping[_AT_MOST], False).ceiling if _AT_MOST in rule else None
    is_counted = rule.text("mustBe") == "0" or (most and "unit" not in rule)
    if kind == "text" and "description" in rule:
        rule_id = "not_enforced." + add_named_rule(draft, rule, "not_enforced", kind, rule.text("description"))
    elif kind == "sql" and query.startswith(CHECK_QUERY) and query.endswith(")") and is_counted:
        rule_id = "check." + add_named_rule(draft, rule, "checks", kind, query[len(CHECK_QUERY) : -1].strip())
    else:
        return False
    if only_warns(rule) or most:
        draft.warn.add(rule_id)
    if most and kind == "sql":
        draft.limit(rule_id, most, None if only_warns(rule) else most)
    return True


def _read_metric(draft: TableDraft, rule: Place, prop: Property | None, name: str) -> None:
    if name not in METRICS:
        raise InexactError("it names no metric of the standard")
    read, arguments = METRICS[name]
    unit = (rule.text("unit") or "rows").lower()
    known = _KNOWN | ({"validValues"} if name == "invalidValues" else set())
    if unknown := rule.keys_except(known) + rule.child("arguments").keys_except(arguments):
        raise InexactError(f"we do not know what {unknown[0]} means here")
    if unit not in ("rows", "percent"):
        raise InexactError("its unit is neither rows nor percent")
    limits = {operator: rule.mapping[operator] for operator in OPERATORS if operator in rule}
    if not limits and "validValues" not in rule:
        raise InexactError("it has no threshold, such as mustBe: 0")
    for operator, value in (limits or {"mustBe": Number(0)}).items():
        read(Metric(draft, rule, prop, name, interval_of(operator, value, unit == "percent")))
