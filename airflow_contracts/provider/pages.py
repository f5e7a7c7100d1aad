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
    reads_any_dag = manager.is_authorized_dag(method="GET", details=DagDetails(id=_NO_SUCH_DAG), user=user)
    viewer = Viewer.of(allowed, existing, reads_any_dag=reads_any_dag)
    return Site(Store(store_location()), viewer, datetime.now(UTC), contract_folders())


app = create_app(_site)


@app.exception_handler(401)
async def _log_in_first(request: Request, error: HTTPException) -> Response:
    """Someone who follows a link from an alert comes back to it after logging in."""
    if "text/html" not in request.headers.get("accept", ""):
        return await http_exception_handler(request, error)
    page = airflow_address(f"contracts/{request.url.path.rpartition('/')[2]}?{request.url.query}")
    return RedirectResponse(airflow_address(f"api/v2/auth/login?{urlencode({'next': page})}"))
