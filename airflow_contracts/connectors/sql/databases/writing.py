"""How a database is written to. An adapter overrides what its database does differently."""

from collections.abc import Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts.connectors.sql.target import _type_of
from airflow_contracts.connectors.sql.writing import send
from airflow_contracts.contract.types.column import Column


class Writing:
    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    def column_type(self, column: Column) -> Any:
        """The type that we give a column of our own making. It holds every value exactly."""
        return _type_of(column, self.connection.dialect.name)

    def send(self, table: sa.TableClause, columns: Sequence[pl.Series]) -> None:
        """The columns are in the table's order."""
        send(self.connection, table, columns)
