"""Words each alert, so that one message is enough to act on."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from airflow_contracts.alerts.events import Event, Level
from airflow_contracts.alerts.incident import BACKFILL_ALERTS, Incident, Occasion, is_backfill
from airflow_contracts.alerts.message import Finding, Message, State
from airflow_contracts.alerts.recipients import Recipient
from airflow_contracts.base.commands import WHOEVER_RUNS_IT, command_line
from airflow_contracts.base.report import RuleResult
from airflow_contracts.base.wording import counted, listed, moment, printable, shortened
from airflow_contracts.store.history import published_reports
from airflow_contracts.store.layout import Store
from airflow_contracts.store.timeline import Timeline

# These keep a message within Slack's 50 blocks and PagerDuty's 512 KB.
MAX_FINDINGS = 15
MAX_SAMPLES = 3
MAX_LINE = 1000

_HEADLINES: dict[State, str] = {
    "failed": "failed batch",
    "stale": "stale data",
    "fault": "could not be checked",
    "partial": "partial batch",
    "late": "late data",
    "columns_changed": "columns changed",
    "recovered": "recovered",
}
_CONSEQUENCES = {
    "stale": "Nothing new has been published.",
    "late": "This is a warning: nobody has been paged.",
    "fault": "Nothing was published: the task failed before it reached a verdict.",
}
_LAGGING = "Messages have waited in its topic for longer than its contract promises."
_FLOWING = "Data is flowing again, though not every promise is kept yet."
_HEADLINE_SUFFIXES = {"reminder": " (reminder)", "worse": " (worse)"}


@dataclass
class Composer:
    event: Event
    store: Store | None
    now: datetime

    def message(self, occasion: Occasion, recipient: Recipient, incident: Incident) -> Message:
        if occasion == "recovered":
            return self._recovery(incident)
        event = self.event
        if occasion == "flowing":
            return self._flowing_again(incident)
        state: State = "columns_changed" if occasion == "columns_changed" or event.kind == "good" else event.kind
        facts = self._facts(incident if occasion in _HEADLINE_SUFFIXES else None)
        message = self._base_message(state, _HEADLINES[state] + _HEADLINE_SUFFIXES.get(occasion, ""), facts)
        return self._for_consumer(message) if recipient.is_consumer else self._for_owner(message)

    def warning(self, rule_ids: Collection[str]) -> Message:
        """For the owner, in the words of the rules themselves."""
        report = self.event.report
        failures = [rule for rule in report.failures if rule.id in rule_ids] if report else []
        headline = f"warning ({_line(listed([rule.id for rule in failures], 1), 60)})"
        message = self._for_owner(self._base_message("warning", headline, self._facts(None, sorted(rule_ids))))
        more = [f"These are the first {MAX_FINDINGS} of {len(failures):,} warnings."] * (len(failures) > MAX_FINDINGS)
        return replace(
            message,
            summary=(message.summary[0], _CONSEQUENCES["late"], *more),
            findings=tuple(map(_finding, failures[:MAX_FINDINGS])),
        )

    def _base_message(self, state: State, headline: str, facts: Iterable[tuple[str, str | None]]) -> Message:
        subject = self.event.subject
        report = self.event.report
        links = (
            ("See what was found", self.event.page),
            ("Open the task", self.event.link),
            ("Runbook", subject.runbook),
        )
        where = f" in {subject.environment}" if subject.environment else ""
        return Message(
            state=state,
            contract=subject.name,
            owner=subject.owner,
            batch=report.batch if report else None,
            subject=f"{_line(subject.name, 80)}{where}: {headline}, contact {_line(subject.owner, 40)}",
            summary=(),
            facts=_labelled(facts),
            links=tuple((label, url) for label, url in links if url),
            environment=subject.environment,
        )

    def _for_owner(self, message: Message) -> Message:
        event = self.event
        report = self.event.report
        failures = report.failures if report else []
        if report:
            summary = [report.whereabouts, report.summary]
        else:
            summary = [_LAGGING if event.is_only_lag else _CONSEQUENCES[event.kind], f"{event.finding}."]
        if len(failures) > MAX_FINDINGS:
            summary.append(f"These are the first {MAX_FINDINGS} of {len(failures):,} broken rules.")
        places = [place for place in report.places if place[0] != "Accepted"] if report else []
        return replace(
            message,
            summary=tuple(map(_line, summary)),
            findings=tuple(map(_finding, failures[:MAX_FINDINGS])),
            facts=message.facts + _labelled([("Source", listed(event.sources, 3)), *places]),
            commands=self._commands() if message.state not in ("columns_changed", "warning") else (),
            footnote=self._footnote(message.state),
        )

    def _for_consumer(self, message: Message) -> Message:
        """Consumers get no values from the data: neither samples nor a batch rule's observed value."""
        subject = self.event.subject
        report = self.event.report
        broken = [rule for rule in report.failures if rule.blocks][:MAX_FINDINGS] if report else []
        why = _LAGGING if self.event.is_only_lag else "Its newest data is older than its contract promises."
        what = report.whereabouts if report else why
        after = f"You get this as a consumer of {subject.name}. You will be told when it recovers."
        return replace(
            message,
            summary=(what,),
            findings=tuple(Finding(_line(rule.id), True, rule.count, _extent(rule)) for rule in broken),
            footnote=_line(after),
        )

    def _flowing_again(self, incident: Incident) -> Message:
        """The incident stays open, so the message's state is the lesser problem that remains."""
        state: State = "late" if self.event.kind == "late" else "partial"
        message = self._base_message(state, f"data flows again ({_HEADLINES[state]})", self._facts(incident))
        if not self.event.level:  # the remaining problem is another mapped instance's
            return replace(message, summary=self._recovery(incident).summary)
        message = self._for_owner(message)
        return replace(message, summary=(_FLOWING, *message.summary))

    def _recovery(self, incident: Incident) -> Message:
        report = self.event.report
        summary = [report.whereabouts if report else f"{self.event.finding}."]
        if incident.level > Level.GOOD:
            summary.insert(0, _FLOWING)
        if (waiting := self._quarantined_batches) is not None:
            summary.append(f"{counted(waiting, 'batch is', 'batches are')} still in quarantine.")
        facts = [
            ("Batch", report.batch if report else None),
            ("Trouble began", moment(incident.opened_at) if incident.opened_at else None),
            ("What was broken", listed(incident.rules)),
        ]
        return replace(
            self._base_message("recovered", _HEADLINES["recovered"], facts), summary=tuple(map(_line, summary))
        )

    def _facts(self, ongoing: Incident | None, rule_ids: Sequence[str] = ()) -> list[tuple[str, str | None]]:
        event = self.event
        return [
            ("Waiting for it" if event.level == Level.STOPPED else "Used by", listed(event.subject.consumers, 20)),
            ("Who uses the columns", self._users(rule_ids)),
            ("Last good batch", self._last_good),
            ("Open since", moment(ongoing.opened_at) if ongoing and ongoing.opened_at else None),
            ("This batch", event.report.batch) if event.report else ("As of", moment(event.as_of)),
        ]

    def _users(self, rule_ids: Sequence[str]) -> str:
        """Of the columns that these rules read, or by default the broken ones."""
        report = self.event.report
        broken = [rule.id for rule in report.failures] if report else []
        users = self.event.subject.users_of(rule_ids or broken)
        return "; ".join(f"{column}: {listed(teams) or 'no consumer'}" for column, teams in users.items())

    @cached_property
    def _last_good(self) -> str | None:
        if self.store is None:
            return None
        report = self.event.report
        last = next(
            (
                r
                for r in published_reports(self.store, self.event.subject.name)
                if not report or r.batch != report.batch
            ),
            None,
        )
        if last is None:
            return "none yet"
        return f"{last.batch} ({last.verdict}, as of {moment(datetime.fromisoformat(last.as_of))})"

    @cached_property
    def _quarantined_batches(self) -> int | None:
        if self.store is None:
            return None
        return Timeline(self.store.contract_folder(self.event.subject.name)).total("unresolved")

    def _commands(self) -> tuple[tuple[str, str], ...]:
        """Commands use the contract's name, since its path differs between machines."""
        event = self.event
        origin = self.event.origin
        mute = ["contracts", "mute", event.subject.name, "--for", "4h", "--by", WHOEVER_RUNS_IT]
        mute += ["--reason", "Looking into its alert"]
        if event.report or event.sources or event.kind == "fault":
            when = "Once the cause is fixed" if event.kind == "fault" else "Once the source is fixed"
            step = (
                f"{when}, run it again",
                [event.clearing_group, "clear", origin.dag_id, "--run-id", origin.run_id, "--yes"],
            )
        else:
            step = ("See whether its DAG is paused", ["dags", "list", "--columns", "dag_id,is_paused"])
        steps = [step, ("To silence this meanwhile", mute)]
        if (report := event.report) and report.quarantine:
            batch_arguments = [event.subject.name, "--batch", report.batch]
            # Running a partial batch again would publish its good rows a second time.
            if report.is_published:
                steps[0] = (
                    "To repair them in every batch, add --where and --set to",
                    ["contracts", "replay", event.subject.name, "--all", "--dry-run"],
                )
            steps.insert(0, ("To see the bad rows", ["contracts", "quarantine", "show", *batch_arguments]))
        return tuple((label, command_line("airflow", *words)) for label, words in steps)

    def _footnote(self, state: State) -> str:
        if is_backfill(self.event, self.now):
            return f"This run is for a past time. Such runs of one task send at most {BACKFILL_ALERTS} alerts a day."
        if state == "columns_changed":
            return "This is said once. If the change is meant, put it in the contract."
        if state == "warning":
            return "This is said once, however long it lasts."
        return "You will hear again if it gets worse, if it lasts 24 hours, and when it recovers."


def _line(text: str, limit: int = MAX_LINE) -> str:
    return shortened(printable(text), limit)


def _labelled(facts: Iterable[tuple[str, str | None]]) -> tuple[tuple[str, str], ...]:
    return tuple((label, _line(fact)) for label, fact in facts if fact)


def _finding(rule: RuleResult) -> Finding:
    samples = tuple(_line(str(sample)) for sample in rule.samples[:MAX_SAMPLES])
    return Finding(_line(rule.id), rule.blocks, rule.count, _line(rule.message), samples)


def _extent(rule: RuleResult) -> str:
    return f"Broken by {counted(rule.count, 'row') if rule.samples else 'the batch as a whole'}"
