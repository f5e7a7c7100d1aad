"""Records an event in its incident, and sends the alerts that are due. Nothing here can change a verdict."""

import secrets
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from airflow_contracts.alerts.cases import STORED_CASE, Case, Trouble, case_folder, cases_in, read_case
from airflow_contracts.alerts.compose import Composer
from airflow_contracts.alerts.events import FAULT, Event, Subject
from airflow_contracts.alerts.incident import Occasion
from airflow_contracts.alerts.message import Message
from airflow_contracts.alerts.mutes import Mute, active_mutes, unmuted
from airflow_contracts.alerts.outbox import Letter
from airflow_contracts.alerts.recipients import Recipient, recipients_of
from airflow_contracts.alerts.teams import DEFAULT, Route, Teams, teams_beside
from airflow_contracts.base.errors import ContractError, GateError, StoreError
from airflow_contracts.base.wording import listed, moment
from airflow_contracts.contract.rules.structure import ExtraColumns
from airflow_contracts.store import versioned
from airflow_contracts.store.contacts import note_contacts
from airflow_contracts.store.layout import Store

T = TypeVar("T")


class DeliveryError(Exception):
    """A channel did not take a message. The text is safe to show."""


Send = Callable[[Route, Message, str], None]
"""Takes the route, the message and the incident's key, and raises DeliveryError."""


@dataclass
class Result:
    sent: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unheard: bool = False
    """True if there is an unmuted problem and its owner could not be reached."""

    def __str__(self) -> str:
        told = [f"Told {listed(list(dict.fromkeys(self.sent)))}."] if self.sent else []
        failed = [
            f"Could not tell {failure}; it will be tried again, by the next run at the latest."
            for failure in self.failed
        ]
        nobody = ["Nobody was told."] if self.unheard and not self.sent else []
        return " ".join(nobody + told + failed + self.notes)


def close_fallback_incident(store: Store, event: Event) -> Event | None:
    """An unreadable contract's incident is filed under its file's name. Returns the event that closes it, if any."""
    file = event.subject.file
    closing = replace(event, subject=Subject(Path(file).stem, DEFAULT, file), kind="good", report=None)
    if closing.subject.name == event.subject.name:
        return None
    with suppress(StoreError):
        incident = read_case(store, closing).incident
        if incident.failures and incident.rules == [FAULT]:
            return replace(closing, finding="The contract can be read again")
    return None


def dispatch(event: Event, store: Store | None, send: Send, now: datetime, notifiers: Sequence[Route] = ()) -> Result:
    """Without a working store, repeats cannot be detected, so the alert is always sent."""
    notes = []
    if store:
        try:
            return _Dispatch(event, store, send, now, notifiers).run()
        except GateError as error:
            notes.append(f"The incident could not be kept, so this alert may repeat. {error}")
    result = _Dispatch(event, None, send, now, notifiers).run()
    result.notes += notes
    return result


def drain(own: Event, store: Store, send: Send, now: datetime) -> Result:
    """Sends the alerts that the contract's other tasks left undelivered, except those for their own notifiers."""
    result = Result()
    for case in cases_in(store.contract_folder(own.subject.name)):
        sender = case.sender or (case.trouble.origin if case.trouble else None)
        if case.outbox.letters and sender and (event := replace(own, origin=sender)).incident != own.incident:
            _Dispatch(event, store, send, now, ()).deliver_outbox(result)
    return result


