"""The pages, behind Airflow's login and its permissions on DAGs."""

from datetime import UTC, datetime
from urllib.parse import urlencode

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.models.dag import DagModel
from airflow.utils.session import create_session
from fastapi import HTTPException, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import RedirectResponse
from sqlalchemy import select

from airflow_contracts.provider.links import airflow_address
from airflow_contracts.provider.repair_runs import RepairRuns
from airflow_contracts.provider.settings import contract_folders, store_location
from airflow_contracts.store.layout import Store
from airflow_contracts.web.app import create_app
from airflow_contracts.web.site import Site
from airflow_contracts.web.viewer import Viewer

_NO_SUCH_DAG = "<no DAG>"
"""An id that no DAG has. With no id at all, an auth manager says yes to anyone who may read a single DAG."""


def _site(user: GetUserDep) -> Site:
    manager = get_auth_manager()
    allowed = manager.get_authorized_dag_ids(user=user)
    with create_session() as session:
        existing = session.scalars(select(DagModel.dag_id)).all()
    any_dag = DagDetails(id=_NO_SUCH_DAG)
    viewer = Viewer.of(
        allowed,
        existing,
        reads_any_dag=manager.is_authorized_dag(method="GET", details=any_dag, user=user),
        name=user.get_name(),
        editable=manager.get_authorized_dag_ids(user=user, method="PUT"),
        edits_any_dag=manager.is_authorized_dag(method="PUT", details=any_dag, user=user),
    )
    return Site(Store(store_location()), viewer, datetime.now(UTC), contract_folders())


app = create_app(_site, RepairRuns(), airflow_address(""))


@app.exception_handler(401)
async def _log_in_first(request: Request, error: HTTPException) -> Response:
    """Someone who follows a link from an alert comes back to it after logging in."""
    if "text/html" not in request.headers.get("accept", ""):
        return await http_exception_handler(request, error)
    is_form = request.method == "POST"  # which must not be sent on to the login
    page = "" if is_form else f"{request.url.path.rpartition('/')[2]}?{request.url.query}"
    query = urlencode({"next": airflow_address(f"contracts/{page}")})
    return RedirectResponse(airflow_address(f"api/v2/auth/login?{query}"), 303 if is_form else 307)
