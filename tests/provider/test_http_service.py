"""A schema registry through an Airflow HTTP connection."""

import json

import pytest

from airflow_contracts.base.http_service import HttpService
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.kafka.registry import SchemaRegistry
from demo.local_registry import Registry, serving


@pytest.mark.parametrize(
    ("fields", "header"),
    [
        ({"login": "me", "password": "pw"}, "Basic bWU6cHc="),
        ({"password": "token"}, "Bearer token"),
        ({"extra": {"Authorization": "Bearer token"}}, "Bearer token"),
    ],
)
def test_a_connection_logs_in(monkeypatch, fields, header):
    from airflow_contracts.provider.connections import connect

    with serving(Registry(authorization=header)) as url:
        monkeypatch.setenv("AIRFLOW_CONN_REGISTRY", json.dumps({"conn_type": "http", "host": url} | fields))
        assert SchemaRegistry.open("registry", Runtime(connect=connect)).writer_schema(1) is None


def test_a_connection_gives_its_address_and_tls_settings(monkeypatch):
    from airflow_contracts.provider.connections import connect

    extra = {"verify": "ca.pem", "cert": ["me.pem", "me.key"], "timeout": "5", "stream": True}
    fields = {"conn_type": "http", "host": "127.0.0.1/api/", "schema": "https", "port": 8081, "extra": extra}
    monkeypatch.setenv("AIRFLOW_CONN_A", json.dumps(fields))
    monkeypatch.setenv("AIRFLOW_CONN_B", "https://127.0.0.1:8081?verify=False")
    with connect("a") as first, connect("b") as second:
        assert first == HttpService("https://127.0.0.1:8081/api", verify="ca.pem", cert=("me.pem", "me.key"), timeout=5)
        assert second == HttpService("https://127.0.0.1:8081", verify=False)
