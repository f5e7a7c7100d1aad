"""The routes. Each takes its Site from one dependency, which is where Airflow's login is required."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse

from airflow_contracts.base.errors import GateError
from airflow_contracts.web.batch import batch_page, find
from airflow_contracts.web.contract import contract_page
from airflow_contracts.web.overview import overview_page
from airflow_contracts.web.render import POLICY, render
from airflow_contracts.web.run import run_page
from airflow_contracts.web.site import Site
from airflow_contracts.web.viewer import NotShownError

_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'self'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NOT_SHOWN = "There is no such record in the store, or it belongs to a DAG that you may not read."

Page = Annotated[int, Query(ge=1)]


def create_app(site_of: Callable[..., Site]) -> FastAPI:
    app = FastAPI(openapi_url=None)
    site_dependency = Depends(site_of)

    @app.get("/")
    def overview(site: Annotated[Site, site_dependency], search: str = "") -> HTMLResponse:
        return _response(overview_page(site, search))

    @app.get("/contract")
    def contract(site: Annotated[Site, site_dependency], name: str, page: Page = 1) -> HTMLResponse:
        return _response(contract_page(site, name, page))

    @app.get("/batch")
    def batch(
        site: Annotated[Site, site_dependency],
        contract: str,
        batch: str,
        attempt: str | None = None,
        rule: str | None = None,
        page: Page = 1,
    ) -> HTMLResponse:
        return _response(batch_page(site, find(site, contract, batch, attempt), rule, page))

    @app.get("/run")
    def run(
        site: Annotated[Site, site_dependency], dag: str, run: str, task: str | None = None, index: str = ""
    ) -> HTMLResponse:
        # For a task that is not mapped, Airflow leaves its placeholder in the address.
        return _response(run_page(site, dag, run, task, int(index) if index.isdecimal() and len(index) < 10 else None))

    @app.exception_handler(404)
    @app.exception_handler(RequestValidationError)
    @app.exception_handler(NotShownError)
    def not_shown(_request: Request, _error: Exception) -> HTMLResponse:
        return _response(render("notice.html", heading="Nothing to show", text=_NOT_SHOWN), 404)

    @app.exception_handler(GateError)
    def unreadable(_request: Request, error: Exception) -> HTMLResponse:
        return _response(render("notice.html", heading="The store could not be read", text=str(error)), 503)

    return app


def _response(page: str, status: int = 200) -> HTMLResponse:
    return HTMLResponse(page.encode(errors="replace"), status, _HEADERS)
