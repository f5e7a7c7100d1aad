"""Judging in MySQL and MariaDB."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.specs import Relation, Table
from airflow_contracts.connectors.sql.databases.judging import STANDARD, Judging, Kind
from airflow_contracts.connectors.sql.databases.mysql.order import with_outer_order
from airflow_contracts.connectors.sql.databases.mysql.reading import DOUBLE, MySqlReading
from airflow_contracts.connectors.sql.expressions import bound, named, sql, statement
from airflow_contracts.connectors.sql.names import rows_of, statement_of, without_ending

_IS_REAL_DAY = "YEAR({0}) > 0 AND DAY({0}) BETWEEN 1 AND DAY(LAST_DAY({0}))"
_OFFSET = "REGEXP_SUBSTR(SUBSTR({0}, 17), '[-+].*')"
_OFFSET_MINUTES = f"COALESCE(SUBSTR({_OFFSET}, 1, 3) * 60 + CONCAT(LEFT({_OFFSET}, 1), SUBSTR({_OFFSET}, 5)), 0)"
_STRICT_MODES = {"TRADITIONAL", "STRICT_TRANS_TABLES", "STRICT_ALL_TABLES"}
_NUMBER = "_contract_number"
_IN_MARIADB = {
    "exact_text": "CONVERT({0} USING utf8mb4) COLLATE utf8mb4_nopad_bin",
    # Its window's sort is not stable, and ROWNUM() skips a number when the rows spill to disk.
    "row_number": "row_number() OVER (ORDER BY ROWNUM())",
}


class MySqlJudging(Judging):
    kinds = {  # noqa: RUF012
        **dict.fromkeys(("char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum"), "text"),
        **dict.fromkeys(("tinyint", "smallint", "mediumint", "int", "bigint"), "integer"),
        "decimal": "decimal",
        "double": "double",
        "date": "date",
        "datetime": "local_time",
        "timestamp": "instant",
    }
    templates = STANDARD | {
        "integer": "CAST({0} AS SIGNED)",
        "number": "CAST({0} AS DOUBLE)",
        "boolean": "{0} <> 0",
        "local_time": "CAST({0} AS DATETIME(6))",
        "as_text": "CAST({0} AS CHAR CHARACTER SET utf8mb4)",
        "exact_text": "CONVERT({0} USING utf8mb4) COLLATE utf8mb4_0900_bin",  # utf8mb4_bin ignores trailing spaces
        "length": "CHAR_LENGTH({0})",
        "concat": "CONCAT({0}, {1})",
        "same": "{0} <=> {1}",
        "text_key": "SHA2({0}, 256)",  # it sorts and groups a long text by its start alone
        "has_fraction": "MICROSECOND({0}) <> 0",
        "search": "{0} REGEXP {1}",
        "is_ascii": "OCTET_LENGTH({0}) = CHAR_LENGTH({0})",
        "is_date": _IS_REAL_DAY,
        "is_local_time": _IS_REAL_DAY,
        "is_instant": _IS_REAL_DAY,
        "utc": "{0}",
        "instant": (
            "CAST(CONCAT(LEFT({0}, 16), REGEXP_REPLACE(SUBSTR({0}, 17), '[-+Z].*', '')) AS DATETIME(6)) "
            f"- INTERVAL {_OFFSET_MINUTES} MINUTE"
        ),
        "plus_days": "{0} + INTERVAL {1} DAY",
        "plus_seconds": "{0} + INTERVAL {1} SECOND",
    }
    regex = "backtracking"
    max_scale = 30
    has_booleans = False
    shows_instants_in_local_time = True

    def set_up_session(self, *, numbering: bool) -> None:
        # A copy must take whatever the source holds, such as a date of zeros. The modes for dates change a query too.
        modes = set(str(self.connection.exec_driver_sql("SELECT @@SESSION.sql_mode").scalar()).split(","))
        if not self.runs_users_sql:
            modes = modes - {"", "NO_ZERO_DATE", "NO_ZERO_IN_DATE"} | {"ALLOW_INVALID_DATES"}
        lax = ",".join(sorted(modes - _STRICT_MODES))
        self.connection.execute(statement("SET SESSION sql_safe_updates = 0, sql_mode = {0}", bound(lax)))
        # At a stricter level, CREATE TABLE AS locks the rows that it reads.
        self.connection.exec_driver_sql("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")

    def current_schema(self) -> str | None:
        return self.connection.exec_driver_sql("SELECT DATABASE()").scalar()

    def kinds_in(self, table: sa.TableClause) -> dict[str, Kind]:
        described = self.connection.execute(statement("SHOW COLUMNS FROM {0}", table))
        wide: dict[str, Kind] = {
            name: "decimal" for name, kind, *_ in described if kind.startswith("bigint") and "unsigned" in kind
        }
        return super().kinds_in(table) | wide

    def numbered(self, source: Relation, names: Sequence[str]) -> tuple[Any, Any]:
        if isinstance(source, Table):
            return super().numbered(source, names)

        def quoted(name: str) -> str:
            return "`{}`".format(name.replace("`", "``"))

        def try_out(trial: str) -> None:
            self.connection.execute(statement_of(replace(source, sql=trial))).all()

        ordered, order = with_outer_order(without_ending(source.sql), names, quoted, try_out)
        # A copy would round a double to the places of the column that it was worked out from.
        described = MySqlReading(self.connection).described(statement_of(source))
        doubles = {name for name, kind in described if kind == DOUBLE}
        if not (order or doubles):
            return super().numbered(source, names)
        cells = ", ".join(f"{quoted(name)}{' + 0e0' * (name in doubles)} AS {quoted(name)}" for name in names)
        number = f", row_number() OVER ({order}) AS {_NUMBER}" if order else ""
        whole = replace(source, sql=f"SELECT {cells}{number} FROM ({ordered}\n) AS batch")  # noqa: S608
        return rows_of(whole), named(_NUMBER) if order else self.function("row_number")

    def rename(self, table: sa.TableClause, name: str) -> None:
        self.connection.execute(statement("RENAME TABLE {0} TO {1}", table, sa.table(name, schema=table.schema)))

    def function(self, name: str, *parts: Any) -> Any:
        own = _IN_MARIADB if getattr(self.connection.dialect, "is_mariadb", False) else {}
        return sql(own[name], *parts) if name in own else super().function(name, *parts)


ADAPTER = MySqlJudging
