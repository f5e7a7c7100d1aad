"""Sends a batch's bad messages to the dead-letter topics, each once.

Before it sends, it notes where those topics end. Whoever finds such a note reads on from there, to see what was sent.
A transaction would do that too, but needs rights and settings that many clusters lack, and after a crash its aborted
messages would reach every consumer that has Kafka's default isolation.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, TypeAlias

from airflow_contracts.base.errors import SourceError
from airflow_contracts.base.wording import counted
from airflow_contracts.connectors.bookkeeping import Document, Refused
from airflow_contracts.connectors.kafka.claims import Claim, Claims
from airflow_contracts.connectors.kafka.cluster import Cluster, headers_of
from airflow_contracts.connectors.kafka.offsets import Span
from airflow_contracts.contract import Contract

Origin: TypeAlias = tuple[int, int]
"""A partition and an offset."""

LEASE_SECONDS = 30.0
"""One sender works on a batch at a time. Each message is sent, or has failed, within two thirds of this."""
_WORTH_A_SEEK = 10_000


class DeadLetters:
    def __init__(self, cluster: Cluster, claims: Claims, contract: Contract, topic: str, batch: str) -> None:
        self._cluster = cluster
        self._books = claims.books
        self._document = claims.of_batch(batch)
        self._contract = contract
        self._topic = topic
        self._batch = batch
        self._until = 0.0
        self._common = {"contracts.contract": contract.name, "contracts.batch": batch, "contracts.topic": topic}

    def send(self, claim: Claim, refused: Sequence[Refused]) -> list[str]:
        """Gives what a person should know."""
        sent = _sent(self._books.read(self._document))
        pending = {(one.partition, one.offset): one for one in refused if (one.partition, one.offset) not in sent}
        if not pending:
            return []
        ends = {name: self._end_of(name) for name in sorted({self._name(one) for one in pending.values()})}
        while (before := self._books.change(self._document, lambda own: self._take_lease(own, ends))) is None:
            time.sleep(LEASE_SECONDS / 60)
        sent = _sent(before) | set(self._sent_since(before.get("sending", {}).get("since", {})))
        pending = {origin: one for origin, one in pending.items() if origin not in sent}
        now_sent = self._send(claim, pending)
        self._books.change(self._document, lambda own: self._finish(own, sent | now_sent))
        notices = [f"Sent {counted(len(now_sent), 'dead letter')} to {' and '.join(ends)}."] if now_sent else []
        if gone := len(pending) - len(now_sent):
            notices.append(
                f'Only the quarantine of "{self._batch}" has {counted(gone, "bad message")}: gone from the topic, '
                "or too large for the dead-letter topic."
            )
        return notices

    def _send(self, claim: Claim, pending: Mapping[Origin, Refused]) -> set[Origin]:
        extent = self._cluster.extent(self._topic)
        spans = extent.kept(_spans_around(sorted(pending))) if extent.topic_id == claim.topic_id else []
        producer = self._cluster.producer(LEASE_SECONDS * 2 / 3)
        sent: set[Origin] = set()
        for messages in self._cluster.messages(self._topic, spans):
            partition = messages[0].partition()
            bad = {origin: one for one in messages if (origin := (partition, one.offset())) in pending}
            if bad:
                self._renew_lease()
                letters = [self._letter(one, pending[origin]) for origin, one in bad.items()]
                sent.update(compress(bad, self._cluster.send(producer, letters)))
        return sent

    def _letter(self, message: Any, refused: Refused) -> dict[str, Any]:
        ours = {
            **self._common,
            "contracts.partition": str(refused.partition),
            "contracts.offset": str(refused.offset),
            "contracts.timestamp": str(message.timestamp()[1]),
            "contracts.rules": ",".join(refused.rules),
        }
        theirs = headers_of(message)
        if theirs is None:
            ours["contracts.headers"] = "left out, since a name is not UTF-8"
        headers = [*(theirs or ()), *((name, text.encode(errors="replace")) for name, text in ours.items())]
        return {"topic": self._name(refused), "key": message.key(), "value": message.value(), "headers": headers}

    def _name(self, refused: Refused) -> str:
        return f"dlq.{self._topic}.{refused.kind}"

    def _end_of(self, name: str) -> dict[str, int]:
        extent = self._cluster.extent_once_made(name, self._topic, self._contract.retention)
        return {str(partition): span.end for partition, span in extent.spans.items()}

    def _sent_since(self, since: Mapping[str, Mapping[str, int]]) -> Iterator[Origin]:
        common = {name: text.encode(errors="replace") for name, text in self._common.items()}
        for name, ends in since.items():
            extent = self._cluster.extent_once_made(name, self._topic, self._contract.retention)
            spans = extent.kept(extent.after({int(partition): end for partition, end in ends.items()}))
            for messages in self._cluster.messages(name, spans):
                for message in messages:
                    headers = {key: value or b"" for key, value in headers_of(message) or ()}
                    if common.items() <= headers.items():
                        yield int(headers["contracts.partition"]), int(headers["contracts.offset"])

    def _take_lease(self, own: Document, ends: Mapping[str, Mapping[str, int]]) -> Document | None:
        """Gives the document as it was, or None while another has the lease."""
        before = dict(own)
        sending = own.get("sending", {"until": 0, "since": {}})
        if sending["until"] > time.time():
            return None
        self._until = time.time() + LEASE_SECONDS
        own["sending"] = {"until": self._until, "since": {**ends, **sending["since"]}}
        return before

    def _renew_lease(self) -> None:
        def renew(own: Document) -> float:
            self._confirm_lease(own)
            own["sending"]["until"] = until = time.time() + LEASE_SECONDS
            return until

        if self._until - time.time() < LEASE_SECONDS * 5 / 6:
            self._until = self._books.change(self._document, renew)

    def _finish(self, own: Document, sent: set[Origin]) -> None:
        self._confirm_lease(own)
        del own["sending"]
        by_partition: dict[str, list[str]] = {}
        for partition, offset in sorted(sent):
            by_partition.setdefault(str(partition), []).append(str(offset))
        own["sent"] = {partition: " ".join(offsets) for partition, offsets in by_partition.items()}

    def _confirm_lease(self, own: Document) -> None:
        if own.get("sending", {}).get("until") != self._until:
            raise SourceError(f'Another task has taken over the dead letters of "{self._batch}". Try again.')


def _sent(own: Document) -> set[Origin]:
    return {(int(at), int(offset)) for at, offsets in own.get("sent", {}).items() for offset in offsets.split()}


def _spans_around(origins: Sequence[Origin]) -> list[Span]:
    spans: list[Span] = []
    for partition, offset in origins:
        if spans and spans[-1].partition == partition and offset - spans[-1].end < _WORTH_A_SEEK:
            spans[-1] = spans[-1]._replace(end=offset + 1)
        else:
            spans.append(Span(partition, offset, offset + 1))
    return spans
