"""What follows a batch's result: dead letters, later tries of early messages, and the group's offsets.

Each step may be taken again, and by any later batch, so a crash leaves nothing undone.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from airflow_contracts.base.errors import GateError
from airflow_contracts.base.specs import Topic
from airflow_contracts.connectors.bookkeeping import Document
from airflow_contracts.connectors.kafka.claims import Claim, Claims
from airflow_contracts.connectors.kafka.cluster import Cluster
from airflow_contracts.connectors.kafka.dead_letters import DeadLetters
from airflow_contracts.contract import Contract

INTERVALS = (timedelta(minutes=1), timedelta(minutes=10), timedelta(hours=1))
"""Before each new try of a message that may just be early."""


class Settling:
    def __init__(self, topic: Topic, cluster: Cluster, claims: Claims, contract: Contract) -> None:
        self._topic = topic
        self._cluster = cluster
        self._claims = claims
        self._books = claims.books
        self._contract = contract

    def after(self, own: Claim) -> list[str]:
        """Gives what a person should know. Trouble with another batch must not hold this one's rows back."""
        notices = self._close(self._books.batch, own)
        for batch, claim in self._claims.with_results().items():
            notices += _or_its_fault(partial(self._close, batch, claim))
        for batch, due in self._books.read(self._claims.of_topic)["early"].items():
            if self._is_due(due):
                notices += _or_its_fault(partial(self._try_again, batch))
        return notices + _or_its_fault(self._commit)

    def _close(self, batch: str, claim: Claim) -> list[str]:
        self._claims.keep(batch, claim)
        notices, wait = self._dead_letter(batch)

        def close(state: Document) -> None:
            state["open"].pop(batch, None)
            if wait:
                state["early"].setdefault(batch, (self._books.as_of + wait).isoformat())

        self._books.change(self._claims.of_topic, close)
        return notices

    def _try_again(self, batch: str) -> list[str]:
        def take_turn(state: Document) -> bool:
            """So that of two runs at once only one tries. If it fails, another does a little later."""
            if batch not in state["early"] or not self._is_due(state["early"][batch]):
                return False
            state["early"][batch] = (self._books.as_of + INTERVALS[0]).isoformat()
            return True

        if not self._books.change(self._claims.of_topic, take_turn):
            return []
        notices = []
        number = self._books.read(self._claims.of_batch(batch)).get("tries", 0) + 1
        if number <= len(INTERVALS):
            notices += self._books.try_again(batch, number)
            self._books.change(self._claims.of_batch(batch), lambda own: own.update(tries=number))
        sent, wait = self._dead_letter(batch)

        def schedule(state: Document) -> None:
            state["early"].pop(batch, None)
            if wait:
                state["early"][batch] = (self._books.as_of + wait).isoformat()

        self._books.change(self._claims.of_topic, schedule)
        return notices + sent

    def _dead_letter(self, batch: str) -> tuple[list[str], timedelta | None]:
        """Also gives how long the messages that may be early are to wait, if there are any."""
        own = self._books.read(self._claims.of_batch(batch))
        tries = own.get("tries", 0)
        bad = []
        wait = None
        for refused in self._books.refused(batch):
            if refused.may_be_early and tries < len(INTERVALS):
                wait = INTERVALS[tries]
            elif self._topic.dead_letter:
                bad.append(refused)
        letters = DeadLetters(self._cluster, self._claims, self._contract, self._topic.name, batch)
        return letters.send(Claim.of(own["claim"]), bad), wait

    def _is_due(self, due: str) -> bool:
        return datetime.fromisoformat(due) <= self._books.as_of

    def _commit(self) -> list[str]:
        if offsets := self._claims.unread(self._cluster.extent(self._topic.name)):
            self._cluster.commit(self._topic.name, offsets)
        return []


def _or_its_fault(step: Callable[[], list[str]]) -> list[str]:
    try:
        return step()
    except GateError as error:
        return [f"{error} A later batch tries that again."]
