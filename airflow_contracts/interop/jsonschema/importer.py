"""A JSON Schema of one record, or of an array of records, as a contract."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from airflow_contracts.interop.draft import Draft, refusal
from airflow_contracts.interop.extensions import NO_EQUIVALENT
from airflow_contracts.interop.jsonschema.clauses import ClauseCollector, Clauses, Subschema
from airflow_contracts.interop.jsonschema.columns import Columns, Position, item_schemas
from airflow_contracts.interop.jsonschema.keywords import as_list, is_assertion
from airflow_contracts.interop.jsonschema.pii import pii_level, reachable
from airflow_contracts.interop.jsonschema.references import References, draft_named, refuse_remote
from airflow_contracts.interop.jsonschema.values import counts
from airflow_contracts.interop.place import Place

_LIMITS = "Unlike JSON Schema, a contract matches names in any letter case, and holds numbers in 64 bits."
_OF_A_RECORD = {"properties", "allOf", "$defs"}
_OF_ANY_SCHEMA = {"$ref", "definitions", "oneOf", "anyOf", "items"}


def recognises(document: Mapping[str, Any]) -> bool:
    """By its shape too, since ``$schema`` may be absent, or be the address of a company's own meta-schema."""
    return _stands_alone(document) or is_fragment(document)


def is_fragment(document: Mapping[str, Any]) -> bool:
    """Whether it has only what a file that others refer to may have. A folder's listing passes over such a file."""
    is_another_kind = document.keys() & {"owner", "pemilik", "columns", "kolom", "dataContractSpecification"}
    return bool(document.keys() & _OF_ANY_SCHEMA) and not (is_another_kind or _stands_alone(document))


def _stands_alone(document: Mapping[str, Any]) -> bool:
    keywords = _OF_A_RECORD | (_OF_ANY_SCHEMA if "$schema" in document else set())
    return (
        "json-schema.org" in str(document.get("$schema"))
        or any(kind in ("object", "array") for kind in as_list(document.get("type")))
        or bool(document.keys() & keywords)
    )


def objects(document: Mapping[str, Any], file: Path) -> Mapping[str, Callable[[], Draft]]:
    root = Place(document, file, "pointer")
    if re.search(r"json-schema\.org/draft-0[0-3]", str(document.get("$schema"))):
        root["$schema"].refuse("drafts before 4 are not read. Convert the schema to a later draft.")
    if not any(is_assertion(key, value) for key, value in document.items() if not key.startswith("x-")):
        schemas = root["definitions"].entries() | root["$defs"].entries()
    else:
        schemas = {_as_name(root.annotation("title") or "") or file.stem.removesuffix(".schema"): root}
    return {name: partial(_draft, name, schema) for name, schema in schemas.items()}


def _as_name(title: str) -> str:
    return re.sub(r"[^\w.-]+", "_", title).strip("_")


def _draft(name: str, schema: Place) -> Draft:
    root = schema.root
    dialect = root.get("$schema")
    draft = record_draft(schema, References(root, dialect), pii_level([root]))
    draft.identify(name, root.annotation("x-version"), root.annotation("x-owner"))
    if dialect and not draft_named(dialect):
        draft.notes.append("Its $schema names no draft and is never fetched, so it is read as draft 2020-12.")
    if schema != root:
        for key in root.mapping:
            if is_assertion(key, root.get(key)):
                draft.not_enforced(key.removeprefix("x-"), f"the file has {root.clause(key)}", NO_EQUIVALENT)
    return draft


def record_draft(schema: Place, references: References, pii: str | None) -> Draft:
    """All of a contract but its name, version and owner."""
    reader = Columns(ClauseCollector(references))
    clauses = reader.collector.collect([Subschema(schema)])
    description = clauses.annotation("description")
    pii = pii or pii_level(clauses.schemas)
    if clauses.types() - {"null"} == {"array"}:
        clauses = _records_of(clauses, reader)
    if "object" not in (types := clauses.types()):
        schema.refuse(f"a record here is {' or '.join(sorted(types)) or 'nothing'}. A contract needs an object.")
    clauses.narrow({"object"})
    clauses.drop(clauses.of("type") if types == {"object"} else [])
    columns = reader.members(clauses, Position())
    if not columns:
        _refuse_no_columns(schema, clauses, references)
    _mark_pii(columns, clauses, pii or pii_level(clauses.schemas), references)
    reader.list_unenforced(clauses, "")
    reader.finish()
    reader.draft.document |= {"description": description or clauses.annotation("description"), "columns": columns}
    reader.draft.notes.append(_LIMITS)
    return reader.draft


def _records_of(batch: Clauses, reader: Columns) -> Clauses:
    batch.narrow({"array"})
    batch.take("type")
    bounds: dict[str, Any] = {"min": 0}
    for sources, keys in counts(batch, {}):
        tighter = bounds | {key.removesuffix("_items"): count for key, count in keys.items()}
        if batch.resolve(sources, refusal({"value": {"type": "any"}}, row_count=tighter)):
            bounds = tighter
    reader.draft.document["row_count"] = bounds
    records = reader.collector.collect(item_schemas(batch))
    reader.list_unenforced(batch, "batch")
    return records


def _mark_pii(columns: dict[str, Any], clauses: Clauses, whole: str | None, references: References) -> None:
    """A property may be marked only in a clause that is not enforced, such as one alternative of a oneOf."""
    elsewhere = [inner["properties"] for inner in reachable(clauses.unexpanded_schemas, references)]
    for name, column in columns.items():
        if mark := whole or pii_level(reachable([place[name] for place in elsewhere if place.get(name)], references)):
            column.setdefault("pii", mark)


def _refuse_no_columns(schema: Place, clauses: Clauses, references: References) -> None:
    for clause in clauses.remaining:
        if clause.keyword == "$ref" and references.target(clause.schema) is None:
            refuse_remote(clause.schema)
        if clause.keyword in ("oneOf", "anyOf"):
            clause.schema.refuse(
                f"its properties are all within the alternatives of {clause.keyword}, and a contract describes one "
                'shape. Import each alternative on its own, or put what they share under "properties".'
            )
    schema.refuse('it names no properties that can be columns. Add them under "properties".')
