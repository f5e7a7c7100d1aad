"""How a gate reads the DAG around it. The DAGs are built in process and never run."""

import pytest
from airflow.sdk import DAG, BaseOperator, TaskGroup, task_group

from airflow_contracts import ContractGateOperator, QuarantineOperator
from airflow_contracts.provider.operators import shape


@pytest.fixture(autouse=True)
def dag():
    with DAG("d") as built:
        yield built


def new_gate(name="gate"):
    return ContractGateOperator(task_id=name, contract="c", source="s")


def mapped_gate():
    return ContractGateOperator.partial(task_id="gate", contract="c").expand(source=["a", "b"])


def new_quarantine(name="quarantine", **options):
    return QuarantineOperator(task_id=name, **options)


def step(name, trigger_rule="all_success"):
    return BaseOperator(task_id=name, trigger_rule=trigger_rule)


def ids(tasks):
    return [task.task_id for task in tasks]


def test_a_mark_is_found_on_plain_and_mapped_operators():
    assert shape.has_mark(new_gate("plain"), shape.GATE_MARK)
    assert shape.has_mark(mapped_gate(), shape.GATE_MARK)
    assert not shape.has_mark(new_quarantine(), shape.GATE_MARK)


def test_a_task_is_mapped_by_itself_or_by_its_group(dag):
    @task_group
    def each(_file):
        step("inner")

    each.expand(_file=["a", "b"])
    with TaskGroup("plain"):
        in_plain_group = step("inner")
    assert shape.is_mapped(mapped_gate())
    assert shape.is_mapped(dag.get_task("each.inner"))
    assert not shape.is_mapped(in_plain_group)


def test_direct_gates_hide_those_further_up():
    follower = step("follower")
    new_gate("far") >> step("between") >> follower
    assert ids(shape.gates_before(follower)) == ["far"]
    [new_gate("near_b"), new_gate("near_a")] >> follower
    assert ids(shape.gates_before(follower)) == ["near_a", "near_b"]
    assert shape.gates_before(step("alone")) == []


def test_the_publishing_side_leaves_out_the_quarantine_branch_and_teardowns():
    gate = new_gate()
    load = step("load")
    quarantine = new_quarantine()
    gate >> [load, quarantine]
    load >> [step("report"), step("tidy").as_teardown(), quarantine]
    quarantine >> step("ticket")
    assert ids(shape.quarantines_after(gate)) == ["quarantine"]
    # The ticket is also reached through the load.
    assert ids(shape.publishing_side(gate)) == ["load", "report", "ticket"]

    other = new_gate("other")
    other >> new_quarantine("other_quarantine") >> step("other_ticket")
    assert shape.publishing_side(other) == []


def test_skipping_is_safe_in_the_usual_shape():
    gate = new_gate()
    load = step("load")
    gate >> [load, new_quarantine()]
    load >> step("report")
    assert shape.why_skipping_is_unsafe(gate) is None


def test_skipping_needs_a_quarantine_task_directly_after_the_gate():
    gate = new_gate()
    gate >> step("load") >> new_quarantine()
    assert shape.why_skipping_is_unsafe(gate) == "no QuarantineOperator follows it"


def test_skipping_is_unsafe_after_a_mapped_gate():
    gate = mapped_gate()
    gate >> [step("load"), new_quarantine()]
    assert "mapped" in shape.why_skipping_is_unsafe(gate)


def test_skipping_is_unsafe_before_a_mapped_publisher():
    gate = new_gate()
    load = step("load")
    gate >> [load, new_quarantine()]
    load >> BaseOperator.partial(task_id="each").expand_kwargs([{}])
    assert "mapped" in shape.why_skipping_is_unsafe(gate)


@pytest.mark.parametrize(
    "attach",
    [
        pytest.param(lambda quarantine: quarantine >> step("after"), id="a task after it"),
        pytest.param(lambda quarantine: step("before") >> quarantine, id="another task before it"),
        pytest.param(lambda quarantine: quarantine.as_teardown(), id="a teardown"),
    ],
)
def test_skipping_needs_a_quarantine_task_that_decides_the_runs_state(attach):
    gate = new_gate()
    quarantine = new_quarantine()
    gate >> [step("load"), quarantine]
    attach(quarantine)
    assert "its quarantine task" in shape.why_skipping_is_unsafe(gate)
    gate >> new_quarantine("second")
    assert shape.why_skipping_is_unsafe(gate) is None


@pytest.mark.parametrize("rule", ["one_failed", "all_failed", "all_skipped"])
def test_skipping_needs_a_quarantine_task_that_runs_after_a_success(rule):
    gate = new_gate()
    gate >> [step("load"), new_quarantine(trigger_rule=rule)]
    assert "its quarantine task" in shape.why_skipping_is_unsafe(gate)


@pytest.mark.parametrize("rule", ["none_failed", "none_failed_min_one_success", "one_success", "all_skipped"])
def test_a_rule_that_runs_after_a_skip_is_safe_only_directly_after_the_gate(rule):
    gate = new_gate()
    load = step("load", rule)
    gate >> [load, new_quarantine()]
    assert shape.why_skipping_is_unsafe(gate) is None
    load >> step("report", rule)
    assert "the trigger rule of report" in shape.why_skipping_is_unsafe(gate)


@pytest.mark.parametrize(("rule", "waits"), [("all_success", True), ("none_skipped", True), ("none_failed", False)])
def test_a_publisher_that_also_follows_the_quarantine_task(rule, waits):
    quarantine = new_quarantine()
    load = step("load", rule)
    new_gate() >> [quarantine, load]
    quarantine >> load
    assert shape.publishers_wait_for(quarantine) == waits


def test_a_task_after_the_quarantine_task_publishes_only_if_the_gate_leads_nowhere_else():
    gate = new_gate()
    quarantine = new_quarantine()
    gate >> quarantine >> step("next")
    assert shape.publishers_wait_for(quarantine)
    gate >> step("load")
    assert not shape.publishers_wait_for(quarantine)


@pytest.mark.parametrize("rule", ["all_done", "one_done", "one_failed", "always"])
def test_a_failure_is_hidden_only_if_every_last_task_runs_after_one(rule):
    gate = new_gate()
    gate >> [step("load"), new_quarantine()] >> step("tidy", rule)
    assert shape.tasks_that_hide_a_failure(gate) == ["tidy"]
    gate >> step("report")
    assert shape.tasks_that_hide_a_failure(gate) == []


def test_a_teardown_or_the_gate_itself_hides_no_failure():
    gate = ContractGateOperator(task_id="gate", contract="c", source="s", trigger_rule="all_done")
    assert shape.tasks_that_hide_a_failure(gate) == []
    gate >> [step("load"), new_quarantine()] >> step("tidy").as_teardown()
    assert shape.tasks_that_hide_a_failure(gate) == []
