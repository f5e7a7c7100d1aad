"""Renders a diff as text for a terminal, or as Markdown for a pull request."""

import re
from collections.abc import Sequence

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.authoring.changes.diff import Diff
from airflow_contracts.base.wording import printable

_MARKDOWN = re.compile(r"[\\`*_{}\[\]<>|~&$!]")
_LINKED_BY_HOSTS = re.compile(r"(?<=[@#])|(?<=:)(?=\S)|(?<=www)(?=\.)")


def as_text(diff: Diff, problems: Sequence[str]) -> str:
    changes = [f"  {change.shift.bump!s:<6} {_sentence(diff, change)}" for change in diff.changes]
    lines = [_heading(diff), *changes, *_facts(diff), *(f"Refused: {problem}" for problem in problems)]
    return "\n".join(map(printable, lines))


def as_markdown(diff: Diff, problems: Sequence[str]) -> str:
    rows = [_row(diff, change) for change in diff.changes]
    blocks = [
        f"### {'❌' if problems else '✅'} {escaped(_heading(diff))}",
        *(f"**{problem}**" for problem in problems),
        "\n".join(["| Bump | Change | Backward | Forward |", "|---|---|---|---|", *rows] if rows else []),
        "\n".join(f"- {escaped(fact)}" for fact in _facts(diff)),
    ]
    return "\n\n".join(filter(None, blocks))


def _sentence(diff: Diff, change: Change) -> str:
    users = diff.used_by(change)
    return f"{change.sentence} Used by {', '.join(users)}." if users else change.sentence


def _row(diff: Diff, change: Change) -> str:
    shift = change.shift
    cells = (str(shift.bump), escaped(_sentence(diff, change)), _yes(not shift.tighter), _yes(not shift.looser))
    return f"| {' | '.join(cells)} |"


def _heading(diff: Diff) -> str:
    versions = " → ".join(dict.fromkeys(contract.version for contract in (diff.old, diff.new) if contract))
    kind = "new" if diff.old is None else f"{diff.bump} change" if diff.bump else "no change"
    return f"{diff.name} {versions}: {kind}"


def _facts(diff: Diff) -> list[str]:
    if not diff.bump:
        return []
    nobody = "none" if any(usage.teams for usage in diff.usages) else "none are named"
    return [
        f"Backward compatible (accepts all old data): {_yes(diff.backward)}.",
        f"Forward compatible (the old version accepts all new data): {_yes(diff.forward)}.",
        f"Consumers affected: {', '.join(diff.consumers) or nobody}.",
        *map(str, diff.trials),
    ]


def _yes(holds: bool) -> str:
    return "yes" if holds else "no"


def escaped(text: str) -> str:
    """A zero-width space stops sites such as GitHub from turning users' text into a mention, an emoji or a link."""
    return _LINKED_BY_HOSTS.sub("&#8203;", _MARKDOWN.sub(r"\\\g<0>", printable(text)))
