"""``quarantine``: see what waits, take it out for repair, and apply retention."""

import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from enum import StrEnum
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import counted, listed, printable
from airflow_contracts.cli import bulk
from airflow_contracts.cli import context as shared

if TYPE_CHECKING:
    from airflow_contracts.base.report import Report
    from airflow_contracts.store.batches import StoredBatch
    from airflow_contracts.store.life import Life
    from airflow_contracts.store.quarantine import QuarantinedRow

app = typer.Typer(help="See what waits in quarantine, export or discard it, and apply retention.", no_args_is_help=True)


class Kind(StrEnum):
    SCHEMA = "schema"
    BUSINESS = "business"


class Form(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


KindOption = Annotated[Kind | None, typer.Option(help="Only what broke a rule of this kind.")]


@app.command("list")
def list_batches(
    context: typer.Context,
    contract: Annotated[str | None, typer.Argument(metavar="[CONTRACT]", help="By default, every contract.")] = None,
    store: shared.StoreOption = None,
    rule: bulk.RuleOption = None,
    kind: KindOption = None,
    limit: Annotated[int, typer.Option(min=0, help="How many batches of each contract to list. 0 lists all.")] = 100,
    as_json: shared.JsonOption = False,
) -> None:
    """List the batches that are held, or have rows that wait or are not delivered."""
    from airflow_contracts.cli.terminal import print_table
    from airflow_contracts.store.layout import children
    from airflow_contracts.store.unfinished import Unfinished

    setup = shared.setup_of(context)
    results = setup.store(store)
    folders = [results.contract_folder(setup.name_of(contract, results))] if contract else results.contract_folders()
    if not children(results.root):
        raise UsageError(f"The store {results.root} is empty or does not exist. Check its path.")
    found: list[dict[str, Any]] = []
    cut_short = []
    for unfinished in map(Unfinished, folders):
        batches = (_batch_summary(life, life.batch.current) for life in unfinished.lives())
        if rule or kind:
            batches = (
                b for b in batches if any(rule in (None, r["id"]) and kind in (None, r["kind"]) for r in b["rules"])
            )
        found += islice(batches, limit or None)
        if more := next(batches, None):
            total = f"{more['contract']} has {unfinished.count():,} batches that wait or are not delivered."
            cut_short.append(f"{total} Listed are the first {limit:,}{' that match' if rule or kind else ''}.")
    if as_json:
        shared.print_json(found)
    elif found:
        print_table(("Contract", "Owner", "Batch", "Since (UTC)", "Waiting", "Why"), map(_batch_cells, found))
    else:
        typer.echo("Nothing is waiting in quarantine.")
    for line in cut_short:
        shared.tell(printable(f"{line} --limit 0 lists all."))


@app.command()
def show(
    context: typer.Context,
    contract: shared.ContractArgument,
    batch: shared.BatchOption,
    store: shared.StoreOption = None,
    rule: bulk.RuleOption = None,
    kind: KindOption = None,
    limit: Annotated[int, typer.Option(min=0, help="How many rows to show.")] = 20,
    as_json: shared.JsonOption = False,
) -> None:
    """Show a batch's quarantined rows with their reasons. Personal and undeclared values are masked."""
    from airflow_contracts.cli.shown_rows import row_as_json, row_cells, shown_row
    from airflow_contracts.cli.terminal import print_heading, print_table
    from airflow_contracts.engine.verdict.masked_rows import masked_report
    from airflow_contracts.interop.contract_files import loadable
    from airflow_contracts.store.life import Life
    from airflow_contracts.store.personal import personal_paths

    setup = shared.setup_of(context)
    stored = setup.batch(contract, batch, store)
    stored_contract = stored.contract()
    personal = personal_paths(setup.store(store), stored_contract.name, loadable(contract, setup.folders))
    entries = islice(_matching_rows(stored, rule, kind), limit)
    rows = [shown_row(entry, stored.current, stored_contract, personal) for entry in entries]
    report = masked_report(stored.current, stored_contract, personal)
    summary = _batch_summary(Life.of(stored), report)
    if as_json:
        shared.print_json(summary | {"rows": list(map(row_as_json, rows))})
        return
    _, _, _, since, waiting, _ = _batch_cells(summary)
    lines = (report.summary, f"Waiting since {since} UTC: {waiting}. Showing {len(rows):,}.")
    print_heading(
        "discarded" if stored.is_discarded else report.verdict, report.contract, report.version, report.owner, *lines
    )
    print_table(("Row", "Where", "Reasons", "Data"), map(row_cells, rows))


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
    rule: bulk.RuleOption = None,
    kind: KindOption = None,
) -> None:
    """Write a batch's quarantined rows for repair, personal data included. Give the result to replay --fixed."""
    from airflow_contracts.store.repairs import json_lines, write_csv

    stored = shared.setup_of(context).batch(contract, batch, store)
    if output and os.path.lexists(output):
        raise UsageError(f"{output} exists, and may hold repairs. Choose another name.")
    with shared.write_atomically(output) if output else nullcontext(sys.stdout.buffer) as out:
        if form == Form.CSV or (form is None and output and output.suffix.lower() == ".csv"):
            write_csv(lambda: _matching_rows(stored, rule, kind), stored.current.attempt, out)
        else:
            out.writelines(json_lines(_matching_rows(stored, rule, kind), stored.current.attempt))


