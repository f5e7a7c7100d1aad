"""Each message of an AsyncAPI 3 document as a contract on its payload."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from airflow_contracts.interop.asyncapi.surroundings import Part, definition, list_promises, surroundings
from airflow_contracts.interop.draft import Draft
from airflow_contracts.interop.jsonschema.exporter import DRAFT_07
from airflow_contracts.interop.jsonschema.importer import record_draft
from airflow_contracts.interop.jsonschema.pii import pii_level
from airflow_contracts.interop.jsonschema.references import References
from airflow_contracts.interop.place import Place

_JSON_SCHEMA = re.compile(r"application/(vnd\.aai\.asyncapi|vnd\.oai\.openapi|schema)(\+json|\+yaml)?\s*(;|$)")


def recognises(document: Mapping[str, Any]) -> bool:
    return "asyncapi" in document


def objects(document: Mapping[str, Any], file: Path) -> Mapping[str, Callable[[], Draft]]:
    root = Place(document, file, "pointer")
    if not re.match(r"3(\.|$)", str(document["asyncapi"])):
        root["asyncapi"].refuse(f'it is {document["asyncapi"]}, and only 3 is read. Run "asyncapi convert" on it.')
    references = References(root, DRAFT_07)
    names: dict[Place, str] = {}
    for channel, key, message in _messages(root, references):
        names.setdefault(definition(message, references), f"{channel}.{key}" if key in names.values() else key)
    return {name: partial(_draft, root, name, message, references) for message, name in names.items()}


def _messages(root: Place, references: References) -> Iterator[tuple[str, str, Place]]:
    components = root["components"]
    for channel in (components, *root["channels"].entries().values(), *components["channels"].entries().values()):
        for key, message in references.follow(channel)["messages"].entries().items():
            yield channel.path.rpartition("/")[2], key, message


def _draft(root: Place, name: str, reference: Place, references: References) -> Draft:
    message = references.follow(reference)
    # The message's own fields come before its traits', and a later trait's before an earlier one's.
    layers = [message, *(references.follow(trait) for trait in reversed(message.items("traits")))]
    parts = surroundings(root, message, references)
    payload = message["payload"]
    if payload.value is None:
        message.refuse('the message has no "payload", so there is nothing to check. Add one.')
    language = None
    if wrapper := _wrapper(payload, references):
        parts.append(Part("payload", wrapper))
        payload = wrapper["schema"]
        language = wrapper.annotation("schemaFormat")
    in_payload = References(root, language) if language and "draft" in language else references
    # A private server says nothing about the data.
    pii = pii_level(part.place for part in parts if part.kind != "server")
    draft = record_draft(payload, in_payload, pii)
    info = root["info"]
    contact = info["contact"]
    draft.identify(name, info.annotation("version"), contact.annotation("name") or contact.annotation("email"))
    texts = (layer.annotation(key) for key in ("description", "summary") for layer in layers)
    draft.document["description"] = next(filter(None, texts), draft.document["description"])
    list_promises(parts, draft, references)
    return draft


def _wrapper(payload: Place, references: References) -> Place | None:
    """The object that gives a payload's schema with its format, unless the payload is the schema itself."""
    wrapper = references.follow(payload) if isinstance(payload.value, dict) else payload
    if wrapper.get("schemaFormat") is None and wrapper.get("schema") is None:
        return None
    if (language := wrapper.annotation("schemaFormat")) and not _JSON_SCHEMA.match(language):
        wrapper.refuse(f"the payload is described in {language}, which is not read. Describe it in JSON Schema.")
    return wrapper
