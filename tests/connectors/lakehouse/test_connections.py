"""Tables in object storage and in catalogs, and what Airflow does with their specs."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_contracts import File, Query, SourceError, Table, UsageError, check
from airflow_contracts.base import locations
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.registry import source_from
from airflow_contracts.store.layout import Store
from airflow_contracts.store.mapped import default_batch
from tests.connectors.lakehouse.tables import Delta, Iceberg
from tests.kit import contract
from tests.servers import s3_server

N = "columns: {n: {type: integer}}"
ROWS = pa.table({"n": [1, 2, 3], "shop": ["a b"] * 3})


@pytest.fixture(scope="module")
def s3():
    with s3_server() as connection, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AIRFLOW_CONN_LAKE_S3", json.dumps(connection))
        yield connection["extra"]["endpoint_url"]


@pytest.fixture
def airflow():
    from airflow_contracts.provider.connections import connect, locate

    return {"locate": locate, "connect": connect}


@pytest.fixture
def connection(monkeypatch):
    def create(**fields):
        monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps({"conn_type": "iceberg", **fields}))

    return create


@pytest.mark.usefixtures("s3")
def test_a_table_in_object_storage_is_read_through_its_connection(gate, make, airflow):
    table = make(ROWS[:1], "shop")
    first = table.version
    url = f"s3://data/{table.format}/orders"
    place = airflow["locate"](url, "lake_s3")

    def upload():
        for file in filter(lambda path: path.is_file(), table.path.rglob("*")):
            place.fs.pipe_file(f"{place.path}/{file.relative_to(table.path)}", file.read_bytes())

    upload()
    assert gate(N, File(url, "lake_s3"), **airflow).values("n") == [1]
    table.append(ROWS[1:])
    table.mark_deleted([0])
    if table.format == "Delta":
        table.table.create_checkpoint()
        table.commit({"commitInfo": {}})
    upload()
    table.path.rename(table.path.with_name("gone"))
    result = gate(N, url.replace("//", "//lake_s3@"), **airflow)
    assert result.values("n") == [1, 3]
    assert result.report.sources == (url,)
    assert gate(N, File(url, "lake_s3", version=first), **airflow).values("n") == [1]
    with pytest.raises(UsageError, match=f"part of the {table.format} table {url},"):
        gate(N, File(f"{url}/**/*.parquet", "lake_s3"), **airflow)


def test_a_remote_delta_log_is_read_from_a_checkpoint_with_sidecars(gate, tmp_path):
    table = Delta(tmp_path, ROWS)
    table.require("v2Checkpoint")
    log = table.path / "_delta_log"
    added = table.actions("add")[0]
    texts = pa.map_(pa.string(), pa.string())
    kinds = {"path": pa.string(), "partitionValues": texts, "size": pa.int64(), "modificationTime": pa.int64()}
    sidecar = log / "_sidecars/a.parquet"
    sidecar.parent.mkdir()
    pq.write_table(pa.table({"add": pa.array([added], pa.struct(kinds | {"dataChange": pa.bool_()}))}), sidecar)
    actions = [
        {"checkpointMetadata": {"version": 1}},
        *({kind: table.actions(kind)[-1]} for kind in ("protocol", "metaData")),
        {"sidecar": {"path": sidecar.name, "sizeInBytes": sidecar.stat().st_size, "modificationTime": 1}},
    ]
    (log / f"{1:020}.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json").write_text(
        "\n".join(map(json.dumps, actions))
    )
    (log / f"{0:020}.json").unlink()
    place = locations.locate(f"memory://{tmp_path.name}")
    place.fs.put(str(table.path), place.path, recursive=True)
    assert gate(N, str(place)).values("n") == [1, 2, 3]


def test_a_table_cannot_lead_to_other_storage(gate, tmp_path):
    table = Delta(tmp_path, ROWS)
    added = table.actions("add")[0]
    table.commit({"add": added | {"path": f"file://{table.path}/{added['path']}"}})
    assert gate(N, table.path).values("n") == [1, 2, 3] * 2
    place = locations.locate(f"memory://{tmp_path.name}")
    place.fs.put(str(table.path), place.path, recursive=True)
    with pytest.raises(UsageError, match="on other storage"):
        gate(N, str(place))


def test_a_catalog_names_the_table_and_its_lineage(gate, tmp_path, airflow, connection):
    from airflow_contracts.provider.datasets import datasets_of

    table = Iceberg(tmp_path, ROWS)
    first = table.version
    table.delete("n = 1")
    connection(extra={"type": "sql", **table.settings})
    result = gate(N, Table("shop.orders", "lake"), **airflow)
    assert result.values("n") == [2, 3]
    assert result.report.position == table.version
    assert result.report.sources == ("lake/shop.orders",)
    chosen = Table("shop.orders", "lake", version=first, where="n < :n", parameters={"n": 3})
    assert gate(N, chosen, **airflow).values("n") == [1, 2]
    referring = "tolerance: 50%\ncolumns: {n: {type: integer, references: {table: shop.orders, conn_id: lake}}}"
    assert gate(referring, ROWS, **airflow).bad == {1: ["n.references"]}
    for source in (chosen, File(table.path, where="n = 1"), table.table.metadata_location):
        assert datasets_of(source) == [("file", str(table.path))]
    for source, error, words in [
        (Table("shop.none", "lake"), FileNotFoundError, "does not exist"),
        (Table("orders", "lake"), UsageError, "has no namespace"),
        (Query("SELECT 1", "lake"), UsageError, "runs no queries"),
    ]:
        with pytest.raises(error, match=words):
            gate(N, source, **airflow)


def test_outside_airflow_a_catalog_is_one_that_pyiceberg_knows(run_cli, tmp_path, monkeypatch):
    from pyiceberg.utils.config import Config

    monkeypatch.setenv("PYICEBERG_CATALOG__LAKE__URI", Iceberg(tmp_path, ROWS).settings["uri"])
    monkeypatch.setattr("pyiceberg.catalog._ENV_CONFIG", Config())  # it is read once, on import
    assert "name: orders" in run_cli("init", "--table", "shop.orders", "--conn-id", "iceberg://lake")
    run_cli("init", "--table", "shop.orders", "--conn-id", "iceberg://lake?token=hunter2", status=2)
    assert "hunter2" not in run_cli.said


class RestCatalog(BaseHTTPRequestHandler):
    """Has one table, for the client whose secret is "right"."""

    def do_POST(self):
        sent = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if "client_secret=right" in sent:
            self.answer(200, {"access_token": "T0KEN", "token_type": "bearer"})
        else:
            self.answer(401, {"error": "invalid_client", "error_description": sent})

    def do_GET(self):
        assert self.headers["Authorization"] == "Bearer T0KEN"
        self.answer(200, {"defaults": {}, "overrides": {}} if "/config" in self.path else self.server.table)

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.mark.filterwarnings("ignore:.*OAuth2 server URI")
def test_a_catalogs_files_are_opened_only_with_named_credentials(gate, tmp_path, s3, airflow, connection):
    keys = {"s3.access-key-id": "testing", "s3.secret-access-key": "testing"}
    storage = {"s3.endpoint": s3, "s3.region": "us-east-1", "py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO"}
    written = Iceberg(tmp_path, ROWS, warehouse="s3://data/rest", **storage, **keys)
    table = written.table
    source = Table("shop.orders", "lake")
    in_database = {"type": "sql", "uri": written.settings["uri"], **storage}
    connection(extra=in_database)
    with pytest.raises(UsageError, match="gives no credentials for s3://data/rest/shop/orders/metadata"):
        gate(N, source, **airflow)
    for credentials in (keys, {"storage_conn_id": "lake_s3"}):
        connection(extra=in_database | credentials)
        assert gate(N, source, **airflow).values("n") == [1, 2, 3]
    with HTTPServer(("127.0.0.1", 0), RestCatalog) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        metadata = json.loads(table.metadata.model_dump_json())
        server.table = {"metadata-location": table.metadata_location, "metadata": metadata, "config": storage}
        login = {"host": f"http://127.0.0.1:{server.server_port}/", "login": "me"}
        connection(**login, password="hunter2")
        with pytest.raises(SourceError, match="invalid_client") as refusal:
            gate(N, source, **airflow)
        assert "hunter2" not in str(refusal.value)
        connection(**login, password="right")
        with pytest.raises(UsageError, match="gives no credentials for s3://data/rest"):
            gate(N, source, **airflow)
        connection(**login, password="right", extra={"storage_conn_id": "lake_s3"})
        assert gate(N, source, **airflow).values("n") == [1, 2, 3]
        connection(**login, password="right")
        server.table["config"] |= keys
        assert gate(N, source, **airflow).values("n") == [1, 2, 3]
        server.shutdown()


def test_the_options_are_templated_and_reach_the_triggerer(gate, tmp_path):
    from airflow.sdk.serde import deserialize, serialize

    from airflow_contracts import ContractFreshnessSensor

    table = Delta(tmp_path, ROWS)
    table.delete("n = 2")
    source = File(str(table.path), version="{{ v }}", where="n = :n", parameters={"n": "{{ n }}"})
    sensor = ContractFreshnessSensor(task_id="fresh", contract="sample", source=source)
    sensor.render_template_fields({"v": 0, "n": 2})
    assert source.parameters == {"n": "{{ n }}"}
    assert gate(N, source_from(deserialize(serialize([("File", vars(sensor.source))])))).values("n") == [2]


def test_a_mapped_task_has_a_batch_for_each_choice_of_rows(make, tmp_path):
    table = make(ROWS)
    store = tmp_path / "store"

    def run(source, index):
        origin = Origin("dag", "gate", "run", index)
        batch = default_batch(Store(locations.locate(store)), "sample", origin, "day", source, locations.locate)
        return check(contract(N), source, store=store, batch=batch, runtime=Runtime(origin=origin)).batch

    sources = [File(table.path, where="n = :n", parameters={"n": n}) for n in (1, 2)]
    sources += [File(table.path), File(table.path, version=table.version)]
    batches = [run(source, index) for index, source in enumerate(sources)]
    assert len(set(batches)) == len(sources)
    table.delete("n = 3")
    assert [run(source, index) for index, source in enumerate(reversed(sources))] == batches[::-1]