class _Dispatch:
    def __init__(
        self, event: Event, store: Store | None, send: Send, now: datetime, notifiers: Sequence[Route]
    ) -> None:
        self._event = event
        self._store = store
        self._send = send
        self._now = now
        self._case_in_memory = Case()
        self._composer = Composer(event, store, now)
        self._mutes: list[Mute] = active_mutes(store, event.subject.name, now) if store else []
        self._rules = unmuted(event.rules, self._mutes)
        try:
            teams = teams_beside(event.subject.file)
            self._teams_problem = None
            self._no_route = teams.no_route(event.subject.owner)
        except ContractError as error:
            teams = Teams({}, Path(event.subject.file))
            self._teams_problem = self._no_route = error.problems[0]
        self._owners_routes = teams.routes_to(event.subject.owner, paging=True)
        self._recipients = {recipient.key: recipient for recipient in recipients_of(event.subject, teams, notifiers)}

    def run(self) -> Result:
        result = Result(notes=self._update_case(self._record))
        unreachable = self.deliver_outbox(result)
        owners = {key for key, r in self._recipients.items() if not r.is_consumer and r.cares_about(self._event)}
        result.unheard = bool(self._rules) and owners <= unreachable
        if self._teams_problem or (result.unheard and not owners):
            result.notes.append(self._no_route)
        if self._event.level:
            self._name_contacts(result)
        return result

    def _name_contacts(self, result: Result) -> None:
        """Whoever looks at a red task needs these, and has no alert with them if none was due."""
        subject = self._event.subject
        if self._owners_routes and not result.sent:
            result.notes.append(f"Reach {subject.owner} by {listed(list(map(str, self._owners_routes)))}.")
        if subject.runbook and not result.sent:
            result.notes.append(f"Runbook: {subject.runbook}")
        if self._store and not self._teams_problem:
            routes = [(route.channel, route.target) for route in self._owners_routes]
            with suppress(StoreError):
                note_contacts(self._store, subject.name, subject.owner, routes)

    def deliver_outbox(self, result: Result) -> set[str]:
        """Returns the recipients that could not be reached."""
        unreachable: set[str] = set()

        def wanted(letter: Letter) -> bool:
            return self._is_unmuted(letter) and letter.recipient in self._recipients.keys() - unreachable

        try:
            while letters := self._update_case(lambda case: case.outbox.take(self._now, wanted)):
                failed = {letter.id for letter in letters if not self._deliver(letter, result)}
                unreachable |= {letter.recipient for letter in letters if letter.id in failed}
                self._settle({letter.id for letter in letters} - failed, failed)
        except StoreError as error:
            if not result.sent:
                raise
            result.notes.append(f"That could not be recorded, so it may be sent again. {error}")
        return unreachable

    def _update_case(self, edit: Callable[[Case], T]) -> T:
        def on_stored(stored: versioned.Document) -> tuple[versioned.Document, T]:
            case = STORED_CASE.validate_python(stored)
            result = edit(case)
            return STORED_CASE.dump_python(case, mode="json") if stored or case != Case() else {}, result

        if self._store is None:
            return edit(self._case_in_memory)
        return versioned.change(case_folder(self._store, self._event), on_stored)

    def _is_known(self, recipient: str) -> bool:
        """Routes in a broken teams.yaml, and other tasks' notifiers, still exist although they cannot be seen here."""
        return bool(self._teams_problem) or recipient in self._recipients or recipient.startswith("notifier")

    def _is_unmuted(self, letter: Letter) -> bool:
        return letter.is_good_news or bool(unmuted(letter.rules, self._mutes))

    def _settle(self, delivered: set[str], failed: set[str]) -> None:
        self._update_case(lambda case: case.outbox.settle(delivered, failed))

    def _record(self, case: Case) -> list[str]:
        """Updates the incident and queues its alerts. Returns the reasons, if any, for sending none."""
        event = self._event
        incident = case.incident
        recipients = list(self._recipients.values())
        incident.record(event, self._now)
        if event.level and event.level == incident.level:
            case.trouble = Trouble(event.subject.name, event.subject.owner, event.origin, event.kind)
        case.outbox.keep_only(self._is_known)
        flowing = incident.flowing_again(recipients)
        for recipient in incident.recoveries(event, self._now, recipients, is_known=self._is_known):
            case.outbox.drop(recipient, lambda letter: not self._is_unmuted(letter))
            self._post(case, "recovered", recipient)
        due = {r: occasion for r in recipients if (occasion := incident.due(event, self._rules, r, self._now))}
        due |= dict.fromkeys(flowing, "flowing")
        allowed = bool(due) and incident.may_alert(event, self._now, opening="opened" in due.values())
        if allowed:
            for recipient, occasion in due.items():
                self._post(case, occasion, recipient)
                incident.mark_told(event, self._rules, recipient, self._now)
        self._report_changed_columns(case, already_shown=allowed)
        self._report_warnings(case, shown_to=due if allowed else ())
        if due:
            return [] if allowed else ["No alert was sent: this task's backfills have used up today's alerts."]
        if event.rules and not self._rules:
            return [f"No alert was sent. {mute}." for mute in self._mutes]
        waiting = {letter.recipient for letter in case.outbox.letters}
        told_at = [told.at for key, told in incident.told.items() if key not in waiting]
        if event.level and told_at:
            return [f"No new alert: {event.subject.owner} was told at {moment(max(told_at))}."]
        return []

    def _report_changed_columns(self, case: Case, *, already_shown: bool) -> None:
        digest = self._event.changed_columns
        incident = case.incident
        if digest is None and self._event.report and incident.columns_seen:
            incident.see_columns(None, self._now)
        if digest is None or not unmuted([ExtraColumns.id], self._mutes):
            return
        if digest not in incident.columns_seen and not already_shown:
            owners = self._unpaged_owners
            if not owners or not incident.may_alert(self._event, self._now, opening=False):
                return
            for recipient in owners:
                self._post(case, "columns_changed", recipient)
        incident.see_columns(digest, self._now)

    def _report_warnings(self, case: Case, shown_to: Container[Recipient]) -> None:
        """``shown_to`` have just been sent an alert, which lists the warnings too."""
        failed = self._event.warnings
        incident = case.incident
        if failed is None:
            return
        incident.see_warnings(failed, self._event.as_of)
        new = unmuted(failed - incident.warned.keys(), self._mutes)
        if not new or not self._unpaged_owners:
            return
        untold = [recipient for recipient in self._unpaged_owners if recipient not in shown_to]
        if untold and not incident.may_alert(self._event, self._now, opening=False):
            return
        for recipient in untold:
            self._queue(case, self._composer.warning(new), recipient, sorted(new))
        incident.warned |= dict.fromkeys(new, self._event.as_of)

    @property
    def _unpaged_owners(self) -> list[Recipient]:
        return [r for r in self._recipients.values() if not r.is_consumer and not r.route.pages]

    def _post(self, case: Case, occasion: Occasion, recipient: Recipient) -> None:
        message = self._composer.message(occasion, recipient, case.incident)
        rules = [ExtraColumns.id] if occasion == "columns_changed" else sorted(self._rules)
        self._queue(case, message, recipient, [] if occasion == "flowing" else rules)

    def _queue(self, case: Case, message: Message, recipient: Recipient, rules: list[str]) -> None:
        case.outbox.post(Letter(secrets.token_hex(8), recipient.key, message, rules), recipient, self._now)
        case.sender = self._event.origin

    def _deliver(self, letter: Letter, result: Result) -> bool:
        recipient = self._recipients[letter.recipient]
        whom = f"{recipient.team} ({recipient.route})"
        try:
            self._send(recipient.route, letter.message, self._event.incident)
        except DeliveryError as error:
            result.failed.append(f"{whom}: {error}")
            return False
        result.sent.append(whom)
        return True
