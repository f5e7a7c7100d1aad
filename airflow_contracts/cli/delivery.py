"""``status`` and ``load``: see what has become of a batch, and bring its tables up to date."""

import shlex
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from airflow_contracts.base.errors import GateError, LoadError, UsageError
from airflow_contracts.base.wording import counted, printable
from airflow_contracts.cli import context as shared

if TYPE_CHECKING:
    from airflow_contracts.store.life import Life


def status(
    context: typer.Context,
    contract: shared.ContractArgument,
    batch: shared.BatchOption,
    store: shared.StoreOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Show a batch's running totals, its check, replays and release, and where its rows have gone."""
    from airflow_contracts.cli.life import life_as_json, print_life
    from airflow_contracts.store.batches import known_batch
    from airflow_contracts.store.life import Life

    setup = shared.setup_of(context)
    result_store = setup.store(store)
    life = Life.of(known_batch(result_store, setup.name_of(contract, result_store), batch))
    if as_json:
        shared.print_json(life_as_json(life))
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
    replace_where: Annotated[
        str | None, typer.Option(metavar="CONDITION", help="Replace the table's rows that meet it, such as day = :day.")
    ] = None,
    parameter: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A value for that condition. Give one for each.")
    ] = None,
    as_it_is: Annotated[bool, typer.Option("--no-manage-schema", help="Add no column or index to the table.")] = False,
    whole: Annotated[bool, typer.Option("--whole", help="Write all its rows anew, whoever has taken them.")] = False,
    copy: Annotated[bool, typer.Option("--copy", help="Load all its rows into a table that is no delivery.")] = False,
    delivered_by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Load nothing: record who delivered the rows by other means.")
    ] = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Make a table hold exactly what a batch has published so far."""
    from airflow_contracts.cli.life import life_as_json
    from airflow_contracts.contract.environment_names import refuse_other_environment
    from airflow_contracts.gate.load.delivery import load_into
    from airflow_contracts.gate.load.destinations import choose_destinations
    from airflow_contracts.store.deliveries import Partition
    from airflow_contracts.store.life import Life, record_delivery_by_hand

    setup = shared.setup_of(context)
    stored = setup.batch(contract, batch, store)
    refuse_other_environment(batch, stored.check.environment, setup.default_environment)
    if not stored.published:
        reason = "is held. Replay or release it" if stored.is_held else f"was {Life.of(stored).state}"
        raise UsageError(f'The batch "{batch}" has no rows to load: it {reason}.')
    partition = Partition.of(replace_where, _parameters(parameter or []))
    if delivered_by is not None and (conn_id or table or upsert or partition or as_it_is or whole or copy):
        raise UsageError("--delivered-by loads nothing. Leave out the other options, or leave it out.")
    if copy and not table:
        raise UsageError("--copy needs the copy's name. Give it with --table.")
    if delivered_by is not None:
        record_delivery_by_hand(stored, delivered_by)
        lines = [f"Recorded that {delivered_by} has delivered the batch's published rows."]
    else:
        asked_for = [report.attempt for report in stored.published if whole or copy or partition]
        life = Life.of(stored)
        destinations = [
            replace(
                known,
                upsert=upsert or known.upsert,
                partition=partition or (None if copy else known.partition),
                manage_schema=not as_it_is and (copy or known.manage_schema),
            )
            for known in choose_destinations(life, conn_id, table)
        ]
        loads = (
            load_into(destination, setup.store(store), life, setup.runtime, asked_for, is_copy=copy)
            for destination in destinations
        )
        lines = [line for done in loads for line in done]
    life = Life.of(setup.batch(contract, batch, store))
    if life.undelivered:
        lines.append(_how_to_deliver(life, _load_command(context, contract, batch, store)))
    for line in lines:
        typer.echo(line, err=as_json)
    if as_json:
        shared.print_json(life_as_json(life))


def _parameters(given: list[str]) -> dict[str, str]:
    parameters = {name: value for name, sign, value in (one.partition("=") for one in given) if sign}
    if len(parameters) < len(given):
        raise UsageError("Write each --parameter as NAME=VALUE, and give each name once.")
    return parameters


def deliver(context: typer.Context, contract: str, batch: str, store: str | None, *, declined: bool) -> list[str]:
    """Load the rows of a replay or a release into the batch's tables. Returns the lines to print."""
    from airflow_contracts.gate.load import delivery
    from airflow_contracts.store.life import Life

    setup = shared.setup_of(context)
    stored = setup.batch(contract, batch, store)
    command = _load_command(context, contract, batch, store)
    lines = []
    if not declined:
        try:
            lines = delivery.deliver(setup.store(store), stored.check.contract, batch, setup.runtime)
        except GateError as error:
            raise LoadError(f"{error}\nThe released rows are kept. Once that is mended, run: {command}") from None
    life = Life.of(stored)
    return [*lines, _how_to_deliver(life, command)] if life.undelivered else lines


def _load_command(context: typer.Context, contract: str, batch: str, store: str | None) -> str:
    from airflow_contracts.base.secrets import without_secrets

    words: list[Any] = ["load", contract, "--batch", batch, *(["--store", without_secrets(store)] if store else [])]
    return printable(f"{context.find_root().info_name} {shlex.join(words)}")


def _how_to_deliver(life: "Life", command: str) -> str:
    from airflow_contracts.gate.load.destinations import destinations_of

    rows = f"Not delivered: {counted(life.undelivered, 'row')}."
    if any(not life.is_in(step, table) for table in destinations_of(life) for step in life.steps):
        return f"{rows} To load them, run: {command}"
    with_table = f"{command} --conn-id CONNECTION --table TABLE"
    advice = "Give the batch to a DAG with a ReplayOperator before"
    if not life.deliveries.has_loader:
        return f"{rows} No task has taken them. {advice} your loading task, or run: {with_table}"
    if not all(map(life.is_loaded, life.steps)):
        return f"{rows} Only the gate's loader can tell its table. {advice} that loader, or clear it."
    by_hand = f"{command} --delivered-by NAME"
    return f"{rows} A task of your own also takes this gate's rows. {advice} that task, or run: {by_hand}"
