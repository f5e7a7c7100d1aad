"""Turns a database's error into a safe message. Its own text can quote a row, a statement or a password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from airflow_contracts.base.errors import GateError
from airflow_contracts.base.secrets import without_secrets

_SAFE_TO_QUOTE = ("08", "0A", "25", "28", "3D", "40", "42501", "42809", "53", "55", "57")
"""SQLSTATEs for connections, permissions, locks and resources. Their messages hold no row's values."""
_SQLITE_SAFE_TO_QUOTE = re.compile(
    r"(?i)no such|near |unable to open|(unknown )?database |incomplete|attempt to|file is not|cannot |"
    r".* constraint failed"
)
_PERMANENT = ("22", "23", "3F", "42")
"""SQLSTATEs for values, constraints and names, which trying again does not mend."""
_FIXES = {
    "23502": " Let that column be null, or require it in the contract.",
    "22021": " A text holds a character that the database cannot, such as NUL. Give its column a pattern.",
    "3F000": " Create the schema.",
}


@contextmanager
def database_faults(
    kind: type[GateError], doing: str, *, connecting: bool = False, permanent: type[GateError] | None = None
) -> Iterator[None]:
    """Re-raise a driver's error as ``kind``, or as ``permanent`` if that is given and a retry cannot help."""
    try:
        yield
    except GateError:
        raise
    except Exception as wrapped:  # noqa: BLE001 - each driver has classes of its own
        error = getattr(wrapped, "orig", None) or wrapped
        state = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
        is_permanent = state.startswith(_PERMANENT) or type(error).__name__ == "IntegrityError"
        message = f"Could not {doing}: {_cause(error, state, connecting)}{_FIXES.get(state, '')}"
        error_class = permanent if permanent and is_permanent else kind
        raise error_class(message) from None


def _cause(error: BaseException, state: str, connecting: bool) -> str:
    text = str(error).strip().partition("\n")[0]
    diagnosis = getattr(error, "diag", None)
    module = type(error).__module__
    is_error_in_sql = state.startswith(("3F", "42")) and getattr(diagnosis, "statement_position", None)
    is_safe_in_sqlite = module == "sqlite3" and _SQLITE_SAFE_TO_QUOTE.match(text)
    if (
        connecting
        or state.startswith(_SAFE_TO_QUOTE)
        or is_error_in_sql
        or is_safe_in_sqlite
        or module == "sqlalchemy.exc"
    ):
        return without_secrets(text).rstrip(".") + "."
    names = filter(None, (state, *(getattr(diagnosis, f"{what}_name", None) for what in ("constraint", "column"))))
    return (
        f"{' '.join([type(error).__name__, *names])}. The database's own words are left out, as they may quote a row."
    )
