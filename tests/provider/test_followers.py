"""What a gate reads from its DAG about the tasks that take its rows."""

import pytest

from airflow_contracts.base.report import Origin


@pytest.fixture
def dag():
    from airflow.sdk import DAG

    with DAG("d") as built:
        yield built


def gate(name="gate"):
    from airflow_contracts import ContractGateOperator

    return ContractGateOperator(task_id=name, contract="c", source="s")


def loader(report, table="t", name="load"):
    from airflow_contracts import ContractLoadOperator

    return ContractLoadOperator(task_id=name, report=report, conn_id="wh", table=table)


def own(name, *given, kind=None):
    from airflow.sdk import task

    return (getattr(task, kind) if kind else task)(task_id=name)(lambda *values: values)(*given)


def followers(task):
    """Its tables by loader, whether a loader follows, and whether a task of the team's own takes its rows."""
    from airflow_contracts.provider.operators.followers import taker_of

    taker = taker_of(task, Origin("d", task.task_id, "run"), {"task": task, "ds": "2026-10-20"})
    return {name: route and route.table for name, route in taker.routes.items()}, taker.has_loader, taker.has_own_task


@pytest.mark.usefixtures("dag")
class TestFollowers:
    def test_a_table_is_known_unless_only_its_loader_can_tell(self):
        first = gate()
        for name, table in {
            "a": "t_{{ ds }}",
            "b": "{{ ti.xcom_pull('x') }}",
            "c": own("name"),
            "d": "{{ x.y }}",
        }.items():
            loader(first.output, table, name)
        assert followers(first) == ({"d/a": "t_2026-10-20", "d/b": None, "d/c": None, "d/d": None}, True, False)

    def test_a_loader_belongs_to_the_gate_whose_report_reaches_it(self):
        customers = gate("customers")
        orders = gate("orders")
        customers >> orders
        loader(own("pass_on", orders.output))
        assert followers(customers) == ({}, False, True)
        assert followers(orders) == ({"d/load": "t"}, True, False)

    def test_a_loader_that_may_be_skipped_or_given_another_report_has_no_route(self):
        first = gate("first")
        second = gate("second")
        third = gate("third")
        first >> own("choose", kind="short_circuit") >> loader(first.output)
        loader(own("pick", second.output, third.output), name="other")
        assert followers(first) == followers(second) == ({}, True, False)

    @pytest.mark.parametrize(
        ("key", "takes_rows"), [("accepted", True), ("accepted_table", True), (None, True), ("verdict", False)]
    )
    def test_a_task_beside_the_loader_counts_if_it_is_given_the_rows(self, key, takes_rows):
        first = gate()
        loader(first.output)
        own("beside", first.output[key] if key else first.output)
        assert followers(first) == ({"d/load": "t"}, True, takes_rows)
