"""Adds the columns that come from a message's headers or key to its JSON, so that a replay has them too."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from airflow_contracts.connectors.kafka.decoding import Decoded, Decoder, Headers, header_schema_id
from airflow_contracts.contract.types.cells import json_strings
from airflow_contracts.contract.types.column import Column, folded
from airflow_contracts.contract.types.json import parse_json, written
from airflow_contracts.contract.types.json_split import NUMBER_OR_WORD
from airflow_contracts.contract.types.series import as_utf8

_AS_WRITTEN = ("integer", "number", "decimal", "boolean")
_WITH_ESCAPED_ASCII = r'[^"]*\\(?:/|u00[2-7])[^"]*'
_BEYOND_ASCII = r'[^"]*(?:\\u|[^\x00-\x7f])[^"]*'


class MessageParts:
    def __init__(self, columns: Sequence[Column], key_decoder: Decoder) -> None:
        self.columns = [column for column in columns if column.message_part]
        self._key_decoder = key_decoder
        self._names = {key: column.name for column in self.columns for key in column.source_keys}

    def add_to(self, values: Decoded, messages: Sequence[Any], headers: Sequence[Headers | None]) -> None:
        if not self.columns:
            return
        tokens = {}
        for column in self.columns:
            is_key = column.message_part == "key"
            part = self._from_key(column, messages, headers) if is_key else _from_header(column, headers)
            values.flaws = {at: f"{column.name}: {flaw}" for at, flaw in part.flaws.items()} | values.flaws
            tokens[column.name] = part.texts.fill_null("null").alias("")
        texts = self._without_namesakes(values.texts, tokens)
        members = (pl.lit(f"{json.dumps(name, ensure_ascii=False)}:") + pl.lit(one) for name, one in tokens.items())
        rest = pl.lit(texts).str.slice(1)
        comma = pl.when(rest.str.contains(r"^\s*\}")).then(pl.lit("")).otherwise(pl.lit(","))
        whole = "{" + pl.concat_str(list(members), separator=",") + comma + rest
        values.texts = pl.select(pl.when(texts.str.starts_with("{")).then(whole).otherwise(texts)).to_series()

    def _without_namesakes(self, texts: pl.Series, tokens: dict[str, pl.Series]) -> pl.Series:
        """A value may have a member of such a name too. If it says something else, it is kept as ``value.<name>``."""
        spellings = [*map(pl.escape_regex, self._names), _WITH_ESCAPED_ASCII]
        if not all(map(str.isascii, (key for column in self.columns for key in (column.key, *column.aliases)))):
            spellings.append(_BEYOND_ASCII)
        suspects = texts.str.contains(rf'(?i)"\s*(?:{"|".join(spellings)})\s*"\s*:').arg_true()
        own = {name: one.gather(suspects).to_list() for name, one in tokens.items()}
        changed = texts.gather(suspects).to_list()
        for at, text in enumerate(changed):
            with suppress(ValueError):
                if isinstance(record := parse_json(text), tuple):
                    kept = []
                    for key, value in record:
                        name = self._names.get(folded(key))
                        if name is None:
                            kept.append((key, value))
                        elif not _says_the_same(written(value), own[name][at]):
                            kept.append((f"value.{key}", value))
                    changed[at] = written(tuple(kept))
        return texts.scatter(suspects, pl.Series(changed, dtype=pl.String)) if changed else texts

    def _from_key(self, column: Column, messages: Sequence[Any], headers: Sequence[Headers | None]) -> Decoded:
        """A key that is a record gives its member of the column's name. Any other is the column's value."""
        keys = [message.key() for message in messages]
        ids = [header_schema_id(own, "__key_schema_id") for own in headers]
        framed = [at for at, key in enumerate(keys) if key and (ids[at] or (key[0] == 0 and len(key) >= 5))]
        part = _as_tokens(column, keys)
        records = [at for at, key in enumerate(keys) if key and key[0] == ord("{") and at not in part.flaws]
        texts: dict[int, str | None] = {at: keys[at].decode() for at in records}
        if framed:
            decoded = self._key_decoder.decode([keys[at] for at in framed], [ids[at] for at in framed])
            is_framed = set(framed)
            part.flaws = {at: flaw for at, flaw in part.flaws.items() if at not in is_framed}
            part.flaws |= {framed[at]: flaw for at, flaw in decoded.flaws.items()}
            texts |= dict(zip(framed, decoded.texts, strict=True))
        tokens = {at: token for at, text in texts.items() if text and (token := _member(column, text))}
        if tokens:
            part.texts = part.texts.scatter(list(tokens), pl.Series(list(tokens.values()), dtype=pl.String))
        # Text in braces is a usual key, but not with a quote after the first.
        meant_as_json = [*framed, *(at for at in records if keys[at][1:].lstrip().startswith(b'"'))]
        part.flaws |= {at: "not valid JSON" for at in meant_as_json if at not in tokens and at not in part.flaws}
        return part


def _says_the_same(member: str, token: str) -> bool:
    """Bytes have no types, so the key 7 may be read as a number or as a text."""
    bare, quoted = sorted((member, token), key=len)
    return bare == quoted or (bare != "null" and f'"{bare}"' == quoted)


def _is_named(column: Column, name: str) -> bool:
    return folded(name) in (folded(column.name_in_message), *column.source_keys)


def _member(column: Column, text: str) -> str | None:
    try:
        key = parse_json(text)
    except ValueError:
        return None
    if not isinstance(key, tuple) or column.type == "object" or column.untyped:
        return written(key)
    return written(next((value for name, value in key if _is_named(column, name)), None))


def _from_header(column: Column, headers: Sequence[Headers | None]) -> Decoded:
    """The last of that name counts, as it does to Kafka's own clients."""
    matches: dict[str, bool] = {}
    values = []
    for own in headers:
        found = None
        for name, value in own or ():
            if name not in matches:
                matches[name] = _is_named(column, name)
            if matches[name]:
                found = value
        values.append(found)
    part = _as_tokens(column, values)
    part.flaws |= {at: "a header's name is not UTF-8 text" for at, own in enumerate(headers) if own is None}
    return part


def _as_tokens(column: Column, values: Sequence[bytes | None]) -> Decoded:
    """Bytes have no types, so a text that spells a number or a flag is one where the column wants it."""
    raw = pl.Series("", values, pl.Binary)
    texts = as_utf8(raw)
    tokens = json_strings(texts)
    if column.type in _AS_WRITTEN or column.time_format:
        is_bare = texts.str.contains(f"^(?:{NUMBER_OR_WORD})$") & (texts != "null")
        tokens = texts.zip_with(is_bare.fill_null(False), tokens)
    elif column.type in ("array", "object"):
        parsed = [text and _nested(text) for text in texts]
        tokens = pl.Series(parsed, dtype=pl.String).replace("", None).fill_null(tokens)
    return Decoded(tokens, dict.fromkeys((raw.is_not_null() & texts.is_null()).arg_true(), "it is not UTF-8 text"))


def _nested(text: str) -> str | None:
    with suppress(ValueError):
        return written(parse_json(text))
    return None
