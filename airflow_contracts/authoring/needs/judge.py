"""Holds needs against a set of contracts, in each environment that a consumer may rely on."""

from collections.abc import Iterable, Mapping, Sequence

from airflow_contracts.authoring.needs.promises import Promises
from airflow_contracts.authoring.needs.reasons import why_not
from airflow_contracts.base.wording import suggestion
from airflow_contracts.contract import Contract
from airflow_contracts.contract.environment_names import is_for_trying
from airflow_contracts.contract.needs.model import Need


def relied_on(contracts: Iterable[Contract]) -> list[str | None]:
    """None stands for a contract as it is."""
    names = {name for contract in contracts for name in contract.environments}
    return [None, *sorted(name for name in names if not is_for_trying(name))]


class Judge:
    def __init__(self, contracts: Mapping[str, Contract], environments: Sequence[str | None] | None = None) -> None:
        self._environments = environments or relied_on(contracts.values())
        self._promises = {
            name: {
                environment: Promises(contract.variant(environment)) for environment in (None, *contract.environments)
            }
            for name, contract in contracts.items()
        }

    def unmet_in(self, need: Need) -> list[str | None]:
        if need.contract not in self._promises:
            return list(self._environments)
        promises = {name: self._promises_in(name, need) for name in self._environments}
        are_met = {one: one.meet(need) for one in set(promises.values())}
        return [name for name, one in promises.items() if not are_met[one]]

    def reason(self, need: Need, environment: str | None) -> str:
        if need.contract not in self._promises:
            hint = suggestion(need.contract, self._promises)
            return f'There is no contract "{need.contract}".' + (f" {hint}" if hint.startswith("Did") else "")
        reason = why_not(self._promises_in(environment, need), need)
        return f"In {environment}: {reason}" if environment else reason

    def _promises_in(self, environment: str | None, need: Need) -> Promises:
        variants = self._promises[need.contract]
        return variants.get(environment, variants[None])
