"""``mute``: silence alerts for a time."""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import suggestion
from airflow_contracts.cli import context as shared


def mute(
    context: typer.Context,
    contract: shared.ContractArgument,
    length: Annotated[str | None, typer.Option("--for", metavar="TIME", help="How long, such as 4h or 2d.")] = None,
    rule: Annotated[str | None, typer.Option(metavar="ID", help="Only this rule, such as total.range.")] = None,
    reason: Annotated[str, typer.Option(metavar="WHY", help="Why, for whoever wonders at the silence.")] = "",
    by: Annotated[str, typer.Option(metavar="NAME", help="Who is muting it.")] = "",
    lift: Annotated[bool, typer.Option("--lift", help="End the mute now.")] = False,
    store: shared.StoreOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Silence a contract's alerts, or one rule's. Rules are still judged. With no options, list its mutes."""
    from airflow_contracts.alerts.events import Subject
    from airflow_contracts.alerts.mutes import Mute, active_mutes, set_mute
    from airflow_contracts.base.clock import DURATION_FORMS, parse_duration
    from airflow_contracts.store.layout import names_in

    setup = shared.setup_of(context)
    # A contract that does not load still sends alerts, so it must be possible to mute it by name alone.
    results = setup.store(store)
    now = datetime.now(UTC)
    name = setup.name_of(contract, results)
    if not names_in(results.contract_folder(name)):
        name = Subject.of_broken(setup.file_of(contract)).name
    if rule and not lift:
        rule_ids = [known.id for known in setup.deployed(contract).rules]
        if rule not in rule_ids:
            raise UsageError(f'{name} has no rule "{rule}". {suggestion(rule, rule_ids)}')
    if lift:
        set_mute(results, name, Mute(rule, now, now, reason or "lifted", by or "unknown"))
    elif length or rule or reason or by:
        duration: timedelta | None = parse_duration(length or "")
        if duration is None:
            raise UsageError(f"A mute must end. Give --for {DURATION_FORMS}.")
        set_mute(results, name, Mute(rule, now, now + duration, reason, by))
    mutes = active_mutes(results, name, now)
    if as_json:
        shared.print_json([asdict(m) | {"since": m.since.isoformat(), "until": m.until.isoformat()} for m in mutes])
    else:
        typer.echo("\n".join(map(str, mutes)) or f"Nothing of {name} is muted.")
