"""``registry check``, ``push`` and ``pull``, on Apicurio and on the small local registry."""

import json
import uuid

import pytest
import requests

from airflow_contracts.authoring.registry.schemas import proposal_for
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.kafka.registry import SchemaRegistry
from airflow_contracts.contract import parse_contract
from demo.local_registry import Registry, serving
from tests import apicurio as apicurio_server
from tests.kit import HEAD, program, write

FIRST = "columns: {event_id: {type: string, from: header, required: true}, n: {type: integer, required: true}%s}\n"
OPTIONAL = ", note: {type: string}"
REQUIRED = ", note: {type: string, required: true}"
CLOSED = "extra_columns: block\n"


@pytest.fixture(scope="session")
def apicurio(tmp_path_factory):
    program("mvn", "install Debian's package maven")
    with apicurio_server.serving(tmp_path_factory.mktemp("apicurio")) as url:
        yield url


@pytest.fixture
def registry():
    return Registry()


@pytest.fixture
def local(registry):
    with serving(registry) as url:
        yield url


@pytest.fixture(
    params=["local", pytest.param("apicurio", marks=[pytest.mark.server, pytest.mark.xdist_group("apicurio")])]
)
def url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def subject():
    return f"orders.{uuid.uuid4().hex}-value"


@pytest.fixture
def ask(run_cli, tmp_path, subject):
    def run(command, url, body, *options, status=0):
        file = write(tmp_path / "sample.yaml", HEAD + body)
        return run_cli("registry", command, file, subject, "--conn-id", url, *options, status=status)

    return run


def set_level(url, subject, level):
    path = f"/config/{subject}" if subject else "/config"
    requests.put(url + path, json={"compatibility": level}, timeout=30).raise_for_status()


@pytest.mark.parametrize(("schema_format", "kind"), [("jsonschema", "JSON"), ("avro", "AVRO")])
def test_a_subject_is_created_evolved_and_pulled(ask, run_cli, url, subject, schema_format, kind):
    assert "does not exist yet" in ask("check", url, CLOSED + FIRST % "")
    pushed = ask("push", url, CLOSED + FIRST % "", "--as", schema_format)
    assert "Left out: event_id (it is in a message's header)" in run_cli.said
    assert ask("push", url, CLOSED + FIRST % "") == pushed
    client = SchemaRegistry.open(url, Runtime())
    assert client.writer_schema(int(pushed.split()[-1].rstrip("."))).kind == kind
    assert client.writer_schema(10**6) is None
    for command in ("check", "push"):
        assert "To `diff` too" in ask(command, url, CLOSED + FIRST % REQUIRED, status=1)
    assert ask("check", url, CLOSED + FIRST % OPTIONAL).endswith("would take it, after version 1.\n")
    ask("push", url, CLOSED + FIRST % OPTIONAL)
    latest = parse_contract(run_cli("registry", "pull", subject, "--conn-id", url), "pulled")
    assert {name: column.type for name, column in latest.columns.items()} == {"n": "integer", "note": "string"}
    assert latest.never_null == {"n"}
    assert latest.owner == "checkout"
    assert "note" not in run_cli("registry", "pull", subject, "--conn-id", url, "--version", 1)
    run_cli("registry", "pull", subject, "--conn-id", url, "--version", 3, status=2)
    assert "no version 3" in run_cli.said


def test_an_optional_column_in_an_open_schema_is_explained(ask, url):
    ask("push", url, FIRST % "")
    out = ask("check", url, FIRST % OPTIONAL, status=1)
    assert "an old message may already have note" in out
    assert "extra_columns: block" in out


@pytest.mark.xdist_group("apicurio")
@pytest.mark.server
def test_both_ways_out_of_an_open_schema_work(ask, apicurio, subject):
    ask("push", apicurio, FIRST % "")
    set_level(apicurio, subject, "FORWARD")
    ask("check", apicurio, FIRST % OPTIONAL)
    set_level(apicurio, subject, "NONE")
    set_level(apicurio, "", "NONE")  # to Apicurio, a subject's NONE means the registry's own level
    try:
        ask("push", apicurio, CLOSED + FIRST % "")
    finally:
        set_level(apicurio, "", "BACKWARD")
    ask("check", apicurio, CLOSED + FIRST % OPTIONAL)


