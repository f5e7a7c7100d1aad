"""The schema registry's client."""

import base64
import io
import json
import socket
import ssl
import subprocess
from dataclasses import replace
from uuid import UUID, uuid4

import fastavro
import pytest

from airflow_contracts.base.errors import SourceError, UsageError
from airflow_contracts.base.http_service import HttpService
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.avro_values import AvroValues
from airflow_contracts.connectors.kafka.decoding import Decoder
from airflow_contracts.connectors.kafka.registry import SchemaRegistry, WriterSchema
from demo.local_registry import Registry, serving
from tests.kit import program


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


def reference(name, subject):
    return {"name": name, "subject": subject, "version": 1}


def opened(url):
    return SchemaRegistry.open(url, Runtime())


@pytest.fixture
def registry():
    return Registry()


@pytest.fixture
def url(registry):
    with serving(registry) as address:
        yield address


def test_a_schema_is_found_by_id_or_guid_and_asked_for_once(registry, url):
    order = record("Order", n="long")
    stored = registry.add("a", order)
    client = opened(url)
    assert client.writer_schema(UUID(stored["guid"])) == WriterSchema("AVRO", order)
    assert client.writer_schema(registry.add("b", {}, "JSON")["id"]) == WriterSchema("JSON")
    assert client.writer_schema(registry.add("c", "message M {}", "PROTOBUF")["id"]) == WriterSchema("PROTOBUF")
    assert client.writer_schema(99) is None
    assert client.writer_schema(uuid4()) is None
    registry.outage = (500, {})
    assert client.writer_schema(2) == WriterSchema("JSON")
    assert client.writer_schema(2**32 - 1) is None


def test_avro_references_are_written_in_once_each(registry, url):
    registry.add("shop/money", record("pay.Money", unit={"type": "enum", "name": "Unit", "symbols": ["EUR"]}))
    money = reference("pay.Money", "shop/money")
    registry.add("line", record("shop.Line", price="pay.Money", next=["null", "Line"]), references=[money])
    order = record("shop.Order", unit="pay.Unit", lines={"type": "array", "items": "Line"}, total="pay.Money")
    stored = registry.add("order", order, references=[reference("shop.Line", "line"), money])
    schema = opened(url).writer_schema(stored["id"]).avro
    value = {"unit": "EUR", "lines": [{"price": {"unit": "EUR"}, "next": None}], "total": {"unit": "EUR"}}
    written = io.BytesIO()
    fastavro.schemaless_writer(written, schema, value)
    assert json.loads(Decoder(None, AvroValues(schema)).decode([written.getvalue()]).texts[0]) == value


def test_a_lost_reference_is_a_fault(registry, url):
    registry.add("order", record("Order", total="Money"), references=[reference("Money", "money")])
    with pytest.raises(SourceError, match="/subjects/money/versions/1: that subject or version is gone"):
        opened(url).writer_schema(1)


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        ((500, {"error_code": 40403}), SourceError, "answered 500"),
        ((429, {}), SourceError, "Try again"),
        ((404, "<html>hunter2</html>"), SourceError, "Check the URL's path"),
        ((404, {"error_code": 404, "message": "hunter2"}), SourceError, "Check the URL's path"),
        ((200, "<html>Log in</html>"), SourceError, "not of Confluent's API"),
        ((302, ""), UsageError, "the URL that it leads to"),
        ((401, {}), UsageError, "login and password"),
        ((403, {}), UsageError, "Grant this login"),
    ],
)
def test_trouble_is_never_a_missing_schema_and_is_not_remembered(registry, url, answer, error, words):
    registry.add("a", {}, "JSON")
    registry.outage = answer
    client = opened(url.replace("://", "://me:hunter2@"))
    with pytest.raises(error, match=words) as raised:
        client.writer_schema(1)
    assert "hunter2" not in str(raised.value)
    registry.outage = None
    assert client.writer_schema(1) == WriterSchema("JSON")


def test_a_registry_that_is_down_or_silent_is_a_fault():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        service = HttpService(f"http://127.0.0.1:{ours.getsockname()[1]}", timeout=0.05)
        with pytest.raises(SourceError, match="could not be reached"):
            SchemaRegistry(service).writer_schema(1)
        ours.listen()
        with pytest.raises(SourceError, match="ReadTimeout"):
            SchemaRegistry(service).writer_schema(1)


def test_a_login_comes_from_the_url_and_no_mistake_shows_it(registry, url):
    registry.authorization = "Basic " + base64.b64encode("me:hunter2/é".encode()).decode()
    assert opened(url.replace("://", "://me:hunter2%2Fé@") + "/").writer_schema(1) is None
    with pytest.raises(UsageError, match="percent-encode") as raised:
        opened(url.replace("://", "://me:hunter2/é@"))
    assert "hunter2" not in str(raised.value)
    with pytest.raises(UsageError, match="headers and certificate files") as raised:
        SchemaRegistry(replace(HttpService.at(url), headers={"Authorization": "hunter2\n"})).writer_schema(1)
    assert "hunter2" not in str(raised.value)
    with pytest.raises(UsageError, match="is not a schema registry"):
        opened("sqlite://")


def test_tls_needs_the_authority_and_may_need_our_certificate(tmp_path):
    cert = str(tmp_path / "cert.pem")
    key = str(tmp_path / "key.pem")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    openssl = program("openssl", "install Debian's package openssl")
    subprocess.run([openssl, *request.split(), "-keyout", key, "-out", cert], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
    tls.load_cert_chain(cert, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    with serving(tls=tls) as url:
        with pytest.raises(SourceError, match="REQUESTS_CA_BUNDLE"):
            opened(url).writer_schema(1)
        with pytest.raises(SourceError, match="could not be reached"):
            SchemaRegistry(HttpService(url, verify=cert)).writer_schema(1)
        assert SchemaRegistry(HttpService(url, verify=cert, cert=(cert, key))).writer_schema(1) is None
