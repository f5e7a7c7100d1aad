"""``replay`` and ``release``: bring rows back out of quarantine."""

from typing import Annotated

import typer

from airflow_contracts.cli import context as shared

IdOption = Annotated[
    str | None, typer.Option("--id", metavar="ID", help="Giving the same id again prints the same rows again.")
]


def replay(
    context: typer.Context,
    contract: shared.ContractArgument,
    batch: shared.BatchOption,
    store: shared.StoreOption = None,
    fixed: Annotated[str | None, typer.Option(metavar="FILE", help="The quarantine, with its data repaired.")] = None,
    replay_id: IdOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Judge a batch's quarantined rows again, and release those that now pass. Loading them is up to you."""
    from airflow_contracts import replaying

    where = shared.surroundings(context)
    loaded, root = where.contract(contract), where.store(store).root
    shared.finish(
        replaying.replay(
            loaded,
            store=root,
            batch=batch,
            fixed=fixed,
            replay_id=replay_id,
            locate=where.locate,
            connect=where.connect,
        ),
        as_json,
    )


def release(
    context: typer.Context,
    contract: shared.ContractArgument,
    batch: shared.BatchOption,
    by: Annotated[str, typer.Option(metavar="NAME", help="Who decided.")],
    reason: Annotated[str, typer.Option(metavar="WHY", help="Why, for the record.")],
    store: shared.StoreOption = None,
    release_id: IdOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Publish a held batch's good rows, though the batch failed. Loading them is up to you."""
    from airflow_contracts import replaying

    where = shared.surroundings(context)
    loaded, root = where.contract(contract), where.store(store).root
    shared.finish(
        replaying.release(
            loaded,
            store=root,
            batch=batch,
            by=by,
            reason=reason,
            release_id=release_id,
            locate=where.locate,
            connect=where.connect,
        ),
        as_json,
    )