def test_the_registrys_reasons_are_shown_and_a_change_that_it_misses_is_named(ask, local):
    ask("push", local, FIRST % OPTIONAL)
    assert "REQUIRED_ATTRIBUTE_ADDED" in ask("check", local, FIRST % REQUIRED, status=1)
    assert "To `diff`, though" in ask("check", local, FIRST % ", note: {type: string, max_length: 3}")
    assert "Leave out --as" in ask("check", local, FIRST % OPTIONAL, "--as", "avro", status=1)


def test_a_producers_avro_keeps_its_name_and_its_file_is_pushed_as_it_is(
    ask, run_cli, registry, local, subject, tmp_path
):
    fields = [{"name": "n", "type": "long"}]
    record = {"type": "record", "name": "Order", "namespace": "shop", "fields": fields}
    registry.add(subject, record)
    ask("check", local, FIRST % OPTIONAL)
    fields.append({"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW"]}, "default": "NEW"})
    run_cli("registry", "push", write(tmp_path / "order.avsc", json.dumps(record)), subject, "--conn-id", local)
    assert json.loads(registry.subjects[subject][-1]["schema"]) == record
    assert "an enum is not a string" in ask("check", local, FIRST % ", state: {type: string}", status=1)


def test_pull_follows_references(run_cli, registry, local, monkeypatch):
    monkeypatch.setenv("SCHEMA_REGISTRY_URL", local)
    registry.add("a", {"type": "record", "name": "Money", "fields": [{"name": "cents", "type": "long"}]})
    order = {"type": "record", "name": "Order", "fields": [{"name": "total", "type": "Money"}]}
    registry.add("avro", order, references=[{"name": "Money", "subject": "a", "version": 1}])
    registry.add("j", {"type": "object", "properties": {"cents": {"type": "integer"}}}, "JSON")
    order = {"type": "object", "properties": {"total": {"$ref": "money.json"}}}
    registry.add("json", order, "JSON", [{"name": "money.json", "subject": "j", "version": 1}])
    for subject in ("avro", "json"):
        contract = parse_contract(run_cli("registry", "pull", subject), "pulled")
        assert [(path.name, path.type) for path in contract.paths] == [("total", "object"), ("total.cents", "integer")]


def test_a_pulled_contract_is_pushed_with_the_subjects_units_of_time(run_cli, registry, local, tmp_path):
    millis = {"type": "long", "logicalType": "timestamp-millis"}
    stop = {"type": "record", "name": "Stop", "fields": [{"name": "at", "type": ["null", millis], "default": None}]}
    fields = {"first": stop, "last": "Stop", "local": millis | {"logicalType": "local-timestamp-millis"}}
    registry.add("s", {"type": "record", "name": "T", "fields": [{"name": n, "type": t} for n, t in fields.items()]})
    file = write(tmp_path / "pulled.yaml", run_cli("registry", "pull", "s", "--conn-id", local))
    latest = SchemaRegistry.open(local, Runtime()).version("s")
    pushed = proposal_for(parse_contract(file.read_text(), str(file)), "s", latest, None).text
    assert (pushed.count('"timestamp-millis"'), pushed.count('"local-timestamp-millis"')) == (2, 1)


def test_protobuf_and_an_outage_could_not_be_checked(ask, run_cli, registry, local, subject):
    registry.add(subject, "message Order {}", "PROTOBUF")
    run_cli("registry", "pull", subject, "--conn-id", local, status=2)
    assert "is Protobuf" in run_cli.said
    ask("push", local, FIRST % "", status=2)
    assert "is Protobuf" in run_cli.said
    ask("check", f"{local}/wrong", FIRST % "", status=2)
    assert "Check the URL's path" in run_cli.said
