"""Publishes what a gate accepted."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator, Context

from airflow_contracts.operators import assets, followers
from airflow_contracts.wording import counted, printable

if TYPE_CHECKING:
    from airflow_contracts.store.life import Life


class ContractLoadOperator(BaseOperator):
    """Makes a table hold all that a batch has published, in one transaction, and then emits the gate's asset event.

    Its XCom is the number of rows that it wrote.

    :param report: The ``output`` of a gate, a replay or a release.
    :param conn_id: An Airflow SQL connection. (templated)
    :param table: ``name`` or ``schema.name``. It is made from the contract if it does not exist. (templated)
    :param upsert: Update the rows that have the same primary key, and add the others.
    """

    template_fields: Sequence[str] = ("report", "conn_id", "table")
    ui_color = "#d6ecdb"
    is_contract_loader = True

    def __init__(self, *, report: Any, conn_id: str, table: str, upsert: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.report = report
        self.conn_id = conn_id
        self.table = table
        self.upsert = upsert

    def render_template(self, content: Any, context: Context, *args: Any, **kwargs: Any) -> Any:
        # A report that has already been resolved holds users' text, which is no template.
        is_report = isinstance(content, dict) and "verdict" in content
        return content if is_report else super().render_template(content, context, *args, **kwargs)

    def execute(self, context: Context) -> int:
        from airflow_contracts.provider import connections, task
        from airflow_contracts.warehouse.load import Loader, batch_of

        with task.no_retry_on_misuse():
            store = task.store_of(context)
            batch, attempt = batch_of(store, self.report)
            loader = Loader(
                store, self.conn_id, self.table, self.upsert, connections.connect, followers.route_name(self)
            )
            done, life = loader.load(batch, [attempt])
        self.log.info("Loaded %s into %s.", counted(done.written, "row"), printable(self.table))
        for note in done.notes:
            self.log.warning("%s", printable(note))
        if done.written or self.report["rows"]["accepted"]:
            self._emit_for_the_gate(life, context)
        return done.written

    def _emit_for_the_gate(self, life: "Life", context: Context) -> None:
        """Of several loaders, the last to commit does."""
        origin = self.report.get("origin") or {}
        gate = self.dag.task_dict.get(origin.get("task_id", "")) if origin.get("dag_id") == self.dag_id else None
        if gate is None or self.task_id not in (loader.task_id for loader in followers.loaders_of(gate)):
            return
        routes = (life.deliveries.routes.get(followers.route_name(one)) for one in followers.sure_loaders_of(gate))
        if not all(life.is_in(step, table) for table in routes if table for step in life.steps):
            self.log.info("The asset event waits for the batch's other tables.")
            return
        outlets = assets.or_default(gate.outlets)
        assets.emit(outlets, self.report, context)
        self.outlets = [*self.outlets, *(outlet for outlet in outlets if outlet not in self.outlets)]
