"""Where an HTTP service is, and how to log in to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from airflow_contracts.base.errors import UsageError

SCHEMES = ("http://", "https://")


@dataclass(frozen=True)
class HttpService:
    url: str
    """With no login in it, so a message may show it."""
    login: tuple[str, str] | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    verify: bool | str = True
    """Whether to check the server's certificate, or the path of the authorities' certificates."""
    cert: str | tuple[str, str] | None = None
    """The path of our own certificate, or those of the certificate and its key."""
    proxies: Mapping[str, str] = field(default_factory=dict, repr=False)
    timeout: float = 30

    @classmethod
    def at(cls, url: str) -> Self:
        try:
            parts = urlsplit(url)
            is_plain = parts.hostname and parts.port != 0 and not (parts.query or parts.fragment or "@" in parts.path)
        except ValueError:
            is_plain = False
        if not is_plain:
            # Not quoted, since there is no telling which part of it is the password.
            raise UsageError(
                "An HTTP connection's URL is not valid. Write https://USER:PASSWORD@HOST:PORT/PATH, with no query, "
                "and percent-encode any / ? # or @ in the password."
            )
        login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        return cls(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}", login)
