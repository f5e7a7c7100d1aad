"""Data-quality facets for OpenLineage. Only its provider calls for these, so it is installed when this is imported."""

import posixpath
import re
from collections.abc import Sequence
from typing import Any

from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import InputDataset
from openlineage.client.facet_v2 import data_quality_assertions_dataset as assertions
from openlineage.client.facet_v2 import data_quality_metrics_input_dataset as metrics

from airflow_contracts.connecting import address_of, connection_name
from airflow_contracts.report import Report, RuleResult
from airflow_contracts.source import File, Relation, Source, parts_of

_FROM_FIRST_PATTERN = re.compile(r"/[^/]*[*?\[].*", re.DOTALL)
_STATUSES = {"passed": "pass", "failed": "fail", "not_run": "skip"}


def of_batch(source: Source, report: Report) -> OperatorLineage[Any, Any]:
    counts = metrics.DataQualityMetricsInputDatasetFacet(
        columnMetrics={}, rowCount=report.rows.total if report.rows else None, fileCount=len(report.sources)
    )
    return of_rules(source, report.rules, dataQualityMetrics=counts)


def of_rules(source: Source, rules: Sequence[RuleResult], **facets: Any) -> OperatorLineage[Any, Any]:
    """A glob or a list is one dataset, named by the folder that has them all."""
    facets["dataQualityAssertions"] = assertions.DataQualityAssertionsDatasetFacet(list(map(_assertion, rules)))
    by_namespace: dict[str, list[str]] = {}
    for namespace, name in map(_identity, parts_of(source)):
        by_namespace.setdefault(namespace, []).append(name)
    return OperatorLineage(
        inputs=[
            InputDataset(namespace, posixpath.commonpath(names) or "/", inputFacets=facets)
            for namespace, names in by_namespace.items()
        ]
    )


def _identity(part: File | Relation) -> tuple[str, str]:
    source = address_of(part)
    if not isinstance(part, File):
        return (namespace := connection_name(part.conn_id)), source.removeprefix(f"{namespace}/")
    scheme, _, rest = _FROM_FIRST_PATTERN.sub("", source).rpartition("://")
    if scheme in ("", "file"):
        return "file", posixpath.abspath(rest)
    host, _, path = rest.partition("/")
    return f"{scheme}://{host}", path


def _assertion(rule: RuleResult) -> assertions.Assertion:
    """It has no sample and no message, since a catalogue has other readers than the DAG."""
    return assertions.Assertion(
        assertion=rule.id.removeprefix(f"{rule.column}."),
        name=rule.id,
        column=rule.column,
        success=rule.status == "passed",
        status=_STATUSES[rule.status],
        severity="error" if rule.severity == "block" else "warn",
        params={"failures": rule.count},
    )
