"""``replay`` and ``release``: bring rows back out of quarantine, and deliver them."""

from functools import partial
from typing import Annotated

import typer

from airflow_contracts.cli import context as shared
from airflow_contracts.cli.delivery import deliver

IdOption = Annotated[
    str | None, typer.Option("--id", metavar="ID", help="Giving the same id again prints the same rows again.")
]
NoLoadOption = Annotated[bool, typer.Option("--no-load", help="Leave the released rows in the store, not delivered.")]


def replay(
    context: typer.Context,
    contract: shared.ContractArgument,
    batch: shared.BatchOption,
    store: shared.StoreOption = None,
    fixed: Annotated[str | None, typer.Option(metavar="FILE", help="The quarantine, with its data repaired.")] = None,
    replay_id: IdOption = None,
    no_load: NoLoadOption = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Judge a batch's quarantined rows again, and load those that now pass where its gate's batches go."""
    from airflow_contracts.gate import replay as replaying

    environment = shared.environment_of(context)
    report = replaying.replay(
        environment.contract_for(contract, environment.batch(contract, batch, store)),
        store=environment.store(store).root,
        batch=batch,
        fixed=fixed,
        replay_id=replay_id,
        runtime=environment.runtime,
    )
    shared.finish(report, as_json, partial(deliver, context, contract, batch, store, declined=no_load))


def release(
    context: typer.Context,
    contract: shared.ContractArgument,
    batch: shared.BatchOption,
    by: Annotated[str, typer.Option(metavar="NAME", help="Who decided.")],
    reason: Annotated[str, typer.Option(metavar="WHY", help="Why, for the record.")],
    store: shared.StoreOption = None,
    release_id: IdOption = None,
    no_load: NoLoadOption = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Publish a held batch's good rows, though the batch failed, and load them where its gate's batches go."""
    from airflow_contracts.gate import replay as replaying

    environment = shared.environment_of(context)
    report = replaying.release(
        environment.batch(contract, batch, store).contract(),
        store=environment.store(store).root,
        batch=batch,
        by=by,
        reason=reason,
        release_id=release_id,
        runtime=environment.runtime,
    )
    shared.finish(report, as_json, partial(deliver, context, contract, batch, store, declined=no_load))
