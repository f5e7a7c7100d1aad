"""How a need is read, and when a contract meets it."""

import random
from datetime import timedelta
from functools import cache

import pytest

from airflow_contracts import ContractError
from airflow_contracts.authoring.needs.judge import Judge
from airflow_contracts.contract.needs.loader import parse_needs
from tests.kit import AS_OF, checked, contract


def needs(body):
    indented = "".join(f"    {line}\n" for line in body.splitlines())
    return parse_needs(f"consumer: finance\nneeds:\n  sample:\n{indented}", "finance.yaml")


def reasons(promised, needed):
    judge = Judge({"sample": contract(promised)})
    return [judge.reason(need, None) for need in needs(needed) if judge.unmet_in(need)]


def one(keys, top=""):
    return f"columns: {{x: {{type: {keys}}}}}\n{top}"


def two(top="", x="integer", y="integer"):
    return f"columns: {{x: {{type: {x}}}, y: {{type: {y}}}}}\n{top}"


def fresh(keys, top="", x="timestamp", y="string"):
    return two(f"freshness: {{column: x, {keys}}}\n{top}", x, y)


def test_each_bound_is_a_need_with_its_own_line():
    body = (
        "columns:\n  x:\n    type: integer\n    min: 0\n    maks: 9\n"
        "  tags: {type: array, max_items: 2, items: {type: any}}\n"
        "checks:\n  a: x > 1\n  b: x < 8\nfreshness: {max_age: 26h}\ntolerance: 1%"
    )
    assert [(need.place, need.sentence) for need in needs(body)] == [
        ("finance.yaml:4", "the contract exists"),
        ("finance.yaml:6", "the column x exists"),
        ("finance.yaml:6", "x is an integer"),
        ("finance.yaml:7", "x is at least 0"),
        ("finance.yaml:8", "x is at most 9"),
        ("finance.yaml:9", "the column tags exists"),
        ("finance.yaml:9", "tags is an array"),
        ("finance.yaml:9", "tags is at most 2 items long"),
        ("finance.yaml:9", "the column tags[] exists"),
        ("finance.yaml:13", "the data is at most 26 hours old"),
        ("finance.yaml:11", "x > 1"),
        ("finance.yaml:12", "x < 8"),
        ("finance.yaml:14", "at most 1% of a batch may be quarantined"),
    ]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        *(
            (f"{key}: a", f'"{key}" means nothing in a need')
            for key in "name version owner pemilik consumers warn csv extra_columns not_enforced anomalies".split()
        ),
        *(
            (one(f"timestamp, {key}"), f'"{key.split(":")[0]}" means nothing in a need')
            for key in ("aliases: y", "pii: true", "format: epoch_s", "from: key", "deprecated: 2030-01-01")
        ),
        (one("array, items: {type: object, columns: {a: {type: integer, symbol: $}}}"), '"symbol" means nothing'),
        (one("string, nilai_diizinkan: [a]"), "it only warns"),
        ("columns: {x: {use: money}}", '"use" means nothing'),
        ("freshness: {max_age: 2d, warn_after: 1d}", '"warn_after" means nothing'),
        ("tolerance: {default: 1, x.range: 0}", '"x.range" means nothing'),
        (one("string, requierd: true"), 'Did you mean "required"?'),
        ("colums: {}", 'Did you mean "columns"?'),
        (one("integer, min: low"), "Write an integer"),
        (one("[a]"), "must be a single value"),
        ("primary_key: x", "which is not a column"),
        ("columns: [x]", "must be a mapping"),
    ],
)
def test_what_means_nothing_in_a_need_is_refused_at_its_line(body, words):
    with pytest.raises(ContractError) as raised:
        needs(body)
    (problem,) = raised.value.problems
    assert problem.startswith("finance.yaml:4: ")
    assert words in problem


