"""A message's headers and its Kafka key, as columns beside those of its payload."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from airflow_contracts.contract.rules.unenforced import REMARKS
from airflow_contracts.contract.types.column import folded
from airflow_contracts.interop.asyncapi.surroundings import definition
from airflow_contracts.interop.draft import Draft
from airflow_contracts.interop.jsonschema.clauses import ClauseCollector, Clauses, Subschema
from airflow_contracts.interop.jsonschema.columns import Columns, Position
from airflow_contracts.interop.jsonschema.keywords import as_list
from airflow_contracts.interop.jsonschema.pii import pii_level
from airflow_contracts.interop.jsonschema.references import References
from airflow_contracts.interop.jsonschema.values import Keys
from airflow_contracts.interop.place import Place

KEY_COLUMN = "x-column"
"""In a key's schema, the name of its column."""
_IN_OTHER_SOURCES = "A source that is no topic must have these as usual columns"


def add_envelope(draft: Draft, layers: list[Place], references: References, pii: str | None) -> set[Place]:
    """``layers`` are the message and its traits, the strongest first. Returns the places that it has dealt with."""
    reader = Columns(ClauseCollector(references), is_flat=True)
    taken = set(_names(draft.document["columns"], Position()))
    headers = [layer["headers"] for layer in layers if "headers" in layer]
    columns = _header_columns(headers, reader, taken)
    read = set(headers)
    kafka = (definition(layer["bindings"], references)["kafka"] for layer in layers)
    keys = [binding["key"] for binding in kafka if "key" in binding]
    if keys and (own := _key_columns(keys, reader, taken | set(map(folded, columns)))) is not None:
        columns |= own
        read.update(keys)
    _mark(columns, pii)
    _mark_like_namesakes(columns, draft.document["columns"])
    reader.finish()
    _merge(reader.draft, draft)
    draft.document["columns"] |= columns
    if required := [name for name, column in columns.items() if column.get("required")]:
        draft.notes.append(f"{_IN_OTHER_SOURCES}: {', '.join(required)}.")
    return read


def _header_columns(headers: list[Place], reader: Columns, taken: set[str]) -> Keys:
    schemas = []
    for place in (definition(one, reader.collector.references) for one in headers):
        language = place.get("schemaFormat")
        if language and "avro" in str(language):
            reader.draft.not_enforced("headers", f"the headers have {place.clause('schema')}", "they are in Avro")
        else:
            schemas.append(place["schema"] if language or "schema" in place else place)
    columns = _members("header", _patched(schemas, reader.collector.references), reader, taken)
    _mark(columns, pii_level(headers))
    return columns


def _members(part: str, schemas: list[Subschema], reader: Columns, taken: set[str]) -> Keys:
    clauses = reader.collector.collect(schemas)
    clauses.narrow({"object"})
    clauses.drop([clause for clause in clauses.of("type") if "object" in clause.types])
    clauses.resolve(clauses.of("additionalProperties"), "only what it names is read")
    _prefix_taken_names(part, clauses, taken)
    _set_aside(part, clauses, taken, reader.draft)
    columns = reader.members(clauses, Position())
    reader.list_unenforced(clauses, f"the {part}")
    _mark(columns, pii_level(clauses.schemas))
    return {name: column | {"from": part} for name, column in columns.items()}


def _mark(columns: Keys, pii: str | None) -> None:
    if pii:
        for column in columns.values():
            column.setdefault("pii", pii)


def _mark_like_namesakes(columns: Keys, payload: Keys) -> None:
    """A header with the name of a personal member most likely has its value."""
    marks = {folded(name): column.get("pii") for name, column in payload.items()}
    for name, column in columns.items():
        _mark({name: column}, marks.get(folded(name.removeprefix(f"{column['from']}."))))


