"""From a contract to the schema of a subject, and back."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.kafka.registry import Kind, SubjectVersion
from airflow_contracts.contract import Contract
from airflow_contracts.contract.yaml import read_text
from airflow_contracts.contract.yaml.plain import parse_json
from airflow_contracts.interop import avro, jsonschema
from airflow_contracts.interop.avro import importer as avro_importer
from airflow_contracts.interop.avro.time_units import keep_time_units
from airflow_contracts.interop.importing import Imported, imported
from airflow_contracts.interop.message_value import value_only


@dataclass(frozen=True)
class Proposal:
    kind: Kind
    text: str
    lost: list[str]


def proposal_for(contract: Contract, subject: str, latest: SubjectVersion | None, kind: Kind | None) -> Proposal:
    """By default, it is of the kind that the subject has."""
    is_avsc = contract.file.lower().endswith(avro_importer.SUFFIX)
    if latest and not kind:
        _refuse_protobuf(subject, latest)
        kind = latest.kind
    if kind == "JSON" or not (kind or is_avsc):
        value, lost = value_only(contract)
        exported = jsonschema.export(value)
        return Proposal("JSON", exported.text, lost + exported.lost)
    if is_avsc:
        return Proposal("AVRO", read_text(Path(contract.file)), [])
    exported = avro.export(contract, _record_name(latest))
    schema = json.loads(exported.text)
    if latest and latest.kind == "AVRO":
        keep_time_units(schema, latest.avro)
    return Proposal("AVRO", json.dumps(schema, indent=2, ensure_ascii=False) + "\n", exported.lost)


def drafted(subject: str, version: SubjectVersion, name: str | None = None, owner: str | None = None) -> Imported:
    _refuse_protobuf(subject, version)
    label = Path(subject.replace("/", "_"))
    if version.kind == "AVRO":
        document = parse_json(version.text, subject)
        whole = parse_json(json.dumps(version.avro), subject) if version.references else document
        return imported(avro_importer.objects(whole, label), label, name, owner)
    return imported(jsonschema.objects(_bundled(subject, version), label), label, name, owner)


def _refuse_protobuf(subject: str, version: SubjectVersion) -> None:
    if version.kind == "PROTOBUF":
        raise UsageError(f'The subject "{subject}" is Protobuf, which is not read. Name one of Avro or JSON Schema.')


def _record_name(latest: SubjectVersion | None) -> str | None:
    """A reader whose record has another name cannot read the subject's messages."""
    schema = latest.avro if latest and latest.kind == "AVRO" else None
    if not isinstance(schema, dict) or "name" not in schema:
        return None
    name = str(schema["name"])
    return f"{schema['namespace']}.{name}" if schema.get("namespace") and "." not in name else name


def _bundled(subject: str, version: SubjectVersion) -> dict[str, Any]:
    """With the schemas that it refers to within it, each under the address by which it is referred to."""
    document = _object_in(version.text, subject)
    referred = {
        f"reference {number}": _object_in(text, name) | {"$id": name, "id": name}
        for number, (name, text) in enumerate(version.references.items(), 1)
    }
    return document | {"definitions": document.get("definitions", {}) | referred} if referred else document


def _object_in(text: str, name: str) -> dict[str, Any]:
    document = parse_json(text, name)
    if not isinstance(document, dict):
        raise UsageError(f'The schema "{name}" describes no record, so no contract can be made of it.')
    return document
