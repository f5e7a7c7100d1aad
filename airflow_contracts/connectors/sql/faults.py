"""Turns a database's error into a safe message. Its own text can quote a row, a statement or a password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from airflow_contracts.base.errors import GateError
from airflow_contracts.base.secrets import without_secrets

_SETTING = re.compile(r"""(?i)(password|passwd|pwd|token|secret)=(?:'[^']*'|\{[^}]*\}|[^\s&;"']+)""")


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
        cause, is_permanent = _diagnosis(getattr(wrapped, "orig", None) or wrapped, connecting)
        error_class = permanent if permanent and is_permanent else kind
        raise error_class(f"Could not {doing}: {cause}") from None


def _diagnosis(error: BaseException, connecting: bool) -> tuple[str, bool]:
    # The adapters use this module.
    from airflow_contracts.connectors.sql.databases.driver import driver_that_raised, first_line  # noqa: PLC0415

    driver = driver_that_raised(error)
    cause = driver.cause(error)
    if cause is None and (connecting or type(error).__module__ == "sqlalchemy.exc"):  # no row has been seen
        cause = first_line(error)
    if cause is None:
        name = " ".join(filter(None, (type(error).__name__, driver.code(error))))
        summary = driver.summary(error)
        cause = f"{summary} ({name})" if summary else name
        cause += ". The database's own words are left out, as they may quote a row"
    cause = _SETTING.sub(r"\1=...", without_secrets(cause)).rstrip(".")
    return f"{cause}. {driver.fix(error)}".rstrip(), driver.is_permanent(error)
