"""An alert, independent of any channel. Its texts are plain, and each is on one line."""

import re
from dataclasses import dataclass
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

State = Literal["failed", "stale", "fault", "partial", "late", "columns_changed", "warning", "recovered"]

_MARKUP = re.compile(r"<(?=[^\s=>])")


@dataclass(frozen=True)
class Finding:
    rule: str
    blocks: bool
    count: int
    message: str
    samples: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Message:
    state: State
    contract: str
    owner: str
    batch: str | None
    subject: str
    summary: tuple[str, ...]
    findings: tuple[Finding, ...] = ()
    facts: tuple[tuple[str, str], ...] = ()
    links: tuple[tuple[str, str], ...] = ()
    commands: tuple[tuple[str, str], ...] = ()
    """Facts, links and commands each come with a label."""
    footnote: str | None = None
    environment: str | None = None

    @property
    def text(self) -> str:
        """Plain text. The channel is unknown, so any < that could open a tag or a mention is replaced."""
        findings = [
            f"- {f.rule}: {f.message}" + (f" ({'; '.join(f.samples)})" if f.samples else "") for f in self.findings
        ]
        labelled = [f"{label}: {value}" for label, value in (*self.facts, *self.links, *self.commands)]
        lines = [self.subject, *self.summary, *findings, *labelled, *filter(None, [self.footnote])]
        return _MARKUP.sub("\u2039", "\n".join(lines))

    @property
    def html(self) -> str:
        templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
        return templates.get_template("mail.html").render(message=self)
