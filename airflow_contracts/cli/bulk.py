"""What ``replay`` and ``quarantine discard`` share: choosing rows, in one batch or in all."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import printable
from airflow_contracts.cli import context as shared

if TYPE_CHECKING:
    from airflow_contracts.base.report import Report

BatchOption = Annotated[str | None, typer.Option(metavar="ID", help="The batch's id, as `quarantine list` shows it.")]
AllOption = Annotated[bool, typer.Option("--all", help="Every batch that has rows waiting.")]
RuleOption = Annotated[str | None, typer.Option(metavar="ID", help="Only what broke this rule.")]
WhereOption = Annotated[
    str | None, typer.Option(metavar="CONDITION", help="Only the rows that meet it, such as \"country = 'UK'\".")
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")]


def require_one(batch: str | None, every: bool) -> None:
    if (batch is not None) == every:
        raise UsageError("Name one batch with --batch, or give --all.")


def finish(
    take: "Callable[..., list[Report]]", as_json: bool, then: Callable[[str], list[str]] = lambda _batch: []
) -> NoReturn:
    """Prints each batch as it is done, and then the totals. ``then`` takes a batch's id, and gives more lines."""
    from airflow_contracts.gate.bulk import totals

    def print_batch(report: "Report") -> None:
        typer.echo(printable(f"{report.batch}: {report.summary}"), err=as_json)
        broken = (f"Still {rule.id}: {rule.message}" for rule in report.failures if rule.blocks)
        for line in (*report.notices, *broken):
            typer.echo(f"  {printable(line)}", err=as_json)
        for line in then(report.batch):
            typer.echo(f"  {line}", err=as_json)

    reports = take(then=print_batch)
    typer.echo(totals(reports), err=as_json)
    if as_json:
        shared.print_json([report.to_dict() for report in reports])
    has_failed = any(report.verdict == "failed" and not report.chose_nothing for report in reports)
    raise typer.Exit(shared.FAILED if has_failed else 0)
