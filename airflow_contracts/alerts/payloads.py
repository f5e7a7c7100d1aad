"""A message in the form that each service takes, within that service's limits."""

import html
import re
from dataclasses import asdict
from typing import Any

from airflow_contracts.alerts.message import Message
from airflow_contracts.base.wording import shortened

WEBHOOK_FORMAT = 1
SLACK_HEADER = 150
SLACK_TEXT = 3000
PAGERDUTY_SUMMARY = 1024
_PAGERDUTY_NAME = 255


def slack_payload(message: Message) -> dict[str, Any]:
    """Users' text goes in plain_text blocks, where Slack interprets no formatting, link or mention."""
    blocks: list[dict[str, Any]] = [
        {"type": "header", "text": _plain(message.subject, SLACK_HEADER)},
        {"type": "section", "text": _plain("\n".join(message.summary))},
    ]
    for finding in message.findings:
        blocks.append(
            {"type": "section", "text": _plain(f"{'✖' if finding.blocks else '▲'} {finding.rule}: {finding.message}")}
        )
        if finding.samples:
            blocks.append({"type": "context", "elements": [_plain("  ·  ".join(finding.samples))]})
    if message.facts:
        blocks.append({"type": "section", "text": _plain("\n".join(f"{name}: {fact}" for name, fact in message.facts))})
    links = [f"<{_escaped(url).replace('|', '%7C')}|{label}>" for label, url in message.links]
    commands = [f"{label}:\n```{_escaped(command)}```" for label, command in message.commands if "```" not in command]
    marked_up = [text for text in ("  ·  ".join(links), *commands) if 0 < len(text) <= SLACK_TEXT]
    blocks += [{"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}} for text in marked_up]
    if message.footnote:
        blocks.append({"type": "context", "elements": [_plain(message.footnote)]})
    return {"text": _plain(message.subject)["text"], "blocks": blocks, "unfurl_links": False}


def pagerduty_event(message: Message, incident: str) -> dict[str, Any]:
    """The arguments of the hook's ``send_event``."""
    details = {f.rule: " | ".join((f.message, *f.samples)) for f in message.findings}
    return {
        "action": "resolve" if message.state == "recovered" else "trigger",
        "dedup_key": incident,
        "summary": shortened(" ".join((f"{message.subject}.", *message.summary)), PAGERDUTY_SUMMARY),
        "severity": "info" if message.state == "recovered" else "error",
        "source": shortened(message.contract, _PAGERDUTY_NAME),
        "group": shortened(message.owner, _PAGERDUTY_NAME),
        "class_type": message.state,
        "custom_details": details | dict(message.facts) | dict(message.commands),
        "links": [{"href": url, "text": label} for label, url in message.links],
    }


def webhook_payload(message: Message, incident: str) -> dict[str, Any]:
    labelled = {name: dict(getattr(message, name)) for name in ("facts", "links", "commands")}
    return {"format": WEBHOOK_FORMAT, "incident": incident, **asdict(message), **labelled, "text": message.text}


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _plain(text: str, limit: int = SLACK_TEXT) -> dict[str, Any]:
    whole = re.sub(r"&[a-z]*…$", "…", shortened(_escaped(text), limit))
    return {"type": "plain_text", "text": whole, "emoji": False}
