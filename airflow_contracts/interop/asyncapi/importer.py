"""Each message of an AsyncAPI 2 or 3 document as a contract."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from airflow_contracts.interop.asyncapi.envelope import add_envelope
from airflow_contracts.interop.asyncapi.sla import add_sla
from airflow_contracts.interop.asyncapi.surroundings import (
    Part,
    definition,
    is_version_2,
    list_promises,
    messages_of,
    operations_in,
    surroundings,
)
from airflow_contracts.interop.avro import importer as avro
from airflow_contracts.interop.draft import Draft
from airflow_contracts.interop.jsonschema.exporter import DRAFT_07
from airflow_contracts.interop.jsonschema.importer import record_draft
from airflow_contracts.interop.jsonschema.pii import pii_level
from airflow_contracts.interop.jsonschema.references import References
from airflow_contracts.interop.place import Place

_JSON_SCHEMA = re.compile(r"application/(vnd\.aai\.asyncapi|vnd\.oai\.openapi|schema)(\+json|\+yaml)?\s*(;|$)")
_AVRO = re.compile(r"application/vnd\.apache\.avro(\+json|\+yaml)?\s*(;|$)")
_NO_PROTOBUF = "the payload is Protobuf, which is not read. Send JSON or Avro, and describe it in JSON Schema or Avro."


def recognises(document: Mapping[str, Any]) -> bool:
    return "asyncapi" in document


def objects(document: Mapping[str, Any], file: Path) -> Mapping[str, Callable[[], Draft]]:
    root = Place(document, file, "pointer")
    if not re.match(r"[23](\.|$)", str(document["asyncapi"])):
        root["asyncapi"].refuse(f"it is {document['asyncapi']}, and only 2 and 3 are read. Convert it to one of those.")
    references = References(root, DRAFT_07)
    names: dict[Place, str] = {}
    for channel, key, message in _messages(root, references):
        spellings = (key, f"{channel}.{key}", f"{channel}.{key}_{len(names) + 1}")
        names.setdefault(definition(message, references), next(s for s in spellings if s not in names.values()))
    return {name: partial(_draft, root, name, message, references) for message, name in names.items()}


def _messages(root: Place, references: References) -> Iterator[tuple[str, str, Place]]:
    """Each with the name of its channel, and its own."""
    components = root["components"]
    for key, message in components["messages"].entries().items():
        if not (is_version_2(root) and "oneOf" in message):
            yield "components", key, message
    for channel_key, given in (*root["channels"].entries().items(), *components["channels"].entries().items()):
        channel = references.follow(given)
        channel_name = _as_name(channel_key)
        for key, message in channel["messages"].entries().items():
            yield channel_name, key, message
        for operation in operations_in(channel):
            for message in messages_of(operation, references):
                yield channel_name, _name_in_version_2(message, operation, references) or channel_name, message


def _name_in_version_2(message: Place, operation: Place, references: References) -> str:
    """A message has no key there, unless it is defined elsewhere."""
    defined = definition(message, references)
    key = Path(str(message.get("$ref") or "").rstrip("#/")).name
    names = (defined.get("messageId"), defined.get("name"), re.sub(r"\.(json|ya?ml)$", "", key))
    return _as_name(next((name for name in (*names, operation.get("operationId")) if name), ""))


def _as_name(text: object) -> str:
    return re.sub(r"[^\w.-]+", "_", str(text)).strip("_")


def _draft(root: Place, name: str, reference: Place, references: References) -> Draft:
    message = references.follow(reference)
    # The strongest comes first. A later trait beats an earlier one, and in version 2 it also beats the message.
    traits = [references.follow(trait) for trait in reversed(message.items("traits"))]
    layers = [*traits, message] if is_version_2(root) else [message, *traits]
    parts = surroundings(root, message, references)
    payload = message["payload"]
    if payload.value is None:
        message.refuse('the message has no "payload", so there is nothing to check. Add one.')
    language = _first(layers, "schemaFormat")
    if wrapper := _wrapper(payload, references, language):
        parts.append(Part("payload", wrapper))
        payload = wrapper["schema"]
        language = wrapper.annotation("schemaFormat")
    if "protobuf" in (language or _first(layers, "contentType") or root.annotation("defaultContentType") or "").lower():
        message.refuse(_NO_PROTOBUF)
    # A private server says nothing about the data.
    pii = pii_level(part.place for part in parts if part.kind != "server")
    in_payload = References(root, language) if language and "draft" in language else references
    draft = _payload_draft(payload, language, in_payload, pii)
    info = root["info"]
    contact = info["contact"]
    draft.identify(name, info.annotation("version"), contact.annotation("name") or contact.annotation("email"))
    description = _first(layers, "description") or _first(layers, "summary")
    draft.document["description"] = description or draft.document["description"]
    read = add_envelope(draft, layers, references, pii) | add_sla(draft, root)
    list_promises(parts, draft, references, read)
    return draft


def _first(layers: list[Place], key: str) -> str | None:
    return next(filter(None, (layer.annotation(key) for layer in layers)), None)


def _wrapper(payload: Place, references: References, language: str | None) -> Place | None:
    """The object that gives a payload's schema with its format, unless the payload is the schema itself."""
    if language and not _JSON_SCHEMA.match(language):
        return None
    wrapper = references.follow(payload) if isinstance(payload.value, dict) else payload
    return wrapper if "schemaFormat" in wrapper or "schema" in wrapper else None


def _payload_draft(payload: Place, language: str | None, references: References, pii: str | None) -> Draft:
    if language and not (_JSON_SCHEMA.match(language) or _AVRO.match(language)):
        payload.refuse(f"the payload is described in {language}, which is not read. Use JSON Schema or Avro.")
    if _AVRO.match(language or "") or (not language and definition(payload, references).get("type") == "record"):
        return avro.record_draft(payload, references.follow, pii)
    return record_draft(payload, references, pii)
