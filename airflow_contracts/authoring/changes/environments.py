"""Changes that hold only in some of a contract's environments."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.shift import REWORDED


def environments_of(old: Contract, new: Contract) -> list[str]:
    return list(dict.fromkeys([*old.environments, *new.environments]))


def environment_changes(
    old: Contract, new: Contract, changes_between: Callable[[Contract, Contract], Sequence[Change]]
) -> Iterator[Change]:
    """Each is judged as any change is, since nothing says which environment the consumers rely on."""
    names = environments_of(old, new)
    everywhere = changes_between(old.variant(None), new.variant(None)) if names else ()
    for name in names:
        own = [change for change in changes_between(old.variant(name), new.variant(name)) if change not in everywhere]
        for change in own:
            yield replace(change, sentence=f"In {name}: {change.sentence}")
        if (name in old.environments) != (name in new.environments):
            now = "added" if name in new.environments else "removed"
            yield Change("environments", f'The environment "{name}" is {now}.', REWORDED)
