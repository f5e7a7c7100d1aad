"""Renders what ``can-i-deploy`` found, as text for a terminal or as Markdown for a pull request."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args

from airflow_contracts.authoring.changes.wording import escaped
from airflow_contracts.authoring.needs.deploy import Finding, Notice, Status
from airflow_contracts.base.wording import counted, printable

_STATUSES: tuple[Status, ...] = get_args(Status)
_NEEDS_SHOWN = 5


def grouped(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Those that are not met. One team's needs that fail for one reason are said together."""
    groups: dict[object, list[Finding]] = {}
    for finding in sorted(findings, key=lambda one: (_STATUSES.index(one.status), one.need.contract, one.need.team)):
        if finding.status != "met":
            key = (finding.status, finding.need.contract, finding.need.team, finding.reason, finding.advice)
            groups.setdefault(key, []).append(finding)
    return list(groups.values())


def as_text(findings: Sequence[Finding], notices: Sequence[Notice]) -> str:
    blocks = [[_heading(group), *(f"  {line}" for line in _details(group))] for group in grouped(findings)]
    blocks += [list(map(_notice, notices)), [_answer(findings)]]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks if lines)


def as_markdown(findings: Sequence[Finding], notices: Sequence[Notice]) -> str:
    is_broken = any(finding.status == "broken" for finding in findings)
    blocks = [f"### {'❌' if is_broken else '✅'} Can I deploy? {_answer(findings)}"]
    for group in grouped(findings):
        blocks.append(f"**{escaped(_heading(group))}**")
        blocks.append("\n".join(f"- {escaped(line)}" for line in _details(group)))
    return "\n\n".join([*blocks, *(escaped(_notice(notice)) for notice in notices)])


def _heading(group: Sequence[Finding]) -> str:
    first = group[0]
    return f"{first.status.title()}: what {first.need.team} needs of {first.need.contract}"


def _details(group: Sequence[Finding]) -> list[str]:
    first = group[0]
    lines = [f"Need: {finding.need.sentence} ({finding.need.place})" for finding in group[:_NEEDS_SHOWN]]
    if len(group) > _NEEDS_SHOWN:
        lines.append(f"And {len(group) - _NEEDS_SHOWN:,} more.")
    lines += dict.fromkeys(f"Change: {change}" for finding in group for change in finding.changes)
    if first.reason:
        lines.append(f"Why: {first.reason}")
    if first.advice:
        lines.append(f"Fix: {first.advice}")
    return lines


def _notice(notice: Notice) -> str:
    return f"For {', '.join(notice.teams)}, of {notice.contract}: {notice.message}"


def _answer(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.status for finding in findings)
    if not findings:
        return "Yes: no needs are stated."
    tally = ", ".join(f"{counts[status]:,} {status}" for status in _STATUSES if counts[status])
    return f"{'No' if counts['broken'] else 'Yes'}: of {counted(len(findings), 'need')}, {tally}."
