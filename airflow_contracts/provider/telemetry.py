"""Metrics, through Airflow's own stats."""

from datetime import datetime

from airflow.sdk.observability.stats import Stats, normalize_name_for_stats

from airflow_contracts.base.report import Report
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.newest import Reading


def measure_batch(contract: Contract, report: Report) -> None:
    observed = "observed." if report.mode == "observe" else ""
    Stats.incr(_name(contract, f"{observed}batches.{report.verdict}"))
    if report.rows:
        for outcome in ("accepted", "quarantined", "held", "skipped"):
            Stats.incr(_name(contract, f"{observed}rows.{outcome}"), getattr(report.rows, outcome))
    if contract.freshness and report.newest:
        age = contract.freshness.age(datetime.fromisoformat(report.newest), datetime.fromisoformat(report.as_of))
        Stats.gauge(_name(contract, f"{observed}batch_age_seconds"), max(0, age.total_seconds()))


def measure_source(contract: Contract, reading: Reading) -> None:
    Stats.incr(_name(contract, f"sensor.{reading.state}"))
    if reading.age_seconds is not None:
        Stats.gauge(_name(contract, "source_age_seconds"), reading.age_seconds)


def _name(contract: Contract, metric: str) -> str:
    """The contract is in the name, since plain StatsD has no tags."""
    name = normalize_name_for_stats(contract.name.replace(".", "_")[:100], log_warning=False)
    return f"contracts.{name}.{metric}"
