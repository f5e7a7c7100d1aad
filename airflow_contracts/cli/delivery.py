"""``status`` and ``load``: see what has become of a batch, and bring its tables up to date."""

import shlex
from typing import TYPE_CHECKING, Annotated, Any

import typer

from airflow_contracts.base.errors import GateError, LoadError, UsageError
from airflow_contracts.base.wording import counted, printable
from airflow_contracts.cli import context as shared

if TYPE_CHECKING:
    from airflow_contracts.store.deliveries import Destination, Load
    from airflow_contracts.store.layout import Store
    from airflow_contracts.store.life import Life


def status(
    context: typer.Context,
    contract: shared.ContractArgument,
    batch: shared.BatchOption,
    store: shared.StoreOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Show a batch's running totals, its check, replays and release, and where its rows have gone."""
    from airflow_contracts.cli.life import described, print_life
    from airflow_contracts.store.batches import known_batch
    from airflow_contracts.store.life import Life

    where = shared.surroundings(context)
    results = where.store(store)
    life = Life.of(known_batch(results, where.name_of(contract, results), batch))
    if as_json:
        shared.print_json(described(life))
        return
    print_life(life)
    if life.undelivered:
        typer.echo(_how_to_deliver(life, _load_command(context, contract, batch, store)))


def load(
    context: typer.Context,
    contract: shared.ContractArgument,
    batch: shared.BatchOption,
    store: shared.StoreOption = None,
    conn_id: Annotated[
        str | None, typer.Option(metavar="ID", help="An Airflow connection, or a database's URL.")
    ] = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, where the batch's gate sends it.")
    ] = None,
    upsert: Annotated[bool, typer.Option("--upsert", help="Update the rows that have the same primary key.")] = False,
    whole: Annotated[bool, typer.Option("--whole", help="Write all its rows anew, whoever has taken them.")] = False,
    copy: Annotated[bool, typer.Option("--copy", help="Load all its rows into a table that is no delivery.")] = False,
    delivered_by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Load nothing: record who delivered the rows by other means.")
    ] = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Make a table hold exactly what a batch has published so far."""
    from airflow_contracts.cli.life import described
    from airflow_contracts.gate.load.destinations import chosen
    from airflow_contracts.store.life import Life, record_delivery_by_hand

    where = shared.surroundings(context)
    stored = where.batch(contract, batch, store)
    if not stored.published:
        why = "is held. Replay or release it" if stored.is_held else "was only observed"
        raise UsageError(f'The batch "{batch}" has no rows to load: it {why}.')
    if delivered_by is not None and (conn_id or table or upsert or whole or copy):
        raise UsageError("--delivered-by loads nothing. Leave out the other options, or leave it out.")
    if copy and not table:
        raise UsageError("--copy needs the copy's name. Give it with --table.")
    if delivered_by is not None:
        record_delivery_by_hand(stored, delivered_by)
        lines = [f"Recorded that {delivered_by} has delivered the batch's published rows."]
    else:
        asked_for = [report.attempt for report in stored.published if whole or copy]
        life = Life.of(stored)
        loads = (
            _load(where, where.store(store), life, one, asked_for, is_copy=copy)
            for one in chosen(life, conn_id, table, upsert)
        )
        lines = [line for done in loads for line in _said(done, life)]
    life = Life.of(where.batch(contract, batch, store))
    if life.undelivered:
        lines.append(_how_to_deliver(life, _load_command(context, contract, batch, store)))
    for line in lines:
        typer.echo(line, err=as_json)
    if as_json:
        shared.print_json(described(life))


def deliver(context: typer.Context, contract: str, batch: str, store: str | None, *, declined: bool) -> list[str]:
    """After a replay or a release. Gives what is to be said of that."""
    from airflow_contracts.gate.load.destinations import NoConnectionError, destinations_of
    from airflow_contracts.store.life import Life

    where = shared.surroundings(context)
    life, lines = Life.of(where.batch(contract, batch, store)), list[str]()
    command = _load_command(context, contract, batch, store)
    for destination in destinations_of(life) if life.undelivered and not declined else []:
        try:
            lines += _said(_load(where, where.store(store), life, destination, []), life)
        except NoConnectionError as error:
            lines.append(printable(str(error)))
        except GateError as error:
            raise LoadError(f"{error}\nThe released rows are kept. Once that is mended, run: {command}") from None
    life = Life.of(life.batch)
    return [*lines, _how_to_deliver(life, command)] if life.undelivered else lines


def _load(
    where: shared.Surroundings,
    store: "Store",
    life: "Life",
    destination: "Destination",
    asked_for: list[str],
    *,
    is_copy: bool = False,
) -> "Load":
    from airflow_contracts.gate.load.destinations import connector_for
    from airflow_contracts.gate.load.steps import Loader

    connect = connector_for(destination, where.runtime.connect, has_airflow=where.airflow_runtime is not None)
    loader = Loader(store, destination.conn_id, destination.table, destination.upsert, connect)
    return loader.load(life.batch, asked_for, is_copy=is_copy)[0]


def _said(done: "Load", life: "Life") -> list[str]:
    wrote = f"Loaded {counted(done.written, 'row')} into {done.destination}."
    is_idle = not done.written and not done.notes
    first = f"{done.destination} already has the batch's {counted(life.published, 'row')}." if is_idle else wrote
    lines = [first, *done.notes]
    if done.written and not done.is_copy and life.deliveries.has_own_task and not life.deliveries.has_loader:
        lines.append("They count as delivered, so the gate's own task will not be handed them.")
    return list(map(printable, lines))


def _load_command(context: typer.Context, contract: str, batch: str, store: str | None) -> str:
    from airflow_contracts.base.secrets import without_secrets

    words: list[Any] = ["load", contract, "--batch", batch, *(["--store", without_secrets(store)] if store else [])]
    return printable(f"{context.find_root().info_name} {shlex.join(words)}")


def _how_to_deliver(life: "Life", command: str) -> str:
    from airflow_contracts.gate.load.destinations import destinations_of

    rows = f"Not delivered: {counted(life.undelivered, 'row')}."
    if any(not life.is_in(step, table) for table in destinations_of(life) for step in life.steps):
        return f"{rows} To load them, run: {command}"
    named = f"{command} --conn-id CONNECTION --table TABLE"
    repair = "Give the batch to a DAG with a ReplayOperator before"
    if not life.deliveries.has_loader:
        return f"{rows} No task has taken them. {repair} your loading task, or run: {named}"
    if not all(map(life.is_loaded, life.steps)):
        return f"{rows} Only the gate's loader can tell its table. {repair} that loader, or clear it."
    by_hand = f"{command} --delivered-by NAME"
    return f"{rows} A task of your own also takes this gate's rows. {repair} that task, or run: {by_hand}"
