"""A contract as a suite that stock Great Expectations loads and runs on the source's own columns."""

from dataclasses import dataclass
from typing import Any

from great_expectations import ExpectationSuite
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.metadata_types import FailureSeverity

from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import Expectation, GxExport, Rule


@dataclass(frozen=True)
class Export:
    suite: dict[str, Any]
    approximated: dict[str, str]
    left_out: dict[str, str]
    """Like ``approximated``, this gives the reason by rule id."""


def export_suite(contract: Contract) -> Export:
    expectations = []
    approximated: dict[str, str] = {}
    left_out: dict[str, str] = {}
    for rule in contract.rules:
        nested = any(column.name not in contract.columns for column in rule.columns)
        stock = GxExport(None, "GX does not look inside arrays and objects") if nested else rule.gx_export()
        if stock.expectation:
            expectations.append(_configured(rule, stock.expectation, warns=contract.only_warns(rule)))
        if stock.caveat:
            (approximated if stock.expectation else left_out)[rule.id] = stock.caveat
    meta = {"owner": contract.owner, "version": contract.version, "approximated": approximated, "left_out": left_out}
    suite = ExpectationSuite(name=contract.name, expectations=expectations, meta=meta, notes=contract.description)
    return Export(dict(suite.to_json_dict()), approximated, left_out)


def _configured(rule: Rule, expectation: Expectation, *, warns: bool) -> ExpectationConfiguration:
    return ExpectationConfiguration(
        type=expectation.type,
        kwargs={name: value for name, value in expectation.kwargs.items() if value is not None},
        meta={"rule": rule.id},
        severity=FailureSeverity.WARNING if warns else FailureSeverity.CRITICAL,
    )
