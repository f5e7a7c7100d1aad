"""Judging in BigQuery. A local time is held as the instant that has the same clock in UTC."""

import re

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.databases.bigquery.reading import client_of, dataset_of, fields_of
from airflow_contracts.connectors.sql.databases.judging import Kind
from airflow_contracts.connectors.sql.databases.warehouse import TEMPLATES, WarehouseJudging

_USABLE = re.compile("(?i)(?!(?:batch|typed)$)[a-z_][a-z0-9_]*")
"""Its dialect renames any other label, and it takes the alias of one of our subqueries for the whole row."""


class BigQueryJudging(WarehouseJudging):
    syntax = "bigquery"
    kinds = {  # noqa: RUF012
        "string": "text",
        **dict.fromkeys(("integer", "int64"), "integer"),
        **dict.fromkeys(("numeric", "bignumeric"), "decimal"),
        **dict.fromkeys(("boolean", "bool"), "boolean"),
        "date": "date",
        "datetime": "local_time",
        "timestamp": "instant",
    }
    templates = TEMPLATES | {
        "integer": "CAST({0} AS INT64)",
        "decimal": "CAST({0} AS BIGNUMERIC)",  # a cast takes no sizes
        "boolean": "CAST({0} AS BOOL)",
        "as_text": "CAST({0} AS STRING)",
        # The limit is a number of our own, perhaps in brackets, and may be too large to be written as one.
        "is_below": "ABS(CAST({0} AS FLOAT64)) < CAST(TRIM('{1}', '()') AS FLOAT64) * 0.999",
        "sum": "CAST(sum(CAST({0} AS BIGNUMERIC)) AS STRING)",
        "search": "REGEXP_CONTAINS({0}, {1})",
        "utc": "{0}",
        "instant": "CAST({0} AS TIMESTAMP)",
        "is_local_time": "{0} IS NOT NULL",
        "is_instant": "{0} IS NOT NULL",
        "has_fraction": "TIMESTAMP_TRUNC({0}, SECOND) <> {0}",
        "plus_days": "DATE_ADD({0}, INTERVAL {1} DAY)",
        "plus_seconds": "TIMESTAMP_ADD({0}, INTERVAL {1} SECOND)",
    }
    regex = "re2"

    def current_schema(self) -> str:
        return dataset_of(self.connection, None)

    def table_names(self, schema: str | None) -> list[str]:
        return [table.table_id for table in client_of(self.connection).list_tables(dataset_of(self.connection, schema))]

    def kinds_in(self, table: sa.TableClause) -> dict[str, Kind]:
        fields = fields_of(self.connection, table.schema, table.name)
        if odd := [field.name for field in fields if not _USABLE.fullmatch(field.name)]:
            raise UsageError(f'In place, BigQuery cannot use the column name "{odd[0]}". Check it without in_place.')
        plain = (field for field in fields if field.mode != "REPEATED")
        return {field.name: self.kinds.get(field.field_type.lower(), "other") for field in plain}


ADAPTER = BigQueryJudging
