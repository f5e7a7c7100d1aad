"""``quarantine``: see what waits, take it out for repair, and apply retention."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import counted, listed, printable
from airflow_contracts.cli import context as shared

if TYPE_CHECKING:
    from airflow_contracts.base.report import Report
    from airflow_contracts.store.batches import StoredBatch
    from airflow_contracts.store.life import Life
    from airflow_contracts.store.quarantine import QuarantinedRow

app = typer.Typer(help="See what waits in quarantine, export it for repair, and apply retention.", no_args_is_help=True)


class Kind(StrEnum):
    SCHEMA = "schema"
    BUSINESS = "business"


class Form(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


RuleOption = Annotated[str | None, typer.Option(metavar="ID", help="Only what broke this rule.")]
KindOption = Annotated[Kind | None, typer.Option(help="Only what broke a rule of this kind.")]


@app.command("list")
def list_batches(
    context: typer.Context,
    contract: Annotated[str | None, typer.Argument(metavar="[CONTRACT]", help="By default, every contract.")] = None,
    store: shared.StoreOption = None,
    rule: RuleOption = None,
    kind: KindOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """List the batches that are held, or have rows that wait or are not delivered."""
    from airflow_contracts.cli.terminal import print_table
    from airflow_contracts.store.layout import children
    from airflow_contracts.store.life import unfinished_lives

    where = shared.surroundings(context)
    results = where.store(store)
    folders = [results.contract_folder(where.name_of(contract, results))] if contract else results.contract_folders()
    if not children(results.root):
        raise UsageError(f"The store {results.root} is empty or does not exist. Check its path.")
    found = [_described(life, life.batch.current) for folder in folders for life in unfinished_lives(folder)]
    if rule or kind:
        found = [b for b in found if any(rule in (None, r["id"]) and kind in (None, r["kind"]) for r in b["rules"])]
    if as_json:
        shared.print_json(found)
    elif found:
        print_table(("Contract", "Owner", "Batch", "Since (UTC)", "Waiting", "Why"), map(_as_row, found))
    else:
        typer.echo("Nothing is waiting in quarantine.")


@app.command()
def show(
    context: typer.Context,
    contract: shared.ContractArgument,
    batch: shared.BatchOption,
    store: shared.StoreOption = None,
    rule: RuleOption = None,
    kind: KindOption = None,
    limit: Annotated[int, typer.Option(min=0, help="How many rows to show.")] = 20,
    as_json: shared.JsonOption = False,
) -> None:
    """Show a batch's quarantined rows with their reasons. Personal and undeclared values are masked."""
    from airflow_contracts.cli.terminal import print_heading, print_table
    from airflow_contracts.engine.verdict.masked_rows import masked, masked_report
    from airflow_contracts.interop.contract_files import loadable
    from airflow_contracts.store.life import Life
    from airflow_contracts.store.personal import personal_paths

    where = shared.surroundings(context)
    stored = where.batch(contract, batch, store)
    judged_by = stored.contract()
    personal = personal_paths(where.store(store), judged_by.name, loadable(contract, where.folders))
    rows = [
        {
            "row": e.row,
            "data": masked(e.data, [why["rule"] for why in e.reasons], stored.current, judged_by, personal),
            "reasons": e.reasons,
        }
        for e in islice(_matching(stored, rule, kind), limit)
    ]
    report = masked_report(stored.current, judged_by, personal)
    about = _described(Life.of(stored), report)
    if as_json:
        shared.print_json(about | {"rows": rows})
        return
    _, _, _, since, waiting, _ = _as_row(about)
    lines = (report.summary, f"Waiting since {since} UTC: {waiting}. Showing {len(rows):,}.")
    print_heading(report.verdict, report.contract, report.version, report.owner, *lines)
    print_table(("Row", "Reasons", "Data"), map(_as_cells, rows))


