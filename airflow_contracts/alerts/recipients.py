"""Who gets a contract's alerts, by which route, and from which level."""

from collections.abc import Sequence
from dataclasses import dataclass

from airflow_contracts.alerts.events import Event, Level, Subject
from airflow_contracts.alerts.teams import Route, Teams


@dataclass(frozen=True)
class Recipient:
    team: str
    route: Route
    is_consumer: bool = False

    @property
    def key(self) -> str:
        return str(self.route)

    @property
    def threshold(self) -> Level:
        return Level.STOPPED if self.is_consumer or self.route.pages else Level.DEGRADED

    def cares_about(self, event: Event) -> bool:
        return event.level >= self.threshold and not (self.is_consumer and event.kind == "fault")


def recipients_of(subject: Subject, teams: Teams, notifiers: Sequence[Route]) -> list[Recipient]:
    """One recipient for each route. A route shared by the owner and a consumer gets the owner's fuller message."""
    # An owner who can only be paged would otherwise never hear of a partial batch.
    owners = [*teams.routes_to(subject.owner, paging=True), *teams.routes_to(subject.owner, paging=False), *notifiers]
    found = [Recipient(subject.owner, route) for route in owners]
    found += [
        Recipient(team, route, True) for team in subject.consumers for route in teams.routes_to(team, paging=False)
    ]
    by_route: dict[Route, Recipient] = {}
    for recipient in found:
        by_route.setdefault(recipient.route, recipient)
    return list(by_route.values())
