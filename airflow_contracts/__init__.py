"""Data contracts for Apache Airflow, enforced by Great Expectations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from airflow_contracts.base.errors import ContractError, GateError, LoadError, SourceError, StoreError, UsageError
    from airflow_contracts.base.report import Report
    from airflow_contracts.base.specs import File, Query, Table, Topic
    from airflow_contracts.contract import Contract
    from airflow_contracts.engine.gx.expectations import register_expectations
    from airflow_contracts.gate.bulk import discard_all, replay_all
    from airflow_contracts.gate.check import check
    from airflow_contracts.gate.discard import discard
    from airflow_contracts.gate.load.steps import load, mark_delivered
    from airflow_contracts.gate.replay import release, replay
    from airflow_contracts.interop.contract_files import load_contract
    from airflow_contracts.provider.operators.approval import ReleaseApprovalOperator
    from airflow_contracts.provider.operators.bulk import BulkReplayOperator, DiscardOperator
    from airflow_contracts.provider.operators.gate import ContractGateOperator
    from airflow_contracts.provider.operators.load import ContractLoadOperator
    from airflow_contracts.provider.operators.purge import ContractPurgeOperator
    from airflow_contracts.provider.operators.quarantine import QuarantineOperator
    from airflow_contracts.provider.operators.repair import repair_dag
    from airflow_contracts.provider.operators.replay import ReleaseOperator, ReplayOperator
    from airflow_contracts.provider.operators.testing import contract_problems
    from airflow_contracts.provider.operators.watchdog import watchdog_dag
    from airflow_contracts.provider.sensor import ContractFreshnessSensor

__version__ = "0.1.0"

__all__ = [
    "BulkReplayOperator",
    "Contract",
    "ContractError",
    "ContractFreshnessSensor",
    "ContractGateOperator",
    "ContractLoadOperator",
    "ContractPurgeOperator",
    "DiscardOperator",
    "File",
    "GateError",
    "LoadError",
    "QuarantineOperator",
    "Query",
    "ReleaseApprovalOperator",
    "ReleaseOperator",
    "ReplayOperator",
    "Report",
    "SourceError",
    "StoreError",
    "Table",
    "Topic",
    "UsageError",
    "check",
    "contract_problems",
    "discard",
    "discard_all",
    "load",
    "load_contract",
    "mark_delivered",
    "register_expectations",
    "release",
    "repair_dag",
    "replay",
    "replay_all",
    "watchdog_dag",
]

# Resolved on first use: provider discovery imports this package before Airflow's configuration exists.
_MODULES = {
    "BulkReplayOperator": "provider.operators.bulk",
    "Contract": "contract",
    "ContractError": "base.errors",
    "ContractFreshnessSensor": "provider.sensor",
    "ContractGateOperator": "provider.operators.gate",
    "ContractLoadOperator": "provider.operators.load",
    "ContractPurgeOperator": "provider.operators.purge",
    "DiscardOperator": "provider.operators.bulk",
    "File": "base.specs",
    "GateError": "base.errors",
    "LoadError": "base.errors",
    "QuarantineOperator": "provider.operators.quarantine",
    "Query": "base.specs",
    "ReleaseApprovalOperator": "provider.operators.approval",
    "ReleaseOperator": "provider.operators.replay",
    "ReplayOperator": "provider.operators.replay",
    "Report": "base.report",
    "SourceError": "base.errors",
    "StoreError": "base.errors",
    "Table": "base.specs",
    "Topic": "base.specs",
    "UsageError": "base.errors",
    "check": "gate.check",
    "contract_problems": "provider.operators.testing",
    "discard": "gate.discard",
    "discard_all": "gate.bulk",
    "load": "gate.load.steps",
    "load_contract": "interop.contract_files",
    "mark_delivered": "gate.load.steps",
    "register_expectations": "engine.gx.expectations",
    "release": "gate.replay",
    "repair_dag": "provider.operators.repair",
    "replay": "gate.replay",
    "replay_all": "gate.bulk",
    "watchdog_dag": "provider.operators.watchdog",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
