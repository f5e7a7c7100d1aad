"""What a message says, and how it reaches each channel."""

import html
import json
import sys
from dataclasses import replace

import pytest
from slack_sdk.models.blocks import Block

from airflow_contracts.alerts.events import Subject
from demo.inbox import html_of
from tests.alerts.conftest import GOOD
from tests.kit import write

HOSTILE = "{{ 7*7 }} <script>alert(1)</script> <!channel> *b*\nBcc: x@example.com"
AS_TEXT = HOSTILE.replace("\n", "\\n")


def slack_texts(payload):
    return [text for block in payload["blocks"] for text in block.get("elements", [block.get("text")])]


def test_one_message_is_enough_to_act(pipeline):
    pipeline.run("passed", "failed")
    (mail,) = pipeline.mail()
    assert mail["Subject"] == "orders: failed batch, contact checkout"
    slack = html.unescape(" ".join(text["text"] for text in slack_texts(pipeline.posted("/slack")[0])))
    page = json.dumps(pipeline.posted("/v2/enqueue")[0])
    assert pipeline.posted("/hook")[0]["format"] == 1
    for text in (html.unescape(html_of(mail)), slack, page, pipeline.posted("/hook")[0]["text"]):
        for needed in (
            "orders: failed batch, contact checkout",
            "Nothing was published: of 3 rows, 2 quarantined and 1 held",
            "2 values are below 0",
            "row 2: -7777",
            "finance",
            "(passed, as of",
            "http://127.0.0.1/dags/daily",
            "https://wiki.example.com/orders?a=1&b=2",
            "airflow dags clear daily --run-id 'run ",
        ):
            assert needed in text


def test_consumers_see_no_value_and_are_not_paged(pipeline):
    pipeline.run("failed")
    body = html_of(pipeline.mail("finance")[0])
    assert "n.range" in body
    assert "7777" not in body
    assert [event["routing_key"] for event in pipeline.posted("/v2/enqueue")] == ["checkout-key"]


def test_a_hostile_cell_arrives_as_plain_text_everywhere(pipeline):
    from airflow.providers.smtp.notifications.smtp import SmtpNotifier

    notifier = SmtpNotifier(
        to="notified@example.com",
        from_email="a@example.com",
        subject="{{ alert.subject }}",
        html_content="{{ alert.text }}",
    )
    pipeline.send(pipeline.event(f'{GOOD}1,"{HOSTILE}",\n-1,new,\n'), [notifier])

    body = html_of(pipeline.mail()[0])
    assert html.escape(AS_TEXT) in body
    assert "<script" not in body
    (slack,) = pipeline.posted("/slack")
    assert "<!" not in json.dumps(slack)
    assert {text["type"] for text in slack_texts(slack) if AS_TEXT in html.unescape(text["text"])} == {"plain_text"}
    assert AS_TEXT in pipeline.posted("/v2/enqueue")[0]["payload"]["custom_details"]["status.allowed"]
    assert pipeline.posted("/hook")[0]["findings"][1]["samples"] == [f"row 2: {AS_TEXT}"]
    notified = html_of(pipeline.mail("notified")[0])
    assert "{{ 7*7 }}" in notified
    assert "<" not in notified

    pipeline.send(pipeline.event("passed"), [notifier])
    assert pipeline.told("notified") == ["failed batch", "recovered"]


def test_the_largest_message_is_within_each_services_limits(pipeline):
    names = [f"{'<&>' * 300}{number}" for number in range(40)]
    columns = {name: {"type": "string", "allowed": ["&" * 900]} for name in names}
    contract = {"name": "é&" * 400 + "\nBcc: x", "version": 1, "owner": "checkout", "columns": columns}
    write(pipeline.folder / "orders.yaml", json.dumps(contract, ensure_ascii=False))
    assert pipeline.run("\n".join([",".join(names), *[",".join(["<" * 500] * 40)] * 6])).failed == []

    (slack,) = pipeline.posted("/slack")
    assert len(slack["blocks"]) <= 50
    for block in Block.parse_all(slack["blocks"]):
        block.validate_json()
    assert max(len(text["text"]) for text in slack_texts(slack)) <= 3000
    (event,) = pipeline.posted("/v2/enqueue")
    assert len(event["dedup_key"]) <= 255
    assert len(event["payload"]["summary"]) <= 1024
    assert len(json.dumps(event)) < 512_000
    assert pipeline.mail()[0]["Bcc"] is None


def test_with_no_host_pagerduty_is_reached_at_its_usual_address(pipeline, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_PD_CHECKOUT", json.dumps({"conn_type": "pagerduty_events", "password": "key"}))
    pipeline.run("failed", "passed")
    trigger, resolve = pipeline.posted("/v2/enqueue")
    assert pipeline.pages == ["trigger", "resolve"]
    assert trigger["routing_key"] == "key"
    assert trigger["dedup_key"] == resolve["dedup_key"]


@pytest.mark.parametrize("channel", ["slack", "pagerduty", "webhook"])
def test_a_missing_extra_names_its_install_command(pipeline, monkeypatch, channel):
    hooks = {
        "slack": "slack.hooks.slack_webhook",
        "pagerduty": "pagerduty.hooks.pagerduty_events",
        "webhook": "http.hooks.http",
    }
    pipeline.run("partial")
    monkeypatch.setitem(sys.modules, f"airflow.providers.{hooks[channel]}", None)
    assert f"pip install 'airflow-contracts[{channel}]'" in str(pipeline.run("failed"))


def test_a_missing_connection_is_named(pipeline, monkeypatch):
    monkeypatch.delenv("AIRFLOW_CONN_SMTP_DEFAULT")
    assert 'create the connection "smtp_default"' in str(pipeline.run("failed"))


def test_the_subject_names_the_environment(pipeline):
    event = pipeline.event("failed")
    pipeline.send(replace(event, subject=Subject.of(pipeline.contract.in_environment("dev"))))
    assert pipeline.mail()[0]["Subject"] == "orders in dev: failed batch, contact checkout"
    assert pipeline.posted("/hook")[0]["environment"] == "dev"
