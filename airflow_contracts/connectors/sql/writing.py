"""Sends rows to a table: by COPY on PostgreSQL, and as parameters elsewhere."""

import io
from collections.abc import Sequence
from contextlib import closing

import polars as pl
import sqlalchemy as sa

_ROWS_AT_ONCE = 10_000


def send(connection: sa.Connection, table: sa.TableClause, columns: Sequence[pl.Series]) -> None:
    """The columns are in the table's order."""
    rows = pl.DataFrame({str(number): values for number, values in enumerate(columns)})
    dialect = connection.dialect
    if dialect.name in ("postgresql", "sqlite"):
        rows = rows.with_columns(
            pl.selectors.by_dtype(pl.Date).cast(pl.String), pl.selectors.datetime().cast(pl.String)
        )
    if dialect.name == "postgresql" and dialect.driver in ("psycopg", "psycopg2"):
        _copy(connection, table, rows)
        return
    if dialect.name == "sqlite":
        rows = rows.with_columns(pl.selectors.decimal().cast(pl.String))
    # Number the parameters, since a column's name may not be a valid parameter name.
    insert = table.insert().values({column: sa.bindparam(f"value_{n}") for n, column in enumerate(table.c)})
    for piece in rows.rename(lambda number: f"value_{number}").iter_slices(_ROWS_AT_ONCE):
        connection.execute(insert, piece.to_dicts())


def _copy(connection: sa.Connection, table: sa.TableClause, rows: pl.DataFrame) -> None:
    preparer = connection.dialect.identifier_preparer
    data = io.BytesIO()
    names = ", ".join(preparer.quote(column.name) for column in table.c)
    # The quoting doubles a percent sign for statements that have parameters, and this has none.
    statement = f"COPY {preparer.format_table(table)} ({names}) FROM STDIN (FORMAT csv, ENCODING 'UTF8')".replace(
        "%%", "%"
    )
    rows.write_csv(data, include_header=False, quote_style="non_numeric")
    with closing(connection.connection.cursor()) as cursor:
        if connection.dialect.driver == "psycopg2":
            data.seek(0)
            cursor.copy_expert(statement, data)
        else:
            with cursor.copy(statement) as copy:
                copy.write(data.getbuffer())
