"""Refuses a form that another site made the browser send, with the user's cookie."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from airflow_contracts.web.viewer import NotAllowedError


def require_same_origin(headers: Mapping[str, str], base_url: str) -> None:
    """No page can set these headers. Over plain HTTP a browser sends only Origin, and a proxy may rewrite Host."""
    if "sec-fetch-site" in headers:
        is_own = headers["sec-fetch-site"] == "same-origin"
    else:
        host = headers.get("origin", "").partition("://")[2]
        is_own = bool(host) and host in (headers.get("host"), urlsplit(base_url).netloc)
    if not is_own:
        raise NotAllowedError("This form did not come from Airflow's own pages. Send it from there.")
