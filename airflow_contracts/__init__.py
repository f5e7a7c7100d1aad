"""Data contracts for Apache Airflow, enforced by Great Expectations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from airflow_contracts.contract import Contract
    from airflow_contracts.errors import ContractError, GateError, LoadError, SourceError, StoreError, UsageError
    from airflow_contracts.gate import check
    from airflow_contracts.loading import load_contract
    from airflow_contracts.operators.gate import ContractGateOperator
    from airflow_contracts.operators.load import ContractLoadOperator
    from airflow_contracts.operators.purge import ContractPurgeOperator
    from airflow_contracts.operators.quarantine import QuarantineOperator
    from airflow_contracts.operators.replay import ReleaseOperator, ReplayOperator
    from airflow_contracts.operators.testing import contract_problems
    from airflow_contracts.operators.watchdog import watchdog_dag
    from airflow_contracts.replaying import release, replay
    from airflow_contracts.report import Report
    from airflow_contracts.sensors.freshness import ContractFreshnessSensor
    from airflow_contracts.source import File, Query, Table
    from airflow_contracts.warehouse.load import load, mark_delivered

__version__ = "0.1.0"

__all__ = [
    "Contract",
    "ContractError",
    "ContractFreshnessSensor",
    "ContractGateOperator",
    "ContractLoadOperator",
    "ContractPurgeOperator",
    "File",
    "GateError",
    "LoadError",
    "QuarantineOperator",
    "Query",
    "ReleaseOperator",
    "ReplayOperator",
    "Report",
    "SourceError",
    "StoreError",
    "Table",
    "UsageError",
    "check",
    "contract_problems",
    "load",
    "load_contract",
    "mark_delivered",
    "release",
    "replay",
    "watchdog_dag",
]

# Resolved on first use: provider discovery imports this package before Airflow's configuration exists.
_MODULES = {
    "Contract": "contract",
    "ContractError": "errors",
    "ContractFreshnessSensor": "sensors.freshness",
    "ContractGateOperator": "operators.gate",
    "ContractLoadOperator": "operators.load",
    "ContractPurgeOperator": "operators.purge",
    "File": "source",
    "GateError": "errors",
    "LoadError": "errors",
    "QuarantineOperator": "operators.quarantine",
    "Query": "source",
    "ReleaseOperator": "operators.replay",
    "ReplayOperator": "operators.replay",
    "Report": "report",
    "SourceError": "errors",
    "StoreError": "errors",
    "Table": "source",
    "UsageError": "errors",
    "check": "gate",
    "contract_problems": "operators.testing",
    "load": "warehouse.load",
    "load_contract": "loading",
    "mark_delivered": "warehouse.load",
    "release": "replaying",
    "replay": "replaying",
    "watchdog_dag": "operators.watchdog",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
