"""PostgreSQL's own text of a row gives exactly what its JSON does."""

import random
import struct
import tempfile
from contextlib import closing, contextmanager

import polars as pl
import pyarrow as pa
import pytest
import sqlalchemy as sa

from airflow_contracts import Query, SourceError, Table
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.connectors.sql.cursor import reading
from airflow_contracts.connectors.sql.databases.postgresql.reading import PostgresReading
from airflow_contracts.connectors.sql.names import statement_of
from airflow_contracts.connectors.sql.table import Selection

DRIVERS = ["psycopg", "psycopg2"]
BITS = [*"\\\"',()\n\r\t {}$%:#aNé\xa0\x85", *map(chr, range(1, 32)), "\x7f", "\r\n", '""', "\\N", "\\\\", ",)\n(,"]
BEYOND_LATIN = ["😀", "\u2028", "\ufeff", "表"]
WORDS = ["", " ", "\\N", "null", "NULL", "NaN", "t", "1", '"', "\\", "\n", "\r", "[1]"]
EDGES = ["infinity", "-infinity", "0044-03-15 12:00 BC", "1900-01-01", "0001-01-01", "20000-01-01 00:00:00.5"]
NOT_FINITE = ["NaN", "Infinity", "-Infinity"]


def makers(rng, bits):
    """For each type, what makes the text of a value."""

    def one_of(*values):
        return lambda: rng.choice(values)

    def either(edges, make):
        return lambda: rng.choice(edges) if rng.random() < 0.3 else make()

    def integer(size):
        return lambda: rng.randrange(-(2 ** (size - 1)), 2 ** (size - 1))

    def moment():
        day = f"{rng.randint(1800, 2100)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        return f"{day} {rng.randrange(24)}:30:07{rng.choice(['', '.12', '.000001'])}{rng.choice(['Z', '+05:45'])}"

    text = either(WORDS, lambda: "".join(rng.choices(bits, k=rng.randrange(6))))
    return {
        **dict.fromkeys(("text", "varchar(40)", "char(40)", "name", "note"), text),
        **dict.fromkeys(("date", "timestamp", "timestamptz", "moment"), either(EDGES, moment)),
        "boolean": one_of("t", "f"),
        "smallint": integer(16),
        "integer": integer(32),
        "bigint": integer(64),
        "real": either([*NOT_FINITE, "-0", "1e-45"], lambda: rng.uniform(-1e9, 1e9)),
        "float8": either([*NOT_FINITE, "-0", "1e15"], lambda: struct.unpack("d", rng.randbytes(8))[0]),
        "numeric": either([*NOT_FINITE, "0.00"], lambda: f"{integer(140)()}e{rng.randint(-50, 9)}"),
        "bytea": lambda: "\\x" + rng.randbytes(rng.randrange(4)).hex(),
        "uuid": lambda: rng.randbytes(16).hex(),
        "inet": one_of("10.0.0.1", "10.0.0.0/8", "::1"),
        "time": one_of("24:00", "01:02:03.5"),
        "interval": one_of("0", "1 year -2 days 03:00:00.25"),
        "mood": one_of("", 'so, "so"', "a\\b", "1"),
    }


