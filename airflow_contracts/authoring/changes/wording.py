"""Renders a diff as text for a terminal, or as Markdown for a pull request."""

import re
from collections.abc import Sequence

from airflow_contracts.authoring.changes.diff import Diff
from airflow_contracts.base.wording import printable

_MARKDOWN = re.compile(r"[\\`*_{}\[\]<>|~&$!]")
_LINKED_BY_HOSTS = re.compile(r"(?<=[@#])|(?<=:)(?=\S)|(?<=www)(?=\.)")


def as_text(diff: Diff, problems: Sequence[str]) -> str:
    changes = [f"  {change.shift.bump!s:<6} {change.sentence}" for change in diff.changes]
    lines = [_heading(diff), *changes, *_facts(diff), *(f"Refused: {problem}" for problem in problems)]
    return "\n".join(map(printable, lines))


def as_markdown(diff: Diff, problems: Sequence[str]) -> str:
    rows = [
        f"| {c.shift.bump} | {_escaped(c.sentence)} | {_yes(not c.shift.tighter)} | {_yes(not c.shift.looser)} |"
        for c in diff.changes
    ]
    blocks = [
        f"### {'❌' if problems else '✅'} {_escaped(_heading(diff))}",
        *(f"**{problem}**" for problem in problems),
        "\n".join(["| Bump | Change | Backward | Forward |", "|---|---|---|---|", *rows] if rows else []),
        "\n".join(f"- {_escaped(fact)}" for fact in _facts(diff)),
    ]
    return "\n\n".join(filter(None, blocks))


def _heading(diff: Diff) -> str:
    versions = " → ".join(dict.fromkeys(contract.version for contract in (diff.old, diff.new) if contract))
    kind = "new" if diff.old is None else f"{diff.bump} change" if diff.bump else "no change"
    return f"{diff.name} {versions}: {kind}"


def _facts(diff: Diff) -> list[str]:
    if not diff.bump:
        return []
    return [
        f"Backward compatible (accepts all old data): {_yes(diff.backward)}.",
        f"Forward compatible (the old version accepts all new data): {_yes(diff.forward)}.",
        f"Consumers affected: {', '.join(diff.consumers) or 'none are named'}.",
        *map(str, diff.trials),
    ]


def _yes(holds: bool) -> str:
    return "yes" if holds else "no"


def _escaped(text: str) -> str:
    """A zero-width space stops sites such as GitHub from turning users' text into a mention, an emoji or a link."""
    return _LINKED_BY_HOSTS.sub("&#8203;", _MARKDOWN.sub(r"\\\g<0>", printable(text)))
