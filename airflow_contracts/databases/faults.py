"""What may be said of a database's error. Its own text can quote a row, a statement or a password."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow_contracts.errors import GateError
from airflow_contracts.locations import without_secrets

_ABOUT_NO_ROW = ("08", "0A", "25", "28", "3D", "3F", "40", "42", "53", "55", "57")
"""The classes of SQLSTATE for connections, permissions, syntax, locks and resources."""
_SQLITE_ABOUT_NO_ROW = ("no such", "near ", "unable to open", "database ", "incomplete", "attempt to", "file is not")


@contextmanager
def database_faults(kind: type[GateError], doing: str, *, connecting: bool = False) -> Iterator[None]:
    try:
        yield
    except GateError:
        raise
    except Exception as error:  # noqa: BLE001 - each driver has classes of its own
        raise kind(f"Could not {doing}: {_cause(getattr(error, 'orig', None) or error, connecting)}") from None


def _cause(error: BaseException, connecting: bool) -> str:
    state = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
    text, diagnosis = str(error).strip().partition("\n")[0], getattr(error, "diag", None)
    in_sqlite = type(error).__module__ == "sqlite3" and (
        text.startswith(_SQLITE_ABOUT_NO_ROW) or "constraint failed" in text
    )
    if connecting or state.startswith(_ABOUT_NO_ROW) or in_sqlite or type(error).__module__ == "sqlalchemy.exc":
        return without_secrets(text).rstrip(".") + "."
    names = filter(None, (state, *(getattr(diagnosis, f"{what}_name", None) for what in ("constraint", "column"))))
    return f"{' '.join([type(error).__name__, *names])}. Its text may quote a row, so see the database's log."