def _prefix_taken_names(part: str, clauses: Clauses, taken: set[str]) -> None:
    for clause in clauses.of("properties", "required"):
        names = [f"{part}.{name}" if folded(name) in taken else name for name in clause.value]
        value = names if clause.keyword == "required" else dict(zip(names, clause.value.values(), strict=True))
        clause.schema = clause.schema.with_value({**clause.schema.mapping, clause.keyword: value})


def _set_aside(part: str, clauses: Clauses, taken: set[str], draft: Draft) -> None:
    """Lists each member whose name is taken even with its prefix, and takes it out of the clauses."""
    said: dict[str, list[str]] = {}
    for clause in clauses.of("properties", "required"):
        is_list = clause.keyword == "required"
        for name in (name for name in clause.value if folded(name) in taken):
            said.setdefault(name, []).append("required" if is_list else clause.schema["properties"].clause(name))
        free = [name for name in clause.value if folded(name) not in taken]
        value = free if is_list else {name: clause.value[name] for name in free}
        clause.schema = clause.schema.with_value({**clause.schema.mapping, clause.keyword: value})
    for name, texts in said.items():
        reason = "another part of the message has that name, and only that one is checked"
        draft.not_enforced(f"{part}_{name}", f'"{name}" in the {part}: {", ".join(texts)}', reason)


def _key_columns(keys: list[Place], reader: Columns, taken: set[str]) -> Keys | None:
    """None where its bytes are not known: a number, say, may be sent as text or in binary."""
    schemas = _patched(keys, reader.collector.references)
    kinds = next((as_list(one.schema.get("type")) for one in schemas if "type" in one.schema), [])
    own_name = next((one.schema.annotation(KEY_COLUMN) for one in schemas if KEY_COLUMN in one.schema), None)
    if own_name or [kind for kind in kinds if kind != "null"] == ["string"]:
        columns = _whole_key(own_name or "key", schemas, reader, taken)
    elif kinds == ["object"]:
        columns = _members("key", schemas, reader, taken)
    else:
        return None
    _mark(columns, pii_level(keys))
    return columns


def _whole_key(stem: str, schemas: list[Subschema], reader: Columns, taken: set[str]) -> Keys:
    names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    name = next(name for name in names if folded(name) not in taken)
    plain = [Subschema(one.schema.with_value(_less(one.schema.value, {KEY_COLUMN: None}))) for one in schemas]
    present = "null" not in reader.collector.collect(plain).types()
    return {name: reader.column(plain, Position().member(name), present) | {"from": "key"}}


def _patched(layers: list[Place], references: References) -> list[Subschema]:
    """Schemas that together mean the layers' merge patch. Each keeps its place, for its references and its errors."""
    schemas = [definition(layer, references) for layer in layers]
    patched = []
    for number, schema in enumerate(schemas):
        value = schema.value
        for stronger in schemas[:number]:
            value = _less(value, stronger.value)
        patched.append(Subschema(schema.with_value(value)))
    return patched


def _less(value: Any, stronger: Any) -> Any:
    """Without what the stronger one replaces."""
    if not (isinstance(value, dict) and isinstance(stronger, dict)):
        return value
    return {
        key: _less(member, stronger.get(key))
        for key, member in value.items()
        if key not in stronger or (isinstance(member, dict) and isinstance(stronger[key], dict))
    }


def _names(columns: Keys, parent: Position) -> Iterator[str]:
    """Folded: every path, and the aliases of whole columns."""
    for key, column in columns.items():
        position = parent.member(key)
        yield from map(folded, (position.path, *([] if parent.path else column.get("aliases", []))))
        inner = column
        while "items" in inner:
            inner = inner["items"]
        yield from _names(inner.get("columns", {}), position)


def _merge(own: Draft, into: Draft) -> None:
    for section in ("checks", "not_enforced"):
        for name, text in own.document.get(section, {}).items():
            if name in REMARKS and name in into.document.get(section, {}):
                into.document[section][name] += f"; {text}"
            else:
                into.add(section, name, text)
