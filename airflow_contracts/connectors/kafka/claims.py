"""Which batch reads which offsets. Every offset belongs to one batch, whoever else is running.

Once a batch has its result, its claim moves from the topic's state to a document of its own, so that a cleared task
reads the same messages.
"""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import TypedDict, cast

from airflow_contracts.base.errors import SourceError, UsageError
from airflow_contracts.base.secrets import connection_name
from airflow_contracts.base.specs import Topic
from airflow_contracts.connectors.bookkeeping import Bookkeeping, Document, T
from airflow_contracts.connectors.kafka.offsets import Extent, Span, as_position, in_words, shortened, size_of, spans_of

ABANDONED_AFTER = timedelta(hours=1)
"""A batch that has no result so long after its last try began gives its offsets up to the next."""


class TopicState(TypedDict, total=False):
    """Empty until the first claim."""

    topic_id: str
    next: dict[str, int]
    """For each partition, the first offset that no batch has claimed."""
    open: dict[str, Document]
    """By batch, the claims with work left, and when each was last renewed."""
    early: dict[str, str]
    """By batch, when its early messages are next tried."""
    untold: list[str]
    """Notices for the next batch."""
    has_records: bool


@dataclass(frozen=True)
class Claim:
    topic_id: str
    spans: list[Span]
    notices: tuple[str, ...] = ()
    dead_letter: bool = False
    """Whoever finishes the batch's work sends its dead letters, whatever their own settings."""
    is_behind: bool = False
    """Whether newer messages had arrived, and were left for the next batch."""

    @classmethod
    def of(cls, stored: Document) -> "Claim":
        spans = spans_of(stored["spans"])
        return cls(stored["topic_id"], spans, tuple(stored["notices"]), stored["dead_letter"], stored["is_behind"])

    def open_since(self, time: datetime) -> Document:
        return self.stored | {"at": time.isoformat()}

    @property
    def stored(self) -> Document:
        return vars(self) | {"spans": list(map(list, self.spans)), "notices": list(self.notices)}


