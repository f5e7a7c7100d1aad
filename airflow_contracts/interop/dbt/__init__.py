"""dbt's property files: models, seeds, snapshots and sources in, and a model with an enforced contract out."""

from airflow_contracts.contract import Contract
from airflow_contracts.interop.dbt.relations import Warehouse
from airflow_contracts.interop.dbt.resources import objects, recognises
from airflow_contracts.interop.draft import Exported

__all__ = ["Warehouse", "export", "objects", "recognises"]


def export(contract: Contract) -> Exported:
    from airflow_contracts.interop.dbt.model import Model  # noqa: PLC0415 - the SQL parser is slow to import

    return Model(contract).exported()
