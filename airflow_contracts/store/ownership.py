"""A batch belongs to the task that first checked it."""

from collections.abc import Sequence
from dataclasses import dataclass

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.report import Mode, Origin
from airflow_contracts.contract.environment_names import refuse_other_environment
from airflow_contracts.store.layout import Store


@dataclass(frozen=True)
class Claimant:
    """A check that is about to supersede whatever has its id."""

    contract: str
    batch: str
    mode: Mode
    origin: Origin | None
    sources: Sequence[str]
    is_named_by_source: bool
    """Whether the batch id was derived from this source, even if its map index or files have changed since."""
    environment: str | None = None

    def refuse_anothers_batch(self, store: Store) -> None:
        """Raise if another task or environment owns this batch id. Only checks in one mode supersede each other."""
        origin = self.origin
        reports = list(store.reports(self.contract, self.batch)) if origin or self.environment else []
        checked_in = next((one.environment for one in reports if one.environment and one.mode == self.mode), None)
        refuse_other_environment(self.batch, checked_in, self.environment)
        earlier = next((report for report in reports if report.origin and report.mode == self.mode), None)
        if origin is None or earlier is None or earlier.origin is None:
            return
        owner = earlier.origin
        same_source = self.is_named_by_source or earlier.sources == tuple(self.sources)
        # A later run may map the same batch to another index. Within a run, indexes are different tasks.
        is_other_map_index = owner.run_id == origin.run_id and owner.map_index != origin.map_index and not same_source
        if (owner.dag_id, owner.task_id) != (origin.dag_id, origin.task_id) or is_other_map_index:
            index = f"[{owner.map_index}]" if owner.map_index >= 0 else ""
            raise UsageError(
                f'The batch "{self.batch}" of {self.contract} belongs to the task {owner.dag_id}.{owner.task_id}'
                f"{index}, and checking it here would supersede that task's result. Give this task its own batch, "
                "or leave batch out."
            )
