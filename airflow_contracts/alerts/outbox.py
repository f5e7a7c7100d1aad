"""Undelivered messages. Each is removed only after its channel has accepted it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from airflow_contracts.alerts.message import Message
from airflow_contracts.alerts.recipients import Recipient

LEASE = timedelta(minutes=15)
"""How long a task has to deliver a letter that it took. After that, another task may take it."""


@dataclass
class Letter:
    """One queued message to one recipient."""

    id: str
    recipient: str
    message: Message
    rules: list[str]
    taken_at: datetime | None = None

    @property
    def is_good_news(self) -> bool:
        """A recovery, or a notice that data flows again. That notice has no rules, so no mute hides it."""
        return self.message.state == "recovered" or not self.rules

    def is_taken(self, now: datetime) -> bool:
        return self.taken_at is not None and now - self.taken_at < LEASE


@dataclass
class Outbox:
    letters: list[Letter] = field(default_factory=list)

    def post(self, letter: Letter, recipient: Recipient, now: datetime) -> None:
        """A new alert replaces unsent ones. Good news queues behind them, but cancels an unsent page."""

        def outdated(waiting: Letter) -> bool:
            if waiting.recipient != letter.recipient or waiting.is_taken(now):
                return False
            if "warning" in (letter.message.state, waiting.message.state):
                return letter.message.state == waiting.message.state and set(waiting.rules) <= set(letter.rules)
            if "columns_changed" in (letter.message.state, waiting.message.state):
                return letter.message.state == waiting.message.state
            return not letter.is_good_news or recipient.route.pages

        self.letters = [*(waiting for waiting in self.letters if not outdated(waiting)), letter]

    def drop(self, recipient: Recipient, unwanted: Callable[[Letter], bool]) -> None:
        self.letters = [letter for letter in self.letters if letter.recipient != recipient.key or not unwanted(letter)]

    def keep_only(self, is_known: Callable[[str], bool]) -> None:
        self.letters = [letter for letter in self.letters if is_known(letter.recipient)]

    def take(self, now: datetime, wanted: Callable[[Letter], bool]) -> list[Letter]:
        """The first letter for each recipient, so that an alert and its recovery cannot overtake each other."""
        firsts = {letter.recipient: letter for letter in reversed(self.letters)}.values()
        taken = [letter for letter in self.letters if letter in firsts and not letter.is_taken(now) and wanted(letter)]
        for letter in taken:
            letter.taken_at = now
        return taken

    def settle(self, delivered: Collection[str], failed: Collection[str]) -> None:
        self.letters = [letter for letter in self.letters if letter.id not in delivered]
        for letter in self.letters:
            if letter.id in failed:
                letter.taken_at = None
