"""Teams that were added to ``consumers``, or dropped from it."""

from collections.abc import Iterator

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.shift import REWORDED, Bump, Shift


def consumer_changes(old: Contract, new: Contract) -> Iterator[Change]:
    """Dropping a team is no patch: unless it has needs, it loses its alerts and its say in later changes."""
    for team in dict.fromkeys(old.consumers):
        if team not in new.consumers:
            yield Change("consumers", f"{team} is dropped from consumers.", Shift(Bump.MINOR), dropped_team=team)
    for team in dict.fromkeys(new.consumers):
        if team not in old.consumers:
            yield Change("consumers", f"{team} is added to consumers.", REWORDED)
