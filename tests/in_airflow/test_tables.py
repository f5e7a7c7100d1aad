"""Write, audit and publish through Airflow's connections."""

import uuid

import sqlalchemy as sa

from tests.kit import program


def test_a_deferred_sensor_a_gate_and_a_load_on_postgresql(live, postgres):
    url, name = sa.make_url(postgres.url), f"r{uuid.uuid4().hex[:12]}"
    connection = {"host": url.host, "port": url.port, "login": url.username, "password": url.password}
    extra = '{"options": "-c search_path=sales"}'
    body = {"connection_id": name, "conn_type": "postgres", "schema": url.database, "extra": extra, **connection}
    live.api.post("/api/v2/connections", json=body).raise_for_status()
    postgres.run("CREATE SCHEMA sales", "CREATE TABLE sales.landing (run text, n bigint, at timestamptz)")
    run = live.start("from_a_table", run_id=name).reaches("fresh", "deferred")
    postgres.run(f"INSERT INTO sales.landing VALUES ('{name}', 1, '2026-10-20'), ('{name}', -1, NULL), ('', 2, NULL)")
    assert set(run.finished().tasks.values()) == {"success"}
    assert postgres.run('SELECT n FROM sales."Loaded"') == [(1,)]
    assert run.clear("gate", "load").finished().state == "success"
    assert postgres.run('SELECT n FROM sales."Loaded"') == [(1,)]
    assert url.password not in run.log("gate") + run.log("load") + str(run.xcom("gate"))


def test_a_sensor_and_a_gate_on_a_spark_connection(live):
    program("java", "install Java 17, such as Debian's package default-jre-headless")
    run = live.start("on_spark").finished()
    assert (run.state, run.published, len(run.mail)) == ("success", {"load": [0, 1, 2]}, 1)