OBJECT = "columns: {x: {type: object, %s columns: {a: {type: integer, %s}}}}\n"
ITEMS = "array, items: {type: object, columns: {a: {type: integer, %s}}}"
MEAN = "expectations: {%s: {type: expect_column_mean_to_be_between, column: x, min_value: 1}}"
NOT_ONE = "expectations: {%s: {type: expect_column_values_to_not_be_in_set, column: x, value_set: [1]}}"
GROUP = "group: {by: x, checks: {a: sum(y) = 0}}"
JAKARTA = "timezone: Asia/Jakarta"
MET = [
    (one("integer, min: 1, max: 5"), one("integer, min: 0, less_than: 6")),
    (one("integer, greater_than: 0"), one("integer, min: 1")),
    (one("integer, min: 1"), one("integer, greater_than: 0")),
    (one("decimal, scale: 2, greater_than: 0"), one("decimal, scale: 2, min: 0.01")),
    (one("date, greater_than: 2020-01-01"), one("date, min: 2020-01-02")),
    (one("timestamp, min: 2020-01-01T07:00", JAKARTA), one("timestamp, min: 2020-01-01")),
    (one("decimal, precision: 12, scale: 2"), one("decimal, scale: 3, less_than: 10000000000")),
    (one("integer, min: 0, max: 999"), one("decimal, precision: 5, scale: 2")),
    (one("integer, min: 0, max: 999"), one("number, min: -0.5")),
    (one("integer, allowed: [1, 2]"), one("integer, min: 1, max: 2, allowed: [2, 1, 0]")),
    (one("integer, min: 1, max: 2"), one("integer, allowed: [1, 2]")),
    (one("string, allowed: [ab, é]"), one("string, min_length: 1, max_length: 2, pattern: '\\pL+'")),
    (one("string, allowed: [a, long], max_length: 1"), one("string, allowed: [a]")),
    (one("string, allowed: [a, b]"), one("string", "checks: {a: x <> 'c'}")),
    (one("string, pattern: a+, format: email"), one("string, pattern: a+, format: email, min_length: 0")),
    (one("string, min_length: 2, max_length: 3"), one("string, min_length: 1, max_length: 3")),
    (one("string", "primary_key: x"), one("string, required: true, unique: true")),
    (two("", "integer, required: true, unique: true", "date, required: true"), two("primary_key: [y, x]", y="date")),
    (two("checks: {a: x <= y and x <> 3}"), two('checks: {b: (Y>="x")}')),
    (two("checks: {a: x is not null and x between 1 and 5}"), one("integer, required: true, min: 1, max: 5")),
    (one("integer, required: true, min: 1"), one("integer", "checks: {a: 0 < x and x is not null}")),
    (
        one("timestamp", f"checks: {{a: x > now() - interval '1 day'}}\n{JAKARTA}"),
        one("timestamp", "checks: {a: x > NOW() - INTERVAL '1 day'}"),
    ),
    (one("integer, min: 0", "tolerance: {default: 1%, x.range: 50%}"), one("integer, min: 0")),
    (one("date, pii: direct, aliases: y, format: '%d/%m/%Y', deprecated: 2020-01-01"), one("date")),
    (one(ITEMS % "" + ", required: true"), one("any, required: true")),
    (one(ITEMS % "min: 1, required: true" + ", min_items: 2"), one(ITEMS % "min: 0" + ", min_items: 1")),
    (OBJECT % ("", "") + "primary_key: x.a", OBJECT % ("required: true,", "required: true")),
    (fresh("max_age: 24h", "tolerance: 5%"), "freshness: {max_age: 26h, max_lag: 1d}"),
    (fresh("max_age: 24h, per: y", JAKARTA), fresh("max_age: 24h, skip_days: [sun]")),
    (fresh("max_age: 24h, per: y", y="string, allowed: [a]"), fresh("max_age: 24h, per: y")),
    (fresh("max_age: 24h, skip_days: [sat, sun]"), fresh("max_age: 24h, skip_days: [fri, sat, sun]")),
    (fresh("max_age: 24h, skip_days: [sat, sun]"), fresh("max_age: 72h")),
    (one("integer", "tolerance: 1%"), "tolerance: 2%"),
    (one("integer", "tolerance: 1%\nrow_count: {max: 1099}"), "tolerance: 10"),
    (one("integer", "tolerance: 10\nrow_count: {min: 1000}"), "tolerance: 1%"),
    (one("integer", "tolerance: 10%\nrow_count: {min: 100, max: 200}"), "row_count: {min: 90, max: 200}"),
    (one("integer", "tolerance: 100%"), "row_count: {min: 1}"),
    (one("integer", "primary_key: x\ndeduplicate: 7d"), one("integer", "primary_key: x\ndeduplicate: 1d")),
    (two(GROUP), two(GROUP)),
    (one("integer", MEAN % "a"), one("integer", MEAN % "b")),
    (one("integer", NOT_ONE % "a" + "\ntolerance: 1"), one("integer", NOT_ONE % "b")),
    (one("integer, references: {file: a.csv}"), one("integer, references: {file: a.csv}")),
]
NOT_MET = [
    (one("integer, min: 0"), one("integer, min: 1"), "does not follow from the promise that x is at least 0"),
    (two("", "integer", "integer, min: 0"), one("integer, min: 0"), "No rule of the contract"),
    (one("number, greater_than: 0"), one("number, min: 1"), "does not follow"),
    (one("number, min: 0"), one("number, greater_than: 0"), "does not follow"),
    (one("integer, max: 9007199254740993"), one("integer, max: 9007199254740992"), "does not follow"),
    (one("timestamp, min: 2020-01-01", JAKARTA), one("timestamp, min: 2020-01-01"), "does not follow"),
    (one("integer"), one("number"), "x is an integer"),
    (one("integer"), one("string"), "x is an integer"),
    (one("any"), one("string"), "a value of any type"),
    (one("decimal, scale: 3"), one("decimal, scale: 2"), "decimal(38, 3)"),
    (one("decimal, scale: 2"), one("decimal, precision: 12, scale: 2"), "decimal(38, 2)"),
    (one("timestamp, unit: ns"), one("timestamp"), "with the unit ns"),
    (one("integer"), one("any, required: true"), "No rule of the contract"),
    ("columns: {y: {type: date, aliases: x}}", one("date"), 'It publishes "y"'),
    ("columns: {X: {type: date}}", one("date"), 'It publishes "X"'),
    (one("string, allowed: [ab]"), one("string, pattern: a"), "No rule of the contract"),
    (one("string, pattern: a+"), one("string, pattern: a*"), "does not follow"),
    (one("integer, min: 0", "warn: [x.range]"), one("integer, min: 0"), "x.range only warns"),
    (one("integer, min: 0", "warn: [x.range]\ntolerance: {x.range: 0}"), one("integer, min: 0"), "only warns"),
    (one("string, nilai_diizinkan: [a]"), one("string, allowed: [a]"), "x.allowed only warns"),
    (one("string", "primary_key: x\nwarn: [primary_key]"), one("string, required: true"), "only warns"),
    (one("integer", "not_enforced: {a: x >= 0}"), one("integer, min: 0"), "No rule of the contract"),
    (two("primary_key: [x, y]"), one("integer, unique: true"), "does not follow"),
    (one("integer, unique: true"), one("integer", "primary_key: x"), "does not follow"),
    (OBJECT % ("", "required: true, unique: true"), OBJECT % ("", "") + "primary_key: x.a", "does not follow"),
    (two("checks: {a: x <= y or x = 3}"), two("checks: {a: x <= y}"), "does not follow"),
    (one("string", "checks: {a: x = 'A'}"), one("string", "checks: {a: x = 'a'}"), "does not follow"),
    (one("string, allowed: [a]"), one("string", "checks: {a: \"coalesce(x, '') = 'a'\"}"), "No rule"),
    (
        one("date", f"checks: {{a: x >= current_date}}\n{JAKARTA}"),
        one("date", "checks: {a: x >= current_date}"),
        "The contract's timezone is Asia/Jakarta",
    ),
    (one("date, allowed: [2020-01-01]"), one("date", "checks: {a: x >= current_date}"), "No rule"),
    (fresh("max_age: 27h"), "freshness: {max_age: 26h}", "27 hours"),
    (fresh("max_age: 1h", "warn: [freshness]"), "freshness: {max_age: 26h}", "freshness only warns"),
    (fresh("max_age: 1h, max_lag: 2h"), "freshness: {max_lag: 1h}", "2 hours"),
    (two("freshness: {max_age: 1h}", "timestamp", "string"), fresh("max_age: 2h"), "modification time"),
    (fresh("max_age: 24h, skip_days: [sat, sun]"), fresh("max_age: 71h"), "not counting Sat, Sun"),
    (fresh("max_age: 24h, skip_days: [sat, sun]", "timezone: Europe/Paris"), fresh("max_age: 72h"), "not counting"),
    (fresh("max_age: 24h, skip_days: [sat, sun], holidays: [2040-12-24]"), fresh("max_age: 72h"), "holidays"),
    (fresh("max_age: 24h, skip_days: [sun]", JAKARTA), fresh("max_age: 24h, skip_days: [sun]"), "timezone"),
    (fresh("max_age: 24h", "timezone: America/Lima", "date"), fresh("max_age: 24h", x="date"), "timezone"),
    (fresh("max_age: 24h"), fresh("max_age: 24h, per: y"), "does not follow"),
    (
        fresh("max_age: 24h, per: y", "warn: [y.allowed]", y="string, allowed: [a]"),
        fresh("max_age: 24h, per: y"),
        "only warns",
    ),
    (one("integer", "tolerance: 2%"), "tolerance: 1%", "may quarantine 2%"),
    (one("integer", "tolerance: 1%"), "tolerance: 1000", "may quarantine 1%"),
    (one("integer, min: 0", "tolerance: {default: 1%, x.range: 5%}"), "tolerance: 5%", "1% and 5%"),
    (one("integer", "tolerance: 10%\nrow_count: {min: 100}"), "row_count: {min: 91}", "only 90 rows"),
    (one("integer", "deduplicate: 1d"), "row_count: {min: 1}", "only 0 rows"),
    (one("integer", "deduplicate: 1d"), "deduplicate: 2d", "24 hours"),
    (two(f"{GROUP}\nwarn: [group]"), two(GROUP), "only warns"),
    (one("integer", MEAN % "a" + "\ntolerance: 1"), one("integer", MEAN % "a"), "then quarantined"),
]


