"""A ``.json`` file: an array of records, records one after another, or envelopes. It is never held whole."""

import codecs
import json
import re
from collections.abc import Collection, Iterator, Mapping

import polars as pl

from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.json_lines import PYTHON_OVERHEAD, JsonLinesReader, records_of
from airflow_contracts.connectors.files.text import TextFile
from airflow_contracts.connectors.records import (
    CHUNK_ROWS,
    MAX_RECORD_BYTES,
    Header,
    Reader,
    Records,
    UnreadableError,
    too_long,
)
from airflow_contracts.contract.types.column import Dialect, folded
from airflow_contracts.contract.types.json import MAX_DEPTH
from airflow_contracts.contract.types.json_split import is_surely_valid, leading_items

WORTH_A_RUN = 50_000
"""The characters of an array that are read a record at a time, since it may be a short one."""
_SPACE = re.compile(r"[ \t\r\n]*")
_LINE_BREAK = re.compile(r"[\r\n][ \t\r\n]*")
_ONE_LINE_OBJECT = re.compile(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]+\{")
_PIECE_BYTES = 1024 * 1024
# Only finds where a value ends. The value is parsed later, without loss.
_SCANNER = json.JSONDecoder(parse_int=len, parse_float=len, object_pairs_hook=len)


class JsonReader:
    header = Header(None)

    def __init__(self, file: SourceFile, dialect: Dialect, declared: Mapping[str, str]) -> None:
        self._text = TextFile(file, dialect.encoding)
        # Spark and BigQuery call JSON Lines .json. Read by line, a broken record fails only its own row.
        is_lines = dialect.records is None and _ONE_LINE_OBJECT.match(self._text.head(_PIECE_BYTES))
        self._path = dialect.records
        self._lines = JsonLinesReader(file, dialect, declared) if is_lines else None

    def records(self, chunk_bytes: int, only: Collection[str]) -> Iterator[Records]:
        if self._lines:
            yield from self._lines.records(chunk_bytes, only)
            return
        with self._text.decoding():
            pieces = codecs.iterdecode(self._text.pieces(min(chunk_bytes, _PIECE_BYTES)), "utf-8")
            for lines in _chunks(_Cursor(pieces, self._path).values(), chunk_bytes // PYTHON_OVERHEAD):
                yield from records_of(lines, only, chunk_bytes)


def _chunks(values: Iterator[str | pl.Series], max_bytes: int) -> Iterator[pl.Series]:
    runs: list[pl.Series] = []
    singles: list[str] = []
    size = 0
    count = 0
    for value in values:
        length = len(value) if isinstance(value, str) else int(value.str.len_bytes().sum())
        if count and (size + length > max_bytes or count >= CHUNK_ROWS):
            yield pl.concat([*runs, pl.Series(singles, dtype=pl.String)], rechunk=True)
            runs = []
            singles = []
            size = 0
            count = 0
        size += length
        if isinstance(value, str):
            singles.append(value)
            count += 1
        else:
            runs += [pl.Series(singles, dtype=pl.String), value]
            singles = []
            count += len(value)
    if count:
        yield pl.concat([*runs, pl.Series(singles, dtype=pl.String)], rechunk=True)


def open_lines(file: SourceFile, dialect: Dialect, declared: Mapping[str, str]) -> Reader:
    """JSON Lines, unless each line is an envelope, as when an API's pages are saved one after another."""
    return (JsonLinesReader if dialect.records is None else JsonReader)(file, dialect, declared)


def _is_one_value(text: str) -> bool:
    try:
        _SCANNER.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


class _Cursor:
    def __init__(self, pieces: Iterator[str], path: str | None) -> None:
        self._pieces = pieces
        self._path = path
        self._buffer = ""
        self._at = 0
        self._records = 0

    def values(self) -> Iterator[str | pl.Series]:
        """Each record's text, on one line: alone, or in a run of them."""
        if not self._peek():
            raise UnreadableError("it is empty")
        if self._path is None and self._peek() == "[":
            yield from self._records_here()
            if self._peek():
                raise UnreadableError("text follows the end of its array. For one record a line, use the format jsonl")
        while self._peek():
            yield from [self._record()] if self._path is None else self._records_at(folded(self._path))

    def _records_here(self) -> Iterator[str | pl.Series]:
        seen = 0
        for _ in self._items():
            # The array may end at any point, so look only a few times as far ahead as it has gone.
            if seen > WORTH_A_RUN and len(run := self._run(4 * seen)):
                seen += int(run.str.len_bytes().sum())
                yield run
            else:
                record = self._record()
                seen += len(record)
                yield record

    def _run(self, characters: int) -> pl.Series:
        """The next records, as far as they are valid and a comma follows them."""
        items = leading_items(self._buffer[self._at : self._at + characters])
        texts = items.str.strip_chars(" \t\r\n")
        unsure = (~is_surely_valid(texts)).arg_true()
        invalid = (at for at, text in zip(unsure, texts.gather(unsure), strict=True) if not _is_one_value(text))
        count = next(invalid, len(texts))
        if count:
            self._at += int(items.head(count).str.len_chars().sum()) + count - 1
            self._records += count
        return texts.head(count).str.replace_all(_LINE_BREAK.pattern, " ")

    def _records_at(self, path: str) -> Iterator[str | pl.Series]:
        """In an envelope, or in each of an array of them. A key may itself hold points."""
        for _ in self._items():
            if not self._skip("{"):
                raise self._no_records()
            keys_on_path = 0
            for _ in self._until("}"):
                key = self._key()
                keys_on_path += f"{path}.".startswith(f"{key}.")
                if key == path and self._peek() not in "[{":
                    raise self._no_records()
                if key == path:
                    yield from self._records_here()
                elif path.startswith(f"{key}."):
                    yield from self._records_at(path.removeprefix(f"{key}."))
                else:
                    self._value()
            if keys_on_path != 1:
                raise self._no_records()

    def _items(self) -> Iterator[None]:
        """Stops before each item of an array, or once before any other value."""
        return self._until("]") if self._skip("[") else iter([None])

    def _until(self, end: str) -> Iterator[None]:
        is_first = True
        while not self._skip(end):
            if not is_first and not self._skip(","):
                raise self._invalid_json()
            is_first = False
            yield

    def _key(self) -> str:
        key = self._value()
        if not key.startswith('"') or not self._skip(":"):
            raise self._invalid_json()
        return folded(json.loads(key))

    def _record(self) -> str:
        text = self._value()
        self._records += 1
        return _LINE_BREAK.sub(" ", text)

    def _value(self) -> str:
        while True:
            self._peek()
            try:
                _, end = _SCANNER.raw_decode(self._buffer, self._at)
            except RecursionError:
                raise UnreadableError(f"it is nested deeper than the limit of {MAX_DEPTH} levels") from None
            except ValueError:
                if not self._fill():
                    raise self._invalid_json() from None
                continue
            # A number may continue in the next piece.
            if self._buffer[end : end + 1] not in "0123456789.eE" or not self._fill():
                text = self._buffer[self._at : end]
                self._at = end
                return text

    def _peek(self) -> str:
        while True:
            self._at = _SPACE.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._fill():
                return self._buffer[self._at : self._at + 1]

    def _skip(self, mark: str) -> bool:
        found = self._peek() == mark
        self._at += found
        return found

    def _fill(self) -> bool:
        """At least doubles the unread buffer, so that a long record is not scanned over and over."""
        waiting = self._buffer[self._at :]
        more = ""
        if len(waiting) > MAX_RECORD_BYTES:
            raise too_long()
        while len(more) <= len(waiting) and (piece := next(self._pieces, None)) is not None:
            more += piece
        if more:
            self._buffer = waiting + more
            self._at = 0
        return bool(more)

    def _no_records(self) -> UnreadableError:
        if not self._peek() and self._buffer.rstrip()[-1:] not in ("]", "}"):
            return self._invalid_json()
        return UnreadableError(
            f"an envelope does not have one list of records at {self._path}, where json.records expects it. "
            "It may be an error's body: send it again, or correct json.records"
        )

    def _invalid_json(self) -> UnreadableError:
        return UnreadableError(f"it is cut short, or not valid JSON, at record {self._records + 1:,}. Send it again")
