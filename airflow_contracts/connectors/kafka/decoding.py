"""Turns a message's bytes into JSON, by its writer's schema."""

import base64
import io
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from uuid import UUID

import polars as pl

from airflow_contracts.connectors.avro_binary import DAMAGE, Input
from airflow_contracts.connectors.avro_values import AvroValues
from airflow_contracts.connectors.kafka.registry import SchemaRegistry
from airflow_contracts.connectors.records import MAX_COLUMNS, MAX_RECORD_BYTES, UnreadableError
from airflow_contracts.contract.types.json import parse_json
from airflow_contracts.contract.types.series import as_utf8, null_unless

Headers: TypeAlias = Sequence[tuple[str, bytes | None]]

PROTOBUF = "it is Protobuf, which cannot be read: send JSON or Avro"
_FRAME_BYTES = 5
"""A zero, and the schema's id."""
_MOST_MEMBERS = MAX_COLUMNS // 2
"""So that one message cannot use up its batch's room for members."""
_TOO_LONG = f"it is over {MAX_RECORD_BYTES >> 20} MiB"
_NO_REGISTRY = "it seems to have a registry's framing: give the topic a registry_conn_id"
_NO_BREAK_IN_A_TEXT = r'^(?:[^"]|"(?:[^"\\\n\r]|\\[^\n\r])*")*$'


@dataclass
class Decoded:
    texts: pl.Series
    """JSON, or what a producer sent for it. Null where there is a flaw."""
    flaws: dict[int, str] = field(default_factory=dict)


class Decoder:
    def __init__(self, registry: SchemaRegistry | None, bare_avro: AvroValues | None) -> None:
        self._registry = registry
        self._bare_avro = bare_avro
        self._readers: dict[int | UUID, Callable[[list[bytes]], Decoded]] = {}

    def decode(self, values: Sequence[bytes], header_ids: Sequence[int | UUID | None] | None = None) -> Decoded:
        """``header_ids`` are the schemas that the messages name in a header."""
        raw = pl.Series(values, dtype=pl.Binary)
        is_framed = raw.bin.starts_with(b"\0") & (raw.bin.size() >= _FRAME_BYTES)
        if self._bare_avro:
            return _from_avro(self._bare_avro, list(values))
        if not is_framed.any() and not any(header_ids or ()):
            return _from_json(raw)
        groups: defaultdict[int | UUID | None, tuple[list[int], list[bytes]]] = defaultdict(lambda: ([], []))
        for position, (value, has_frame) in enumerate(zip(values, is_framed, strict=True)):
            schema_id = header_ids[position] if header_ids else None
            start = 0
            if schema_id is None and has_frame:
                schema_id = int.from_bytes(value[1:_FRAME_BYTES])
                start = _FRAME_BYTES
            positions, bodies = groups[schema_id]
            positions.append(position)
            bodies.append(value[start:])
        whole = Decoded(pl.Series(dtype=pl.String).clear(len(values)))
        for schema_id, (positions, bodies) in groups.items():
            some = _from_json(bodies) if schema_id is None else self._reader(schema_id)(bodies)
            whole.texts = whole.texts.scatter(positions, some.texts)
            whole.flaws |= {positions[at]: flaw for at, flaw in some.flaws.items()}
        return whole

    def _reader(self, schema_id: int | UUID) -> Callable[[list[bytes]], Decoded]:
        if schema_id not in self._readers:
            self._readers[schema_id] = self._new_reader(schema_id)
        return self._readers[schema_id]

    def _new_reader(self, schema_id: int | UUID) -> Callable[[list[bytes]], Decoded]:
        if self._registry is None:
            return _from_framed_json
        schema = self._registry.writer_schema(schema_id)
        if schema is None:
            # The id is left out, since in bytes that only look framed it is a part of the data.
            return lambda bodies: _all_flawed(bodies, "the registry does not have its schema")
        if schema.kind == "PROTOBUF":
            return lambda bodies: _all_flawed(bodies, PROTOBUF)
        if schema.kind == "JSON":
            return _from_json
        try:
            values = avro_values(schema.avro)
        except UnreadableError as error:
            flaw = str(error)
            return lambda bodies: _all_flawed(bodies, flaw)
        return lambda bodies: _from_avro(values, bodies)


class _Single(AvroValues):
    """For a schema that is no record, as a key's often is. Avro writes it as it does a record of that one field."""

    def __init__(self, schema: Any) -> None:
        super().__init__({"type": "record", "name": "_Single", "fields": [{"name": "value", "type": schema}]})


