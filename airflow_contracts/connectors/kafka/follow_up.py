"""What follows a batch's result: dead letters, later tries of early messages, and the group's offsets.

Each step may be taken again, and by any later batch, so a crash leaves nothing undone.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from airflow_contracts.base.errors import GateError
from airflow_contracts.connectors.bookkeeping import Document
from airflow_contracts.connectors.kafka.claims import Claim, Claims
from airflow_contracts.connectors.kafka.cluster import Cluster
from airflow_contracts.connectors.kafka.dead_letters import DeadLetters
from airflow_contracts.contract import Contract

INTERVALS = (timedelta(minutes=1), timedelta(minutes=10), timedelta(hours=1))
"""Before each new try of a message that may just be early."""


class FollowUp:
    def __init__(self, topic: str, cluster: Cluster, claims: Claims, contract: Contract) -> None:
        self._topic = topic
        self._cluster = cluster
        self._claims = claims
        self._books = claims.books
        self._contract = contract
        self._notices: list[str] = []

    def after(self, own: Claim) -> list[str]:
        """Gives what a person should know. A fault here must not keep the batch's good rows from the next task."""
        if self._succeeds(partial(self._close, self._books.batch, own)):
            self._succeeds(self._close_others)
        self._succeeds(self._try_those_due)
        self._succeeds(self._commit)
        return self._notices

    def _succeeds(self, step: Callable[[], None]) -> bool:
        try:
            step()
        except GateError as error:
            self._notices.append(f"{error} The next batch tries that again.")
            return False
        return True

    def _close_others(self) -> None:
        for batch, claim in self._claims.with_results().items():
            self._close(batch, claim)

    def _close(self, batch: str, claim: Claim) -> None:
        self._claims.keep(batch, claim)
        wait = self._dead_letter(batch)
        report = self._books.result(batch)
        has_records = bool(report and report.rows and report.rows.total > report.tombstones)

        def close(state: Document) -> None:
            state["open"].pop(batch, None)
            state["has_records"] = state.get("has_records") or has_records
            if wait:
                state["early"].setdefault(batch, (self._now + wait).isoformat())

        self._books.change(self._claims.of_topic, close)

    def _try_those_due(self) -> None:
        for batch, due in self._books.read(self._claims.of_topic)["early"].items():
            if self._is_due(due):
                self._succeeds(partial(self._try_again, batch))

    def _try_again(self, batch: str) -> None:
        def take_turn(state: Document) -> bool:
            """So that of two runs at once only one tries. If it fails, another does later."""
            if batch not in state["early"] or not self._is_due(state["early"][batch]):
                return False
            state["early"][batch] = (self._now + INTERVALS[1]).isoformat()
            return True

        if not self._books.change(self._claims.of_topic, take_turn):
            return
        document = self._claims.of_batch(batch)
        number = self._books.read(document).get("tries", 0) + 1
        if number <= len(INTERVALS):
            self._notices += self._books.try_again(batch, number)
            self._books.change(document, lambda own: own.update(tries=max(number, own.get("tries", 0))))
        wait = self._dead_letter(batch)

        def schedule(state: Document) -> None:
            state["early"].pop(batch, None)
            if wait:
                state["early"][batch] = (self._now + wait).isoformat()

        self._books.change(self._claims.of_topic, schedule)

    def _dead_letter(self, batch: str) -> timedelta | None:
        """Gives how long the messages that may be early are to wait, if there are any."""
        own = self._books.read(self._claims.of_batch(batch))
        claim = Claim.of(own["claim"])
        tries = own.get("tries", 0)
        bad = []
        wait = None
        for refused in self._books.refused(batch, only_early=not claim.dead_letter):
            if refused.may_be_early and tries < len(INTERVALS):
                wait = INTERVALS[tries]
            elif claim.dead_letter and not refused.is_published:
                bad.append(refused)
        self._notices += DeadLetters(self._cluster, self._claims, self._contract, self._topic, batch).send(claim, bad)
        return wait

    @property
    def _now(self) -> datetime:
        """Not the past time of a run that catches up, or a few such runs would use up every try within seconds."""
        return max(self._books.as_of, datetime.now(UTC))

    def _is_due(self, due: str) -> bool:
        return datetime.fromisoformat(due) <= self._now

    def _commit(self) -> None:
        if offsets := self._claims.unread(self._cluster.extent(self._topic)):
            self._cluster.commit(self._topic, offsets)
