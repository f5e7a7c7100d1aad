"""What each database holds arrives exactly or fails its type, whatever the server's settings."""

import random
import struct
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa

from airflow_contracts import Query, SourceError, Table
from airflow_contracts.connectors.sql.cursor import Cursor, reading
from airflow_contracts.connectors.sql.databases import reading_for
from airflow_contracts.connectors.sql.names import everything_in
from tests.kit import Database

MYSQL = """
tolerance: 1
timezone: Asia/Jakarta
columns:
  big: {type: integer}
  padded: {type: integer}
  exact: {type: decimal, scale: 9}
  single: {type: number}
  flag: {type: boolean}
  bit: {type: boolean}
  bits: {type: integer}
  at: {type: timestamp}
  local: {type: timestamp}
  day: {type: date}
  span: {type: string}
  latin: {type: string}
  wide: {type: string}
  raw: {type: string}
  doc: {type: object, columns: {a: {type: string}}}
  tags: {type: array, items: {type: integer}}
"""
DUCKDB = """
tolerance: 1
columns:
  huge: {type: decimal, scale: 0}
  big: {type: integer}
  part: {type: decimal, scale: 2}
  single: {type: number}
  fine: {type: timestamp, unit: ns}
  at: {type: timestamp}
  day: {type: date}
  span: {type: string}
  raw: {type: string}
  doc: {type: object, columns: {a: {type: decimal, scale: 2}}}
  items: {type: array, items: {type: object, columns: {"it's": {type: array, items: {type: number}}}}}
  pairs: {type: object, columns: {k: {type: number}}}
"""


@pytest.fixture
def mysql_values(mysql):
    mysql.run(
        """CREATE TABLE t (big bigint unsigned, padded int(5) zerofill, exact decimal(40, 9), single float,
        flag boolean, `bit` bit(1), bits bit(9), at timestamp(6) NULL, local datetime(6), day date NOT NULL, span time,
        latin char(5) CHARACTER SET latin1, wide text CHARACTER SET utf8mb4, raw blob, doc json, tags json)""",
        "SET time_zone = '+05:45', sql_mode = ''",
        r"""INSERT INTO t VALUES
        (9223372036854775807, 42, 12345678901234567890.123456789, 1234567, true, 0, 257, '2026-10-20 01:02:03.000004',
         '2026-10-20 07:00', '2026-10-20', '-838:59:59', 'é', '😀"\\\n', X'00ff', '{"a": "😀"}', '[1, null]'),
        (18446744073709551615, NULL, NULL, NULL, 2, NULL, NULL, '0000-00-00', '0000-00-00', '0000-00-00', NULL, NULL,
         NULL, NULL, '[]', '{}'),
        (NULL, NULL, NULL, 0.1, NULL, NULL, NULL, NULL, NULL, '2026-10-20', NULL, NULL, '', NULL, NULL, NULL)""",
    )
    return mysql


@pytest.mark.parametrize(
    "options",
    [
        "",
        "?charset=latin1&init_command=SET sql_select_limit = 1, "
        "sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH,TRADITIONAL'",
    ],
    ids=["lax", "odd"],
)
def test_mysql(gate, mysql_values, options):
    result = gate(MYSQL, Table("t", mysql_values.url + options))
    full, sparse = result.accepted.to_pylist()
    assert list(full.values()) == [
        2**63 - 1,
        42,
        Decimal("12345678901234567890.123456789"),
        1234567,
        True,
        False,
        257,
        datetime(2026, 10, 19, 19, 17, 3, 4, UTC),
        datetime(2026, 10, 20, tzinfo=UTC),
        date(2026, 10, 20),
        "-838:59:59",
        "é",
        '😀"\\\n',
        "\\x00ff",
        {"a": "😀"},
        [1, None],
    ]
    assert [value for value in sparse.values() if value is not None] == [0.1, date(2026, 10, 20), ""]
    assert result.bad == {2: [f"{name}.type" for name in "at big day doc flag local tags".split()]}