@app.command()
def discard(
    context: typer.Context,
    contract: shared.ContractArgument,
    by: Annotated[str, typer.Option(metavar="NAME", help="Who decided.")],
    reason: Annotated[str, typer.Option(metavar="WHY", help="Why, for the record.")],
    batch: bulk.BatchOption = None,
    every: bulk.AllOption = False,
    store: shared.StoreOption = None,
    rule: bulk.RuleOption = None,
    where: bulk.WhereOption = None,
    dry_run: bulk.DryRunOption = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Close quarantined rows that will never be good, or a held batch whole. --all leaves held batches alone."""
    from airflow_contracts.gate import discard as discarding
    from airflow_contracts.gate.bulk import discard_all
    from airflow_contracts.store.timeline import Timeline

    bulk.require_one(batch, every)
    setup = shared.setup_of(context)
    arguments: dict[str, Any] = {"by": by, "reason": reason, "rule": rule, "where": where, "dry_run": dry_run}
    arguments |= {"store": setup.store(store).root, "runtime": setup.runtime}
    if batch is None:
        today = setup.deployed(contract)
        folder = setup.store(store).contract_folder(today.name)
        if held := Timeline(folder).total("held"):
            shared.tell(f"Left alone, since they have good rows too: {counted(held, 'held batch', 'held batches')}.")
        bulk.finish(partial(discard_all, today, **arguments), as_json)
    stored = setup.batch(contract, batch, store)
    # Only a condition needs today's contract, whose file may be gone.
    loaded = setup.contract_for(contract, stored) if where else stored.contract()
    report = discarding.discard(loaded, batch=batch, **arguments)
    if as_json:
        shared.print_json(report.to_dict())
    else:
        typer.echo("\n".join(map(printable, (report.summary, *report.notices, report.whereabouts))))


@app.command()
def purge(
    context: typer.Context,
    contracts: Annotated[list[str], typer.Argument(metavar="CONTRACT...", help="Files or names.")],
    store: shared.StoreOption = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Only this batch.")] = None,
    unresolved: Annotated[bool, typer.Option("--unresolved", help="Also delete rows that still wait.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would be deleted.")] = False,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="Measure retention at this time, not now.")] = None,
    environment: shared.BatchEnvironmentOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Delete rows that are older than their contract's retention. Reports stay, as do rows that are not delivered."""
    from airflow_contracts.base.clock import judging_time
    from airflow_contracts.store.batches import current_in
    from airflow_contracts.store.life import Life
    from airflow_contracts.store.purge import batches_to_purge, finish_purge, removals, remove

    setup = shared.setup_of(context)
    now = judging_time(None, "UTC")
    results = setup.store(store)
    loaded = [setup.deployed(contract, environment) for contract in contracts]
    terms: dict[str, Any] = {"unresolved": unresolved, "as_of": judging_time(as_of, "UTC")}
    planned = [removal for contract in loaded for removal in removals(results, contract, now, batch=batch, **terms)]
    opened = [folder for one in loaded for folder in batches_to_purge(results, one, now, batch=batch, **terms)]
    if not dry_run:
        planned = remove(planned, now, setup.runtime.connect)
    if not dry_run and batch is None:
        for contract in loaded:
            finish_purge(results, contract, now, **terms)
    for life in map(Life.of, filter(None, map(current_in, opened))):
        if life.undelivered:
            rows = counted(life.undelivered, "row")
            shared.tell(printable(f"The batch {life.batch.check.batch} stays, with {rows} not delivered."))
    if as_json:
        shared.print_json(
            [{"path": str(removal.place), "why": removal.why, "deleted": not dry_run} for removal in planned]
        )
        return
    for removal in planned:
        typer.echo(printable(f"{removal.why:<11}{removal.place}"))
    typer.echo(
        f"{'Would delete' if dry_run else 'Deleted'} {counted(len(planned), 'file or folder', 'files and folders')}."
    )


def _matching_rows(stored: "StoredBatch", rule: str | None, kind: Kind | None) -> Iterator["QuarantinedRow"]:
    from airflow_contracts.store.quarantine import quarantined_rows

    for entry in quarantined_rows(stored, stored.current):
        if any(rule in (None, reason["rule"]) and kind in (None, reason["kind"]) for reason in entry.reasons):
            yield entry


def _batch_summary(life: "Life", report: "Report") -> dict[str, Any]:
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


def _batch_cells(batch: dict[str, Any]) -> tuple[str, ...]:
    waiting = "the whole batch" if batch["held"] else counted(batch["quarantined"], "row")
    if batch["undelivered"]:
        undelivered = f"{counted(batch['undelivered'], 'row')} not delivered"
        waiting = f"{waiting}, and {undelivered}" if batch["quarantined"] else undelivered
    why = listed([f"{rule['id']} ({rule['count']:,})" for rule in batch["rules"]], 4)
    return batch["contract"], batch["owner"], batch["batch"], batch["since"][:16].replace("T", " "), waiting, why
