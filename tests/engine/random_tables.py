"""Random contracts, and tables for them whose cells sit on the edges of their types and rules."""

import json
from dataclasses import dataclass

import sqlalchemy as sa
import yaml

INTEGERS = ["0", "1", "1", "2", "5", "-3", "100", "9007199254740993", "-9223372036854775808", "9223372036854775807"]
DECIMALS = ["0", "0.10", "0.1", "1.005", "5", "5.000", "-2.50", "99.99", "100", "12345678901234567.89", "0.09"]
FLOATS = ["0", "0.1", "0.30000000000000004", "5", "-2.5", "99.5", "1e15", "1e22", "1e-7", "1234567", "9007199254740992"]
TEXTS = [
    "a",
    "A",
    "a ",
    " a",
    "á",
    "ab",
    "AB-12",
    "AB-12\n",
    "ab-12",
    "",
    "ß",
    "İ",
    "😀",
    "it's",
    "50%",
    "a\\b",
    "x" * 1100,
]
TEXTS += ["x" * 1100 + "y", "a@b.co", "a@@b", "5", ":x", "AB-١٢", "a\nb"]
DATES = ["2026-10-20", "2026-10-19", "2024-02-29", "2026-03-29", "1969-12-31", "9999-12-31", "1000-01-01", "2026-10-25"]
CLOCKS = ["2026-10-20 08:00:00", "2026-10-20 08:00:00.000001", "2026-10-19 00:00:00", "2026-03-29 02:30:00"]
CLOCKS += ["2026-10-25 02:30:00", "2026-10-25 01:59:59.5", "2026-10-25 03:00:00", "2037-01-01 00:00:00"]
SPELLINGS = {
    "decimal": [*DECIMALS, "1e2", "+5", ".5", "5.", "abc", "", " 5", "1,5", "0x10", "NaN", "-0", "007", "5\n", "٥"],
    "date": [*DATES, "2026-02-30", "2026-10-20T00:00:00", "2026-1-2", "20.10.2026", "0000-00-00", "2100-02-29", "now"],
    "timestamp": [
        *CLOCKS,
        *("2026-10-20", "2026-10-20T08:00", "2026-10-20T08:00:00Z", "2026-10-20T15:00:00+07:00", "2026-10-20 8:00"),
        *("2026-10-20 04:30:00-03:30", "2026-10-20T07:30:00-00:30", "2026-10-20 10:00:00+02", "2026-10-20T24:00:00"),
        *("2026-10-20T08:00:00.0000001Z", "2026-10-20 08:00:60", "2026-10-20T08:00:00+0000", "20.10.2026", "infinity"),
    ],
}
ODD = {
    "postgresql": {
        "numeric": ["NaN"],
        "double precision": ["NaN", "Infinity", "-0"],
        "date": ["infinity", "0001-01-01 BC"],
    },
    "duckdb": {"double": ["NaN", "inf", "-0"], "date": ["infinity"], "hugeint": ["9223372036854775808"]},
    "mysql": {"date": ["0000-00-00", "2026-00-10"], "bigint unsigned": ["18446744073709551615"]},
    "sqlite": {"integer": ["abc", "1.5"], "real": ["abc"], "date": ["2026-02-30", "20261020"], "boolean": ["2", "yes"]},
}
ODD["postgresql"] |= {"timestamptz": ["infinity"], "timestamp": ["-infinity"], "jsonb": ["null", "5"]}
ODD["duckdb"] |= {"timestamptz": ["infinity"], "timestamp": ["infinity"]}
ODD["mysql"] |= {"datetime(6)": ["0000-00-00 00:00:00"], "boolean": ["2"]}

