"""Puts the pages into Airflow's UI. Every component imports this, so it loads them only on the first request."""

import base64
from collections.abc import Callable
from typing import Any

from airflow.plugins_manager import AirflowPlugin

from airflow_contracts.web.addresses import PREFIX

_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="none" stroke="{}" stroke-width="2" '
    'stroke-linecap="round" stroke-linejoin="round"><path d="M5 2h9l5 5v15H5zM9 14l2 2 4-5"/></svg>'
)


async def _pages(scope: Any, receive: Callable[..., Any], send: Callable[..., Any]) -> None:
    from airflow_contracts.provider.pages import app

    await app(scope, receive, send)


def _icon(colour: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(_ICON.format(colour).encode()).decode()}"


def _view(destination: str, page: str, **more: Any) -> Any:
    """Its address is relative, so that it works under a base_url with a path. Only newer Airflows name its type."""
    route = "contracts" if destination == "nav" else f"contracts-{destination.replace('_', '-')}"
    return {"name": "Contracts", "destination": destination, "href": f"{PREFIX[1:]}/{page}", "url_route": route, **more}


class ContractsPlugin(AirflowPlugin):
    name = "contracts"

    def __init__(self) -> None:
        self.fastapi_apps = [{"name": "Contracts", "app": _pages, "url_prefix": PREFIX}]
        icons = {"icon": _icon("#7189ad"), "icon_dark_mode": _icon("#d5dfee")}
        self.external_views = [
            _view("nav", "", nav_top_level=True, **icons),
            _view("dag_run", "run?dag={DAG_ID}&run={RUN_ID}", **icons),
            _view("task_instance", "run?dag={DAG_ID}&run={RUN_ID}&task={TASK_ID}&index={MAP_INDEX}", **icons),
        ]
