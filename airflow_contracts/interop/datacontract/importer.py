"""From each model of a file to a draft."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from airflow_contracts.interop import dbt, jsonschema
from airflow_contracts.interop.datacontract.definitions import Definitions, by_name
from airflow_contracts.interop.datacontract.fields import FieldReader, marks_of, skip_unknown
from airflow_contracts.interop.datacontract.quality import read_quality
from airflow_contracts.interop.datacontract.service_levels import read_service_levels
from airflow_contracts.interop.datacontract.specification import embedded, read_file_quality
from airflow_contracts.interop.draft import Draft, InexactError
from airflow_contracts.interop.marks import Marks, spread
from airflow_contracts.interop.odcs.importer import tags_of
from airflow_contracts.interop.odcs.restoring import restore
from airflow_contracts.interop.odcs.table_draft import TableDraft
from airflow_contracts.interop.place import Place

_VERSION = "dataContractSpecification"
_DESCRIPTIVE = {_VERSION, "$schema", "info", "servers", "terms", "definitions"}
_KNOWN_OF_FILE = _DESCRIPTIVE | {"models", "quality", "servicelevels"}
_KNOWN_OF_MODEL = {"type", "namespace", "fields", "primaryKey", "quality", "additionalFields", "config"}


def recognises(document: Mapping[str, Any]) -> bool:
    return _VERSION in document


def objects(document: Mapping[str, Any], file: Path) -> Mapping[str, Callable[[], Draft]]:
    root = Place(document, file, "pointer")
    if not re.search(r"(?<![0-9.])(0\.9|1\.[0-2])(?![0-9])", root.text(_VERSION) or ""):
        root.wrong(_VERSION, "a version from 0.9.0 to 1.2.1")
    if not root.get("models") and "schema" in root:
        return {name: partial(_draft_of_schema, name, root, read) for name, read in _in_schema(root).items()}
    return {name: partial(_draft, name, root, model) for name, model in by_name(root, "models").items()}


def _draft(name: str, root: Place, model: Place) -> Draft:
    if not by_name(model, "fields"):
        model.refuse(f'"{name}" has no fields, so there is nothing to check. List its columns there.')
    draft = TableDraft({"columns": {}, "description": model.annotation("description"), "tags": tags_of(root, model)})
    _identify(draft, name, root)
    definitions = Definitions(root)
    reader = FieldReader(draft, definitions)
    draft.document["columns"] = reader.members(model)
    columns = [(reader.marks[key], column) for key, column in draft.document["columns"].items()]
    for whole in (model, root, root["info"]):
        draft.notes += spread(marks_of(whole), columns, reader.marks.values())
    _read_primary_key(draft, model)
    if "additionalFields" in model and not model.flag("additionalFields"):
        draft.document["extra_columns"] = "block"
    read_service_levels(draft, root, by_name(root, "models"))
    for prop in draft.properties.values():
        read_quality(draft, prop.element, prop)
    read_quality(draft, model, None)
    read_file_quality(draft, root, definitions)
    skip_unknown(draft, None, model, _KNOWN_OF_MODEL)
    skip_unknown(draft, None, root, _KNOWN_OF_FILE)
    # It writes the draft's warnings and limits, and finds no keys of ours to restore.
    restore(draft, model.with_value({}))
    return draft


def _identify(draft: Draft, name: str, root: Place) -> None:
    info = root.child("info")
    draft.identify(name, info.annotation("version"), info.annotation("owner"))
    draft.document["description"] = draft.document.get("description") or info.annotation("description")
    if "servers" in root:
        draft.notes.append("Its servers are not opened. Name the source in the DAG or the command.")


def _read_primary_key(draft: TableDraft, model: Place) -> None:
    flagged = [
        prop for prop in draft.properties.values() if prop.element.flag("primaryKey") or prop.element.flag("primary")
    ]
    given = [model.get("primaryKey")] if isinstance(model.get("primaryKey"), str) else model.values("primaryKey")
    listed = [str(name) for name in given]
    for names in filter(None, (listed, [prop.name for prop in flagged])):
        if set(names) == set(draft.document.get("primary_key", ())):
            continue
        is_second = "primary_key" in draft.document
        if reason := "the model names another" if is_second else draft.contract_refusal({"primary_key": names}):
            draft.not_enforced("primaryKey", f"the primary key is ({', '.join(names)})", reason)
        else:
            draft.document["primary_key"] = names


def _in_schema(root: Place) -> Mapping[str, Callable[[], Draft]]:
    """The first files had no models, but a schema in another format."""
    schema = root["schema"]
    kind = schema.get("type")
    try:
        if kind not in ("dbt", "json-schema"):
            raise InexactError("only a schema of the type dbt or json-schema is read")
        definitions = Definitions(root)
        given = embedded(schema["specification"], definitions)
        if kind == "dbt":
            return dbt.objects(given.mapping, given.file)
        if jsonschema.recognises(given.mapping):
            return jsonschema.objects(given.mapping, given.file)
        each = {name: embedded(place, definitions) for name, place in given.entries().items()}
    except InexactError as reason:
        schema.refuse(f'{reason}. Describe the data under "models".')
    return {name: read for name, one in each.items() for read in jsonschema.objects(one.mapping, one.file).values()}


def _draft_of_schema(name: str, root: Place, read: Callable[[], Draft]) -> Draft:
    draft = read()
    _identify(draft, name, root)
    columns = [(Marks(column.get("pii")), column) for column in draft.document["columns"].values()]
    draft.notes += spread(marks_of(root, root["info"]), columns)
    for key in root.keys_except({*_DESCRIPTIVE, "id", "schema", "models", "examples", "tags", "links"}):
        draft.not_enforced(key, root.clause(key), 'it is read only beside "models"')
    return draft