# For each family of values, its types in PostgreSQL, DuckDB, MySQL and SQLite.
DIALECTS = ("postgresql", "duckdb", "mysql", "sqlite")
SQL_TYPES = {
    "integer": ("bigint", "bigint|hugeint", "bigint|bigint unsigned", "integer"),
    "decimal": ("numeric|numeric(30,3)", "decimal(30,3)|decimal(38,20)", "decimal(30,3)", "numeric|text"),
    "float": ("double precision|real", "double|float", "double|float", "real"),
    "boolean": ("boolean",) * 4,
    "text": (
        "text|varchar(2000)",
        "varchar|varchar COLLATE NOCASE",
        "text CHARSET utf8mb4",
        "text|text COLLATE NOCASE",
    ),
    "short": ("char(3)", "varchar", "char(3)|enum('a','b')", "text"),
    "date": ("date",) * 4,
    "clock": ("timestamp|timestamptz", "timestamp|timestamptz", "datetime(6)|timestamp(6) NULL", "text"),
    "json": ("jsonb|json", "json", "json", "text"),
}
VALUES = {
    "integer": INTEGERS,
    "decimal": DECIMALS,
    "float": FLOATS,
    "boolean": ["0", "1"],
    "text": TEXTS,
    "short": ["a", "b"],
    "date": DATES,
    "clock": CLOCKS,
    "json": ['{"k": 1, "l": ["a"]}', '{"k": 2, "l": []}', '{"k": "x", "l": ["a", "b"]}', '{"l": [1]}', "[1]"],
}
FAMILIES = {
    "string": ["text"] * 5 + ["short", "integer", "date"],
    "integer": ["integer"] * 4 + ["decimal", "float", "text"],
    "number": ["float"] * 3 + ["integer", "decimal"],
    "decimal": ["decimal"] * 2 + ["spelled"] * 2 + ["integer", "float"],
    "boolean": ["boolean"] * 4 + ["integer"],
    "date": ["date"] * 2 + ["spelled"] * 2 + ["clock"],
    "timestamp": ["clock"] * 3 + ["spelled"] * 3 + ["date"],
    "object": ["json"],
    "any": ["text", "integer"],
}
PATTERNS = [
    "[A-Z]{2}-[0-9]+",
    r"\w+-\d\d",
    "a.?b?",
    r"(?i)ab-\d+",
    r"[^\s]*",
    r"\pL+",
    "(a|A|x)+y?",
    r"a\\b|50%|it's",
    ".",
]
RULES = {
    "string": [
        *({"pattern": pattern} for pattern in PATTERNS),
        *(
            {"allowed": ["a", "it's", "50%", "a\\b", ":x", "😀"]},
            {"format": "email"},
            {"min_length": 1, "max_length": 2},
        ),
    ],
    "integer": [{"min": 0, "max": 9007199254740992}, {"greater_than": 1}, {"allowed": [1, 9007199254740993]}],
    "number": [{"max": 0.3}, {"min": 0.1, "less_than": 99.5}, {"allowed": [0, 0.1]}],
    "decimal": [{"min": "0.10", "less_than": 100}, {"allowed": ["0.1", "5"]}],
    "boolean": [{"allowed": [True]}],
    "date": [{"min": "2026-10-20"}, {"allowed": ["2026-10-20"]}, {"format": "%d.%m.%Y"}],
    "timestamp": [
        *({"max": "2026-10-20T08:00:00Z"}, {"min": "2026-10-25T01:00:00"}, {"ambiguous": "latest"}),
        *({"truncate": True}, {"unit": "ns"}),
    ],
}
CHECKS = {
    ("string",): [
        *("{0} <> 'a'", "{0} < 'a'", "upper({0}) = {0}", "lower({0}) IN ('a', 'ab')", "length(trim({0})) = 1"),
        *("{0} LIKE 'A_-%'", "{0} NOT LIKE '%''%'", "{0} ILIKE 'a%'", "{0} || 'b' = 'ab'", "coalesce({0}, 'a') = 'a'"),
        *("{0} IS DISTINCT FROM 'A'", "CASE {0} WHEN 'a' THEN 1 WHEN 'A' THEN 2.5 ELSE 0 END > 1"),
    ],
    ("integer",): ["{0} + 1 > 2", "-{0} < 2", "abs({0}) * {0} * 3 < 70", "{0} / 2 = 2.5", "{0} % 2 = 1", "{0} > 1.5"],
    ("decimal",): [
        "{0} * 1.1 >= 5.5",
        "{0} BETWEEN 0.1 AND 5",
        "round({0}) = 5",
        "{0} - 0.10 <> 0",
        "coalesce({0}, 0) <> 0",
        "CASE WHEN {0} > 1 THEN 5 ELSE {0} END > 0",
        "{0} IN (5, NULL)",
    ],
    ("number",): ["{0} > 0.1", "{0} * 3 = 0.3", "{0} IS NOT NULL", "{0} NOT IN (0, 5)"],
    ("boolean",): ["{0}", "{0} IS NOT TRUE", "NOT {0} OR NULL", "{0} = (1 < 2)"],
    ("date",): [
        "{0} + 1 > '2026-10-20'",
        "{0} - INTERVAL '2 days' < DATE '2026-10-18'",
        "{0} >= TIMESTAMP '2026-10-20 00:00'",
    ],
    ("timestamp",): ["{0} + INTERVAL '1 day' > '2026-10-21 08:00'", "{0} >= DATE '2026-10-20'"],
    ("integer", "decimal"): ["{0} <= {1}", "{0} * {1} < 30", "coalesce({0}, {1}) = 5", "{0} = 0 OR {1} / {0} > 1"],
    ("integer", "number"): ["{0} = {1}", "{0} > {1}"],
    ("decimal", "number"): ["{0} = {1}"],
    ("date", "timestamp"): ["{0} <= {1}", "{1} - {0} < INTERVAL '9 hours'"],
    ("string", "boolean"): ["({0} = 'a') = {1}", "{0} <> 'a' OR {1}"],
}
_EACH = [("values_to_not_be_null", {}), ("values_to_be_null", {})]
EXPECTATIONS = {
    "string": [
        *_EACH,
        ("values_to_not_match_regex", {"regex": "^a$|%"}),
        ("values_to_match_regex_list", {"regex_list": ["a", "b$"], "match_on": "all"}),
        ("values_to_not_be_in_set", {"value_set": ["a"]}),
        ("value_lengths_to_equal", {"value": 1}),
        ("value_lengths_to_be_between", {"max_value": 2}),
        ("values_to_be_json_parseable", {}),
    ],
    "integer": [*_EACH, ("values_to_be_between", {"min_value": 1, "strict_min": True})],
    "decimal": [("values_to_be_in_set", {"value_set": ["0.1"]})],
    "date": [("values_to_be_between", {"max_value": "2026-10-19"})],
}
_COUNTS = [
    ("unique_value_count_to_be_between", {"max_value": 4}),
    ("proportion_of_non_null_values_to_be_between", {"min_value": 0.9}),
    ("proportion_of_unique_values_to_be_between", {"min_value": 0.3}),
    ("to_exist", {}),
    ("values_to_be_unique", {"mostly": 0.5}),
]
_AMOUNTS = [(f"{name}_to_be_between", {"max_value": 5}) for name in ("mean", "sum", "min", "max", "median")]
AGGREGATES = {
    "string": _COUNTS,
    "integer": _COUNTS + _AMOUNTS,
    "decimal": _COUNTS + _AMOUNTS,
    "number": _AMOUNTS,
    "timestamp": [*_COUNTS, ("max_to_be_between", {"max_value": "2026-10-21"})],
    "date": [("min_to_be_between", {"min_value": "2026-10-19"})],
}
NAMES = ["a", "Order", "two words", 'qu"ote', "pct%", "na:me", "select", "é", "b`t", "value", "k9", "(x)"]


