"""A report as a validation result in GX's own JSON form.

GX judged the batch a chunk at a time, and its results quote cells. So this is made from the report, which has the
totals and is already masked.
"""

from datetime import datetime
from importlib.metadata import version
from typing import Any

from airflow_contracts.base.report import Report, RuleResult
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import RowRule, Rule
from airflow_contracts.contract.rules.questions import Expectation


def validation_result(report: Report, contract: Contract) -> dict[str, Any]:
    rules = {rule.id: rule for rule in contract.rules}
    total = report.rows.total if report.rows else 0
    results = []
    others = {}
    for result in report.rules:
        rule = rules[result.id]
        if rule.expectation and rule.expectation.type == result.judged_by:
            results.append(_expectation_result(result, rule, rule.expectation, total))
        else:
            others[result.id] = {"status": result.status, "judged_by": result.judged_by, "message": result.message}
    other_failures = {rule.id: rule.message for rule in report.failures if rule.id in others}
    passed = sum(result["success"] for result in results)
    checked_at = datetime.fromisoformat(report.checked_at)
    return {
        "success": not report.failures,
        "results": results,
        "suite_name": report.contract,
        "suite_parameters": {},
        "statistics": {
            "evaluated_expectations": len(results),
            "successful_expectations": passed,
            "unsuccessful_expectations": len(results) - passed,
            "success_percent": _percent(passed, len(results)),
        },
        "meta": {
            "great_expectations_version": version("great_expectations"),
            "expectation_suite_name": report.contract,
            "run_id": {"run_name": report.batch, "run_time": checked_at.isoformat()},
            "validation_time": f"{checked_at:%Y%m%dT%H%M%S.%fZ}",
            "batch_spec": {"data_asset_name": report.contract},
            # Data Docs show these, and no other key that is not GX's own.
            "batch_markers": {"verdict": report.verdict, "summary": report.summary, **other_failures},
            "not_judged_by_gx": others,
        },
        "id": None,
    }


def _expectation_result(result: RuleResult, rule: Rule, expectation: Expectation, total: int) -> dict[str, Any]:
    found: dict[str, Any] = {"observed_value": result.message}
    if isinstance(rule, RowRule):
        found = {
            "element_count": total,
            "unexpected_count": result.count,
            "unexpected_percent": _percent(result.count, total),
            "partial_unexpected_list": [one.value for one in result.samples if one.value and not one.masked],
            "partial_unexpected_index_list": [sample.row - 1 for sample in result.samples],
        }
    return {
        "success": result.status == "passed",
        "expectation_config": {
            "type": expectation.type,
            "kwargs": {name: value for name, value in expectation.kwargs.items() if value is not None},
            "meta": {"rule": rule.id},
            "description": rule.sentence,
            "severity": "critical" if result.severity == "block" else "warning",
        },
        "result": found,
        "meta": {},
        "exception_info": {"raised_exception": False, "exception_traceback": None, "exception_message": None},
    }


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
