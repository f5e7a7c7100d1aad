"""The ledger: a small table of our own beside a target, with a row for each step that was loaded into it.

It is written in the load's transaction. It stands in for the marks where a target has none, and it remembers which
batch has replaced which partition, even with no rows.
"""

from dataclasses import asdict, dataclass

import sqlalchemy as sa

from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.sql.databases.writing import digest, quoted
from airflow_contracts.connectors.sql.names import split_name
from airflow_contracts.connectors.sql.target import Target

_PREFIX = "_contract_loads_"
_LONGEST_NAME = 63


@dataclass(frozen=True)
class LedgerEntry:
    load_mark: str
    contract: str
    batch: str
    check_attempt: str
    row_count: int
    replaced: str | None
    """The partition, as JSON."""


class LoadLedger:
    def __init__(self, target: Target) -> None:
        writing = target.writing
        schema, target_name = split_name(target.name)
        name = _PREFIX + target_name
        if len(name.encode()) > _LONGEST_NAME:
            name = _PREFIX + digest(target_name)
        self._target = target
        self._connection = writing.connection
        self._table = sa.Table(
            name,
            sa.MetaData(),
            sa.Column("load_mark", writing.text_type(64), primary_key=True),
            sa.Column("contract", writing.text_type(), nullable=False),
            sa.Column("batch", writing.text_type(), nullable=False),
            sa.Column("check_attempt", writing.text_type(64), nullable=False),
            sa.Column("row_count", sa.BigInteger(), nullable=False),
            sa.Column("replaced", writing.text_type()),
            schema=schema and quoted(schema),
        )
        self.exists = bool(writing.columns(schema, name))

    def create(self) -> None:
        if self.exists:
            return
        create = sa.schema.CreateTable(self._table)
        try:
            self._connection.execute(create)
        except sa.exc.DBAPIError as error:
            if error.connection_invalidated:
                raise
            raise UsageError(
                f"To load {self._target.name} exactly once, the loader needs a table of its own, which it could not "
                "create. Nothing was loaded. Create it, and grant the loader SELECT, INSERT and DELETE on it:\n"
                f"{' '.join(str(create.compile(self._connection)).split())};"
            ) from None
        self.exists = True

    def forget_rows_if_emptied(self) -> None:
        """A table that was truncated or made anew has none of the rows on record."""
        if self.exists and not self._target.has_row():
            self._connection.execute(self._table.delete().where(self._table.c.row_count > 0))

    def of_batch(self, contract: str, batch: str) -> list[LedgerEntry]:
        return self._entries(self._table.c.contract == contract, self._table.c.batch == batch)

    def judged_after(self, load_mark: str) -> list[LedgerEntry]:
        return self._entries(self._is_after("load_mark", load_mark))

    def replacements_checked_after(self, attempt: str) -> list[LedgerEntry]:
        return self._entries(self._is_after("check_attempt", attempt), self._table.c.replaced.is_not(None))

    def _is_after(self, name: str, value: str) -> sa.ColumnElement[bool]:
        exact = self._target.writing.exact
        return exact(self._table.c[name]) > exact(sa.literal(value))

    def _entries(self, *conditions: sa.ColumnElement[bool]) -> list[LedgerEntry]:
        rows = self._connection.execute(sa.select(self._table).where(*conditions)) if self.exists else ()
        return sorted((LedgerEntry(*row) for row in rows), key=lambda entry: entry.load_mark)

    def row_count(self) -> int:
        return int(self._connection.scalar(sa.select(sa.func.sum(self._table.c.row_count))) or 0)

    def add(self, entry: LedgerEntry) -> None:
        self.remove(entry)
        self._connection.execute(self._table.insert().values(asdict(entry)))

    def remove(self, entry: LedgerEntry) -> None:
        self._connection.execute(self._table.delete().where(self._table.c.load_mark == entry.load_mark))

    def statement_that_forgets(self, entry: LedgerEntry) -> str:
        """For a person to run."""
        table = self._connection.dialect.identifier_preparer.format_table(self._table)
        return f"DELETE FROM {table} WHERE load_mark = '{entry.load_mark}';"  # noqa: S608 - we do not run it
