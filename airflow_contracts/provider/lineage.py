"""Data-quality facets for OpenLineage. Only the OpenLineage provider asks for them, so it is installed."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import InputDataset, OutputDataset
from openlineage.client.facet_v2 import data_quality_assertions_dataset as assertions
from openlineage.client.facet_v2 import data_quality_metrics_input_dataset as metrics

from airflow_contracts.base.report import Report, RuleResult
from airflow_contracts.base.specs import InMemory, Query, Source, Table
from airflow_contracts.provider.datasets import datasets_of

_STATUSES = {"passed": "pass", "failed": "fail", "not_run": "skip"}
_ASSERTION_KEYS = signature(assertions.Assertion).parameters.keys()
"""Older clients, which Airflow's constraints pin, accept fewer arguments."""


def of_batch(source: Source | InMemory, report: Report) -> OperatorLineage[Any, Any]:
    counts = metrics.DataQualityMetricsInputDatasetFacet(
        columnMetrics={}, rowCount=report.rows.total if report.rows else None, fileCount=len(report.sources)
    )
    return of_rules(source, report.rules, dataQualityMetrics=counts)


def of_rules(source: Source | InMemory, rules: Sequence[RuleResult], **facets: Any) -> OperatorLineage[Any, Any]:
    facets["dataQualityAssertions"] = assertions.DataQualityAssertionsDatasetFacet(list(map(_assertion, rules)))
    datasets = datasets_of(source)
    is_a_join = isinstance(source, Query) and len(datasets) > 1  # a join's results describe none of its tables
    return OperatorLineage(
        inputs=[InputDataset(*dataset, inputFacets={} if is_a_join else facets) for dataset in datasets]
    )


def of_load(table: Table) -> OperatorLineage[Any, Any]:
    return OperatorLineage(outputs=[OutputDataset(*dataset) for dataset in datasets_of(table)])


def _assertion(rule: RuleResult) -> assertions.Assertion:
    """Samples and messages are left out, since people who may not see the DAG can read the catalogue."""
    found: dict[str, Any] = {
        "assertion": rule.id.removeprefix(f"{rule.column}."),
        "name": rule.id,
        "column": rule.column,
        "success": rule.status == "passed",
        "status": _STATUSES[rule.status],
        "severity": "error" if rule.severity == "block" else "warn",
        "params": {"failures": rule.count},
    }
    return assertions.Assertion(**{key: value for key, value in found.items() if key in _ASSERTION_KEYS})
