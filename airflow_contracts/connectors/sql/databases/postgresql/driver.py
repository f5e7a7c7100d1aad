"""What PostgreSQL's errors mean."""

from airflow_contracts.connectors.sql.databases.driver import Driver, first_line

_SAFE_STATES = (
    "08",
    "0A",
    "25",
    "28",
    "2B",
    "3D",
    "40",
    "42501",
    "42701",
    "42809",
    "42P07",
    "42P10",
    "53",
    "54",
    "55",
    "57",
)
_CONSTRAINTS = ("23502", "23503", "23505", "23514", "23P01")
"""Their first line names the constraint. The row is in the next."""
_FIXES = {
    "23502": "Let that column be null, or require it in the contract.",
    "22021": "A text holds a character that the database cannot, such as NUL. Give its column a pattern.",
    "3F000": "Create the schema.",
}


class PostgresDriver(Driver):
    dialects = ("postgresql",)
    modules = ("psycopg", "psycopg2")
    lineage_scheme = "postgres"
    default_port = 5432

    def code(self, error: BaseException) -> str:
        return getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""

    def cause(self, error: BaseException) -> str | None:
        state = self.code(error)
        diagnosis = getattr(error, "diag", None)
        if getattr(diagnosis, "source_function", None) == "exec_stmt_raise":  # a trigger's own words
            return None
        is_lost = not state and type(error).__name__ in ("OperationalError", "InterfaceError")
        # Without a position, the name may have come from a row, as in a cast to regclass.
        is_in_sql = state.startswith(("3F", "42")) and getattr(diagnosis, "statement_position", None)
        is_safe = is_lost or is_in_sql or state.startswith(_SAFE_STATES) or state in _CONSTRAINTS
        return first_line(error) if is_safe else None

    def summary(self, error: BaseException) -> str | None:
        diagnosis = getattr(error, "diag", None)
        names = (getattr(diagnosis, f"{what}_name", None) for what in ("constraint", "column"))
        return " ".join(filter(None, names))

    def fix(self, error: BaseException) -> str:
        return _FIXES.get(self.code(error), "")


ADAPTER = PostgresDriver
