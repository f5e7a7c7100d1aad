"""Opens paths through Airflow's connections."""

from airflow.sdk import BaseHook, ObjectStoragePath
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.sdk.io import has_fs

from airflow_contracts import locations
from airflow_contracts.errors import SourceError, UsageError
from airflow_contracts.locations import Location, faults_as
from airflow_contracts.source import Place


def locate(place: Place, conn_id: str | None = None) -> Location:
    if isinstance(place, ObjectStoragePath):
        return locate(f"{place.protocol or 'file'}://{place.path}", conn_id or place.conn_id)
    url = place if isinstance(place, str) else ""
    scheme = url.partition("://")[0] if "://" in url else "file"
    if scheme == "file" or not has_fs(scheme):
        if conn_id and scheme != "file":
            raise UsageError(
                f'No installed provider opens {scheme}:// through the connection "{conn_id}". Install one.'
            )
        return locations.locate(place)
    path = ObjectStoragePath(url, conn_id=conn_id)
    if path.conn_id:
        _require(path.conn_id)
    with faults_as(SourceError, f"connect to {scheme}://"):
        # Not path.path, which would take the ? of a glob for the start of a query.
        return Location(path.fs, path.fs._strip_protocol(locations.without_secrets(url)))


def _require(conn_id: str) -> None:
    """Given a connection that does not exist, the AWS hook would quietly use the machine's own credentials."""
    try:
        BaseHook.get_connection(conn_id)
    except AirflowNotFoundException:
        raise UsageError(f'There is no connection "{conn_id}". Create it, or correct its name.') from None
