"""A contract as a suite that stock Great Expectations loads and runs on the source's own columns."""

import os
from dataclasses import asdict, dataclass
from typing import Any

from great_expectations import ExpectationSuite
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.metadata_types import FailureSeverity

from airflow_contracts.connectors.references import from_contract_folder
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import RowRule, Rule
from airflow_contracts.contract.rules.questions import EXISTS_IN, KEEPS_RULE, Expectation, GxExport, column_arguments
from airflow_contracts.contract.rules.references import Referenced
from airflow_contracts.contract.tolerance import Tolerance
from airflow_contracts.interop.reading import reading_settings


@dataclass(frozen=True)
class Export:
    suite: dict[str, Any]
    approximated: dict[str, str]
    left_out: dict[str, str]
    """Like ``approximated``, this gives the reason by rule id, or by the name of a setting."""


def export_suite(contract: Contract, *, exact: bool = False) -> Export:
    """An exact suite has the expectations that the gate runs, ours and the team's too. Any other needs only GX."""
    expectations = []
    approximated: dict[str, str] = {}
    left_out: dict[str, str] = {}
    for rule in contract.rules:
        exported = _as_the_gate_runs_it(rule, contract) if exact else _built_in(rule, contract)
        if exported.expectation:
            expectations.append(_configured(rule, exported.expectation, warns=contract.only_warns(rule)))
        if exported.caveat and not rule.is_implied:
            (approximated if exported.expectation else left_out)[rule.id] = exported.caveat
    formats = [f"the format of {column.name}" for column in contract.paths if column.time_format]
    left_out |= dict.fromkeys(reading_settings(contract) + formats, "GX starts from rows that were already read")
    left_out |= {f"the tolerance of {rule_id}": "GX fails a rule at its first bad row" for rule_id in contract.limits}
    if contract.tolerance != Tolerance():
        left_out["tolerance"] = "GX fails a batch at its first bad row"
    meta: dict[str, Any] = {
        "owner": contract.owner,
        "version": contract.version,
        "approximated": approximated,
        "left_out": left_out,
    }
    if contract.tags:
        meta["tags"] = list(contract.tags)
    if contract.meta:
        meta["meta"] = dict(contract.meta)
    if contract.has_pii:
        meta["pii"] = {contract.column_holding(path).name: path.pii for path in contract.paths if path.pii}
    if exact:
        meta["contract"] = contract.text
    suite = dict(ExpectationSuite(name=contract.name, meta=meta, notes=contract.description).to_json_dict())
    # As configurations, which need no team's module to be imported here.
    suite["expectations"] = [expectation.to_json_dict() for expectation in expectations]
    return Export(suite, approximated, left_out)


def _is_nested(rule: Rule, contract: Contract) -> bool:
    return any(column.name not in contract.columns for column in rule.columns)


def _built_in(rule: Rule, contract: Contract) -> GxExport:
    if _is_nested(rule, contract):
        return GxExport(None, "GX does not look inside arrays and objects")
    return rule.gx_export()


def _as_the_gate_runs_it(rule: Rule, contract: Contract) -> GxExport:
    expectation = rule.expectation
    if expectation is None:
        return _built_in(rule, contract)
    if rule.needs_rescaling or _is_nested(rule, contract):
        return (
            GxExport(_through_the_contract(rule, contract)) if isinstance(rule, RowRule) else _built_in(rule, contract)
        )
    if expectation.type == EXISTS_IN:
        referenced = from_contract_folder(Referenced(**expectation.kwargs["referenced"]), contract)
        return GxExport(Expectation(EXISTS_IN, {**expectation.kwargs, "referenced": asdict(referenced)}))
    return GxExport(expectation)


def _through_the_contract(rule: Rule, contract: Contract) -> Expectation:
    arguments = {
        **column_arguments(list(dict.fromkeys(contract.column_holding(column).name for column in rule.columns))),
        "rule": rule.id,
        "contract": contract.text,
        "contract_file": os.path.abspath(contract.file),
    }
    return Expectation(KEEPS_RULE, arguments)


def _configured(rule: Rule, expectation: Expectation, *, warns: bool) -> ExpectationConfiguration:
    return ExpectationConfiguration(
        type=expectation.type,
        kwargs={name: value for name, value in expectation.kwargs.items() if value is not None},
        meta={"rule": rule.id},
        severity=FailureSeverity.WARNING if warns else FailureSeverity.CRITICAL,
    )