@pytest.mark.parametrize(("promised", "needed"), MET)
def test_what_is_proved(promised, needed):
    assert reasons(promised, needed) == []


@pytest.mark.parametrize(("promised", "needed", "words"), NOT_MET)
def test_what_is_not_proved_says_why(promised, needed, words):
    assert words in " ".join(reasons(promised, needed))


NUMBERS = ["integer", "integer", "number", "decimal, precision: 3, scale: 1"]
KEYS_OF_N = [
    ["required: true"],
    ["unique: true"],
    ["min: 0", "min: 1", "greater_than: 0", "greater_than: -1"],
    ["max: 2", "max: 3", "less_than: 3", "less_than: 4"],
    ["allowed: [1, 2]", "allowed: [0, 1, 2, 3]"],
]
KEYS_OF_S = [
    ["required: true"],
    ["unique: true"],
    ["min_length: 1", "min_length: 2"],
    ["max_length: 2", "max_length: 3"],
    ["pattern: a+", "pattern: a*b?"],
    ["allowed: [a, aa]", "allowed: [a, b, aa, aab]"],
]
CHECKS = ["n > 0", "n >= 1", "n between 0 and 2", "n is not null", "n < length(s)", "n <> 3 and s <> 'b'", "s <> 'b'"]
TOP_KEYS = [
    ["primary_key: n", "primary_key: s", "primary_key: [n, s]"],
    [f'checks: {{c: "{check}"}}' for check in CHECKS],
    ["row_count: {min: 30}", "row_count: {min: 1, max: 40}"],
    [f"freshness: {{column: t, {keys}}}" for keys in ("max_age: 24h", "max_age: 60h", "max_age: 24h, per: s")]
    + ["freshness: {column: t, max_age: 24h, skip_days: [mon]}"],
]
WARNED = {"n.required", "n.range", "n.allowed", "s.allowed", "primary_key", "check.c", "freshness"}


