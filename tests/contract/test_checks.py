"""The SQL of checks."""

from datetime import UTC, datetime, timedelta
from fractions import Fraction
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_contracts import ContractError
from airflow_contracts.contract.rules import sql
from airflow_contracts.contract.types.column import Column
from tests.kit import AS_OF, checked, contract

COLUMNS = """
timezone: Asia/Jakarta
columns:
  a: {type: integer}
  zero: {type: integer}
  big: {type: integer}
  none: {type: integer}
  price: {type: decimal, precision: 10, scale: 2}
  x: {type: number}
  Full Name: {type: string}
  paid: {type: boolean}
  day: {type: date}
  at: {type: timestamp}
"""
ROW = """a,zero,big,none,price,x,Full Name,paid,day,at
7,0,9223372036854775807,,0.10,1.5,Ana Ö,yes,2026-10-20,2026-10-20 06:00
"""
TRUE = [
    "a / 2 = 3.5",
    "a / 3 * 3 = a",
    "price + 0.2 = 0.3",
    "price * 3 = 0.30",
    "big - 1 <> big",
    "-a % 4 = -3",
    "x * 2 = 3 AND x / 2 < price + 1",
    "abs(-a) = A",
    "round(a / 2) = 4 AND round(-a / 2) = -4 AND round(price / 3, 2) = 0.03 AND round(x) = 2",
    "zero = 0 OR a / zero > 1",
    "CASE WHEN zero = 0 THEN 1 ELSE a / zero END = 1",
    "CASE a WHEN 1 THEN 'one' WHEN 7 THEN 'seven' END = 'seven'",
    "coalesce(none, a, 1 / zero) = 7",
    "none IS NULL AND a IS NOT NULL AND paid IS TRUE AND paid",
    "none IS DISTINCT FROM a",
    "a IN (1, 7) AND a NOT IN (1, 2) AND a BETWEEN 7 AND 8 AND a NOT BETWEEN 8 AND 9",
    "\"Full Name\" LIKE 'A_a%' AND \"full name\" NOT LIKE 'a%' AND \"Full Name\" ILIKE 'a%'",
    "length(\"Full Name\") = 5 AND lower(\"Full Name\") || '!' = 'ana ö!' AND upper(trim(' a ')) = 'A'",
    "at > day AND at < day + 1 AND at = '2026-10-19T23:00Z'",
    "at - INTERVAL '6 hours' = day AND at - day = INTERVAL '360' MINUTE AND day + INTERVAL '6 hours' = at",
    "day - DATE '2026-10-01' = 19 AND day - INTERVAL '1 day' = '2026-10-19'",
    "now() - at = INTERVAL '10 hours' AND CURRENT_TIMESTAMP = NOW() AND CURRENT_DATE = day",
    "CAST(at AS DATE) = day AND day::timestamp = date_trunc('day', at) AND CAST(none AS TEXT) IS NULL",
    "EXTRACT(hour FROM at) = 6 AND EXTRACT(dow FROM at) = 2 AND EXTRACT(epoch FROM at - day) = 21600",
    "date_trunc('quarter', day) = '2026-10-01' AND date_trunc('week', day) + 1 = day",
    "CAST(price * 100 AS INTEGER) = 10 AND CAST(x * 2 AS BIGINT) = 3 AND CAST(x AS DECIMAL(2, 1)) = 1.5",
    "CAST(a / 2 AS DECIMAL(2, 1)) = 3.5 AND (a / 3)::numeric * 3 = 7 AND CAST(a AS DOUBLE) = x + 5.5",
    "CAST(-price AS TEXT) || CAST(big AS TEXT) = '-0.109223372036854775807' AND CAST(a * 1.5 AS TEXT) = '10.5'",
    "CAST(day AS VARCHAR(10)) = '2026-10-20' AND CAST(paid AS TEXT) = 'true' AND CAST(paid AS INT) = 1",
    "CAST(CAST(a AS TEXT) || '0' AS INT) = 70 AND NOT CAST(zero AS BOOLEAN) AND CAST(NULL AS DATE) IS NULL",
]
UNKNOWN = ["none > 1", "none / zero > 1", "a NOT IN (1, NULL)", "NOT none = 1", "a + NULL = 1"]
BROKEN = [
    "a / zero > 1",
    "NOT (a / zero > 1)",
    "a % zero = 0",
    "x / zero > 1",
    "a / zero IS NULL",
    "big + 1 > 0",
    "big * 2 < 0",
    "price * big * big * big > 0",
    "none > 1 OR a / zero > 1",
    *(
        f"CAST({cast}) IS NOT NULL OR CAST({cast}) IS NULL"
        for cast in (
            "x AS INTEGER",
            "price AS INTEGER",
            "a / 3 AS DECIMAL(38, 18)",
            "a / zero AS INTEGER",
            "a + 3 AS DECIMAL(2, 1)",
            "big * 1.0 + 1 AS BIGINT",
            "big AS DOUBLE",
            "a AS BOOLEAN",
            "day AS VARCHAR(9)",
            '"Full Name" AS INTEGER',
            "CAST(a AS TEXT) || '.000' AS INTEGER",
            "CAST(day AS TEXT) || ' 06:00' AS DATE",
            "day + big AS TEXT",
        )
    ),
]


