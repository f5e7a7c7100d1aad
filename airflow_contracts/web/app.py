"""The routes. Each takes its Site from one dependency, which is where Airflow's login is required."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, FastAPI, Form, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse

from airflow_contracts.base.errors import GateError
from airflow_contracts.web.actions import ActionForm, ask, confirm, own_request
from airflow_contracts.web.addresses import address
from airflow_contracts.web.batch import batch_page, find
from airflow_contracts.web.contract import contract_page
from airflow_contracts.web.cross_site import require_same_origin
from airflow_contracts.web.overview import overview_page
from airflow_contracts.web.render import POLICY, render
from airflow_contracts.web.request import request_page
from airflow_contracts.web.run import run_page
from airflow_contracts.web.runner import Runner
from airflow_contracts.web.site import Site
from airflow_contracts.web.viewer import NotAllowedError, NotShownError

_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'self'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NOT_SHOWN = "There is no such record in the store, or it belongs to a DAG that you may not read."

Page = Annotated[int, Query(ge=1)]


def create_app(site_of: Callable[..., Site], runner: Runner | None = None, base_url: str = "") -> FastAPI:
    """With no runner, the pages change nothing."""
    app = FastAPI(openapi_url=None)
    site_dependency = Depends(site_of)

    @app.get("/")
    def overview(site: Annotated[Site, site_dependency], search: str = "", tag: str = "") -> HTMLResponse:
        return _response(overview_page(site, search, tag))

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

    if runner:
        _add_actions(app, site_of, runner, base_url)

    @app.exception_handler(NotAllowedError)
    def not_allowed(_request: Request, error: Exception) -> HTMLResponse:
        return _response(render("notice.html", heading="Nothing was done", text=str(error)), 403)

    @app.exception_handler(404)
    @app.exception_handler(RequestValidationError)
    @app.exception_handler(NotShownError)
    def not_shown(_request: Request, _error: Exception) -> HTMLResponse:
        return _response(render("notice.html", heading="Nothing to show", text=_NOT_SHOWN), 404)

    @app.exception_handler(GateError)
    def unreadable(_request: Request, error: Exception) -> HTMLResponse:
        return _response(render("notice.html", heading="The store could not be read", text=str(error)), 503)

    return app


def _add_actions(app: FastAPI, site_of: Callable[..., Site], runner: Runner, base_url: str) -> None:
    site_dependency = Depends(site_of)

    @app.post("/preview")
    def preview(site: Annotated[Site, site_dependency], form: Annotated[ActionForm, Form()], http: Request) -> Response:
        require_same_origin(http.headers, base_url)
        return RedirectResponse(address("request", id=ask(site, runner, form).id), 303)

    @app.post("/confirm")
    def confirmed(site: Annotated[Site, site_dependency], request: Annotated[str, Form()], http: Request) -> Response:
        require_same_origin(http.headers, base_url)
        confirm(site, runner, own_request(site, request))
        return RedirectResponse(address("request", id=request), 303)

    @app.get("/request")
    def follow(site: Annotated[Site, site_dependency], request: Annotated[str, Query(alias="id")]) -> HTMLResponse:
        page, is_running = request_page(site, runner, own_request(site, request))
        response = _response(page)
        if is_running:
            response.headers["Refresh"] = "2"
        return response


def _response(page: str, status: int = 200) -> HTMLResponse:
    return HTMLResponse(page.encode(errors="replace"), status, _HEADERS)
