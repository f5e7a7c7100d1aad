"""Some offsets of a topic, as the one part of a batch. They are fetched and decoded once."""

from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from io import SEEK_END
from threading import Lock
from typing import IO, Any

import polars as pl

from airflow_contracts.base.overlap import read_ahead
from airflow_contracts.base.runtime import CHUNK_BYTES
from airflow_contracts.base.scratch import scratch_faults
from airflow_contracts.base.specs import Topic
from airflow_contracts.connectors.files.json_lines import PYTHON_OVERHEAD
from airflow_contracts.connectors.kafka import decoded
from airflow_contracts.connectors.kafka.cluster import Cluster, headers_of, time_of
from airflow_contracts.connectors.kafka.decoding import PROTOBUF, Decoder, as_base64, header_schema_id
from airflow_contracts.connectors.kafka.message_parts import MessageParts
from airflow_contracts.connectors.kafka.offsets import Span, size_of
from airflow_contracts.connectors.part import OwnReader, Provenance
from airflow_contracts.connectors.records import CHUNK_ROWS, Reader

HOLDING = "the topic's messages"
_LAST_MESSAGES = 100


class Messages(OwnReader, decoded.BlockReader):
    has_places = True

    def __init__(
        self, topic: Topic, cluster: Cluster, spans: Sequence[Span], decoder: Decoder, parts: MessageParts, spool: Any
    ) -> None:
        self.name = f"{topic.name}.{decoded.FORMAT}"
        self.address = topic.address
        self.size = size_of(spans)
        self.count = 0
        """Of the messages fetched so far."""
        self._topic = topic
        self._cluster = cluster
        self._spans = spans
        self._decoder = decoder
        self._parts = parts
        self._spool: IO[bytes] = spool
        self._fetched = cluster.messages(topic.name, spans)
        self._fetching = ExitStack()
        """Closing it stops the thread that fetches ahead. What that has fetched is in the spool."""
        self._in_use = Lock()
        """Held during a fetch. A task's timeout may cut short the wait for that thread."""
        self._fault: Exception | None = None
        self._newest: datetime | None = None
        self._protobuf = 0
        self._with_values = 0

    @property
    def is_all_protobuf(self) -> bool:
        return 0 < self._protobuf == self._with_values

    @property
    def label(self) -> str:
        return self.address

    def provenance(self) -> Provenance:
        return Provenance(self.address, decoded.FORMAT, modified=self.modified().isoformat(), has_places=True)

    def modified(self) -> datetime:
        """When the batch's newest message was sent. With none, the beginning of time."""
        if self._newest is None:
            times = map(time_of, last_messages(self._cluster, self._topic.name, self._spans))
            self._newest = max(times, default=datetime.fromtimestamp(0, UTC))
        return self._newest

    def reader(self, declared: Mapping[str, str]) -> Reader:
        return self

    def blocks(self, chunk_bytes: int) -> Iterator[pl.DataFrame]:
        self._fetching.close()
        with scratch_faults(HOLDING):
            self._spool.seek(0)
            yield from decoded.read_blocks(self._spool)
        yield from self._fetching.enter_context(read_ahead(self._new_blocks(chunk_bytes)))

    def fetch_the_rest(self) -> None:
        """A check may have stopped early."""
        self._fetching.close()
        deque(self._new_blocks(CHUNK_BYTES), maxlen=0)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        self.fetch_the_rest()
        self._spool.seek(0)
        yield self._spool

    def close(self) -> None:
        self._fetching.close()
        with self._in_use:
            self._fetched.close()

    def _new_blocks(self, chunk_bytes: int) -> Generator[pl.DataFrame, None, None]:
        # A fault in reading ahead may go unseen, and what is left of the fetch would then seem to be its end.
        if self._fault:
            raise self._fault
        try:
            while pieces := self._pieces(chunk_bytes // PYTHON_OVERHEAD):
                block = pl.concat(pieces, rechunk=True)
                with scratch_faults(HOLDING):
                    self._spool.seek(0, SEEK_END)
                    decoded.write_block(self._spool, block)
                yield block
        except Exception as fault:
            self._fault = fault
            raise

    def _pieces(self, max_bytes: int) -> list[pl.DataFrame]:
        pieces = []
        size = rows = 0
        with self._in_use:
            for messages in self._fetched:
                pieces.append(self._decoded(messages))
                size += int(pieces[-1]["text"].str.len_bytes().sum())
                rows += len(messages)
                self.bytes_read = self.count = self.count + len(messages)
                if size >= max_bytes * 0.9 or rows >= CHUNK_ROWS:
                    break
        return pieces

    def _decoded(self, messages: list[Any]) -> pl.DataFrame:
        values = [message.value() for message in messages]
        bodies = [value for value in values if value is not None]
        filled = messages
        if len(bodies) < len(values):
            filled = [message for message, value in zip(messages, values, strict=True) if value is not None]
        has_registry = bool(self._topic.registry_conn_id)
        headers = list(map(headers_of, filled)) if has_registry or self._parts.columns else []
        ids = [header_schema_id(own, "__value_schema_id") for own in headers] if has_registry else None
        found = self._decoder.decode(bodies, ids)
        self._with_values += len(bodies)
        self._protobuf += list(found.flaws.values()).count(PROTOBUF)
        self._parts.add_to(found, filled, headers)
        texts = found.texts
        flaws = pl.Series(dtype=pl.String).clear(len(bodies))
        if flawed := sorted(found.flaws):
            texts = texts.scatter(flawed, pl.Series([as_base64(bodies[at]) for at in flawed]))
            flaws = flaws.scatter(flawed, pl.Series([found.flaws[at] for at in flawed]))
        offsets = [message.offset() for message in filled]
        columns = {"partition": messages[0].partition(), "offset": offsets, "text": texts, "flaw": flaws}
        piece = pl.DataFrame(columns, decoded.SCHEMA) if filled else decoded.SCHEMA.to_frame()
        return piece.vstack(piece.clear(len(messages) - len(filled)))


def last_spans(spans: Sequence[Span], count: int) -> list[Span]:
    return [span._replace(start=max(span.start, span.end - count)) for span in spans]


def last_messages(cluster: Cluster, topic: str, spans: Sequence[Span]) -> Iterator[Any]:
    """Some of each span's last. Its last offsets may hold none, after an aborted transaction."""
    count = _LAST_MESSAGES
    while spans:
        found = set()
        for messages in cluster.messages(topic, last_spans(spans, count)):
            found.add(messages[0].partition())
            yield from messages
        spans = [span for span in spans if span.partition not in found and span.size > count]
        count *= 100
