"""Waits for a database in a file, which only one process at a time may write."""

import sqlalchemy as sa
import tenacity

from airflow_contracts.base.errors import GateError
from airflow_contracts.connectors.sql.databases.driver import driver_that_raised
from airflow_contracts.connectors.sql.faults import database_faults

WAIT_SECONDS = 600


def connect_in_turn(engine: sa.Engine, kind: type[GateError], name: str) -> sa.Connection:
    """Raises ``kind``, with the name of what was to be reached."""
    patiently = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_locked),
        wait=tenacity.wait_random_exponential(0.05, max=2),
        stop=tenacity.stop_after_delay(WAIT_SECONDS),
        reraise=True,
    )
    with database_faults(kind, f"connect to {name}", connecting=True):
        return patiently(engine.connect)


def _is_locked(wrapped: BaseException) -> bool:
    error = getattr(wrapped, "orig", None) or wrapped
    return driver_that_raised(error).is_embedded and "Conflicting lock" in str(error)
