"""What a document says about a message outside its payload: in the message, its channels, its operations and above."""

from collections.abc import Iterator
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
    "server": "host protocol protocolVersion pathname variables security",
    "channel": "address messages servers parameters",
    "operation": "action channel security traits messages reply",
    "message": "payload contentType traits",
    "payload": "schemaFormat schema",
    "binding": "bindingVersion topic partitions replicas groupId clientId method query is exchange queue "
    "schemaRegistryUrl schemaRegistryVendor schemaIdLocation schemaIdPayloadEncoding schemaLookupStrategy",
}
"""For each kind of object, the keys that are read or that promise nothing, beyond those such as a description."""
_ANYWHERE = ("$ref", "externalDocs", "bindings")
_REASONS = {"headers": "only the payload is checked"}


@dataclass(frozen=True)
class Part:
    kind: str
    place: Place


def surroundings(root: Place, message: Place, references: References) -> list[Part]:
    """The nearest come first."""
    parts = list(_layers("message", message, references))
    carriers = []
    for channel in (*root["channels"].nested(), *root["components"]["channels"].nested()):
        if uses := _leading_to(message, definition(channel, references)["messages"].nested(), references):
            carriers.append(definition(channel, references))
            parts += (part for use in uses for part in _layers("message", use, references))
            parts += _layers("channel", channel, references)
    for given in (*root["operations"].nested(), *root["components"]["operations"].nested()):
        operation = definition(given, references)
        is_on_its_channel = definition(operation["channel"], references) in carriers
        named = operation["messages"].nested()
        if _leading_to(message, named, references) if named else is_on_its_channel:
            parts += _layers("operation", given, references)
    servers = [server for channel in carriers for server in (channel["servers"].nested() or root["servers"].nested())]
    parts += (part for server in servers for part in _layers("server", server, references))
    parts += (Part("components", root["components"]), Part("info", root["info"]), Part("document", root))
    return list(dict.fromkeys(parts))


def list_promises(parts: list[Part], draft: Draft, references: References) -> None:
    for part in parts:
        kind = part.kind
        place = part.place
        for key in place.keys_except((*_KNOWN[kind].split(), *_ANYWHERE)):
            if may_promise(key) and place.get(key) not in ({}, []):
                reason = _REASONS.get(key, NO_EQUIVALENT)
                draft.not_enforced(key.removeprefix("x-"), f"the {kind} has {place.clause(key)}", reason)
        bindings = definition(place["bindings"], references)
        for unread in (definition(place, references), bindings):
            if "$ref" in unread:
                draft.not_enforced(kind, f"the {kind} has {unread.clause('$ref')}", "it is remote or leads to nothing")
        protocols = [Part("binding", one) for one in bindings.nested() if isinstance(one.value, dict)]
        list_promises(protocols, draft, references)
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
