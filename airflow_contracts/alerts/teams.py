"""``teams.yaml``: how to reach each team. It names connections and holds no secret."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from airflow_contracts.contract.yaml import TEXT, Key, Node, parse_document, read_text
from airflow_contracts.interop.contract_files import TEAMS_FILES, split_choice

DEFAULT = "default"

_ADDRESS = re.compile(r"[^\s@,;<>]+@[^\s@,;<>]+")
_CONNECTION = re.compile(r"[\w.-]+")
_CONNECTED = ("slack", "pagerduty", "webhook")
_KEYS = tuple(Key(channel, TEXT, "") for channel in ("email", *_CONNECTED))


@dataclass(frozen=True)
class Route:
    channel: str
    target: str
    """A connection's id, or one address: the SMTP hook would not say if one of several was refused."""

    @property
    def pages(self) -> bool:
        return self.channel == "pagerduty"

    def __str__(self) -> str:
        return f"{self.channel} {self.target}"


@dataclass(frozen=True)
class Teams:
    routes: Mapping[str, tuple[Route, ...]]
    file: Path

    def routes_to(self, team: str, *, paging: bool) -> list[Route]:
        own, default = ([r for r in self.routes.get(name, ()) if paging or not r.pages] for name in (team, DEFAULT))
        return own or default

    def no_route(self, team: str) -> str:
        return (
            f'{self.file} has no route for "{team}" and no "{DEFAULT}". Add one: {team}: {{email: [you@example.com]}}'
        )


def teams_beside(contract_file: str | Path) -> Teams:
    """Loads teams.yaml from the contract's folder, or else from the nearest parent within ``contracts``."""
    folder = split_choice(contract_file)[0].parent
    above = [parent for parent in folder.absolute().parents if "contracts" in parent.parts]
    path = next((place / name for place in (folder, *above) for name in TEAMS_FILES if (place / name).is_file()), None)
    return load_teams(path) if path else Teams({}, folder / TEAMS_FILES[0])


def load_teams(path: Path) -> Teams:
    root = parse_document(read_text(path), str(path), "the teams")
    routes = {}
    with root.collect_errors():
        for team, node in root.entries().items():
            with node.collect_errors():
                fields = node.called(f'team "{team}"').fields(_KEYS)
                addresses = fields.get("email", lambda emails: emails.each(_address))
                mail = [Route("email", address) for address in addresses or []]
                named = {channel: fields.get(channel, lambda ids: ids.each(_connection)) for channel in _CONNECTED}
                routes[team] = (*mail, *(Route(channel, name) for channel, ids in named.items() for name in ids or []))
    root.problems.raise_any()
    return Teams(routes, path)


def _address(node: Node) -> str:
    return node.text() if _ADDRESS.fullmatch(node.text()) else node.wrong("one e-mail address, or a list of them")


def _connection(node: Node) -> str:
    # The wrong value is left out of the message, since it is probably a secret URL.
    if not _CONNECTION.fullmatch(node.text()):
        node.refuse(f"{node.label} must be the id of an Airflow connection. Keep its URL or key in that connection.")
    return node.text()
