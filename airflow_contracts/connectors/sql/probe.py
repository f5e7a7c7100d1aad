"""Before first use, a database that our tests do not run on shows that its SQL means what we take it to mean.

Reading, writing and judging are probed apart, so that a reader needs no right to write. Each probe gives the names
of the meanings that differ.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from airflow_contracts.base.errors import LoadError, SourceError, UsageError
from airflow_contracts.connectors.sql.databases import judging_for, reading_for, server_of, writing_for
from airflow_contracts.connectors.sql.databases.judging import Judging
from airflow_contracts.connectors.sql.databases.warehouse import LOCK_PREFIX
from airflow_contracts.connectors.sql.databases.writing import Writing, digest, passing_name, quoted, table_of
from airflow_contracts.connectors.sql.expressions import bound, joined, sql, statement
from airflow_contracts.connectors.sql.faults import database_faults
from airflow_contracts.connectors.sql.in_place.patterns import search
from airflow_contracts.connectors.sql.samples import SAMPLES, is_same, parsed_row
from airflow_contracts.contract.rules.in_database import NotInSqlError
from airflow_contracts.contract.types.column import Column

_PASSED: set[tuple[sa.URL, str]] = set()
_GENERAL_TYPES: dict[str, Any] = {
    "integer": sa.BigInteger(),
    "decimal": sa.Numeric(38, 9),
    "number": sa.Double(),
    "date": sa.Date(),
    "timestamp": sa.DateTime(timezone=True),
}


def prove_reading(connection: sa.Connection) -> None:
    _prove(connection, "reading", lambda: reading_differences(connection))


def prove_writing(connection: sa.Connection, schema: str | None) -> None:
    prove_reading(connection)
    _prove(connection, "writing", lambda: writing_differences(connection, schema))


def prove_judging(connection: sa.Connection) -> None:
    _prove(connection, "judging", lambda: judging_differences(connection))


def _prove(connection: sa.Connection, part: str, probe: Callable[[], list[str]]) -> None:
    server = server_of(connection)
    key = (connection.engine.url, part)
    if server.is_tested or key in _PASSED:
        return
    kind = LoadError if part == "writing" else SourceError
    with database_faults(kind, f"probe {server.name} for {part}", permanent=UsageError):
        differences = probe()
    if differences:
        fix = "Run `airflow contracts selftest`, and report it" if server.package else "Export the rows as Parquet"
        raise UsageError(
            f"{server.name} failed the probe for {part}, so it is not used for that. It differs from what we rely on "
            f"in: {', '.join(differences)}. {fix}."
        )
    _PASSED.add(key)


def reading_differences(connection: sa.Connection) -> list[str]:
    """It selects only constants."""
    reading = reading_for(connection)
    typed = [own for own in SAMPLES if own.column.type != "boolean"]  # some databases have none
    constants = [_constant(connection, own.column, text) for own in typed for text in own.texts]
    expected = [(own.column.name, value) for own in typed for value in own.values]
    with connection.begin():
        reading.set_up_session()
        (row,) = _rows(connection, sa.select(*(own.label(f"value{at}") for at, own in enumerate(constants))))
        differences = [name for (name, value), found in zip(expected, row, strict=True) if not is_same(found, value)]
        if reading.exactly(bound("a")) is not None and not _tells_apart(connection, reading.exactly):
            differences.append("letter case")
    return list(dict.fromkeys(differences))


def _constant(connection: sa.Connection, column: Column, text: str) -> Any:
    if column.type == "string":
        return bound(text)
    if column.type == "number" or server_of(connection).package is None:
        return sql(f"CAST({{0}} AS {_GENERAL_TYPES[column.type].compile(connection.dialect)})", bound(text))
    with suppress(NotInSqlError):
        return judging_for(connection).cast(bound(text.removesuffix("+00:00")), column)
    return bound(text)  # it keeps such values as text


def _rows(connection: sa.Connection, select: Any) -> list[list[Any]]:
    _, fetch = reading_for(connection).open(select, {})
    return [parsed_row(line) for lines in iter(lambda: fetch(100), []) for line in lines]


def _tells_apart(connection: sa.Connection, exact: Callable[[Any], Any]) -> bool:
    pairs = [sql("{0} = {1}", exact(bound("a")), exact(bound(other))) for other in ("a", "A", "a ", "á")]
    return _truths(connection, pairs) == [True, False, False, False]


def _truths(connection: sa.Connection, conditions: list[Any]) -> list[bool]:
    flags = (sql("CASE WHEN {0} THEN 1 ELSE 0 END", own).label(f"holds{at}") for at, own in enumerate(conditions))
    return list(map(bool, connection.execute(sa.select(*flags)).one()))


class _AbandonedError(Exception):
    pass


def writing_differences(connection: sa.Connection, schema: str | None) -> list[str]:
    """In a table of its own, it commits some rows, and then abandons a transaction that deletes them."""
    writing = writing_for(connection)
    differences = []
    with _scratch_table(writing, schema) as table:
        with _locked(writing, table):
            capacities = writing.columns(schema, table.name)
            sent = []
            for own in SAMPLES:
                if writing.misfit(own.column, own.values, capacities[own.column.name]):
                    differences.append(f"the size of {own.column.name}")
                sent.append(writing.as_sent(own.column, own.values, capacities[own.column.name]))
            writing.send(table, sent)
            if not _tells_apart(connection, writing.exact):
                differences.append("letter case")
        with suppress(_AbandonedError), _locked(writing, table):
            if writing.change(table.delete().where(sql("1 = 1"))) != len(sent[0]):
                differences.append("the count of deleted rows")
            with writing.temporary(writing.no_rows_of(table, list(table.c))):
                pass
            raise _AbandonedError
        with connection.begin():
            reading_for(connection).set_up_session()
            rows = _rows(connection, sa.select(table))
    if len(rows) != len(sent[0]):
        return [*differences, "rollback"]
    for at, own in enumerate(SAMPLES):
        if not all(any(is_same(row[at], value) for row in rows) for value in own.values):
            differences.append(own.column.name)
    return differences


@contextmanager
def _locked(writing: Writing, table: sa.TableClause) -> Iterator[None]:
    try:
        with writing.locked(table.name):
            yield
    finally:
        writing.connection.rollback()  # giving up a lock may have begun a transaction


@contextmanager
def _scratch_table(writing: Writing, schema: str | None) -> Iterator[sa.TableClause]:
    connection = writing.connection
    name = passing_name()
    columns = (sa.Column(quoted(own.column.name), writing.column_type(own.column)) for own in SAMPLES)
    table = sa.Table(quoted(name), sa.MetaData(), *columns, schema=schema and quoted(schema))
    try:
        with connection.begin():
            reading_for(connection).set_up_session()
            connection.execute(sa.schema.CreateTable(table))
            writing.define_lock(schema, name)
        yield table_of(name, table.c.keys(), schema)
    finally:
        with connection.begin():
            for own in (name, LOCK_PREFIX + digest(name)):
                connection.execute(statement("DROP TABLE IF EXISTS {0}", table_of(own, (), schema)))


def judging_differences(connection: sa.Connection) -> list[str]:
    """One SELECT tries the templates that the adapter has."""
    judging = judging_for(connection)
    conditions = {}
    for name, condition in _meanings(judging).items():
        with suppress(NotInSqlError):
            conditions[name] = condition()
    with connection.begin():
        reading_for(connection).set_up_session()
        judging.set_up_session(numbering=False)
        truths = _truths(connection, list(conditions.values()))
    return [name for name, holds in zip(conditions, truths, strict=True) if not holds]


def _meanings(judging: Judging) -> dict[str, Callable[[], Any]]:
    """Conditions that must be true."""
    call = judging.function

    def text(value: str) -> Any:
        return call("exact_text", call("as_text", bound(value)))

    def typed(value: object, kind: Any, **sizes: Any) -> Any:
        return judging.cast(bound(value), Column("", kind, **sizes))

    def exact(value: str) -> Any:
        return typed(value, "decimal", precision=38, scale=9)

    def time(clock: str) -> Any:
        return typed(f"2026-03-29 {clock}", "timestamp")

    def equal(left: Any, right: Any) -> Any:
        return sql("{0} = {1}", left, right)

    def only_first(first: Any, *others: Any) -> Any:
        return joined(" AND NOT ", [first, *others])

    def found(value: str, pattern: str) -> Any:
        return search(judging, text(value), pattern)

    return {
        "letter case": lambda: only_first(*(equal(text("a"), text(other)) for other in ("a", "A", "a ", "á"))),
        "the order of texts": lambda: sql("{0} < {1} AND {1} < {2}", text("Z"), text("a"), text("é")),
        "length": lambda: equal(call("length", text("é😀 ")), sql("3")),
        "trim": lambda: equal(call("trim", text(" \ta ")), text("\ta")),
        "folding": lambda: equal(call("concat", call("lower", text("I")), call("upper", text("i"))), text("iI")),
        "ASCII": lambda: only_first(call("is_ascii", text("a")), call("is_ascii", text("é"))),
        "patterns": lambda: only_first(found("xa😀y", "a.y"), found("A", "a"), found("a\n", "^a$"), found("٣", r"\d")),
        "nulls": lambda: only_first(*(call("same", sql("NULLIF(1, 1)"), sql(own)) for own in ("NULLIF(1, 1)", "1"))),
        "flags": lambda: equal(call("bit_and", sql("536870917"), sql("536870918")), sql("536870916")),
        "integers": lambda: sql("{0} - {1} = 1", typed(2**63 - 1, "integer"), typed(2**63 - 2, "integer")),
        "decimals": lambda: sql("{0} > {1}", exact(f"{10**28}.000000001"), exact(str(10**28))),
        "limits": lambda: only_first(*(call("is_below", exact(own), sql("100")) for own in ("-99", "100", "-100"))),
        "dates": lambda: equal(call("plus_days", typed("2024-02-28", "date"), sql("2")), typed("2024-03-01", "date")),
        "times": lambda: equal(call("plus_seconds", time("00:30:00.000001"), sql("7200")), time("02:30:00.000001")),
        "fractions": lambda: only_first(*(call("has_fraction", time(own)) for own in ("00:00:00.000001", "00:00:01"))),
        "offsets": lambda: equal(call("instant", text("2026-03-29T07:00:00+05:30")), time("01:30:00")),
    }