def fill(database, seed, bits):
    rng = random.Random(seed)
    columns = makers(rng, bits)
    names = [f' {kind}, ""\\\t' for kind in columns]
    database.run(
        r"""CREATE TYPE mood AS ENUM ('', 'so, "so"', 'a\b', '1')""",
        "CREATE DOMAIN note AS text",
        "CREATE DOMAIN moment AS timestamptz",
        "CREATE TABLE t ({})".format(", ".join(f'"{n}" {kind}' for n, kind in zip(names, columns, strict=True))),
        "INSERT INTO t DEFAULT VALUES",
    )
    rows = [tuple(None if rng.random() < 0.1 else str(make()) for make in columns.values()) for _ in range(300)]
    with sa.create_engine(database.url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql(f"INSERT INTO t VALUES ({', '.join(['%s'] * len(columns))})", rows)


def through(driver, database):
    pytest.importorskip(driver)
    return database.url.replace("+psycopg", f"+{driver}")


@contextmanager
def selected(source, *statements):
    engine = sa.create_engine(source.conn_id, poolclass=sa.NullPool)
    with reading(engine, source, "t") as connection, tempfile.TemporaryFile() as spool:
        for statement in statements:
            connection.exec_driver_sql(statement)
        yield Selection(connection, statement_of(source), "t", None, spool)


def held(selection):
    with selection.open() as file:
        return pa.input_stream(pa.py_buffer(file.read()), compression="zstd").read()


def seen(selection, chunk_bytes):
    """Each row as it is quarantined, with its cells and their kinds."""
    rows = []
    for records in selection.records(chunk_bytes, ()):
        cells = [[(name, *cell) for cell in zip(c.text, c.kinds, strict=True)] for name, c in records.cells.items()]
        rows += zip(records.received(pl.int_range(records.size, eager=True)), *cells, strict=True)
    return rows


def both_ways(monkeypatch, source, *statements):
    """Gives whether the rows came as text."""
    with selected(source, *statements) as selection:
        is_text = selection._cursor.split is not None
        rows = seen(selection, 30_000)
        assert seen(selection, 30_000) == rows
        copy = held(selection)
    with monkeypatch.context() as patch:
        patch.setattr(PostgresReading, "open_as_text", lambda *_: None)
        with selected(source, *statements) as selection:
            assert rows == seen(selection, 10**8)
            assert copy == held(selection)
    assert rows
    return is_text


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize(
    ("seed", "defaults"),
    [
        (1, []),
        (2, ["client_encoding = LATIN1", "DateStyle = 'ISO, DMY'", "IntervalStyle = sql_standard"]),
        (3, ["bytea_output = escape", "extra_float_digits = -3", "standard_conforming_strings = off"]),
    ],
)
def test_cells_and_stored_rows_are_those_of_json(postgres, monkeypatch, driver, seed, defaults):
    source = Table("t", through(driver, postgres))
    fill(postgres, seed, BITS if "LATIN1" in str(defaults) else BITS + BEYOND_LATIN)
    for default in defaults:
        postgres.run(f"ALTER DATABASE {sa.make_url(postgres.url).database} SET {default}")
    zone = ["UTC", "America/St_Johns", "Asia/Jakarta"][seed - 1]
    assert both_ways(monkeypatch, source, f"SET LOCAL TimeZone = '{zone}'")


@pytest.mark.parametrize(
    ("columns", "style", "is_text"),
    [
        ("NULL::text AS batch", "ISO", True),
        ("'' AS a, timestamptz '2026-02-01 00:00Z' AS at", "ISO", True),
        ("date '2026-02-01' AS day, date '2026-02-01'::text AS own", "SQL, DMY", False),
        ("1 AS n, E'{\\n\"a\": 1.0}'::json AS doc", "ISO", False),
        ("1 AS n, ARRAY['a', NULL] AS tags", "ISO", False),
        ("'a'::mood AS mood", "ISO", False),
        (", ".join(f"{n} AS c{n}" for n in range(1663)), "ISO", False),
    ],
    ids=["null", "empty", "style", "json", "array", "cast", "wide"],
)
def test_only_plain_types_come_as_text(postgres, monkeypatch, columns, style, is_text):
    postgres.run(
        "CREATE TYPE mood AS ENUM ('a')",
        "CREATE FUNCTION f(mood) RETURNS json AS 'SELECT to_json(7)' LANGUAGE sql",
        "CREATE CAST (mood AS json) WITH FUNCTION f",
    )
    source = Query(f"SELECT {columns}", postgres.url)
    assert both_ways(monkeypatch, source, f"SET LOCAL DateStyle = '{style}'") == is_text


def test_the_limit_on_a_row_is_that_on_its_json(postgres):
    source = Query("SELECT repeat(chr(1), 5600000) AS s", postgres.url)
    with selected(source) as selection, pytest.raises(UnreadableError, match="longer than the limit"):
        next(selection.records(1000, ()))


def test_columns_of_one_name_are_both_held(postgres):
    with selected(Query("SELECT 1 AS n, 'a' AS n", postgres.url)) as selection:
        assert held(selection) == b'{"n":1,"n":"a"}\n'


def test_a_pass_that_stops_early_loses_no_row(postgres):
    with selected(Query("SELECT generate_series(1, 900) AS n", postgres.url)) as selection:
        with closing(selection.records(1000, ())) as records:
            assert next(records).size < 900
        assert held(selection).decode().split() == [f'{{"n":{n}}}' for n in range(1, 901)]


def test_nor_does_it_lose_a_fault(sqlite):
    sqlite.run("CREATE TABLE t (n integer)", f"INSERT INTO t VALUES {'(1), ' * 20}({-(2**63)})")
    with selected(Query("SELECT abs(n) AS n FROM t", sqlite.url)) as selection:
        with closing(selection.records(100, ())) as records:
            next(records)
        with pytest.raises(SourceError):
            held(selection)


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("late", ["1 / (n - 5000) = 0", "pg_terminate_backend(pg_backend_pid())"])
def test_an_error_after_the_first_rows_is_a_fault(gate, postgres, driver, late):
    sql = f"SELECT n, CASE WHEN n = :late THEN {late} END AS x FROM generate_series(1, 9000) n"
    with pytest.raises(SourceError, match="Could not read"):
        gate("columns: {n: {type: integer}}", Query(sql, through(driver, postgres), {"late": 5000}), chunk_bytes=9000)
