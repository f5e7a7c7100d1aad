"""Finds the problems in a set of contracts and needs, and the teams that no alert would reach."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from airflow_contracts.alerts.teams import load_teams, teams_beside
from airflow_contracts.authoring.needs.lint import lint_needs
from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import printable
from airflow_contracts.contract.environment_names import mistyped_pairs
from airflow_contracts.contract.needs.files import is_needs_file
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.interop.contract_files import TEAMS_FILES, contracts_in, load_contract
from airflow_contracts.interop.lookalikes import Unread, unread_in


@dataclass(frozen=True)
class Lint:
    contracts: int
    needs_files: int
    problems: list[str]
    warnings: list[str]
    unread: int
    """How many files look like contracts and were not read."""


def unread_files(read: Sequence[Path], folders: Sequence[Path]) -> list[Unread]:
    return list(dict.fromkeys(one for folder in folders for one in unread_in(folder, read)))


def lint_files(files: Sequence[Path], folders: Sequence[Path] = ()) -> Lint:
    """The folders are those in which the files were found."""
    unread = unread_files(files, folders)
    needs_files = list(filter(is_needs_file, files))
    files = [file for file in files if file not in needs_files]
    problems, warnings = lint_needs(needs_files, files)
    problems += [str(one) for one in unread if one.is_mistake]
    warnings += [str(one) for one in unread if not one.is_mistake]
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
    warnings += mistyped_pairs(environments)
    contracts = sum(file.name not in TEAMS_FILES for file in files)
    if folders and not contracts and not needs_files:
        problems.append(f"There is no contract in {', '.join(map(str, folders))}. Name a file or another folder.")
    return Lint(contracts, len(needs_files), list(dict.fromkeys(problems)), warnings, len(unread))