def some(rng, choices, share):
    return [rng.choice(options) for options in choices if rng.random() < share]


def body(n, s, top):
    return "\n".join([f"columns: {{n: {{type: {n}}}, s: {{type: {s}}}, t: {{type: timestamp}}}}", *top])


def random_contract(rng):
    kind = rng.choice(NUMBERS)
    n = ", ".join([kind, *some(rng, KEYS_OF_N, 0.45)])
    s = ", ".join(["string", *some(rng, KEYS_OF_S, 0.3)])
    text = body(n, s, [*some(rng, TOP_KEYS, 0.5), f"tolerance: {rng.choice(['100%', '100%', '30'])}"])
    rules = [rule.id for rule in contract(text).rules if rule.id in WARNED]
    return kind, f"{text}\nwarn: [{', '.join(rule for rule in rules if rng.random() < 0.2)}]"


def single_needs(kind):
    """Every need of one key."""
    yield from (body(other, "string", []) for other in dict.fromkeys(NUMBERS))
    yield from (body(f"{kind}, {key}", "string", []) for keys in KEYS_OF_N for key in keys)
    yield from (body(kind, f"string, {key}", []) for keys in KEYS_OF_S for key in keys)
    yield from (body(kind, "string", [key]) for keys in TOP_KEYS for key in keys)
    yield from (body(kind, "string", [f"tolerance: {most}"]) for most in (0, 10, 30, "100%"))