@dataclass
class RandomCase:
    body: str
    columns: dict
    """Each source column's SQL type and cells."""

    def create(self, database, table):
        engine = sa.create_engine(database.url, poolclass=sa.NullPool)
        quote = engine.dialect.identifier_preparer.quote_identifier
        definitions = ", ".join(f"{quote(name)} {kind}" for name, (kind, _) in self.columns.items())
        rows = zip(*(cells for _, cells in self.columns.values()), strict=True)
        escaped = (lambda text: text.replace("\\", "\\\\")) if engine.name == "mysql" else str

        def literal(cell):
            return "NULL" if cell is None else "'" + escaped(cell).replace("'", "''") + "'"

        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        lax = ["SET sql_mode = ''"] if engine.name == "mysql" else []
        database.run(
            *lax, f"CREATE TABLE {table} ({definitions.replace('%%', '%')})", f"INSERT INTO {table} VALUES {values}"
        )


def random_case(chance, dialect, reference):
    """``reference`` is what a column may refer to, less the column. It has the columns string and integer."""
    size = 40
    source = {"line": ("integer", [str(line) for line in chance.sample(range(size), size)])}
    declared = {}
    for name in chance.sample(NAMES, chance.randint(2, 7)):
        kind = chance.choice([*FAMILIES, *RULES])
        declared[name] = _column(chance, kind, reference)
        if chance.random() < 0.95 or declared[name].get("required"):
            source[name] = _cells(chance, kind, dialect, size)
    if declared.keys() - source.keys():  # or the absent column would be taken for renamed
        declared["line"] = {"type": "integer"}
    body = {"tolerance": "100%", "timezone": chance.choice(["UTC", "Europe/Berlin"]), "columns": declared}
    body["extra_columns"] = "keep"
    plain = [name for name, column in declared.items() if column["type"] in RULES]
    if plain and chance.random() < 0.4:
        body["primary_key"] = chance.sample(plain, min(len(plain), 2))
    if times := [name for name in plain if declared[name]["type"] in ("date", "timestamp")]:
        body["freshness"] = {"column": times[0], "max_age": "2d", "warn_after": "30m"}
    body["checks"] = _checks(chance, declared)
    body["expectations"] = _expectations(chance, declared)
    own_rules = [f"check.{name}" for name in body["checks"]]
    body["warn"] = [rule for rule in own_rules if chance.random() < 0.8] + [
        f"expect.{name}" for name in body["expectations"]
    ]
    body["warn"] += ["freshness"] * bool(times)
    return RandomCase(yaml.safe_dump(json.loads(json.dumps(body)), allow_unicode=True, sort_keys=False), source)


