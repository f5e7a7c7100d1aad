"""What Snowflake's errors mean. Those of compiling come before any row is read."""

import re

from airflow_contracts.connectors.sql.databases.driver import Driver

MISSING = 2003
"""Also when the role may not see the object."""
_EXISTS = 2002
_SAFE = (606, 625, 630, 904, _EXISTS, MISSING, 2043, 3001, 90105, 90106)
"""No warehouse, a lock, a timeout, names and privileges."""


class SnowflakeDriver(Driver):
    dialects = ("snowflake",)
    modules = ("snowflake",)

    def cause(self, error: BaseException) -> str | None:
        if getattr(error, "errno", None) in _SAFE:
            return " ".join(str(getattr(error, "raw_msg", None) or error).split())
        # The connector puts the values into the statement, and a syntax error quotes some of it.
        syntax = re.search(r"syntax error line \d+ at position \d+", str(error))
        return syntax[0] if syntax else super().cause(error)

    def is_permanent(self, error: BaseException) -> bool:
        # Two first loads may both try to create the table.
        return getattr(error, "errno", None) != _EXISTS and super().is_permanent(error)


ADAPTER = SnowflakeDriver
