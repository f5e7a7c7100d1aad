"""Takes passwords and signatures out of URLs."""

import re

_CONTAINER = r"[a-z0-9$-]+@[a-z0-9]+\.(?:privatelink\.)?(?:dfs|blob)\."
_LOGIN = r"[^/\s:@\[]*:(?![0-9]+(?![^/\s]))[^@\n]*@"
"""Matches ``user:password@``. The password may hold a slash or a space, but ``host:5432/`` is not a login."""
_USER_INFO = re.compile(rf"(?<=://)(?!{_CONTAINER})(?:{_LOGIN}(?:[^/\s]*@)?|[^/\s]*@)")
_QUERY = re.compile(r"(https?://[^?\s]*)\?\S*")


def without_secrets(text: str) -> str:
    """The text with the passwords and signatures of its URLs left out."""
    return _QUERY.sub(r"\1", _USER_INFO.sub("", text))


def connection_name(conn_id: str) -> str:
    return without_secrets(conn_id).partition("?")[0]
