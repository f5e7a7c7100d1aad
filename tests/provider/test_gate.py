"""The table of verdicts, and that a failed batch reaches no publisher in any shape of DAG."""

import re

import pytest

from tests.provider.live import CONTRACT, LOGICAL_DATE

RUNS = [
    *(("plain", batch) for batch in ("passed", "partial", "failed", None)),
    *((dag, batch) for dag in ("further_down", "publisher_after_quarantine") for batch in ("passed", "failed")),
    *((dag, "failed") for dag in ("none_failed_further_down", "no_quarantine", "observe", "by_name")),
    *((dag, "passed", batch) for dag in ("mapped_gate", "shared_quarantine") for batch in ("partial", "failed")),
    ("mapped_group", "passed", "partial", "failed"),
    *((dag, "passed") for dag in ("only_through_quarantine", "path_from_a_task")),
    *((dag, "failed") for dag in ("teardown", "ends_with_all_done")),
]


@pytest.fixture(scope="module")
def run(live):
    started = {key: live.start(*key, logical_date=LOGICAL_DATE if key == ("plain", "passed") else None) for key in RUNS}
    return lambda *key: started[key].finished()


def test_a_passed_batch_is_published_and_skips_quarantine(run):
    passed = run("plain", "passed")
    assert passed.state == "success"
    assert passed.tasks == {"gate": "success", "load": "success", "quarantine": "skipped"}
    assert passed.published == {"load": [1, 2]}
    assert passed.mail == []
    xcom = passed.xcom("gate")
    assert xcom["return_value"].items() <= xcom.items()
    assert "rules" not in xcom
    assert xcom["batch"] == "plain/gate/2026-10-20T09:00:00+00:00"
    assert xcom["as_of"] == "2026-10-20T09:00:00+00:00"
    assert xcom["accepted"].startswith(f"{passed.live.airflow.home}/contracts-store/")


def test_a_partial_batch_takes_both_branches_and_mails_the_owner(run):
    partial = run("plain", "partial")
    assert partial.state == "success"
    assert set(partial.tasks.values()) == {"success"}
    assert partial.published == {"load": [1]}
    ((subject, body),) = partial.mail
    assert subject.startswith(f"{partial.id}: partial")
    assert "1 value is below 0" in body
    assert partial.xcom("gate")["batch"] == f"plain/gate/{partial.id}"


def test_a_failed_batch_skips_the_publisher_and_turns_the_run_red(run):
    failed = run("plain", "failed")
    assert failed.state == "failed"
    assert failed.tasks == {"gate": "success", "load": "skipped", "quarantine": "failed"}
    assert failed.tries("gate") == 1
    assert failed.tries("quarantine") == 1
    assert failed.published == {}
    assert failed.xcom("gate")["accepted"] is None
    assert failed.xcom("gate")["return_value"]["verdict"] == "failed"
    assert "over the tolerance of 1 row" in failed.log("quarantine")
    assert len(failed.mail) == 1


def test_a_missing_source_is_retried(run):
    missing = run("plain", None)
    assert missing.tasks["gate"] == "failed"
    assert missing.tries("gate") == 2
    assert missing.published == {}
    ((subject, body),) = missing.waits_for_mail()
    assert "could not be checked" in subject
    assert "0.csv does not exist" in body


def test_a_broken_contract_is_not_retried(live):
    broken = live.start("plain", "passed", contract=CONTRACT + "tolerence: 1").finished()
    assert broken.tasks["gate"] == "failed"
    assert broken.tries("gate") == 1
    assert "contract.yaml:7: unknown key" in broken.log("gate")
    assert "Did you mean" in broken.waits_for_mail()[0][1]


@pytest.mark.parametrize(
    "key",
    [
        ("further_down", "failed"),
        ("none_failed_further_down", "failed"),
        ("publisher_after_quarantine", "failed"),
        ("mapped_gate", "passed", "failed"),
    ],
    ids=lambda key: key[0],
)
def test_a_failed_batch_reaches_no_publisher(run, key):
    failed = run(*key)
    assert failed.state == "failed"
    assert failed.published == {}


@pytest.mark.parametrize(
    ("dag", "task"),
    [("plain", "load"), ("further_down", "load"), ("further_down", "report"), ("none_failed_further_down", "report")],
)
def test_a_cleared_publisher_does_not_run(run, dag, task):
    cleared = run(dag, "failed").clear(task).finished()
    assert cleared.tasks[task] in ("skipped", "upstream_failed")
    assert cleared.state == "failed"
    assert not cleared.published.keys() & {"load", "report"}


