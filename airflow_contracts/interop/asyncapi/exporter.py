"""A contract as an AsyncAPI 3 document of one message."""

import re
from collections.abc import Collection

from airflow_contracts.contract import Contract
from airflow_contracts.contract.yaml.write import as_yaml
from airflow_contracts.interop.draft import Exported
from airflow_contracts.interop.jsonschema.exporter import RecordSchema, settings_lost, without_none


def export(contract: Contract, carried_elsewhere: Collection[str] = ()) -> Exported:
    record = RecordSchema(contract)
    key = re.sub(r"[^A-Za-z0-9._-]", "_", contract.name)
    info = {
        "title": contract.name,
        "version": contract.version,
        "description": contract.description,
        "contact": {"name": contract.owner},
    }
    message = {"name": contract.name, "description": contract.description, "payload": record.schema}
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
    return Exported(as_yaml(document), record.lost + settings_lost(contract, carried_elsewhere))
