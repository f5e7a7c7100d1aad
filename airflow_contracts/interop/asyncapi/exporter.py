"""A contract as an AsyncAPI 3 document of one message."""

import re
from collections.abc import Collection
from typing import Any

from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.lag import Lag
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.contract.yaml.write import as_yaml
from airflow_contracts.interop.asyncapi.envelope import KEY_COLUMN
from airflow_contracts.interop.asyncapi.sla import LAG
from airflow_contracts.interop.draft import Exported
from airflow_contracts.interop.jsonschema.exporter import RecordSchema, settings_lost, without_none


def export(contract: Contract, carried_elsewhere: Collection[str] = ()) -> Exported:
    lag = next((rule for rule in contract.rules_of(Lag) if not contract.only_warns(rule)), None)
    record = RecordSchema(contract, carried=[Lag.id] if lag else [])
    key = re.sub(r"[^A-Za-z0-9._-]", "_", contract.name)
    info = {
        "title": contract.name,
        "version": contract.version,
        "description": contract.description,
        "contact": {"name": contract.owner},
    }
    message: dict[str, Any] = {
        "name": contract.name,
        "description": contract.description,
        "headers": record.object_from("header"),
        "payload": record.schema,
    }
    if keyed := record.columns_from("key"):
        whole = record.value(keyed[0]) | {KEY_COLUMN: keyed[0].name}
        message["bindings"] = {"kafka": {"key": whole if len(keyed) == 1 else record.object_from("key")}}
    channel = f"#/channels/{key}"
    send = {"action": "send", "channel": {"$ref": channel}, "messages": [{"$ref": f"{channel}/messages/{key}"}]}
    document = {
        "asyncapi": "3.0.0",
        "info": without_none(info),
        "defaultContentType": "application/json",
        # A contract names no topic, and null is how AsyncAPI says that the address is unknown.
        "channels": {key: {"address": None, "messages": {key: {"$ref": f"#/components/messages/{key}"}}}},
        "operations": {f"send_{key}": send},
        "components": {"messages": {key: without_none(message)}},
    }
    if lag:
        document["x-sla"] = {LAG: Number(f"{lag.longest.total_seconds():f}".rstrip("0").rstrip("."))}
    return Exported(as_yaml(document), record.lost + settings_lost(contract, carried_elsewhere))
