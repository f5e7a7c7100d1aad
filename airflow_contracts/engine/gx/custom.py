"""Finds a team's own expectation among those that the deployment's modules register."""

from collections.abc import Sequence
from importlib import import_module

from great_expectations.exceptions import ExpectationNotFoundError
from great_expectations.expectations.expectation import (
    ColumnMapExpectation,
    ColumnPairMapExpectation,
    MulticolumnMapExpectation,
)
from great_expectations.expectations.registry import get_expectation_impl

from airflow_contracts.base.errors import UsageError
from airflow_contracts.contract.rules.questions import Expectation
from airflow_contracts.engine.gx.examiner import Examiner, is_a_teams_own

_SETTING = "[contracts] expectation_modules, or AIRFLOW__CONTRACTS__EXPECTATION_MODULES"


def module_defining(expectation: Expectation, rule_id: str, modules: Sequence[str], *, names_rows: bool) -> str:
    for module in modules:
        try:
            import_module(module)
        except Exception as error:  # noqa: BLE001 - it is a team's own code
            raise UsageError(
                f"Could not import {module} ({type(error).__name__}: {error}). Install it here, or correct {_SETTING}."
            ) from None
    try:
        kind = get_expectation_impl(expectation.type)
    except ExpectationNotFoundError:
        raise UsageError(
            f"{rule_id} needs {expectation.type}, which no module has registered. Name its module in {_SETTING}."
        ) from None
    # Some of these fetch other files or run a query, which a contract may not ask for in this way.
    if not is_a_teams_own(kind):
        raise UsageError(f"{rule_id} is marked as custom, but {expectation.type} is no team's own. Remove it.")
    if names_rows and not issubclass(kind, ColumnMapExpectation | ColumnPairMapExpectation | MulticolumnMapExpectation):
        raise UsageError(f"{expectation.type} names no rows, so {rule_id} cannot quarantine any. Write custom: batch.")
    Examiner(expectation, rule_id)  # refuses wrong arguments, even if no row comes
    return kind.__module__