def random_batch(rng):
    newest = rng.choice([1, 1, 40, 70])
    rows = [
        (
            rng.choice(["", "-1", "-0.5", "0", "0.5", "1", "1", "2", "2", "2.5", "3", "4", "100"]),
            rng.choice(["", "a", "a", "aa", "aa", "b", "aab", "aaaa"]),
            (AS_OF - timedelta(hours=rng.choice([newest, newest, 80]))).isoformat(),
        )
        for _ in range(30)
    ]
    return "n,s,t\n" + "".join(",".join(row) + "\n" for row in rows)


@cache
def loaded(text):
    """The needs in a body, and a contract that has only the rules of that body."""
    return needs(text), contract(text)


def test_whatever_a_contract_publishes_keeps_the_needs_that_it_meets():
    rng = random.Random(21)
    asked = 0
    tried = 0
    for _ in range(14):
        kind, promised = random_contract(rng)
        judge = Judge({"sample": contract(promised)})
        batch = random_batch(rng)
        result = checked(promised, batch)
        published = result.accepted
        for needed in single_needs(kind) if published else ():
            wanted, as_contract = loaded(needed)
            asked += 1
            if needed != body(kind, "string", []) and not any(map(judge.unmet_in, wanted)):
                tried += 1
                if "tolerance" in needed:
                    assert as_contract.tolerance.allows(result.report.rows.quarantined, 30), (promised, needed, batch)
                elif as_contract.freshness:
                    assert arrived_fresh(as_contract, batch, published), (promised, needed, batch)
                else:
                    assert checked(as_contract, published).report.verdict == "passed", (promised, needed, batch)
    assert tried > asked / 5


def arrived_fresh(needed, batch, published):
    """As in a contract, quarantined rows count. Only the segments that are published matter."""
    header, *rows = batch.splitlines()
    if needed.freshness.per:
        rows = [row for row in rows if row.split(",")[1] in published["s"].to_pylist()] or rows
    return checked(needed, "\n".join([header, *rows])).rule("freshness").status == "passed"
