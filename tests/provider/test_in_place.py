"""The example of write, audit and publish inside PostgreSQL, in live Airflow."""

import sqlalchemy as sa


def test_write_audit_publish_and_repair_in_postgresql(live, postgres):
    url = sa.make_url(postgres.url)
    place = {"host": url.host, "port": url.port, "login": url.username, "password": url.password}
    body = {"connection_id": "postgres", "conn_type": "postgres", "schema": url.database, **place}
    live.api.post("/api/v2/connections", json=body).raise_for_status()
    published = "SELECT count(*), count(DISTINCT order_id), min(total) FROM sales.orders"

    run = live.start("orders_in_warehouse").finished()
    assert set(run.tasks.values()) == {"success"}, run.log("write") + run.log("audit") + run.log("publish")
    assert postgres.run(published) == [(99, 99, 12500)]
    report = run.xcom("audit")
    assert report["accepted_table"].startswith("audit.contract_")
    assert postgres.run(f"SELECT count(*) FROM {report['accepted_table']}") == [(99,)]
    assert run.asset_events["contracts/daily_orders"]["accepted_table"] == report["accepted_table"]
    logs = run.log("audit") + run.log("publish")
    assert "pass through the worker" not in logs
    assert url.password not in logs
    assert "customer7@" not in logs

    assert run.clear("audit", "publish").finished().state == "success"
    assert postgres.run(published) == [(99, 99, 12500)]
    live.airflow.run("contracts", "replay", "daily_orders", "--batch", report["batch"], "--set", "total = -total")
    assert postgres.run(published) == [(100, 100, 5000)]
