"""Sends an alert to a team. A delivery that fails never changes a verdict."""

import logging

from airflow.providers.smtp.hooks.smtp import SmtpHook

from airflow_contracts.alerts.message import Message
from airflow_contracts.alerts.teams import teams_beside
from airflow_contracts.contract import Contract

log = logging.getLogger(__name__)


def tell_owner(contract: Contract, message: Message) -> str:
    """Gives a sentence on who was told, for the task's log and error."""
    try:
        teams = teams_beside(contract.file)
        addresses = [route.target for route in teams.routes_to(contract.owner)]
        if not addresses:
            return f"Nobody was told: {teams.no_route(contract.owner)}"
        with SmtpHook() as smtp:
            smtp.send_email_smtp(to=addresses, subject=message.subject, html_content=message.html())
    except Exception as error:  # noqa: BLE001 - whatever went wrong, the verdict stands
        return f"Nobody was told: {error}"
    return f"Told {contract.owner} at {', '.join(addresses)}."