def _column(chance, kind, reference):
    if kind == "object":
        items = {"type": "array", "items": {"type": "string", "allowed": ["a"]}}
        return {"type": kind, "columns": {"k": {"type": "integer", "unique": chance.random() < 0.3}, "l": items}}
    column = {"type": kind}
    if kind == "decimal":
        column |= chance.choice([{"scale": 2}, {"precision": 6, "scale": 2}, {"scale": 2, "symbol": "$"}])
    if kind in RULES and chance.random() < 0.4:
        column |= chance.choice(RULES[kind])
    if kind in ("string", "integer") and chance.random() < 0.15:
        column["references"] = reference | {"column": kind}
    return column | {key: True for key in ("required", "unique") if chance.random() < 0.12}


def _cells(chance, kind, dialect, size):
    family = chance.choice(FAMILIES[kind])
    values = SPELLINGS[kind] if family == "spelled" else VALUES[family]
    sql_type = chance.choice(SQL_TYPES["text" if family == "spelled" else family][DIALECTS.index(dialect)].split("|"))
    pool = [*values, *ODD[dialect].get(sql_type, []), None]
    return sql_type, [chance.choice(pool) for _ in range(size)]


def _checks(chance, declared):
    checks = {}
    for kinds, conditions in CHECKS.items():
        candidates = [[name for name, column in declared.items() if column["type"] == kind] for kind in kinds]
        for condition in chance.sample(conditions, min(2, len(conditions))) if all(candidates) else ():
            names = ('"' + chance.choice(own).replace('"', '""') + '"' for own in candidates)
            checks[f"c{len(checks)}"] = condition.format(*names)
    return checks


def _expectations(chance, declared):
    found = {}
    for name, column in declared.items():
        for catalogue in (EXPECTATIONS, AGGREGATES):
            if column["type"] in catalogue:
                kind, arguments = chance.choice(catalogue[column["type"]])
                share = {"mostly": 0.7} if catalogue is EXPECTATIONS and chance.random() < 0.3 else {}
                found[f"e{len(found)}"] = {"type": f"expect_column_{kind}", "column": name, **arguments, **share}
    return found
