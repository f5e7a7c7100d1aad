"""Publishes what a gate accepted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator, Context

from airflow_contracts.base.specs import Table
from airflow_contracts.base.wording import counted, printable
from airflow_contracts.provider.operators import assets, followers

if TYPE_CHECKING:
    from airflow_contracts.store.deliveries import Destination
    from airflow_contracts.store.life import Life


class ContractLoadOperator(BaseOperator):
    """Makes a table hold all that a batch has published, in one transaction, and then emits the gate's asset event.

    Its XCom is the number of rows that it wrote.

    :param report: The ``output`` of a gate, a replay or a release.
    :param conn_id: An Airflow SQL connection. (templated)
    :param table: ``name`` or ``schema.name``. It is made from the contract if it does not exist. (templated)
    :param upsert: Update the rows that have the same primary key, and add the others.
    :param replace_where: A condition such as ``day = :day``. The batch replaces the table's rows that meet it,
        whoever loaded them, and may have no others. (templated)
    :param parameters: The values for that condition. (templated)
    :param manage_schema: False to take the table as it is, with no column or index added.
    """

    template_fields: Sequence[str] = ("report", "conn_id", "table", "replace_where", "parameters")
    ui_color = "#d6ecdb"
    is_contract_loader = True

    def __init__(
        self,
        *,
        report: Any,
        conn_id: str,
        table: str,
        upsert: bool = False,
        replace_where: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        manage_schema: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.report = report
        self.conn_id = conn_id
        self.table = table
        self.upsert = upsert
        self.replace_where = replace_where
        self.parameters = parameters
        self.manage_schema = manage_schema

    def render_template(self, content: Any, context: Context, *args: Any, **kwargs: Any) -> Any:
        # A resolved report holds users' text, which must not be rendered as a template.
        is_report = isinstance(content, dict) and "verdict" in content
        return content if is_report else super().render_template(content, context, *args, **kwargs)

    def execute(self, context: Context) -> int:
        from airflow_contracts.gate.load.steps import Loader, batch_of
        from airflow_contracts.provider import connections, task
        from airflow_contracts.store.deliveries import Partition
        from airflow_contracts.store.life import record

        with task.no_retry_on_usage_error():
            store = task.store_of(context)
            batch, attempts = batch_of(store, self.report)
            partition = Partition.of(self.replace_where, self.parameters)
            loader = Loader(
                store, self.conn_id, self.table, self.upsert, connections.connect, partition, self.manage_schema
            )
            record(batch, lambda life: self._set_route(life, loader.destination, context))
            done, life = loader.load(batch, attempts, task=followers.route_name(self))
        self.log.info("Loaded %s into %s.", counted(done.written, "row"), printable(self.table))
        for note in done.notes:
            self.log.warning("%s", printable(note))
        if done.written or done.removed or self.report["rows"]["accepted"]:
            self._emit_for_the_gate(life, context)
        return done.written

    def _set_route(self, life: "Life", destination: "Destination", context: Context) -> None:
        """Record this task's table, replacing what the gate predicted.

        It is done before the load, so that the rows count as not delivered if the load fails.
        """
        routes = life.deliveries.routes
        name = followers.route_name(self)
        dag_task: Any = self.dag.get_task(self.task_id)
        if dag_task.is_mapped and not dag_task.partial_kwargs.keys() >= {"conn_id", "table"}:
            # Mapped over tables. If all instances share one report, each of them must load this batch.
            routes.pop(name, None)
            if "report" in dag_task.partial_kwargs and not dag_task.get_closest_mapped_task_group():
                for index in range(self._instance_count(context)):
                    routes.setdefault(f"{name}[{index}]", None)
            name += f"[{context['ti'].map_index}]"
        predicted = routes.get(name)
        if predicted is None or replace(predicted, fixed=False) != destination:
            routes[name] = destination

    def _instance_count(self, context: Context) -> int:
        ti = context["ti"]
        filters: dict[str, Any] = {"dag_id": ti.dag_id, "task_ids": [ti.task_id], "run_ids": [ti.run_id]}
        return ti.get_ti_count(**filters) - ti.get_ti_count(**filters, states=["removed"])

    def _emit_for_the_gate(self, life: "Life", context: Context) -> None:
        """Emit the gate's asset event. With several loaders, only the last one to commit emits it."""
        origin = self.report.get("origin") or {}
        gate = self.dag.task_dict.get(origin.get("task_id", "")) if origin.get("dag_id") == self.dag_id else None
        if gate is None or self.task_id not in (loader.task_id for loader in followers.loaders_of(gate)):
            return
        names = {followers.route_name(loader) for loader in followers.guaranteed_loaders_of(gate)}
        tables = [table for name, table in life.deliveries.routes.items() if name.partition("[")[0] in names]
        if not all(table and life.is_in(step, table) for table in tables for step in life.steps):
            self.log.info("The asset event waits for the batch's other tables.")
            return
        outlets = assets.outlets_or_default(gate.outlets)
        assets.emit(outlets, self.report, context)
        self.outlets = [*self.outlets, *(outlet for outlet in outlets if outlet not in self.outlets)]

    def get_openlineage_facets_on_complete(self, _task_instance: Any) -> Any:
        from airflow_contracts.provider import lineage

        return lineage.of_load(Table(self.table, self.conn_id))
