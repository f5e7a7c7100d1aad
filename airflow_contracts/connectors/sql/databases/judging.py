"""How a database judges in place: small templates of SQL whose meaning is known to be ours.

Whatever an adapter leaves out is done by the worker.
"""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, Literal, TypeAlias

import sqlalchemy as sa

from airflow_contracts.base.specs import Relation
from airflow_contracts.connectors.sql.expressions import bound, sql, statement
from airflow_contracts.connectors.sql.names import rows_of
from airflow_contracts.contract.rules.in_database import NotInSqlError
from airflow_contracts.contract.types.column import Column

Kind: TypeAlias = Literal[
    "text", "integer", "decimal", "double", "real", "boolean", "date", "local_time", "instant", "other"
]
"""What a source's column holds. An ``integer`` fits in 64 bits with a sign, and a ``real`` is a float of 32."""

STANDARD = MappingProxyType(
    {
        "integer": "CAST({0} AS BIGINT)",
        "number": "CAST({0} AS DOUBLE PRECISION)",
        "decimal": "CAST({0} AS DECIMAL({1}))",
        "boolean": "CAST({0} AS BOOLEAN)",
        "date": "CAST({0} AS DATE)",
        "local_time": "CAST({0} AS TIMESTAMP)",
        "as_text": "CAST({0} AS VARCHAR)",
        "row_number": "row_number() OVER ()",
        "occurrence": "row_number() OVER (PARTITION BY {0} ORDER BY {1})",
        "copy": "{0}",
        "assigned": "{0}",
        "is_present": "{0} IS NOT NULL",
        "is_below": "{0} > -{1} AND {0} < {1}",
        "length": "length({0})",
        "lower": "lower({0})",
        "upper": "upper({0})",
        "trim": "trim({0})",
        "concat": "{0} || {1}",
        "like": "{0} LIKE {1}",
        "same": "{0} IS NOT DISTINCT FROM {1}",
        "text_key": "{0}",
        "bit_and": "{0} & {1}",
        "sum": "sum({0})",
    }
)


class Judging:
    kinds: ClassVar[Mapping[str, Kind]] = {}
    """By the type's name in the information schema, in lower case and without its sizes."""
    templates: ClassVar[Mapping[str, str]] = STANDARD
    """Besides the standard ones:

    - ``exact_text``: a text that compares by its code points;
    - ``search``: whether the pattern ``{1}`` is found in a text;
    - ``is_date``, ``is_local_time``, ``is_instant``: whether it is a real one, of the years 1 to 9999;
    - ``utc``: the instant that a local time is in UTC; ``instant``: that of an ISO text with an offset;
    - ``plus_days``, ``plus_seconds``, ``is_ascii``, ``has_fraction`` (of a second);
    - ``other_text``: a value of any other kind as the text that the reader gives, or null if it gives none.
    """
    regex: ClassVar[Literal["re2", "postgresql", "backtracking"] | None] = None
    row_id: ClassVar[str | None] = None
    """A hidden column that finds a row with no scan."""
    max_scale = 38
    sums_widely = True
    """Whether a sum may have more than 38 digits."""
    shows_instants_in_local_time = False
    """Then the accepted rows have the clock in UTC in their place, which no session's zone changes."""
    has_booleans = True
    """Without them, 0 and 1 are read as booleans."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.runs_users_sql = False

    def set_up_session(self, *, numbering: bool) -> None:
        """For one transaction. With ``numbering``, rows must come in the order in which they are streamed."""

    def current_schema(self) -> str | None:
        schema: str | None = self.connection.scalar(sa.select(sql("current_schema()")))
        return schema

    def table_names(self, schema: str | None) -> list[str]:
        query = "SELECT table_name FROM information_schema.tables WHERE table_schema = {0}"
        return list(self.connection.scalars(statement(query, bound(schema))))

    def kinds_in(self, table: sa.TableClause) -> dict[str, Kind]:
        query = "SELECT column_name, data_type FROM information_schema.columns "
        query += "WHERE table_schema = {0} AND table_name = {1}"
        found = self.connection.execute(statement(query, bound(table.schema), bound(table.name)))
        return {name: self.kinds.get(kind.lower().partition("(")[0], "other") for name, kind in found}

    def numbered(self, source: Relation, names: Sequence[str]) -> tuple[Any, Any]:
        """The source's rows, and the number of each in the order in which it would be streamed."""
        return rows_of(source), self.function("row_number")

    def hash_of(self, key: Sequence[tuple[Any, Column]]) -> Any:
        """For a database that finds repeated hashes far quicker than repeated keys. Null if a part of the key is."""
        raise NotInSqlError

    def each_of(self, values: Sequence[Any]) -> Any:
        """For the same: a column that makes a row of each value."""
        raise NotInSqlError

    def confirm_only_read(self, made: sa.TableClause) -> None:
        """Raise if making this table has also changed another, as a function in a query can."""

    def rename(self, table: sa.TableClause, name: str) -> None:
        self.connection.execute(statement("ALTER TABLE {0} RENAME TO {1}", table, sa.table(name)))

    def function(self, name: str, *parts: Any) -> Any:
        if name not in self.templates:
            raise NotInSqlError
        return sql(self.templates[name], *parts)

    def cast(self, value: Any, column: Column) -> Any:
        """A timestamp is cast from its reading in UTC."""
        if column.unit == "ns" or column.scale > self.max_scale:
            raise NotInSqlError
        if column.type == "string":
            return self.function("as_text", value)
        if column.type == "timestamp":
            return self.function("utc", self.function("local_time", value))
        return self.function(column.type, value, sa.literal_column(f"{column.precision}, {column.scale}"))

    def typed_by_own_rules(self, cell: Any, column: Column) -> Any | None:
        """For a database whose cells each have a type of their own."""
        return None
