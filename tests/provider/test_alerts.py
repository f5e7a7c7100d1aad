"""Alerts from real tasks."""

from airflow_contracts import check, load_contract
from tests.kit import write
from tests.provider.live import CONTRACT, DATA, commands_in
from tests.servers import http_server


def test_the_commands_in_an_alert_work_and_the_next_good_run_recovers(live):
    run = live.start("plain", "failed").finished()
    show, again, mute = commands_in(run.mail[0][1])
    assert "n is below 0" in live.airflow.run(*show).stdout
    assert "Every rule is muted until" in live.airflow.run(*mute).stdout
    run.deliver("passed")
    live.airflow.run(*again)
    assert run.finished().state == "success"
    assert run.published == {"load": [1, 2]}
    assert [subject.split(",")[0] for subject, _ in run.mail] == [f"{run.id}: failed batch", f"{run.id}: recovered"]


def test_a_fault_alerts_beside_the_authors_own_callback(live):
    run = live.start("callbacks", None).finished()
    run.waits_for_mail()
    assert run.published == {"callback": "None", "notifier": "Message"}
    assert len(run.mail) == 1


def test_soft_fail_does_not_hide_a_fault(live):
    run = live.start("soft_fault", "passed").finished()
    ((subject, body),) = run.mail
    assert run.tasks == {"fresh": "skipped"}
    assert "could not be checked" in subject
    assert "There is no format" in body


def test_the_watchdog_notices_a_pipeline_that_stopped(live):
    home = live.airflow.home
    file = write(home / "contracts/watched.yaml", CONTRACT.format(name="watched"))
    write(home / "contracts/teams.yaml", "watched: {email: watched@example.com}")
    check(
        load_contract(file), write(home / "old.csv", DATA["passed"]), store=home / "contracts-store", as_of="2026-10-20"
    )
    for _ in range(2):
        run = live.start("contracts_watchdog").finished()
        assert run.state == "success"
        assert run.xcom("watch")["return_value"]["watched"] == "stale"
    assert [m["Subject"] for m in live.inbox.mail if "watched" in m["To"]] == ["watched: stale data, contact watched"]


def test_one_missing_contract_does_not_blind_the_watchdog(live):
    run = live.start("named_watchdog").finished()
    assert run.xcom("watch")["return_value"] == {"typo": "fault", "in_the_bundle": "good"}


def test_a_fault_while_observing_recovers_and_a_webhooks_url_stays_out_of_the_log(live):
    run = live.start("observe", None, routes=", webhook: nobody_listens").finished()
    run.waits_for_mail()
    assert "ConnectionError" in run.log("gate")
    assert "T0KEN" not in run.log("gate")
    run.deliver("failed")
    run.clear("gate", "load", "quarantine").finished()
    assert [subject.split(": ")[1].split(",")[0] for subject, _ in run.mail] == ["could not be checked", "recovered"]


def test_the_watchdog_delivers_what_a_gate_could_not(live):
    home = live.airflow.home
    write(home / "contracts/owed.yaml", "{name: owed, version: 1, owner: owed, columns: {n: {type: integer, min: 9}}}")
    write(home / "contracts/teams.yaml", "owed: {webhook: comes_later}")
    contract = CONTRACT.replace("name: {name}", "name: owed")
    run = live.start("plain", "failed", contract=contract, routes=", webhook: comes_later")
    assert 'create the connection \\"comes_later' in run.finished().log("gate")
    with http_server() as server:
        body = {"connection_id": "comes_later", "conn_type": "http", "host": f"{server.url}/hook"}
        live.api.post("/api/v2/connections", json=body).raise_for_status()
        live.start("contracts_watchdog").finished()
    assert [(alert["state"], alert["incident"].rpartition("/")[0]) for alert in server.received["/hook"]] == [
        ("failed", "owed/plain/gate")
    ]
