"""What ``lint`` says of needs. One that is not met only warns: it may be pending, which must break no build."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from airflow_contracts.alerts.teams import teams_beside
from airflow_contracts.authoring.folder import read_contracts
from airflow_contracts.authoring.needs.deploy import Finding
from airflow_contracts.authoring.needs.judge import Judge
from airflow_contracts.authoring.needs.wording import grouped
from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import listed, printable
from airflow_contracts.contract import Contract
from airflow_contracts.contract.needs.files import folder_around, load_needs
from airflow_contracts.contract.needs.model import ContractExists, Need


def lint_needs(files: Sequence[Path], beside: Sequence[Path]) -> tuple[list[str], list[str]]:
    """The problems and the warnings. Needs are held against the contracts ``beside`` them, and in their folder."""
    if not files:
        return [], []
    loaded = list(map(load_needs, files))
    problems = [problem for file in loaded for problem in file.problems]
    places = dict.fromkeys(folder_around(file.parent) or file for file in (*files, *beside))
    folders = [read_contracts(place) for place in places]
    contracts = {name: contract for folder in folders for name, contract in folder.contracts.items()}
    broken = {contract.name for folder in folders for contract in folder.broken}
    if not contracts and not broken:  # as in a consumer's own repository
        needed = listed(sorted({need.contract for file in loaded for need in file.needs}))
        return problems, [
            printable(f"There is no contract here to hold the needs against: {needed}.")
        ] if needed else []
    needs = [need for file in loaded for need in file.needs if need.contract not in broken]
    warnings = [*_unmet(needs, contracts), *_unreachable(needs, contracts)]
    return problems, list(map(printable, dict.fromkeys(warnings)))


def _unmet(needs: Iterable[Need], contracts: Mapping[str, Contract]) -> Iterator[str]:
    judge = Judge(contracts)
    pending = (
        Finding(need, "pending", judge.reason(need, unmet[0])) for need in needs if (unmet := judge.unmet_in(need))
    )
    for first, *_ in grouped(pending):
        need = first.need
        yield f"{need.place}: {need.team} needs of {need.contract} that {need.sentence}. {first.reason}"


def _unreachable(needs: Iterable[Need], contracts: Mapping[str, Contract]) -> Iterator[str]:
    for need in needs:
        contract = contracts.get(need.contract)
        if contract and isinstance(need.wanted, ContractExists) and need.team not in contract.consumers:
            with suppress(ContractError):  # a broken teams.yaml is reported with the contract
                teams = teams_beside(contract.file)
                if not teams.routes_to(need.team, paging=False):
                    yield f"{need.place}: nobody would tell {need.team} of trouble. {teams.no_route(need.team)}"
