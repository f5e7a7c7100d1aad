"""Judging in DuckDB."""

from airflow_contracts.connectors.sql.databases.judging import STANDARD, Judging


class DuckDbJudging(Judging):
    kinds = {  # noqa: RUF012
        **dict.fromkeys(("varchar", "enum", "uuid"), "text"),
        **dict.fromkeys(("tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger"), "integer"),
        **dict.fromkeys(("decimal", "ubigint", "hugeint"), "decimal"),
        "double": "double",
        "float": "real",
        "boolean": "boolean",
        "date": "date",
        "timestamp": "local_time",
        "timestamp with time zone": "instant",
    }
    templates = STANDARD | {
        "exact_text": 'CAST({0} AS VARCHAR) COLLATE "binary"',
        # It raises on comparing decimals whose digits together are more than 38.
        "is_below": "abs(CAST({0} AS DOUBLE)) < CAST({1} AS DOUBLE) * 0.999",
        "has_fraction": "mod(epoch_us({0}), 1000000) <> 0",
        "search": "regexp_matches({0}, {1})",
        "trim": "trim({0}, ' ')",
        "is_ascii": "strlen({0}) = length({0})",
        "is_date": "{0} BETWEEN DATE '0001-01-01' AND DATE '9999-12-31'",
        "is_local_time": "{0} >= TIMESTAMP '0001-01-01' AND {0} < TIMESTAMP '10000-01-01'",
        "is_instant": "{0} >= TIMESTAMPTZ '0001-01-01 00:00:00+00' AND {0} < TIMESTAMPTZ '10000-01-01 00:00:00+00'",
        # By the count of microseconds, which no session's zone or calendar changes.
        "utc": "make_timestamptz(epoch_us({0}))",
        "instant": "CAST({0} AS TIMESTAMPTZ)",
        "plus_days": "{0} + {1}",
        "plus_seconds": "make_timestamptz(epoch_us({0}) + CAST({1} AS BIGINT) * 1000000)",
        "sum": "CAST(sum({0}) AS VARCHAR)",
    }
    regex = "re2"
    sums_widely = False


ADAPTER = DuckDbJudging
