"""Publishes what a gate accepted."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import BaseOperator, Context


class ContractLoadOperator(BaseOperator):
    """Loads a batch's accepted rows into a table, in one transaction and exactly once. Its XCom is their number.

    :param report: The ``output`` of a gate, a replay or a release.
    :param conn_id: An Airflow SQL connection. (templated)
    :param table: ``name`` or ``schema.name``. It is made from the contract if it does not exist. (templated)
    :param upsert: Update the rows that have the same primary key, and add the others.
    """

    template_fields: Sequence[str] = ("report", "conn_id", "table")
    ui_color = "#d6ecdb"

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
        from airflow_contracts.provider import connections, settings, task
        from airflow_contracts.warehouse.load import load

        with task.no_retry_on_misuse():
            store = settings.store_location(self.executor)
            count = load(
                self.report,
                store=store,
                conn_id=self.conn_id,
                table=self.table,
                upsert=self.upsert,
                locate=connections.locate,
                connect=connections.connect,
            )
        self.log.info("Loaded %s rows into %s.", f"{count:,}", self.table)
        return count