def avro_values(schema: Any) -> AvroValues:
    is_record = isinstance(schema, dict) and schema.get("type") == "record"
    return AvroValues(schema) if is_record else _Single(schema)


def header_schema_id(headers: Headers | None, name: str) -> int | UUID | None:
    value = next((value for key, value in reversed(headers or ()) if key == name), None) or b""
    if len(value) >= 17 and value[0] == 1:
        return UUID(bytes=value[1:17])
    return int.from_bytes(value[1:_FRAME_BYTES]) if len(value) >= _FRAME_BYTES and value[0] == 0 else None


def as_base64(value: bytes) -> str:
    """Stands for a message that cannot be decoded. It is no JSON, so a replay does not take it for a record."""
    kept = value[: MAX_RECORD_BYTES // 2]
    return ("base64:" if kept == value else "base64, cut short:") + base64.b64encode(kept).decode()


def _from_json(bodies: Sequence[bytes] | pl.Series) -> Decoded:
    raw = pl.Series("", bodies, pl.Binary)
    texts = as_utf8(raw).str.strip_prefix("\ufeff").str.strip_chars(" \t\r\n")
    flaws = dict.fromkeys(texts.is_null().arg_true(), "it is not UTF-8 text. If it is Avro, name its schema")
    flaws |= dict.fromkeys((raw.bin.size() > MAX_RECORD_BYTES).arg_true(), _TOO_LONG)
    flaws |= _too_wide(texts.clone().scatter(list(flaws), None) if flaws else texts)
    breaks = (texts.str.contains("\n", literal=True) | texts.str.contains("\r", literal=True)).arg_true()
    if len(breaks):
        lines = texts.gather(breaks)
        flaws |= dict.fromkeys(breaks.filter(~lines.str.contains(_NO_BREAK_IN_A_TEXT)), "not valid JSON")
        texts = texts.scatter(breaks, lines.str.replace_all("[\n\r]", " "))
    return Decoded(texts.scatter(list(flaws), None) if flaws else texts, flaws)


def _too_wide(texts: pl.Series) -> dict[int, str]:
    long = (texts.str.len_bytes() > _MOST_MEMBERS * len('"":0,')).fill_null(False).arg_true()
    return {at: f"it has over {_MOST_MEMBERS:,} members" for at in long if _has_too_many_members(texts[at])}


def _has_too_many_members(text: str) -> bool:
    if text.count(":") > _MOST_MEMBERS:
        with suppress(ValueError):
            record = parse_json(text)
            return isinstance(record, tuple) and len(record) > _MOST_MEMBERS
    return False


def _from_framed_json(bodies: list[bytes]) -> Decoded:
    """JSON needs no schema."""
    texts = _from_json(bodies).texts
    texts = null_unless(texts, texts.str.starts_with("{") & texts.str.ends_with("}"))
    return Decoded(texts, dict.fromkeys(texts.is_null().arg_true(), _NO_REGISTRY))


def _all_flawed(bodies: list[bytes], flaw: str) -> Decoded:
    return Decoded(pl.Series(dtype=pl.String).clear(len(bodies)), dict.fromkeys(range(len(bodies)), flaw))


def _from_avro(schema: AvroValues, bodies: list[bytes]) -> Decoded:
    values = {}
    flaws = {}
    for position, body in enumerate(bodies):
        if len(body) > MAX_RECORD_BYTES:
            flaws[position] = _TOO_LONG
            continue
        data = io.BytesIO(body)
        try:
            value = schema.read(Input(data.read, data.tell))
        except UnreadableError as error:
            flaws[position] = str(error)
        except DAMAGE:
            continue
        else:
            if data.tell() == len(body):
                values[position] = value
    texts = pl.Series(dtype=pl.String).clear(len(bodies))
    if values:
        texts = texts.scatter(list(values), _as_json(schema, list(values.values())))
    if isinstance(schema, _Single):
        texts = texts.str.strip_prefix(f"{{{json.dumps('value')}:").str.strip_suffix("}")
    flaws = dict.fromkeys(texts.is_null().arg_true(), "it does not fit its Avro schema") | flaws | _too_wide(texts)
    return Decoded(texts.scatter(list(flaws), None) if flaws else texts, flaws)


def _as_json(schema: AvroValues, values: list[tuple[Any, ...]]) -> pl.Series:
    """Null for a value that cannot be held. Halving finds it, so that it does not take the others with it."""
    try:
        return schema.as_json(values)
    except (UnreadableError, ValueError, ArithmeticError):
        half = len(values) // 2
        if not half:
            return pl.Series([None], dtype=pl.String)
        return pl.concat([_as_json(schema, values[:half]).alias(""), _as_json(schema, values[half:]).alias("")])
