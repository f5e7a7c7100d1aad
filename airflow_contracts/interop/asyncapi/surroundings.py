"""What a document says about a message outside its payload: in the message, its channels, its operations and above."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from airflow_contracts.base.errors import ContractError
from airflow_contracts.interop.draft import Draft
from airflow_contracts.interop.extensions import NO_EQUIVALENT, may_promise
from airflow_contracts.interop.jsonschema.references import References
from airflow_contracts.interop.place import Place

_KNOWN = {
    "document": "$schema asyncapi id info servers defaultContentType channels operations components",
    "info": "termsOfService license",
    "components": "schemas servers channels operations messages securitySchemes serverVariables parameters "
    "correlationIds replies replyAddresses operationTraits messageTraits serverBindings channelBindings "
    "operationBindings messageBindings",
    "server": "host url protocol protocolVersion pathname variables security",
    "channel": "address messages servers parameters publish subscribe",
    "operation": "action channel security traits messages reply operationId message",
    "message": "payload contentType traits messageId schemaFormat",
    "payload": "schemaFormat schema",
    "binding": "bindingVersion topic partitions replicas groupId clientId method query is exchange queue "
    "schemaRegistryUrl schemaRegistryVendor schemaIdLocation schemaIdPayloadEncoding schemaLookupStrategy",
}
"""For each kind of object, the keys that are read or that promise nothing, beyond those such as a description."""
_ANYWHERE = ("$ref", "externalDocs", "bindings")
_REASONS = {"key": "only a key that is a string or a JSON object is read"}


@dataclass(frozen=True)
class Part:
    kind: str
    place: Place


def is_version_2(root: Place) -> bool:
    return str(root.get("asyncapi")).startswith("2")


def operations_in(channel: Place) -> list[Place]:
    """Version 2 has them within their channel."""
    return [channel[key] for key in ("publish", "subscribe") if key in channel]


def messages_of(operation: Place, references: References) -> list[Place]:
    """Of an operation in version 2."""
    if "message" not in operation:
        return []
    message = operation["message"]
    return definition(message, references).items("oneOf") or [message]


def surroundings(root: Place, message: Place, references: References) -> list[Part]:
    """The nearest come first."""
    parts = list(_layers("message", message, references))
    carriers = []
    for channel in (*root["channels"].nested(), *root["components"]["channels"].nested()):
        defined = definition(channel, references)
        uses = _leading_to(message, defined["messages"].nested(), references)
        operations: list[Part] = []
        for operation in operations_in(defined):
            if own := _leading_to(message, messages_of(operation, references), references):
                uses += own
                operations += _layers("operation", operation, references)
        if uses:
            carriers.append(defined)
            parts += (part for use in uses for part in _layers("message", use, references))
            parts += operations
            parts += _layers("channel", channel, references)
    for given in (*root["operations"].nested(), *root["components"]["operations"].nested()):
        operation = definition(given, references)
        is_on_its_channel = definition(operation["channel"], references) in carriers
        named = operation["messages"].nested()
        if _leading_to(message, named, references) if named else is_on_its_channel:
            parts += _layers("operation", given, references)
    servers = [server for channel in carriers for server in _servers(channel, root)]
    parts += (part for server in servers for part in _layers("server", server, references))
    parts += (Part("components", root["components"]), Part("info", root["info"]), Part("document", root))
    return list(dict.fromkeys(parts))


def _servers(channel: Place, root: Place) -> list[Place]:
    """Version 2 gives their names, and version 3 references."""
    named = [root["servers"][one.value] if isinstance(one.value, str) else one for one in channel["servers"].nested()]
    return named or root["servers"].nested()


def list_promises(parts: list[Part], draft: Draft, references: References, read: Collection[Place]) -> None:
    for part in parts:
        kind = part.kind
        place = part.place
        for key in place.keys_except((*_KNOWN[kind].split(), *_ANYWHERE)):
            if may_promise(key) and place.get(key) not in ({}, []) and place[key] not in read:
                reason = _REASONS.get(key, NO_EQUIVALENT)
                draft.not_enforced(key.removeprefix("x-"), f"the {kind} has {place.clause(key)}", reason)
        bindings = definition(place["bindings"], references)
        for unread in (definition(place, references), bindings):
            if "$ref" in unread:
                draft.not_enforced(kind, f"the {kind} has {unread.clause('$ref')}", "it is remote or leads to nothing")
        protocols = [Part("binding", one) for one in bindings.nested() if isinstance(one.value, dict)]
        list_promises(protocols, draft, references, read)
        for parameter in place["parameters"].nested() if kind == "channel" else []:
            if "location" in (defined := definition(parameter, references)):
                clause = f"a parameter of the channel has {defined.clause('location', 'enum')}"
                draft.not_enforced("parameter", clause, "the channel's address is not known")


def definition(place: Place, references: References) -> Place:
    """A broken reference must not hide the other messages. It is reported when its message is chosen."""
    with suppress(ContractError):
        return references.follow(place)
    return place


def _leading_to(message: Place, places: list[Place], references: References) -> list[Place]:
    return [place for place in places if definition(place, references) == message]


def _layers(kind: str, place: Place, references: References) -> Iterator[Part]:
    """What stands beside a ``$ref`` counts here, since it may be a mark or a promise."""
    defined = definition(place, references)
    traits = (definition(trait, references) for trait in reversed(defined.items("traits")))
    return (Part(kind, layer) for layer in (place, defined, *traits))
