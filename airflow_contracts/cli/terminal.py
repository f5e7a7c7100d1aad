"""Reports as a person reads them. Users' text is never taken for markup."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from airflow_contracts.base.report import Report, RuleResult
from airflow_contracts.base.wording import counted, printable

_COLOURS = {
    **dict.fromkeys(("passed", "fresh", "published"), "green"),
    **dict.fromkeys(("partial", "late"), "yellow"),
    **dict.fromkeys(("failed", "stale", "held"), "red"),
    **dict.fromkeys(("observed", "purged", "discarded"), "default"),
}
_PIPE_WIDTH = 120


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    return console


@contextmanager
def progress_bar(name: str) -> Iterator[Callable[[int, int], None]]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda _done, _total: None
        return
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task(f"Checking {printable(name)}", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def print_heading(
    state: str, contract: str, version: str, owner: str, *lines: str, environment: str | None = None
) -> None:
    console = _console()
    where = f" in {environment}" if environment else ""
    about = printable(f" {contract} {version}{where}, owned by {owner}")
    console.print(Text.assemble((state.upper(), f"bold {_COLOURS[state]}"), (about, "bold")), soft_wrap=True)
    for line in lines:
        console.print(printable(line), soft_wrap=True)


def print_report(report: Report) -> None:
    print_heading(
        report.verdict,
        report.contract,
        report.version,
        report.owner,
        report.summary,
        report.whereabouts,
        environment=report.environment,
    )
    console = _console()
    if report.failures:
        table = Table("Rule", "Effect", "Problem", "Samples", box=box.SIMPLE_HEAD, pad_edge=False)
        for column in table.columns:
            column.overflow = "fold"
        for rule in report.failures:
            effect = Text("blocks", "red") if rule.blocks else Text("warns", "yellow")
            table.add_row(Text(printable(rule.id), "bold"), effect, Text(printable(rule.message)), _samples(rule))
        console.print(table)
    statuses = [rule.status for rule in report.rules]
    not_run = f", {statuses.count('not_run')} did not run" if "not_run" in statuses else ""
    titles = f" Skipped {counted(report.title_lines, 'title or footer line')}." if report.title_lines else ""
    console.print(f"{statuses.count('passed')} of {counted(len(statuses), 'rule')} passed{not_run}.{titles}")
    for notice in report.notices:
        console.print(printable(notice), soft_wrap=True)
    if report.position:
        console.print(
            printable(f"{'Source:':<13}{report.sources[0]}, at {report.position_kind} {report.position}"),
            soft_wrap=True,
        )
    for name, path in report.places:
        console.print(printable(f"{name + ':':<13}{path}"), soft_wrap=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The Batch column is never wrapped, so that an id can be copied."""
    table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
        column.no_wrap = column.header == "Batch"
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    if table.rows:
        _console().print(table)


def _samples(rule: RuleResult) -> Text:
    return Text("\n".join(printable(str(sample)) for sample in rule.samples[:3]), "dim")
