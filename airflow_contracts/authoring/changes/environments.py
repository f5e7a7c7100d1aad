"""Changes that hold only in some of a contract's environments."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.specs import File
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.shift import REWORDED

if TYPE_CHECKING:
    from airflow_contracts.authoring.changes.trial import Trial


def _environments_of(old: Contract, new: Contract) -> list[str]:
    return list(dict.fromkeys([*old.environments, *new.environments]))


def environment_changes(
    old: Contract, new: Contract, changes_between: Callable[[Contract, Contract], Sequence[Change]]
) -> Iterator[Change]:
    """Each is judged as any change is, since nothing says which environment the consumers rely on."""
    names = _environments_of(old, new)
    everywhere = changes_between(old.variant(None), new.variant(None)) if names else ()
    for name in names:
        own = [change for change in changes_between(old.variant(name), new.variant(name)) if change not in everywhere]
        for change in own:
            yield replace(change, sentence=f"In {name}: {change.sentence}")
        if (name in old.environments) != (name in new.environments):
            now = "added" if name in new.environments else "removed"
            yield Change("environments", f'The environment "{name}" is {now}.', REWORDED)


def try_everywhere(
    old: Contract, new: Contract, changed: set[str], source: File, as_of: datetime | str | None, runtime: Runtime
) -> list["Trial"]:
    """Data that meets the contract as it is shows nothing about an environment that is stricter."""
    from airflow_contracts.authoring.changes.trial import try_change  # noqa: PLC0415 - slow to import

    trials = []
    for name in (None, *_environments_of(old, new)):
        trial = try_change(old.variant(name), new.variant(name), changed, source, as_of, runtime)
        trials.append(replace(trial, source=f"{trial.source}, in {name}") if name else trial)
    return trials