def test_with_no_quarantine_task_the_gate_fails_and_a_task_that_runs_anyway_finds_no_rows(run):
    failed = run("no_quarantine", "failed")
    assert failed.state == "failed"
    assert failed.tasks["gate"] == "failed"
    assert failed.tries("gate") == 1
    assert failed.published == {"anyway": None}


def test_a_publisher_after_the_quarantine_task_still_gets_a_passed_batch(run):
    assert run("publisher_after_quarantine", "passed").published == {"load": [1, 2]}
    assert list(run("only_through_quarantine", "passed").published) == ["load"]


def test_a_teardown_still_runs_after_a_failed_batch(run):
    failed = run("teardown", "failed")
    assert failed.state == "failed"
    assert sorted(failed.published) == ["create", "drop"]


def test_the_gate_says_so_when_no_failure_could_turn_the_run_red(run):
    failed = run("ends_with_all_done", "failed")
    assert failed.tasks["gate"] == "failed"
    assert list(failed.published) == ["tidy"]
    assert len(failed.mail) == 1
    assert "stays green" in failed.log("gate")
    assert "stays green" not in run("plain", "failed").log("gate")


def test_a_file_may_take_its_path_from_another_task(run):
    assert run("path_from_a_task", "passed").tasks == {"path": "success", "gate": "success"}


def test_a_mapped_gate_shows_only_the_batches_in_trouble(run):
    partial = run("mapped_gate", "passed", "partial")
    assert partial.state == "success"
    assert partial.published == {"load": None}
    (report,) = partial.xcom("quarantine")["return_value"]
    assert re.fullmatch(rf"mapped_gate/gate\[1\.csv:[0-9a-f]{{12}}\]/{partial.id}", report["batch"])


def test_in_a_mapped_group_each_batch_takes_its_own_branch(run):
    mixed = run("mapped_group", "passed", "partial", "failed")
    assert mixed.state == "failed"
    assert mixed.published == {"load0": [1, 2], "load1": [1]}
    assert [mixed.tasks[f"quarantine[{index}]"] for index in range(3)] == ["skipped", "success", "upstream_failed"]


def test_one_gate_does_not_hide_anothers_trouble_from_a_shared_quarantine_task(run):
    assert run("shared_quarantine", "passed", "partial").tasks["quarantine"] == "success"
    failed = run("shared_quarantine", "passed", "failed")
    assert failed.state == "failed"
    assert list(failed.published) == ["load_first"]


def test_observing_stops_nothing_and_tells_nobody(run):
    observed = run("observe", "failed")
    assert observed.tasks == {"gate": "success", "load": "success", "quarantine": "skipped"}
    assert observed.state == "success"
    assert observed.mail == []
    assert observed.asset_events == {}
    assert observed.xcom("gate")["quarantine"].endswith("quarantine.jsonl")


def test_an_asset_event_is_emitted_only_for_published_rows(run):
    partial = run("plain", "partial")
    assert partial.asset_events[f"contracts/{partial.id}"]["rows"]["accepted"] == 1
    assert run("further_down", "passed").asset_events["orders"]["verdict"] == "passed"
    assert run("plain", "failed").asset_events == run("further_down", "failed").asset_events == {}


def test_a_contract_is_found_by_name_and_arguments_are_templated(run):
    named = run("by_name", "failed")
    xcom = named.xcom("gate")
    assert xcom["contract"] == "in_the_bundle"
    assert xcom["batch"] == f"{named.id}-x"
    assert xcom["as_of"] == "2026-10-20T05:00:00+00:00"
    assert "Nobody was told" in named.log("gate")


@pytest.mark.parametrize("batches", [["partial"], ["partial", None]], ids=["DataFrame", "dictionaries"])
def test_rows_from_another_task_are_checked_and_not_shown(live, batches):
    run = live.start("rows_from_a_task", *batches).finished()
    assert run.published == {"load": [1]}
    shown = live.api.get(f"/api/v2/dags/rows_from_a_task/dagRuns/{run.id}/taskInstances/gate").json()["rendered_fields"]
    assert shown["source"] in ("<DataFrame>", "<list>")
    assert "budi" not in run.log("gate")

    observed = live.trigger("rows_from_a_task", f"{run.id}-again", folder=str(run.folder), batches=1, mode="observe")
    assert observed.finished().xcom("gate")["mode"] == "observe"
