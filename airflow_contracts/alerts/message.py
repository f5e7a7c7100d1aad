"""An alert, before it takes the form of any channel."""

from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from airflow_contracts.contract import Contract
from airflow_contracts.report import Report, RuleResult
from airflow_contracts.wording import printable


@dataclass(frozen=True)
class Message:
    headline: str
    summary: str
    facts: tuple[tuple[str, str], ...]
    rules: tuple[RuleResult, ...] = ()
    link: str | None = None

    @property
    def subject(self) -> str:
        return printable(self.headline)

    def html(self) -> str:
        templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
        return templates.get_template("mail.html").render(message=self)


def about_batch(report: Report, link: str | None) -> Message:
    places = (("Quarantine", report.quarantine), ("Held source", report.held_source))
    facts = (("Rows", report.whereabouts), ("Batch", report.batch), *((name, path) for name, path in places if path))
    headline = f"{report.contract}: {report.verdict} batch, contact {report.owner}"
    return Message(headline, report.summary, facts, tuple(report.failures), link)


def about_staleness(contract: Contract, finding: str, source: str, link: str | None) -> Message:
    facts = (("Rows", "Nothing was published."), ("Source", source))
    return Message(f"{contract.name}: stale data, contact {contract.owner}", f"{finding}.", facts, link=link)