@app.command()
def export(
    context: typer.Context,
    contract: shared.ContractArgument,
    batch: shared.BatchOption,
    store: shared.StoreOption = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    form: Annotated[Form | None, typer.Option("--format", help="By default csv for a .csv file, else jsonl.")] = None,
    rule: RuleOption = None,
    kind: KindOption = None,
) -> None:
    """Write a batch's quarantined rows for repair, personal data included. Give the result to replay --fixed."""
    from airflow_contracts.store.repairs import json_lines, write_csv

    stored = shared.surroundings(context).batch(contract, batch, store)
    if output and os.path.lexists(output):
        raise UsageError(f"{output} exists, and may hold repairs. Choose another name.")
    with shared.whole_file(output) if output else nullcontext(sys.stdout.buffer) as out:
        if form == Form.CSV or (form is None and output and output.suffix.lower() == ".csv"):
            write_csv(lambda: _matching(stored, rule, kind), stored.check.attempt, out)
        else:
            out.writelines(json_lines(_matching(stored, rule, kind), stored.check.attempt))


@app.command()
def purge(
    context: typer.Context,
    contracts: Annotated[list[str], typer.Argument(metavar="CONTRACT...", help="Files or names.")],
    store: shared.StoreOption = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Only this batch.")] = None,
    unresolved: Annotated[bool, typer.Option("--unresolved", help="Also delete rows that still wait.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would be deleted.")] = False,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="Measure retention at this time, not now.")] = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Delete rows that are older than their contract's retention. Reports stay, as do rows that are not delivered."""
    from airflow_contracts.base.clock import judging_time
    from airflow_contracts.store.life import unfinished_lives
    from airflow_contracts.store.purge import removals, remove

    where, now = shared.surroundings(context), judging_time(None, "UTC")
    results, loaded = where.store(store), list(map(where.contract, contracts))
    planned = [
        one
        for each in loaded
        for one in removals(results, each, now, unresolved=unresolved, batch=batch, as_of=judging_time(as_of, "UTC"))
    ]
    if not dry_run:
        planned = remove(planned, now)
    for life in (life for each in loaded for life in unfinished_lives(results.contract_folder(each.name))):
        if life.undelivered and batch in (None, life.batch.check.batch):
            rows = counted(life.undelivered, "row")
            shared.tell(printable(f"The batch {life.batch.check.batch} stays, with {rows} not delivered."))
    if as_json:
        shared.print_json([{"path": str(one.place), "why": one.why, "deleted": not dry_run} for one in planned])
        return
    for one in planned:
        typer.echo(printable(f"{one.why:<11}{one.place}"))
    typer.echo(
        f"{'Would delete' if dry_run else 'Deleted'} {counted(len(planned), 'file or folder', 'files and folders')}."
    )


def _matching(stored: "StoredBatch", rule: str | None, kind: Kind | None) -> Iterator["QuarantinedRow"]:
    from airflow_contracts.store.quarantine import quarantined_rows

    for entry in quarantined_rows(stored, stored.current):
        if any(rule in (None, why["rule"]) and kind in (None, why["kind"]) for why in entry.reasons):
            yield entry


def _described(life: "Life", report: "Report") -> dict[str, Any]:
    batch = life.batch
    return {
        "contract": report.contract,
        "owner": report.owner,
        "batch": report.batch,
        "since": batch.check.checked_at,
        "held": batch.is_held,
        "quarantined": report.rows.quarantined if report.rows else None,
        "undelivered": life.undelivered,
        "rules": [
            {"id": r.id, "kind": r.kind, "count": r.count, "message": r.message} for r in report.failures if r.blocks
        ],
    }


def _as_row(batch: dict[str, Any]) -> tuple[str, ...]:
    waiting = "the whole batch" if batch["held"] else counted(batch["quarantined"], "row")
    if batch["undelivered"]:
        undelivered = f"{counted(batch['undelivered'], 'row')} not delivered"
        waiting = f"{waiting}, and {undelivered}" if batch["quarantined"] else undelivered
    why = listed([f"{rule['id']} ({rule['count']:,})" for rule in batch["rules"]], 4)
    return batch["contract"], batch["owner"], batch["batch"], batch["since"][:16].replace("T", " "), waiting, why


def _as_cells(row: dict[str, Any]) -> tuple[str, ...]:
    members = row["data"].items() if isinstance(row["data"], dict) else [("record", row["data"])]
    data = ", ".join(f"{k}={v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)}" for k, v in members)
    return str(row["row"]), "; ".join(why["message"] for why in row["reasons"]), data
