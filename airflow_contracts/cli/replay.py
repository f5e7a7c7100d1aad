"""``replay`` and ``release``: bring rows back out of quarantine, and deliver them."""

import getpass
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import typer

from airflow_contracts.base.errors import UsageError
from airflow_contracts.cli import bulk
from airflow_contracts.cli import context as shared
from airflow_contracts.cli.delivery import deliver

IdOption = Annotated[
    str | None, typer.Option("--id", metavar="ID", help="Giving the same id again prints the same rows again.")
]
NoLoadOption = Annotated[bool, typer.Option("--no-load", help="Leave the released rows in the store, not delivered.")]


def replay(
    context: typer.Context,
    contract: shared.ContractArgument,
    batch: bulk.BatchOption = None,
    every: bulk.AllOption = False,
    store: shared.StoreOption = None,
    fixed: Annotated[str | None, typer.Option(metavar="FILE", help="The quarantine, with its data repaired.")] = None,
    rule: bulk.RuleOption = None,
    where: bulk.WhereOption = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="ASSIGNMENT", help="A change, such as \"country = 'GB'\".")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who decided. By default, your login name.")] = None,
    dry_run: bulk.DryRunOption = False,
    replay_id: IdOption = None,
    no_load: NoLoadOption = False,
    as_json: shared.JsonOption = False,
    environment: shared.BatchEnvironmentOption = None,
) -> None:
    """Repair quarantined rows, judge them again, and load those that now pass where their gate's batches go."""
    from airflow_contracts.gate import replay as replaying
    from airflow_contracts.gate.bulk import replay_all

    bulk.require_one(batch, every)
    setup = shared.setup_of(context)
    arguments: dict[str, Any] = {
        "store": setup.store(store).root,
        "rule": rule,
        "where": where,
        "set": assignments or (),
        "by": by or _login_name(),
        "dry_run": dry_run,
        "replay_id": replay_id,
        "runtime": setup.runtime,
    }

    def load(batch: str) -> list[str]:
        return [] if dry_run else deliver(context, contract, batch, store, declined=no_load)

    if batch is not None:
        loaded = setup.contract_for(contract, setup.batch(contract, batch, store), environment)
        shared.finish(replaying.replay(loaded, batch=batch, fixed=fixed, **arguments), as_json, partial(load, batch))
    if fixed:
        raise UsageError("A repaired file is of one batch. Give --batch, or repair them all with --set.")
    bulk.finish(partial(replay_all, setup.deployed(contract, environment), **arguments), as_json, load)


def _login_name() -> str | None:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return None


def release(
    context: typer.Context,
    contract: shared.ContractArgument,
    batch: shared.BatchOption,
    by: Annotated[str, typer.Option(metavar="NAME", help="Who decided.")],
    reason: Annotated[str, typer.Option(metavar="WHY", help="Why, for the record.")],
    store: shared.StoreOption = None,
    dry_run: bulk.DryRunOption = False,
    release_id: IdOption = None,
    no_load: NoLoadOption = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Publish a held batch's good rows, though the batch failed, and load them where its gate's batches go."""
    from airflow_contracts.gate import replay as replaying

    setup = shared.setup_of(context)
    report = replaying.release(
        setup.batch(contract, batch, store).contract(),
        store=setup.store(store).root,
        batch=batch,
        by=by,
        reason=reason,
        dry_run=dry_run,
        release_id=release_id,
        runtime=setup.runtime,
    )
    shared.finish(
        report, as_json, list if dry_run else partial(deliver, context, contract, batch, store, declined=no_load)
    )