def test_duckdb(gate, duckdb):
    duckdb.run(
        """CREATE TABLE t (huge hugeint, big ubigint, part decimal(2, 2), single float, fine timestamp_ns,
        "at" timestamptz, day date, span time, raw blob, doc json, items struct("it's" float[])[],
        pairs map(text, double))""",
        r"""INSERT INTO t VALUES
        (12345678901234567890123456789012345678, 1, -0.1, 0.1, '2026-10-20 01:02:03.123456789',
         '2026-10-20 01:02:03+05:45', '2026-10-20', '12:00:01.5', '\x00\xFF', '{"a": 12345678901234567890.12}',
         [{"it's": [0.1, NULL]}, {"it's": []}, NULL], MAP {'k': 1e300}),
        (170141183460469231731687303715884105727, 18446744073709551615, NULL, 'nan', 'infinity', '-infinity',
         'infinity', NULL, NULL, '[]', [{"it's": ['inf']}], MAP {'k': 'nan'})""",
    )
    with sa.create_engine(duckdb.url, poolclass=sa.NullPool).connect() as other:
        other.exec_driver_sql("SET GLOBAL TimeZone = 'Asia/Bangkok'; SET GLOBAL Calendar = 'buddhist'")
        result = gate(DUCKDB, Table("t", duckdb.url))
    assert result.accepted["fine"].cast("int64")[0].as_py() % 10**9 == 123456789
    assert list(result.accepted.drop_columns("fine").to_pylist()[0].values()) == [
        12345678901234567890123456789012345678,
        1,
        Decimal("-0.10"),
        0.1,
        datetime(2026, 10, 19, 19, 17, 3, tzinfo=UTC),
        date(2026, 10, 20),
        "12:00:01.5",
        "\\x00ff",
        {"a": Decimal("12345678901234567890.12")},
        [{"it's": [0.1, None]}, {"it's": []}, None],
        {"k": 1e300},
    ]
    assert result.bad == {
        2: [f"{name}.type" for name in "at big day doc fine huge items.it's[] pairs.k single".split()]
    }


def test_a_float_keeps_every_digit(gate, any_database):
    chance = random.Random(1)
    floats = [chance.uniform(-10, 10) * 10.0**power for power in range(-40, 40) for _ in range(4)]
    floats += [struct.unpack("d", struct.pack("Q", chance.getrandbits(62)))[0] for _ in range(100)]
    with sa.create_engine(any_database.url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE TABLE t (n integer, x double precision)")
        connection.execute(sa.text("INSERT INTO t VALUES (:n, :x)"), [{"n": n, "x": x} for n, x in enumerate(floats)])
    source = Query("SELECT x FROM t ORDER BY n", any_database.url)
    assert gate("columns: {x: {type: number}}", source).values("x") == floats


def test_a_copy_gives_the_lines_of_its_source(mysql_values):
    declared = {"doc": "object", "tags": "array", "flag": "boolean"}
    with sa.create_engine(mysql_values.url, poolclass=sa.NullPool).connect() as connection:
        reading_for(connection).set_up_session()
        connection.exec_driver_sql("SET sql_mode = ''")
        connection.exec_driver_sql("CREATE TABLE u AS SELECT * FROM t")
        Cursor(connection, everything_in(sa.table("t")), declared).lines(1)  # the rest is left unread
        lines = []
        for name in "tu":
            cursor = Cursor(connection, everything_in(sa.table(name)), declared)
            lines.append(cursor.lines(9) + cursor.lines(9) + cursor.lines(9))
    assert len(lines[0]) == 3
    assert lines[0] == lines[1]


@pytest.mark.parametrize(
    ("kind", "sql"),
    [
        ("duckdb", "SELECT CASE WHEN range < 30000000 THEN range ELSE error('late') END AS n FROM range(40000000)"),
        ("mysql", "SELECT repeat('x', 99999) AS s FROM t WHERE (SELECT u.n FROM t AS u WHERE u.n <= t.n) > 0"),
    ],
    ids=["duckdb", "mysql"],
)
def test_the_first_rows_arrive_before_the_last_are_made(request, kind, sql):
    database = request.getfixturevalue(kind)
    database.run("CREATE TABLE t (n integer)", "INSERT INTO t VALUES (1), (2)")
    source = Query(sql, database.url)
    with reading(sa.create_engine(database.url, poolclass=sa.NullPool), source, "t") as connection:
        assert len(Cursor(connection, sa.text(sql), {}).lines(1)) == 1


def test_a_value_beyond_mysqls_packet_is_no_null(gate, mysql):
    ((size,),) = mysql.run("SELECT @@max_allowed_packet")
    source = Query(f"SELECT CAST(REPEAT('a', {size // 2 + 1}) AS BINARY) AS s", mysql.url)
    with pytest.raises(SourceError, match="max_allowed_packet"):
        gate("columns: {s: {type: string}}", source)


def test_uncommitted_rows_are_not_read(gate, mysql):
    mysql.run("CREATE TABLE t AS SELECT 1 AS n")
    lax = Database(mysql.url + "?init_command=SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED")
    with sa.create_engine(mysql.url, poolclass=sa.NullPool).connect() as other:
        other.exec_driver_sql("INSERT INTO t VALUES (2)")
        assert gate("columns: {n: {type: integer}}", Table("t", lax.url)).values("n") == [1]
