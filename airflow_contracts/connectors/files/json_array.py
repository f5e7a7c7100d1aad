"""A ``.json`` file: an array of records, records one after another, or envelopes. It is read a record at a time."""

import codecs
import json
import re
from collections.abc import Collection, Iterator, Mapping

from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.json_lines import PYTHON_OVERHEAD, JsonLinesReader, gathered
from airflow_contracts.connectors.files.text import TextFile
from airflow_contracts.connectors.records import MAX_RECORD_BYTES, Header, Reader, Records, UnreadableError, too_long
from airflow_contracts.contract.types.column import Dialect, folded
from airflow_contracts.contract.types.json import MAX_DEPTH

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
            yield from gathered(_Cursor(pieces, self._path).values(), only, chunk_bytes // PYTHON_OVERHEAD + 1)


def open_lines(file: SourceFile, dialect: Dialect, declared: Mapping[str, str]) -> Reader:
    """JSON Lines, unless each line is an envelope, as when an API's pages are saved one after another."""
    return (JsonLinesReader if dialect.records is None else JsonReader)(file, dialect, declared)


class _Cursor:
    def __init__(self, pieces: Iterator[str], path: str | None) -> None:
        self._pieces = pieces
        self._path = path
        self._buffer = ""
        self._at = 0
        self._records = 0

    def values(self) -> Iterator[str]:
        """Each record's text, on one line."""
        if not self._peek():
            raise UnreadableError("it is empty")
        if self._path is None and self._peek() == "[":
            yield from self._records_here()
            if self._peek():
                raise UnreadableError("text follows the end of its array. For one record a line, use the format jsonl")
        while self._peek():
            yield from [self._record()] if self._path is None else self._records_at(folded(self._path))

    def _records_here(self) -> Iterator[str]:
        for _ in self._items():
            yield self._record()

    def _records_at(self, path: str) -> Iterator[str]:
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
