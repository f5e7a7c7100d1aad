"""Says why the registry and ``diff`` judge a change differently, and what to do."""

import json
from collections.abc import Iterator
from typing import Any

from airflow_contracts.authoring.changes.diff import compare
from airflow_contracts.authoring.registry.schemas import Proposal, drafted
from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import listed
from airflow_contracts.connectors.kafka.registry import SubjectVersion

_DIFF_ACCEPTS = "To `diff`, nothing here rejects data that is accepted today."


def explanation(subject: str, latest: SubjectVersion, proposal: Proposal, *, is_refused: bool) -> list[str]:
    if latest.kind != proposal.kind:
        return [f"The subject is {latest.kind}, and this is {proposal.kind}. Leave out --as, or name a new subject."]
    try:
        # Both sides are read from schemas, so that what a schema cannot say does not count as a change.
        old = drafted(subject, latest).contract
        new = drafted(subject, SubjectVersion(latest.number + 1, proposal.kind, proposal.text, {})).contract
    except UsageError:
        return []  # the registry's verdict stands, though its schema makes no contract
    tighter = [f"  {change.sentence}" for change in compare(old, new).changes if change.shift.tighter]
    if tighter and is_refused:
        return [
            "To `diff` too, it may reject data that is accepted today:",
            *tighter,
            "A major version means nothing to the registry. Undo that, or publish it on a new topic and subject.",
        ]
    if tighter:
        return [
            "To `diff`, though, it may reject data that is accepted today:",
            *tighter,
            "The subject's compatibility level does not look for that. Let `diff` decide the contract's version.",
        ]
    return _why_only_the_registry_refuses(latest, proposal) if is_refused else []


def _why_only_the_registry_refuses(latest: SubjectVersion, proposal: Proposal) -> list[str]:
    if proposal.kind == "AVRO":
        return [
            f"{_DIFF_ACCEPTS} But Avro compares encodings: an enum is not a string, each record keeps its name, and a "
            "FORWARD, FULL or transitive level asks more.",
            "To keep a producer's own types, edit its .avsc file, and name that as the contract.",
        ]
    if added := list(_added_to_open_objects(json.loads(latest.text), json.loads(proposal.text), "")):
        return [
            f"{_DIFF_ACCEPTS} But the registered schema is open, so to the registry an old message may already have "
            f"{listed(added, 10)}, with a value of any type.",
            "Set the subject's compatibility level to FORWARD, which allows this. Or close the schema with "
            "`extra_columns: block`, and push that once at the level NONE: BACKWARD then allows optional columns.",
        ]
    return [
        f"{_DIFF_ACCEPTS} The subject's compatibility level may ask more: FORWARD and FULL refuse a looser schema, "
        "and a transitive level compares with every version.",
        "Try `diff --require full`. Undo what it names, or change the level.",
    ]


def _added_to_open_objects(old: Any, new: Any, path: str) -> Iterator[str]:
    if not isinstance(old, dict) or not isinstance(new, dict) or "$ref" in old:
        return
    before = old.get("properties", {})
    for name, schema in new.get("properties", {}).items():
        if name in before:
            yield from _added_to_open_objects(before[name], schema, f"{path}{name}.")
        elif old.get("additionalProperties", True) is True:
            yield path + name
    yield from _added_to_open_objects(old.get("items"), new.get("items"), path)
