"""Applies each contract's retention to the store."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from airflow.sdk import BaseOperator, Context


class ContractPurgeOperator(BaseOperator):
    """Deletes rows that are older than their contract's ``retention``. Reports stay, as do rows that are not delivered.

    :param contracts: Their names. By default, every one in the contracts folder.
    :param dry_run: Only log what would be deleted.
    :param unresolved: Also delete rows that still wait in quarantine.
    """

    def __init__(
        self, *, contracts: Sequence[str] = (), dry_run: bool = False, unresolved: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.contracts = [contracts] if isinstance(contracts, str) else contracts
        self.only_log = dry_run  # BaseOperator has a method called dry_run
        self.unresolved = unresolved

    def execute(self, context: Context) -> int:
        from airflow_contracts.interop.contract_files import load_contract
        from airflow_contracts.provider import connections, settings, task
        from airflow_contracts.store.layout import Store
        from airflow_contracts.store.purge import finish_purge, removals, remove

        now = datetime.now(UTC)
        with task.no_retry_on_usage_error():
            store = Store(settings.store_location(self.executor))
            files = [task.contract_path(name, context) for name in self.contracts] or task.every_contract(context)
            contracts = [load_contract(file, settings.chosen_environment()) for file in files]
        planned = [
            removal for contract in contracts for removal in removals(store, contract, now, unresolved=self.unresolved)
        ]
        if not self.only_log:
            planned = remove(planned, now, connections.connect)
            for contract in contracts:
                finish_purge(store, contract, now, unresolved=self.unresolved)
        for removal in planned:
            self.log.info("%s %s (%s)", "Would delete" if self.only_log else "Deleted", removal.place, removal.why)
        return len(planned)
