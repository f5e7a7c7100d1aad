"""An Airflow HTTP connection. Its fields mean what they do to Airflow's HTTP hook, which need not be installed."""

from dataclasses import replace
from urllib.parse import urlsplit

from airflow.sdk import Connection

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.http_service import HttpService

TYPES = ("http", "https")
_UNUSED_OPTIONS = ("stream", "allow_redirects", "max_redirects", "trust_env", "check_response", "srv_lookup")


def service_of(connection: Connection) -> HttpService:
    service = HttpService.at(_url_of(connection))
    extras = {key: value for key, value in connection.extra_dejson.items() if key not in _UNUSED_OPTIONS}
    verify = extras.pop("verify", extras.pop("verify_ssl", True))
    cert = extras.pop("cert", None)
    proxies = extras.pop("proxies", extras.pop("proxy", {}))
    try:
        timeout = float(extras.pop("timeout", service.timeout))
    except (TypeError, ValueError):
        raise UsageError(f'The timeout of the connection "{connection.conn_id}" is no number. Give seconds.') from None
    headers = {key: str(value) for key, value in extras.items()}
    if connection.password and not connection.login:
        headers.setdefault("Authorization", f"Bearer {connection.password}")
    return replace(
        service,
        login=(connection.login, connection.password or "") if connection.login else service.login,
        headers=headers,
        # A connection that is given as a URI has only text in its extras.
        verify={"true": True, "false": False, "none": True, "": True}.get(str(verify).lower(), verify),
        cert=tuple(cert) if isinstance(cert, list) else cert,
        proxies=proxies,
        timeout=timeout,
    )


def _url_of(connection: Connection) -> str:
    if not connection.host:
        raise UsageError(f'The connection "{connection.conn_id}" has no host. Give it the URL of the service.')
    url = (
        connection.host
        if "://" in connection.host
        else f"{connection.schema or connection.conn_type}://{connection.host}"
    )
    if not connection.port or urlsplit(HttpService.at(url).url).port:
        return url
    parts = urlsplit(url)
    return parts._replace(netloc=f"{parts.netloc}:{connection.port}").geturl()
