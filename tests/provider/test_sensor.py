"""The sensor in each of its modes."""

import pytest

from demo.local_airflow import wait_for

MODES = {"poke": "running", "reschedule": "up_for_reschedule", "deferred": "deferred"}


@pytest.mark.parametrize("mode", MODES)
def test_it_waits_for_a_source_that_does_not_exist_yet(live, mode):
    run = live.start(f"{mode}_waits", None).reaches("fresh", MODES[mode])
    wait_for(lambda: "does not exist" in run.log("fresh"), "the first look")
    run.deliver("passed")
    assert run.finished().state == "success"
    assert list(run.published) == ["load"]
    assert run.mail == []


@pytest.mark.parametrize("mode", MODES)
def test_on_timeout_it_mails_the_owner_and_is_not_retried(live, mode):
    run = live.start(f"{mode}_times_out", "stale").finished()
    assert run.tasks == {"fresh": "failed", "load": "upstream_failed"}
    assert run.tries("fresh") == 1
    ((subject, body),) = run.mail
    assert subject.startswith(f"{run.id}: stale")
    assert "19.4 days before 2026-10-20 09:00 UTC" in body


def test_soft_fail_skips_and_still_mails(live):
    run = live.start("soft_fail", "stale").finished()
    assert run.tasks == {"fresh": "skipped"}
    assert len(run.mail) == 1
