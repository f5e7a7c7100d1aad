"""``teams.yaml``: how to reach each team. It names connections and holds no secret."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from airflow_contracts.document import TEXT, Key, Node, list_of, parse_document, read_text

FILE_NAMES = ("teams.yaml", "teams.yml")
DEFAULT = "default"

_ADDRESS = re.compile(r"[^\s@,;<>]+@[^\s@,;<>]+")
_KEYS = (Key("email", {"anyOf": [TEXT, list_of(TEXT)]}, "Addresses, mailed through the connection smtp_default."),)


@dataclass(frozen=True)
class Route:
    channel: str
    target: str


@dataclass(frozen=True)
class Teams:
    routes: Mapping[str, tuple[Route, ...]]
    file: Path

    def routes_to(self, team: str) -> tuple[Route, ...]:
        return self.routes.get(team) or self.routes.get(DEFAULT, ())

    def no_route(self, team: str) -> str:
        return (
            f'{self.file} has no route for "{team}" and no "{DEFAULT}". Add one: {team}: {{email: [team@example.com]}}'
        )


def teams_beside(contract_file: str | Path) -> Teams:
    folder = Path(contract_file).parent
    path = next((folder / name for name in FILE_NAMES if (folder / name).is_file()), None)
    return load_teams(path) if path else Teams({}, folder / FILE_NAMES[0])


def load_teams(path: Path) -> Teams:
    root = parse_document(read_text(path), str(path), "the teams")
    routes = {}
    with root.going_on():
        for team, node in root.entries().items():
            with node.going_on():
                fields = node.called(f'team "{team}"').fields(_KEYS)
                addresses = fields.get("email", lambda emails: emails.each(_address)) or []
                routes[team] = tuple(Route("email", address) for address in addresses)
    root.problems.raise_any()
    return Teams(routes, path)


def _address(node: Node) -> str:
    return node.text() if _ADDRESS.fullmatch(node.text()) else node.wrong("one e-mail address, or a list of them")
