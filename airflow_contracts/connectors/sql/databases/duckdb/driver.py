"""Where DuckDB's file is, and what its errors mean. They have classes, and no codes."""

import re

import sqlalchemy as sa

from airflow_contracts.connectors.sql.databases.driver import Driver, first_line

_IN_SQL = ("CatalogException", "BinderException", "ParserException", "SyntaxException", "PermissionException")
_PASSING = ("IOException", "HTTPException", "ConnectionException", "OutOfMemoryException", "InterruptException")
_SAFE = re.compile(
    r"Constraint Error: (?:NOT NULL|CHECK) constraint failed.*|"
    r"Invalid Input Error: Cannot (?:execute statement|change configuration).*|"
    r"TransactionContext Error: (?:Cannot write|Current transaction|Conflict on|Catalog write-write|"
    r"Transaction conflict|Failed to commit: (?:Could not write|Transaction conflict)).*"
)
_CAST = re.compile(r" when casting from source column (\w+)$")


class DuckDbDriver(Driver):
    dialects = ("duckdb",)
    modules = ("duckdb", "_duckdb")
    is_embedded = True

    def default_schema(self, engine: sa.Engine) -> str | None:
        return "main"  # connecting to ask would lock the file, or create it

    def file_of(self, url: sa.URL) -> str | None:
        # Not :memory:, nor md:name, nor a URL.
        return None if re.match(r"(\w\w+)?:|~", url.database or "") else url.database

    def cause(self, error: BaseException) -> str | None:
        text = first_line(error)
        return text if type(error).__name__ in (*_IN_SQL, *_PASSING) or _SAFE.match(text) else None

    def summary(self, error: BaseException) -> str | None:
        if cast := _CAST.search(first_line(error)):
            return f"a value of {cast[1]} does not fit the type that it is cast to"
        return super().summary(error)

    def is_permanent(self, error: BaseException) -> bool:
        if type(error).__name__ == "TransactionException":
            return bool(re.search("constraint|read-only", str(error)))
        return type(error).__name__ not in (*_PASSING, "FatalException", "InternalException")


ADAPTER = DuckDbDriver
