"""Where SQLite's file is, and what its errors mean."""

import re

import sqlalchemy as sa

from airflow_contracts.connectors.sql.databases.driver import Driver, first_line

_SAFE = re.compile(
    r"(?i)no such|near |unable to open|(unknown )?database |disk |out of memory|incomplete|attempt to|file is not|"
    r"cannot |ambiguous |duplicate column|(table|index) |too many |wrong number|misuse of|you can only|datatype |"
    r"interrupted|integer overflow|malformed JSON|string or blob too big|[A-Z ]+ constraint failed"
)
_PERMANENT = ("ERROR", "CONSTRAINT", "MISMATCH", "READONLY", "TOOBIG", "NOTADB", "AUTH", "PERM")


class SqliteDriver(Driver):
    dialects = ("sqlite",)
    modules = ("sqlite3",)
    is_embedded = True
    has_schemas = False

    def file_of(self, url: sa.URL) -> str | None:
        return None if url.query else url.database

    def code(self, error: BaseException) -> str:
        return getattr(error, "sqlite_errorname", "")

    def cause(self, error: BaseException) -> str | None:
        is_safe = _SAFE.match(str(error)) and self.code(error) != "SQLITE_CONSTRAINT_TRIGGER"
        return first_line(error) if is_safe else None

    def is_permanent(self, error: BaseException) -> bool:
        return self.code(error).removeprefix("SQLITE_").startswith(_PERMANENT)


ADAPTER = SqliteDriver
