"""A warning that asks for the owner to be told."""

from dataclasses import replace
from datetime import timedelta

from airflow_contracts.alerts.mutes import Mute, set_mute
from tests.alerts.conftest import CONTRACT, GOOD
from tests.kit import write

TOLD = "warning (note.length)"


def run(pipeline, *batches, hours=24):
    """As if the rule note.length had the flag."""
    for batch in batches:
        pipeline.now += timedelta(hours=hours)
        event = pipeline.event(batch)
        rules = tuple(replace(rule, tells_owner=rule.id == "note.length") for rule in event.report.rules)
        pipeline.send(replace(event, report=replace(event.report, rules=rules)))


def test_an_unusual_batch_tells_the_owner_and_pages_nobody(pipeline):
    write(pipeline.folder / "orders.yaml", CONTRACT + "anomalies: true\n")
    pipeline.run(*["passed"] * 8, *[GOOD + "1,new,\n" * 30] * 2, "passed", hours=48)
    assert pipeline.told() == ["warning (row_count.unusual)"]
    (posted,) = pipeline.posted("/hook")
    assert posted["state"] == "warning"
    assert "row_count.unusual: 31 rows; " in posted["text"]
    assert not pipeline.pages
    assert not pipeline.mail("finance")


def test_a_batch_that_is_all_re_delivery_is_told_in_its_rules_own_words(pipeline):
    write(pipeline.folder / "orders.yaml", CONTRACT + "deduplicate: 7d\n")
    pipeline.run("passed", "passed", "passed")
    assert pipeline.told() == ["warning (deduplicate.new_rows)"]
    assert "published before" in pipeline.posted("/hook")[0]["text"]


def test_it_is_said_once_for_each_spell(pipeline):
    run(pipeline, "warned", "warned", "warned", "passed", "warned")
    assert pipeline.told() == [TOLD, TOLD]
    run(pipeline, "passed", "warned", "passed", "warned", hours=1)
    assert pipeline.told() == [TOLD, TOLD]


def test_an_alert_that_lists_it_is_enough_and_an_open_incident_does_not_hide_it(pipeline):
    both = GOOD + "-1,new,\n2,new,long\n"
    run(pipeline, both, "warned", "passed")
    assert pipeline.told() == ["partial batch", "recovered"]
    run(pipeline, "partial", both, hours=1)
    assert pipeline.told()[2:] == ["partial batch", TOLD]


def test_a_muted_one_is_said_when_the_mute_ends(pipeline):
    mute = Mute("note.length", pipeline.now, pipeline.now + timedelta(hours=30), "Known", "Dewi")
    set_mute(pipeline.store, "orders", mute)
    run(pipeline, "warned")
    assert pipeline.told() == []
    run(pipeline, "warned")
    assert pipeline.told() == [TOLD]
