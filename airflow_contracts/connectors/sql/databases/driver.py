"""What is known of a database apart from its SQL: where it is, and what its errors mean.

This is the general way. A database's package has a ``driver.py`` that overrides what it does differently.
"""

import re
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import ClassVar

import sqlalchemy as sa

_SAFE_STATES = ("08", "0A", "25", "28", "3D", "40", "42501", "53", "55", "57", "HYT")
"""SQLSTATEs for connections, permissions, locks and resources. Their messages hold no row's values."""
_PERMANENT_STATES = ("0A", "21", "22", "23", "3F", "42", "54")
"""SQLSTATEs for values, constraints, names and limits, which trying again does not mend."""
_ABOUT_VALUES = ("DataError", "IntegrityError")
_MISSING = re.compile(
    r"(?i)\b(?:table|view|column|object|relation|schema) \S+ (?:does not exist|(?:was )?not found)|"
    r"\b(?:no such|unknown|invalid) (?:table|column|object|identifier)(?: name)?:? [^\s,;]+"
)
_CAUSES = (
    (r"permission|privilege|access denied|not authori[sz]ed", "a permission is lacking", True),
    (r"syntax|parse error", "the SQL has a syntax error", True),
    (r"duplicate|unique", "a row repeats a unique key", True),
    (r"constraint", "a row breaks a constraint", True),
    (r"convert|conversion|cast|out of range|overflow|truncat", "a value does not fit its type", True),
    (r"does not exist|not found", "a table or a column does not exist", True),
    (r"lock|deadlock", "another session holds a lock", False),
    (r"disk|no space|quota|out of memory", "the database has run out of room", False),
    (r"timed? ?out", "it timed out", False),
    (r"connection|network|broken pipe", "the connection was lost", False),
)
"""Words in an error, our own words for them, and whether the error is permanent."""


class Driver:
    dialects: ClassVar[tuple[str, ...]] = ()
    """SQLAlchemy's names."""
    modules: ClassVar[tuple[str, ...]] = ()
    """The top-level modules that its errors come from."""
    lineage_scheme: ClassVar[str | None] = None
    """OpenLineage's name, where it is not the dialect's."""
    default_port: ClassVar[int | None] = None
    is_embedded: ClassVar[bool] = False
    has_schemas: ClassVar[bool] = True
    """False where a schema is another database."""

    def default_schema(self, engine: sa.Engine) -> str | None:
        return sa.inspect(engine).default_schema_name if self.has_schemas else None

    def file_of(self, url: sa.URL) -> str | None:
        """The local file that holds the database, if one does."""
        return None

    def code(self, error: BaseException) -> str:
        """The SQLSTATE, or the database's own number."""
        first = error.args[0] if len(error.args) > 1 else ""  # as ODBC gives it
        state = getattr(error, "sqlstate", None) or first
        return state if isinstance(state, str) and re.fullmatch(r"(?:[0-9]|HY)[0-9A-Z]{3,4}", state) else ""

    def cause(self, error: BaseException) -> str | None:
        """The database's own words, or as many as quote no row. None if none are known to be safe."""
        if self.code(error).startswith(_SAFE_STATES):
            return first_line(error)
        is_about_values = self.code(error).startswith(("22", "23")) or type(error).__name__ in _ABOUT_VALUES
        missing = None if is_about_values else _MISSING.search(str(error))
        return missing[0] if missing else None

    def summary(self, error: BaseException) -> str | None:
        """The cause in words of our own, for when the database's cannot be shown."""
        return next((own for words, own, _ in _CAUSES if _says(error, words)), None)

    def is_permanent(self, error: BaseException) -> bool:
        if code := self.code(error):
            return code.startswith(_PERMANENT_STATES)
        found = (is_permanent for words, _, is_permanent in _CAUSES if _says(error, words))
        return type(error).__name__ in _ABOUT_VALUES or next(found, bool(_MISSING.search(str(error))))

    def fix(self, error: BaseException) -> str:
        return ""


def _says(error: BaseException, words: str) -> bool:
    return bool(re.search(rf"(?i)\b(?:{words})", first_line(error)))


def first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0]


def driver_of(dialect: str) -> Driver:
    return next((driver for driver in _drivers() if dialect in driver.dialects), Driver())


def driver_that_raised(error: BaseException) -> Driver:
    module = type(error).__module__.partition(".")[0]
    return next((driver for driver in _drivers() if module in driver.modules), Driver())


@cache
def _drivers() -> list[Driver]:
    files = sorted(Path(__file__).parent.glob("*/driver.py"))
    return [resolve_name(f"{__package__}.{file.parent.name}.driver:ADAPTER")() for file in files]