class Claims:
    def __init__(self, topic: Topic, contract: str, books: Bookkeeping, extent: Callable[[], Extent]) -> None:
        self.books = books
        self._of_topic = (f"{topic.name} {topic.group_of(contract)}",)
        self._topic = topic
        self._contract = contract
        self._extent = extent

    def of_batch(self, batch: str) -> tuple[str, ...]:
        return (*self._of_topic, "batches", batch)

    def read(self) -> TopicState:
        return cast("TopicState", self.books.read(self._of_topic))

    def change(self, edit: Callable[[TopicState], T]) -> T:
        return self.books.change(self._of_topic, lambda document: edit(cast("TopicState", document)))

    def take(self) -> Claim:
        if self.books.is_enforced:
            return self.change(self._claim)
        return self._claim(self.read())

    def confirm(self, claim: Claim) -> None:
        """Just before the commit. It also keeps others from taking the claim over meanwhile."""

        def renew(state: TopicState) -> None:
            held = self._renewed(self.books.batch, state)
            if held is None or held.spans != claim.spans:
                raise SourceError("This batch took so long that a later one has read its messages. Try again.")

        self._refuse_anothers_batch(claim)
        self._refuse_if_lost(claim, self._extent(), [])
        self.change(renew)

    def with_results(self) -> dict[str, Claim]:
        """The open claims whose batches have been judged."""
        claims = {batch: Claim.of(one) for batch, one in self.read().get("open", {}).items()}
        return {batch: claim for batch, claim in claims.items() if self._has_result(batch, claim)}

    def has_records(self) -> bool:
        """Whether any batch of this topic has had a message that could be decoded."""
        return bool(self.read().get("has_records"))

    def keep(self, batch: str, claim: Claim) -> None:
        """Before the claim leaves the open ones."""
        self.books.change(self.of_batch(batch), lambda own: own.update(claim=claim.stored))

    def unread(self, extent: Extent) -> dict[int, int] | None:
        """For each partition, the first offset that no batch has judged. None if none has read this topic."""
        state = self.read()
        if state.get("topic_id") != extent.topic_id:
            return None
        offsets = _next(state)
        for batch, stored in state["open"].items():
            claim = Claim.of(stored)
            if not self._has_result(batch, claim):
                for span in claim.spans:
                    offsets[span.partition] = min(span.start, offsets[span.partition])
        return offsets

    def skip_lost(self, by: str, unreadable: Span | None = None) -> str | None:
        """Give up what the topic no longer has, or else some claimed offsets. Gives what that was."""

        def skip(state: TopicState) -> str | None:
            extent = self._extent()
            waiting = {batch: Claim.of(stored) for batch, stored in state["open"].items()}
            waiting = {batch: claim for batch, claim in waiting.items() if not self._has_result(batch, claim)}
            unread = [span for claim in waiting.values() for span in claim.spans]
            if unreadable:
                if not (named := [part for span in unread if (part := span.within(unreadable)).size]):
                    return None
                lost = in_words(named)
                for batch, claim in waiting.items():
                    rest = (part for span in claim.spans for part in span.without(unreadable))
                    state["open"][batch]["spans"] = list(map(list, rest))
            elif self._is_another_topic(state, extent):
                lost = f"whatever {self._topic.name} held unread before it was made again"
                state.update(TopicState(topic_id=extent.topic_id, next={}))
                state["open"] = {batch: one for batch, one in state["open"].items() if batch not in waiting}
            elif expired := extent.expired([*unread, *extent.after(_next(state))]):
                lost = in_words(sorted(expired))
                state["next"] = {str(at): max(offset, extent.spans[at].start) for at, offset in _next(state).items()}
                for batch, claim in waiting.items():
                    state["open"][batch]["spans"] = list(map(list, extent.kept(claim.spans)))
            else:
                return None
            state["untold"].append(f"{by} gave up {lost}.")
            return lost

        return self.change(skip)

    def _claim(self, state: TopicState) -> Claim:
        # Only after the document is read, or another batch may have claimed offsets beyond it.
        extent = self._extent()
        if held := self._renewed(self.books.batch, state):
            self._refuse_if_lost(held, extent, held.spans)
            return replace(held, dead_letter=held.dead_letter or self._topic.dead_letter)
        self._refuse_anothers_batch(None)
        if not state:
            state.update(TopicState(topic_id=extent.topic_id, next={}, open={}, early={}, untold=[]))
        if self._is_another_topic(state, extent):
            raise self._made_again()
        notices = state["untold"]
        spans = self._abandoned(state, notices)
        arrived = extent.after(_next(state))
        self._refuse_if_lost(Claim(extent.topic_id, spans), extent, [*spans, *arrived])
        new = shortened(arrived, self._topic.max_messages - size_of(spans))
        spans = sorted(span for span in (*spans, *new) if span.size)
        claim = Claim(extent.topic_id, spans, tuple(notices), self._topic.dead_letter, size_of(new) < size_of(arrived))
        state.update(TopicState(next={str(span.partition): span.end for span in new}, untold=[]))
        state["open"][self.books.batch] = claim.open_since(_now())
        return claim

    def _renewed(self, batch: str, state: TopicState) -> Claim | None:
        if stored := state.get("open", {}).get(batch):
            stored["at"] = _now().isoformat()
        stored = stored or self.books.read(self.of_batch(batch)).get("claim")
        return Claim.of(stored) if stored else None

    def _abandoned(self, state: TopicState, notices: list[str]) -> list[Span]:
        spans: list[Span] = []
        for batch, stored in list(state["open"].items()):
            claim = Claim.of(stored)
            is_old = _now() - datetime.fromisoformat(stored["at"]) >= ABANDONED_AFTER
            fits = not spans or size_of([*spans, *claim.spans]) <= self._topic.max_messages
            if is_old and fits and not self._has_result(batch, claim):
                spans += claim.spans
                notices += claim.notices
                if claim.spans:
                    notices.append(f'It also has the messages of "{batch}", which never got a result.')
                del state["open"][batch]
        return spans

    def _has_result(self, batch: str, claim: Claim) -> bool:
        report = self.books.result(batch)
        if report is None or report.position != as_position(claim.spans):
            return False
        return [source.rpartition("/")[2] for source in report.sources] == [self._topic.name]

    def _refuse_anothers_batch(self, claim: Claim | None) -> None:
        """A new result would take the earlier one's rows out of the table, and nothing would read them again."""
        batch = self.books.batch
        if self.books.is_enforced and self.books.result(batch) and not (claim and self._has_result(batch, claim)):
            raise UsageError(
                f'The batch "{batch}" was checked on another source or group, and that result stands. '
                "Give this check another batch id."
            )

    def _is_another_topic(self, state: TopicState, extent: Extent) -> bool:
        """Offsets also go back where a broker has lost messages, or has no ids for its topics."""
        read = (Span(partition, offset, offset) for partition, offset in _next(state).items())
        return state["topic_id"] != extent.topic_id or not extent.reaches(read)

    def _refuse_if_lost(self, claim: Claim, extent: Extent, needed: list[Span]) -> None:
        is_same = claim.topic_id == extent.topic_id and extent.reaches(claim.spans)
        if is_same and not extent.expired(needed):
            return
        if self._has_result(self.books.batch, claim):
            raise cannot_check_again(self._topic, self.books.batch)
        if not is_same:
            raise self._made_again()
        raise UsageError(
            f"{self._topic.name} has deleted messages that no batch has judged: {in_words(extent.expired(needed))}. "
            f"Ask its producer to send them again, and raise its retention. To go on without them, run: {self._command}"
        )

    def _made_again(self) -> UsageError:
        return UsageError(
            f"{self._topic.name} was deleted and made again, or has lost messages, so whatever it held unread is gone. "
            f"If it is another cluster's topic, give it a group of its own. To read it from its beginning, run: "
            f"{self._command}"
        )

    @property
    def _command(self) -> str:
        topic = self._topic
        words = [self._contract, "--topic", topic.name, "--conn-id", connection_name(topic.conn_id)]
        words += ["--group", topic.group] if topic.group else []
        if "://" in topic.conn_id:
            return f"airflow-contracts skip-lost {shlex.join(words)} --store DIR --by NAME"
        return f"airflow contracts skip-lost {shlex.join(words)} --by NAME"


def cannot_check_again(topic: Topic, batch: str) -> UsageError:
    return UsageError(
        f'{topic.name} no longer has all the messages of "{batch}", so that batch cannot be checked again. '
        "Nothing is lost: its result stands, and its rows can still be replayed and loaded."
    )


def _next(state: TopicState) -> dict[int, int]:
    return {int(partition): offset for partition, offset in state["next"].items()}


def _now() -> datetime:
    return datetime.now(UTC)
