"""Snowflake's settings and names.

It keeps a name that was written without quotes in upper case. So here, as in SQLAlchemy, a plain name in lower case
stands for that one, even though we quote it.
"""

import re
from typing import Any

import sqlalchemy as sa

_SETTINGS = (
    "TIMEZONE = 'UTC'",
    "QUOTED_IDENTIFIERS_IGNORE_CASE = FALSE",
    "ROWS_PER_RESULTSET = 0",
    "LOCK_TIMEOUT = 3600",
    "PYTHON_CONNECTOR_QUERY_RESULT_FORMAT = 'ARROW'",  # JSON lacks a float's last digits
    "DATE_INPUT_FORMAT = 'AUTO'",
    "TIMESTAMP_INPUT_FORMAT = 'AUTO'",
    "TIMESTAMP_TYPE_MAPPING = 'TIMESTAMP_NTZ'",
    "DATE_OUTPUT_FORMAT = 'YYYY-MM-DD'",
    "TIMESTAMP_NTZ_OUTPUT_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF9'",
    "TIMESTAMP_LTZ_OUTPUT_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF9TZH:TZM'",
    "TIMESTAMP_TZ_OUTPUT_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF9TZH:TZM'",
)
_LOWER = re.compile("[a-z_][a-z0-9_$]*|_contract_loads_[A-Z0-9_$]+")  # orders and ORDERS have one ledger
_UPPER = re.compile("[A-Z_][A-Z0-9_$]*")


class LowerCaseName(sa.quoted_name):
    """A name that Snowflake itself has in lower case."""


def set_up(connection: sa.Connection) -> None:
    """Once, since the settings last for the session."""
    if not connection.info.get("is_set_up"):
        connection.exec_driver_sql(f"ALTER SESSION SET {', '.join(_SETTINGS)}")
        connection.info["is_set_up"] = True


def use_our_names(connection: sa.Connection) -> None:
    dialect: Any = connection.dialect
    preparer = dialect.identifier_preparer
    preparer.quote_identifier = lambda name: type(preparer).quote_identifier(preparer, stored_name(name))
    dialect.normalize_name = our_name


def stored_name(name: str) -> str:
    return str(name).upper() if _LOWER.fullmatch(name) and not isinstance(name, LowerCaseName) else name


def our_name(stored: str | None) -> str | None:
    if stored and _UPPER.fullmatch(stored):
        return stored.lower()
    return LowerCaseName(stored, True) if stored and _LOWER.fullmatch(stored) else stored
