"""When people are told, and when they are left in peace."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from airflow_contracts.alerts.dispatch import close_fallback_incident
from airflow_contracts.alerts.events import Subject
from airflow_contracts.cli.app import main
from demo.inbox import html_of
from tests.alerts.conftest import CONTRACT, TEAMS
from tests.kit import write


def test_an_incident_alerts_once_reminds_after_a_day_and_recovers_once(pipeline):
    assert "No new alert: checkout was told at" in str(pipeline.run("passed", "failed", "failed", "failed"))
    assert pipeline.told() == pipeline.told("finance") == ["failed batch"]
    pipeline.run("failed", hours=22)
    pipeline.run("failed", "passed", "passed")
    assert pipeline.told() == pipeline.told("finance") == ["failed batch", "failed batch (reminder)", "recovered"]
    assert "5 batches are still in quarantine" in html_of(pipeline.mail()[-1])
    assert pipeline.pages == ["trigger", "trigger", "resolve"]
    assert len({event["dedup_key"] for event in pipeline.posted("/v2/enqueue")}) == 1
    assert len(pipeline.posted("/slack")) == len(pipeline.posted("/hook")) == 3


def test_a_new_rule_or_a_held_batch_alerts_again_and_a_partial_batch_never_pages(pipeline):
    pipeline.run("partial", "partial", "other partial", "partial")
    assert pipeline.told() == ["partial batch", "partial batch (worse)"]
    assert pipeline.pages == []
    assert pipeline.told("finance") == []
    pipeline.run("failed")
    assert pipeline.told()[2:] == ["failed batch (worse)"]
    assert pipeline.pages == ["trigger"]


def test_when_data_flows_again_the_page_ends_though_some_rows_are_still_bad(pipeline):
    pipeline.run("failed", "partial")
    assert pipeline.told("finance") == ["failed batch", "recovered"]
    assert pipeline.pages == ["trigger", "resolve"]
    pipeline.run("partial", "failed", "other partial", "passed")
    flowing = "data flows again (partial batch)"
    assert pipeline.told() == ["failed batch", flowing, "failed batch (worse)", flowing, "recovered"]
    assert "To repair them" in html_of(pipeline.mail()[1])


def test_the_owner_hears_of_it_too_when_the_rest_is_muted_or_a_siblings(pipeline):
    pipeline.run("partial", index=0)
    pipeline.run("failed", index=1, hours=0)
    mute(pipeline, "--for=1d", "--reason=a", "--by=b")
    pipeline.run("passed", index=1, hours=0)
    assert pipeline.told()[2:] == ["data flows again (partial batch)"]


def test_word_that_data_flows_again_follows_an_alert_that_was_missed(pipeline):
    pipeline.inbox.refusing = True
    pipeline.run("failed")
    pipeline.inbox.refusing = False
    pipeline.run("partial")
    assert pipeline.told() == ["failed batch", "data flows again (partial batch)"]


def test_an_observed_run_does_not_end_the_incident_of_a_held_batch(pipeline):
    pipeline.run("failed")
    event = pipeline.event("passed")
    pipeline.send(replace(event, report=replace(event.report, mode="observe")))
    assert pipeline.told() == ["failed batch"]
    assert pipeline.pages == ["trigger"]


def test_warnings_say_nothing_except_once_when_the_columns_change(pipeline):
    pipeline.run("warned", "passed")
    assert pipeline.inbox.mail == []
    pipeline.run("wider", "wider", "passed", "wider", "narrower", "narrower")
    assert pipeline.told() == ["columns changed"] * 2
    assert pipeline.pages == []
    assert pipeline.told("finance") == []
    assert "more" in html_of(pipeline.mail()[0])


def test_late_data_is_told_and_never_pages(pipeline):
    body = "freshness: {column: at, warn_after: 1h, max_age: 9h}\ncolumns: {at: {type: timestamp}}"
    write(pipeline.folder / "orders.yaml", CONTRACT.partition("tolerance")[0] + body)
    pipeline.run(f"at\n{pipeline.now}\n", f"at\n{pipeline.now}\n", hours=2)
    assert pipeline.told() == ["late data"]
    assert pipeline.pages == []
    assert pipeline.told("finance") == []


def test_an_old_batch_that_passes_does_not_close_todays_incident(pipeline):
    pipeline.run("failed")
    today = pipeline.now
    pipeline.run("passed", as_of=today - timedelta(days=3))
    assert pipeline.told() == ["failed batch"]
    pipeline.run("passed", as_of=today)
    assert pipeline.told() == ["failed batch", "recovered"]
    assert "0 batches are still in quarantine" in html_of(pipeline.mail()[-1])


def test_two_tasks_do_not_close_each_others_incidents(pipeline):
    pipeline.run("failed", task="europe")
    pipeline.run("passed", task="asia")
    pipeline.run("failed", task="asia")
    assert pipeline.told() == ["failed batch", "failed batch"]
    assert len({event["dedup_key"] for event in pipeline.posted("/v2/enqueue")}) == 2


def test_a_mapped_sibling_closes_nothing_until_the_failing_instance_is_gone(pipeline):
    for _ in range(2):
        pipeline.run("passed", index=0)
        pipeline.run("failed", index=1, hours=0)
        pipeline.run("passed", index=2, hours=0)
    pipeline.run("passed", index=0)
    assert pipeline.told() == ["failed batch"]
    pipeline.run("passed", index=0)
    assert pipeline.told() == ["failed batch", "recovered"]


@pytest.mark.parametrize("order", ["forwards", "backwards", "shuffled", "parallel"])
@pytest.mark.parametrize(
    "kinds", [["failed"], ["failed", "passed"], ["partial", "passed", "other partial", "failed", "wider"]]
)
def test_a_backfill_of_90_days_sends_a_handful_of_messages(pipeline, kinds, order):
    examples = [pipeline.event(kind, task=f"example{number}") for number, kind in enumerate(kinds)]
    origin = examples[0].origin
    days = [
        replace(examples[day % len(kinds)], origin=origin, as_of=pipeline.now - timedelta(days=92 - day))
        for day in range(90)
    ]
    if order == "backwards":
        days.reverse()
    elif order != "forwards":
        random.Random(7).shuffle(days)
    with ThreadPoolExecutor(8 if order == "parallel" else 1) as pool:
        results = list(pool.map(pipeline.send, days))
    assert 1 <= len(pipeline.told()) <= (1 if len(kinds) == 1 else 7)
    assert not any("could not" in str(result).lower() for result in results)

    pipeline.run("passed", task=origin.task_id)
    pipeline.run("failed", task=origin.task_id)
    assert pipeline.told()[-1] == "failed batch"
    assert "past time" not in html_of(pipeline.mail()[-1])


def test_a_backfills_first_held_batch_always_alerts_and_the_rest_are_counted_later(pipeline):
    for day, batch in enumerate(["partial", "passed", "partial", "passed", "failed", "passed", "failed"]):
        pipeline.run(batch, as_of=pipeline.now - timedelta(days=30 - day), hours=0)
    assert pipeline.told()[-2:] == ["failed batch", "recovered"]
    pipeline.run("passed", "passed")
    assert len(pipeline.mail()) == 7
    assert "4 batches are still in quarantine" in html_of(pipeline.mail()[-1])


def test_a_backfill_of_recent_hours_has_the_same_allowance(pipeline):
    for hour in range(12):
        event = pipeline.event(["failed", "passed"][hour % 2], as_of=pipeline.now - timedelta(hours=12 - hour))
        pipeline.send(replace(event, backfill=True))
    assert len(pipeline.mail()) == 4


def test_a_run_for_a_future_date_does_not_keep_the_incident_open(pipeline):
    pipeline.run("failed", as_of=pipeline.now + timedelta(days=30))
    pipeline.run("passed")
    assert pipeline.pages == ["trigger", "resolve"]


def test_a_change_of_columns_is_news_again_after_a_week(pipeline):
    pipeline.run("wider", "wider", "passed", "passed", "wider", hours=24 * 8)
    assert pipeline.told() == ["columns changed"] * 2


def test_late_data_that_gets_later_does_not_recover(pipeline):
    body = "warn: [freshness]\nfreshness: {column: at, warn_after: 1h, max_age: 9h}\ncolumns: {at: {type: timestamp}}"
    write(pipeline.folder / "orders.yaml", CONTRACT.partition("tolerance")[0] + body)
    pipeline.run(f"at\n{pipeline.now}\n", f"at\n{pipeline.now}\n", hours=8)
    assert pipeline.told() == ["late data"]


def test_a_contract_that_is_not_yaml_still_has_its_name_and_owner_and_can_be_muted(pipeline):
    file = write(pipeline.folder / "orders.yaml", "name: 'all orders' # note\npemilik: checkout\ndescription: [oops")
    assert Subject.of_broken(file) == Subject("all orders", "checkout", str(file))
    assert mute(pipeline, "--for=1h", "--reason=a", "--by=b") == 0


def test_a_fault_under_the_files_name_ends_when_the_contract_loads(pipeline):
    write(pipeline.folder / "teams.yaml", "default: {email: platform@example.com}")
    good = pipeline.event("passed")
    file = str(pipeline.folder / "other.yaml")
    pipeline.send(replace(good, subject=Subject("other", "default", file), kind="fault", report=None))
    pipeline.send(close_fallback_incident(pipeline.store, replace(good, subject=replace(good.subject, file=file))))
    assert pipeline.told("platform") == ["could not be checked", "recovered"]


def test_a_muted_alert_that_was_never_sent_does_not_hold_up_the_recovery(pipeline):
    pipeline.run("partial")
    pipeline.inbox.refusing = True
    pipeline.run("failed")
    pipeline.inbox.refusing = False
    mute(pipeline, "--for=1d", "--reason=a", "--by=b")
    pipeline.run("passed", "passed", hours=20)
    assert pipeline.told() == ["partial batch", "recovered"]


def test_a_failed_delivery_stops_no_other_and_is_tried_on_the_next_run(pipeline):
    pipeline.inbox.refusing = True
    pipeline.http.statuses = {"/slack": 500, "/hook": 302}
    result = pipeline.run("failed")
    assert len(result.failed) == 4
    assert pipeline.pages == ["trigger"]
    assert result.unheard is False
    assert pipeline.http.url not in str(result)

    pipeline.inbox.refusing = False
    pipeline.http.statuses = {}
    pipeline.run("failed", "failed")
    assert pipeline.told() == pipeline.told("finance") == ["failed batch"]
    assert len(pipeline.posted("/slack")) == 1
    assert len(pipeline.posted("/hook")) == 1
    assert pipeline.pages == ["trigger"]


def test_an_alert_that_was_missed_comes_before_its_recovery_but_pages_nobody(pipeline):
    pipeline.inbox.refusing = True
    pipeline.http.statuses = {"/v2/enqueue": 500}
    pipeline.run("failed")
    pipeline.inbox.refusing = False
    pipeline.http.statuses = {}
    pipeline.run("passed")
    assert pipeline.told() == ["failed batch", "recovered"]
    assert pipeline.pages == ["resolve"]


def test_a_task_that_dies_while_sending_loses_no_alert(pipeline):
    def die(_context):
        raise KeyboardInterrupt

    write(pipeline.folder / "teams.yaml", "{}")
    with pytest.raises(KeyboardInterrupt):
        pipeline.send(pipeline.event("failed"), [die])
    heard = []

    def listen(context):
        heard.append(context["alert"].state)

    listen.__name__ = "die"
    pipeline.now += timedelta(hours=1)
    pipeline.send(pipeline.event("failed"), [listen])
    assert heard == ["failed"]


@pytest.mark.parametrize(
    "teams",
    [
        "default: {email: platform@example.com}",
        "default: {email: platform@example.com}\ncheckout: {pagerduty: pd_checkout}",
    ],
)
def test_a_team_with_no_route_falls_to_default(pipeline, teams):
    write(pipeline.folder / "teams.yaml", teams)
    pipeline.run("partial", "failed")
    assert pipeline.told("platform") == ["partial batch", "failed batch (worse)"]


@pytest.mark.parametrize(
    ("teams", "words"), [("other: {}", 'no route for "checkout"'), ("checkout: {emial: a@b.c}", '"email"')]
)
def test_with_no_route_it_says_that_nobody_was_told_and_tells_them_once_there_is_one(pipeline, teams, words, capsys):
    write(pipeline.folder / "teams.yaml", teams)
    result = str(pipeline.run("failed"))
    assert result.startswith("Nobody was told.")
    assert words in result
    with pytest.raises(SystemExit):
        main(["lint", str(pipeline.folder)])
    assert words in capsys.readouterr().out

    write(pipeline.folder / "teams.yaml", TEAMS)
    pipeline.run("failed")
    assert pipeline.told() == ["failed batch"]


def test_when_the_store_is_down_the_alert_is_still_sent(pipeline):
    event = pipeline.event("failed")
    write(pipeline.folder / "store/orders/incidents", "not a folder")
    assert "may repeat" in str(pipeline.send(event))
    assert pipeline.told() == ["failed batch"]


def mute(pipeline, *options):
    with pytest.raises(SystemExit) as ending:
        main(["mute", str(pipeline.folder / "orders.yaml"), "--store", str(pipeline.folder / "store"), *options])
    return ending.value.code


def test_a_mute_silences_alerts_only_and_only_for_its_time(pipeline):
    assert mute(pipeline, "--for=3h", "--reason=known", "--by=on-call") == 0
    assert "by on-call: known" in str(pipeline.run("failed", "failed"))
    assert pipeline.inbox.mail == []
    assert pipeline.http.received == {}
    assert pipeline.event("failed").report.rows.quarantined == 2
    pipeline.run("failed", hours=2)
    assert pipeline.told() == ["failed batch"]


def test_muting_one_rule_leaves_the_others_and_the_recovery(pipeline):
    mute(pipeline, "--rule=n.range", "--for=1d", "--reason=known", "--by=on-call")
    pipeline.run("failed", "other partial", "passed")
    assert pipeline.told() == ["partial batch", "recovered"]
    mute(pipeline, "--rule=n.range", "--lift")
    pipeline.run("failed")
    assert pipeline.told()[2:] == ["failed batch"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--reason=a", "--by=b"], "must end"),
        (["--for=1h", "--by=b"], "needs a reason and a name"),
        (["--for=31d", "--reason=a", "--by=b"], "at most 30 days"),
        (["--for=1h", "--reason=a", "--by=b", "--rule=n.rnage"], 'Did you mean "n.range"'),
    ],
)
def test_a_mute_needs_an_end_a_reason_and_a_name(pipeline, options, words, capsys):
    assert mute(pipeline, *options) == 2
    assert words in capsys.readouterr().err
