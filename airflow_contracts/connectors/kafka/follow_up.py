"""What follows a batch's result: dead letters, later tries of early messages, and the group's offsets.

Each step may be taken again, and by any later batch, so a crash leaves nothing undone.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

from airflow_contracts.base.errors import GateError, StoreError
from airflow_contracts.base.report import Report
from airflow_contracts.connectors.bookkeeping import Refused
from airflow_contracts.connectors.kafka.claims import Claim, Claims, TopicState
from airflow_contracts.connectors.kafka.cluster import Cluster
from airflow_contracts.connectors.kafka.dead_letters import DeadLetters
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.structure import Record

INTERVALS = (timedelta(minutes=1), timedelta(minutes=10), timedelta(hours=1))
"""Before each new try of a message that may just be early."""


@dataclass
class _Plan:
    """What is to become of a batch's quarantined messages."""

    claim: Claim
    letters: list[Refused] = field(default_factory=list)
    wait: timedelta | None = None
    """Before the next try, if some may be early."""
    withholds: bool = False
    """Whether some are bad, but still in the table. The claim then stays open, so that later batches look again."""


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

    def _succeeds(self, step: Callable[[], None], fault: type[GateError] = GateError) -> bool:
        try:
            step()
        except fault as error:
            self._notices.append(f"{error} The next batch tries that again.")
            return False
        return True

    def _close_others(self) -> None:
        """A fault of the brokers would be the same for each, and slow, so it ends the loop."""
        for batch, claim in self._claims.with_results().items():
            if batch != self._books.batch:
                self._succeeds(partial(self._close, batch, claim), StoreError)

    def _close(self, batch: str, claim: Claim) -> None:
        self._claims.keep(batch, claim)
        plan = self._plan(batch)
        has_records = _has_readable_records(self._books.result(batch))

        def schedule(state: TopicState) -> None:
            state["has_records"] = state.get("has_records") or has_records
            if plan.wait:
                state["early"].setdefault(batch, (self._now + plan.wait).isoformat())

        def close(state: TopicState) -> None:
            schedule(state)
            state["open"].pop(batch, None)
            if plan.withholds:
                state["open"][batch] = claim.open_since(self._now)

        if plan.letters:  # first, since sending may fail for days
            self._claims.change(schedule)
        self._send(batch, plan)
        self._claims.change(close)

    def _try_those_due(self) -> None:
        for batch, due in self._claims.read()["early"].items():
            if self._is_due(due):
                self._succeeds(partial(self._try_again, batch))

    def _try_again(self, batch: str) -> None:
        def take_turn(state: TopicState) -> bool:
            """So that of two runs at once only one tries. If it fails, another does later."""
            if batch not in state["early"] or not self._is_due(state["early"][batch]):
                return False
            state["early"][batch] = (self._now + INTERVALS[1]).isoformat()
            return True

        if not self._claims.change(take_turn):
            return
        document = self._claims.of_batch(batch)
        number = self._books.read(document).get("tries", 0) + 1
        if number <= len(INTERVALS):
            self._notices += self._books.try_again(batch, number)
            self._books.change(document, lambda own: own.update(tries=max(number, own.get("tries", 0))))
        plan = self._plan(batch)
        self._send(batch, plan)

        def schedule(state: TopicState) -> None:
            state["early"].pop(batch, None)
            if plan.wait:
                state["early"][batch] = (self._now + plan.wait).isoformat()
            if plan.withholds:
                state["open"][batch] = plan.claim.open_since(self._now)

        self._claims.change(schedule)

    def _plan(self, batch: str) -> _Plan:
        own = self._books.read(self._claims.of_batch(batch))
        plan = _Plan(Claim.of(own["claim"]))
        tries = own.get("tries", 0)
        for refused in self._books.refused(batch, only_early=not plan.claim.dead_letter):
            if refused.may_be_early and tries < len(INTERVALS):
                plan.wait = INTERVALS[tries]
            elif plan.claim.dead_letter and refused.is_published:
                plan.withholds = True
            elif plan.claim.dead_letter:
                plan.letters.append(refused)
        return plan

    def _send(self, batch: str, plan: _Plan) -> None:
        sender = DeadLetters(self._cluster, self._claims, self._contract, self._topic, batch)
        self._notices += sender.send(plan.claim, plan.letters)

    @property
    def _now(self) -> datetime:
        """Not the past time of a run that catches up, or a few such runs would use up every try within seconds."""
        return max(self._books.as_of, datetime.now(UTC))

    def _is_due(self, due: str) -> bool:
        return datetime.fromisoformat(due) <= self._now

    def _commit(self) -> None:
        if offsets := self._claims.unread(self._cluster.extent(self._topic)):
            self._cluster.commit(self._topic, offsets)


def _has_readable_records(report: Report | None) -> bool:
    if report is None or report.rows is None:
        return False
    malformed = sum(rule.count or 0 for rule in report.rules if rule.id == Record.id)
    return report.rows.total > report.tombstones + malformed