def test_a_decimal_with_many_places_gives_its_nearest_float():
    columns = "columns: {d: {type: decimal, precision: 38, scale: 18}, f: {type: number}}"
    rows = "".join(
        f"{text},{text}\n" for text in ("", *(f"{cents / 100:.2f}" for cents in range(-(10**7), 10**7, 99_991)))
    )
    assert not checked(f"checks: {{cast: CAST(d AS DOUBLE) = f, mixed: d = f}}\n{columns}", f"d,f\n{rows}").failed


def test_conditions_are_true_false_unknown_or_broken():
    false = [f"NOT ({condition})" for condition in TRUE]
    conditions = TRUE + UNKNOWN + BROKEN + false
    checks = "".join(f"  c{number}: |\n    {condition}\n" for number, condition in enumerate(conditions))
    result = checked(f"{COLUMNS}checks:\n{checks}", ROW)
    assert [conditions[int(rule.removeprefix("check.c"))] for rule in result.failed] == BROKEN + false


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("prise > 0", 'Did you mean "price"'),
        ("a + 1", "not true or false"),
        ("a > 'x'", "type string"),
        ("day > 'yesterday'", "ISO 8601"),
        ("a >", "not valid SQL"),
        ("1 = 1", "reads no column"),
        ("sum(a) > 1", "SUM(a) is not in the SQL"),
        ("a IN (SELECT 1)", "is not in the SQL"),
        ("a > 1; DROP TABLE t", "must be one condition"),
        ("a > 1; a < 5", "must be one condition"),
        ("at < now(3)", "is not in the SQL"),
        ("date_trunc('day', at, 'UTC') = day", "is not in the SQL"),
        ("TRY_CAST(a AS TEXT) = ''", "is not in the SQL"),
        ("date_trunc('decade', at) = day", "takes one of year"),
        ("EXTRACT(dayofweek FROM at) = 1", "dow, isodow"),
        ("EXTRACT(hour FROM day) = 1", "type date where timestamp"),
        ("CAST(at AS TIMESTAMP(0)) = at", "a type that checks lack"),
        ("CAST(a AS DECIMAL(2, 3)) = a", "a type that checks lack"),
        ("CAST(day AS INTEGER) = a", "no one meaning"),
        ("CAST(a / 3 AS TEXT) = ''", "Make it a DECIMAL(p, s) first"),
        ("CAST(1.5 AS INTEGER) = a", "cannot hold exactly"),
        ("t.a > 1", "not a column"),
        ("trim(LEADING 'A' FROM \"Full Name\") = ''", "is not in the SQL"),
        ("at > day + INTERVAL '1 month'", "is not in the SQL"),
        pytest.param("a + " * 500 + "a > 0", "nested", id="long"),
        pytest.param("(" * 500 + "paid" + ")" * 500, "cannot run", id="deep"),
    ],
)
def test_what_is_outside_the_subset_is_refused_at_load(condition, words):
    with pytest.raises(ContractError) as refusal:
        contract(f"{COLUMNS}checks:\n  c: |\n    {condition}\n")
    assert words in str(refusal.value)


