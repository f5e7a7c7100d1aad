"""Whom to ask about a contract, and where its runbook is."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from airflow_contracts.alerts.teams import Route, teams_beside
from airflow_contracts.base.errors import ContractError
from airflow_contracts.contract import Contract
from airflow_contracts.interop.contract_files import loadable
from airflow_contracts.store.contacts import noted_contacts
from airflow_contracts.web.site import Site


@dataclass(frozen=True)
class Owner:
    team: str
    routes: Sequence[Route]
    runbook: str | None


def todays_contract(site: Site, name: str) -> Contract | None:
    return next((contract for contract in loadable(name, site.contract_folders) if contract.name == name), None)


def owner_of(site: Site, name: str, team: str, runbook: str | None) -> Owner:
    """From today's files where this server has them, and else as the contract's tasks last saw them."""
    today = todays_contract(site, name)
    routes = _routes_beside(today.file, team) if today else []
    routes = routes or [Route(*route) for route in noted_contacts(site.store, name, team)]
    return Owner(team, routes, (today and today.runbook) or runbook)


def owner_beside(contract_file: str, contract: Contract) -> Owner:
    return Owner(contract.owner, _routes_beside(contract_file, contract.owner), contract.runbook)


def _routes_beside(contract_file: str, team: str) -> list[Route]:
    with suppress(ContractError):
        return teams_beside(contract_file).routes_to(team, paging=True)
    return []
