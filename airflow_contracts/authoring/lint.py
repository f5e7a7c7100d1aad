"""Finds the problems in a set of contracts, and the teams that no alert would reach."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from airflow_contracts.alerts.teams import load_teams, teams_beside
from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import printable
from airflow_contracts.contract.environment_names import lookalikes
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.interop.contract_files import TEAMS_FILES, contracts_in, load_contract


@dataclass(frozen=True)
class Lint:
    contracts: int
    problems: list[str]
    warnings: list[str]


def lint_files(files: Sequence[Path]) -> Lint:
    problems: list[str] = []
    warnings: list[str] = []
    by_name: dict[str, Path] = {}
    environments: dict[str, tuple[str, ...]] = {}
    files = [one for file in files for one in contracts_in(file) or [file]]
    for file in files:
        try:
            if file.name in TEAMS_FILES:
                load_teams(file)
                continue
            contract = load_contract(file)
            environments[str(file)] = contract.environments
            if (first := by_name.setdefault(contract.name, file)) != file:
                problems.append(
                    f'{file}:1: {first} is also named "{contract.name}". They would share results: rename one.'
                )
            warnings += [printable(f"{file}: not enforced: {rule.sentence}") for rule in contract.rules_of(Unenforced)]
            teams = teams_beside(file)
            for team in dict.fromkeys((contract.owner, *contract.consumers)):
                if not teams.routes_to(team, paging=False):
                    only_paged = team == contract.owner and teams.routes_to(team, paging=True)
                    missed = "of a partial batch, which pages nobody" if only_paged else "of trouble"
                    warnings.append(f"{file}: nobody would tell {team} {missed}. {teams.no_route(team)}")
        except ContractError as error:
            problems += error.problems
    warnings += lookalikes(environments)
    return Lint(sum(file.name not in TEAMS_FILES for file in files), list(dict.fromkeys(problems)), warnings)