terms = st.recursive(
    st.sampled_from(["a", "b", "2", "0.25"]),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("+-*/"), inner),
    max_leaves=4,
)


@settings(max_examples=150)
@given(
    terms,
    st.sampled_from(["<", "=", ">="]),
    terms,
    st.lists(st.tuples(st.integers(-9, 9), st.integers(-99, 99)), min_size=1),
)
def test_arithmetic_agrees_with_fractions(left, comparison, right, rows):
    a = Column("a", "integer")
    b = Column("b", "decimal", scale=1)
    columns = {a: pl.Series([row[0] for row in rows]), b: pl.Series([f"{row[1]}e-1" for row in rows]).cast(b.dtype)}
    condition = f"{left} {comparison} {right}"

    def expected(row):
        python = condition.replace(" = ", " == ").replace("0.25", "quarter").replace("2", "two")
        try:
            return eval(
                python,
                {"a": Fraction(row[0]), "b": Fraction(row[1], 10), "quarter": Fraction(1, 4), "two": Fraction(2)},
            )
        except ZeroDivisionError:
            return False

    assert sql.holds(condition, columns, "UTC", AS_OF).to_list() == list(map(expected, rows))


@pytest.mark.parametrize(
    ("zone", "around"),
    [
        ("Europe/Berlin", "2026-10-25"),
        ("Europe/Berlin", "2126-03-31"),
        ("America/Havana", "2026-11-01"),  # midnight comes twice
        ("America/Havana", "2026-03-08"),  # midnight is skipped
        ("Asia/Kathmandu", "2027-01-01"),
        ("America/New_York", "1969-12-31"),
    ],
)
def test_parts_of_times_agree_with_pythons_calendar(zone, around):
    start = datetime.fromisoformat(around).replace(tzinfo=UTC) - timedelta(days=2)
    times = [start + timedelta(minutes=15 * step) for step in range(400)]
    shown = [time.astimezone(ZoneInfo(zone)) for time in times]
    starts = {local.date(): time for time, local in reversed(list(zip(times, shown, strict=True)))}
    expected = {
        "CAST(at AS DATE)": ("date", [local.date() for local in shown]),
        "date_trunc('day', at)": ("timestamp", [starts[local.date()] for local in shown]),
        "CAST(date_trunc('month', at) AS DATE)": ("date", [local.date().replace(day=1) for local in shown]),
        "date_trunc('hour', at)": (
            "timestamp",
            [time - timedelta(minutes=local.minute) for time, local in zip(times, shown, strict=True)],
        ),
        "EXTRACT(second FROM at) * 2": ("integer", [3] * len(times)),
        **{
            f"EXTRACT({part} FROM at)": ("integer", [int(local.strftime(f"%{code}")) for local in shown])
            for part, code in zip(
                "year isoyear month week day doy dow isodow hour minute".split(), "YGmVdjwuHM", strict=True
            )
        },
    }
    for expression, (kind, values) in expected.items():
        at = pl.Series(times) + timedelta(seconds=1.5)
        # The first day's start is not among the times.
        columns = {Column("at", "timestamp"): at[100:], Column("expected", kind): pl.Series(values)[100:]}
        assert sql.holds(f"{expression} = expected", columns, zone, AS_OF).all(ignore_nulls=False), expression
