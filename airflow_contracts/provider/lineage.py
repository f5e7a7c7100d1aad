"""Data-quality facets for OpenLineage. Only its provider calls for these, so it is installed when this is imported."""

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
"""Older clients, which Airflow's constraints pin, know fewer."""


def of_batch(source: Source | InMemory, report: Report) -> OperatorLineage[Any, Any]:
    counts = metrics.DataQualityMetricsInputDatasetFacet(
        columnMetrics={}, rowCount=report.rows.total if report.rows else None, fileCount=len(report.sources)
    )
    return of_rules(source, report.rules, dataQualityMetrics=counts)


def of_rules(source: Source | InMemory, rules: Sequence[RuleResult], **facets: Any) -> OperatorLineage[Any, Any]:
    facets["dataQualityAssertions"] = assertions.DataQualityAssertionsDatasetFacet(list(map(_assertion, rules)))
    datasets = datasets_of(source)
    is_a_join = isinstance(source, Query) and len(datasets) > 1  # what was found is then true of none of its tables
    return OperatorLineage(inputs=[InputDataset(*one, inputFacets={} if is_a_join else facets) for one in datasets])


def of_load(table: Table) -> OperatorLineage[Any, Any]:
    return OperatorLineage(outputs=[OutputDataset(*one) for one in datasets_of(table)])


def _assertion(rule: RuleResult) -> assertions.Assertion:
    """It has no sample and no message, since a catalogue has other readers than the DAG."""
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
