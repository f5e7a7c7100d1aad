"""An imported ODCS file means what it meant, or says what it no longer promises."""

import copy
import json

import pytest
import yaml

from airflow_contracts import ContractError, load_contract
from airflow_contracts.contract.rules.unenforced import Unenforced
from tests.kit import checked, write

HEAD = "apiVersion: v3.1.0\nkind: DataContract\nid: shop\nversion: 2.1.0\n"


@pytest.fixture
def odcs(tmp_path):
    def load(properties, table="", rest=""):
        schema = f"schema: [{{name: orders, properties: [{properties}], {table}}}]\n"
        return load_contract(write(tmp_path / "shop.odcs.yaml", HEAD + schema + rest))

    return load


def judged(contract, values):
    return checked(contract, "".join(json.dumps({"a": value}) + "\n" for value in values), "batch.jsonl")


def unenforced(contract):
    return {rule.name: rule.clause for rule in contract.rules_of(Unenforced)}


def options(kind, given):
    return f"logicalType: {kind}, logicalTypeOptions: {{{given}}}"


def quality(rule, more=""):
    return f"{{name: a, logicalType: string, quality: [{{{rule}}}], {more}}}"


@pytest.mark.parametrize(
    ("fields", "good", "bad"),
    [
        (options("string", "pattern: '[0-9]{2}'"), ["x12y", "a\n12\n"], ["1x2"]),
        (options("string", "pattern: '^a|b$'"), ["ax", "xb"], ["xa", "bx"]),
        (options("string", "pattern: '^(?:a)x(?:b)$'"), ["axb"], ["axbb"]),
        (options("string", r"pattern: '^[|(]a\$'"), ["|a$ and on"], ["|a", "x(a$"]),
        (options("string", "minLength: 2, maxLength: 3"), ["ab", "abc"], ["a", "abcd"]),
        (options("string", "format: email"), ["a@example.com"], ["a"]),
        ("physicalType: VARCHAR(2)", ["ab"], ["abc", 1]),
        (options("integer", "exclusiveMinimum: 0, maximum: 5"), [1, 5], [0, 6]),
        (options("integer", "minimum: 0, exclusiveMinimum: true, maximum: 5, exclusiveMaximum: false"), [1, 5], [0]),
        (options("integer", "format: u8, exclusiveMaximum: 999, minimum: 3"), [3, 255], [2, 256]),
        (options("integer", "multipleOf: 5"), [-5, 10], [11]),
        ("logicalType: number, physicalType: 'NUMERIC(4, 2)'", ["99.99"], ["100.00", "0.001"]),
        ("logicalType: number, physicalType: int8", [2**53 + 1], [1.5]),
        ("logicalType: date, physicalType: timestamp", ["2026-01-01 10:30"], ["soon"]),
        (options("date", "minimum: 02/01/2026, format: dd/MM/yyyy"), ["02/01/2026"], ["01/01/2026", "01/13/2026"]),
        (options("timestamp", "format: \"d MMM yyyy 'at' h:mm a\""), ["2 Jan 2026 at 1:05 PM"], ["2 Jan 2026"]),
        (
            options("timestamp", "defaultTimezone: Asia/Jakarta, maximum: '2026-01-01T00:00:00Z'"),
            ["2026-01-01 07:00"],
            ["2026-01-01 07:01"],
        ),
        ("logicalType: string, enum: [{value: NO}, {value: 007}, {value: null}]", ["NO", "007", None], ["7"]),
        ("required: true, unique: true", [1, "x", {"b": 1}], [None, "x"]),
        (
            options("array", "maxItems: 1")
            + f", items: {{{options('object', 'required: [b]')}, properties: [{{name: b, logicalType: integer}}]}}",
            [[{"b": 1}], []],
            [[{"b": None}], [{"b": "x"}], [{"b": 1}, {"b": 2}]],
        ),
        ("quality: [{metric: nullValues, mustBeLessThan: 1}]", ["x"], [None]),
        ("quality: [{rule: duplicateCount, mustBe: 0, unit: percent}]", ["x", None, None], ["x"]),
        ("quality: [{rule: validValues, validValues: [x]}]", ["x"], ["y"]),
        (
            "quality: [{metric: missingValues, mustBe: 0, arguments: {missingValues: ['', n/a]}}]",
            ["x"],
            [None, "", "n/a"],
        ),
        (
            "enum: [{value: ax}, {value: b}, {value: cx}], "
            "quality: [{metric: invalidValues, mustBe: 0, arguments: {validValues: [ax, b, dx], pattern: x}}]",
            ["ax", None],
            ["b", "cx", "dx"],
        ),
    ],
)
def test_bad_rows_are_quarantined(odcs, fields, good, bad):
    contract = odcs(f"{{name: a, {fields}}}")
    assert list(judged(contract, good + bad).bad) == list(range(len(good) + 1, len(good + bad) + 1))
    assert not unenforced(contract)


@pytest.mark.parametrize(
    ("rule", "bad_value", "passing", "failing"),
    [
        ("metric: nullValues, mustBeLessThan: 7", None, [6], [7]),
        ("metric: nullValues, mustBeLessOrEqualTo: 7", None, [7], [8]),
        ("metric: nullValues, mustBeGreaterThan: 29", None, [30], [29]),
        ("metric: nullValues, mustBeGreaterOrEqualTo: 29", None, [29], [28]),
        ("metric: nullValues, mustBe: 57", None, [57], [56, 58]),
        ("metric: nullValues, mustNotBe: 0", None, [1], [0]),
        ("metric: nullValues, mustBeBetween: [1, 3]", None, [1, 3], [0, 4]),
        ("metric: nullValues, mustNotBeBetween: [90, 100]", None, [89], [90]),
        ("metric: invalidValues, arguments: {pattern: ok}, mustBeLessThan: 7", "x", [6], [7]),
        ("metric: invalidValues, arguments: {pattern: ok}, mustBeLessOrEqualTo: 7", "x", [7], [8]),
        ("metric: missingValues, arguments: {missingValues: [x]}, mustBeLessThan: 5", "x", [4], [5]),
        ("metric: duplicateValues, mustBeLessThan: 7", "is ok 0", [6], [7]),
        ("metric: duplicateValues, mustBeLessOrEqualTo: 7", "is ok 0", [7], [8]),
    ],
)
def test_a_percentage_judges_the_batch_and_removes_no_row(odcs, rule, bad_value, passing, failing):
    contract = odcs(quality(f"{rule}, unit: percent", f"required: {str(bad_value is not None).lower()}"))
    for count in passing + failing:
        result = judged(contract, [f"is ok {number}" for number in range(100 - count)] + [bad_value] * count)
        assert result.report.verdict == ("passed" if count in passing else "failed"), count
        assert result.bad == {}, count


@pytest.mark.parametrize("limit", ["mustBeLessThan: 3", "mustBeBetween: [0, 2]", "mustBeLessThan: 30, unit: percent"])
@pytest.mark.parametrize(
    ("metric", "within", "one_more"),
    [
        ("nullValues", [None, None], None),
        ("missingValues, arguments: {missingValues: [null, it's]}", [None, "it's"], None),
        ("invalidValues, arguments: {pattern: ok}", ["x", "x", None, None, None], "x"),
        ("duplicateValues", ["x", "x", "x", None, None], "x"),
    ],
)
def test_an_upper_limit_counts_among_all_rows_and_keeps_them(odcs, metric, within, one_more, limit):
    contract = odcs(quality(f"metric: {metric}, {limit}"))
    values = within + [f"ok {number}" for number in range(9 - len(within))]
    assert not unenforced(contract)
    assert judged(contract, [*values, "ok"]).failed == {}
    assert judged(contract, [*values, one_more]).report.rows.held == 10


def test_a_limit_that_warns_and_one_that_blocks_both_apply(odcs):
    rules = "metric: nullValues, mustBeLessThan: 2, severity: warning}, {metric: nullValues, mustBeLessThan: 3"
    contract = odcs(quality(rules))
    results = [judged(contract, ["x"] + [None] * count) for count in (1, 2, 3)]
    assert [(one.report.verdict, len(one.failed)) for one in results] == [("passed", 0), ("passed", 1), ("failed", 2)]


def test_a_lower_limit_on_a_share_that_nulls_would_distort_holds_no_batch(odcs):
    contract = odcs(quality("metric: duplicateValues, mustBeGreaterThan: 30, unit: percent"))
    result = judged(contract, ["x", "y", None, None])
    assert result.report.verdict == "passed"
    assert result.failed == {"expect.a_duplicateValues": 1}
    assert result.rule("not_enforced.a_duplicateValues").status == "not_run"


def test_row_counts(odcs):
    rules = "quality: [{metric: rowCount, mustBeGreaterThan: 2}, {metric: rowCount, mustBeLessThan: 4}]"
    verdicts = [judged(odcs("{name: a}", rules), ["x"] * count).report.verdict for count in (2, 3, 4)]
    assert verdicts == ["failed", "passed", "failed"]


def test_a_warning_does_not_block_and_does_not_weaken_an_error(odcs):
    rule = "metric: nullValues, mustBe: 0, severity: warning"
    warned = judged(odcs(quality(rule)), ["x", None])
    assert warned.failed == {"a.required": 1}
    assert warned.bad == {}
    assert judged(odcs(quality(rule, "required: true")), ["x", None]).bad == {2: ["a.required"]}


@pytest.mark.parametrize(("required", "failed"), [("true", "primary_key"), ("false", "expect.a_b_duplicateValues")])
def test_repeated_combinations(odcs, required, failed):
    rule = "quality: [{metric: duplicateValues, mustBe: 0, arguments: {properties: [a, b]}}]"
    contract = odcs(f"{{name: a, required: {required}}}, {{name: b, required: true}}", rule)
    assert checked(contract, "a,b\n1,1\n1,2\n").failed == {}
    assert checked(contract, "a,b\n1,1\n1,2\n1,2\n").failed == {failed: 1}


def test_keys_personal_data_and_owner(odcs):
    contract = odcs(
        "{name: a, primaryKey: true, primaryKeyPosition: 10, classification: PII},"
        "{name: b, primaryKey: true, primaryKeyPosition: 2, classification: non-pii},"
        "{name: c, classification: internal, tags: [sensitive personal data], businessName: C}",
        rest="team: [{username: gone, role: Owner, dateOut: 2020-01-01}, {username: sari, role: Owner}]",
    )
    assert "primary_key: [b, a]" in contract.text
    assert [column.pii for column in contract.paths] == ["direct", None, "sensitive"]
    assert contract.name == "orders"
    assert contract.version == "2.1.0"
    assert contract.owner == "sari"
    assert unenforced(contract) == {}


def test_latency_goes_to_the_object_that_it_names(tmp_path):
    body = """
schema:
  - {name: orders, properties: [{name: a, physicalName: made, logicalType: timestamp}]}
  - {name: stores, properties: [{name: a, logicalType: timestamp}]}
slaProperties: [{property: latency, value: 2, unit: hours, element: orders.made}]
"""
    file = write(tmp_path / "shop.yaml", HEAD + body)
    orders, stores = (load_contract(f"{file}#{name}") for name in ("orders", "stores"))
    assert judged(orders, ["2026-10-20T07:00:00Z"]).failed == {}
    assert judged(orders, ["2026-10-20T06:59:59Z"]).failed == {"freshness": 1}
    assert stores.freshness is None
    assert unenforced(stores) == {}


@pytest.mark.parametrize(
    ("fields", "rest", "words"),
    [
        ("quality: [{type: sql, query: SELECT 1, mustBe: 0}]", "", "SELECT 1"),
        ("quality: [{type: custom, engine: soda, implementation: x}]", "", "soda"),
        ("quality: [{type: text, description: It is right}]", "", "It is right"),
        ("quality: [{metric: nullValues, mustBeGreaterThan: 10}]", "", "unit: percent"),
        ("quality: [{metric: nullValues, mustNotBe: 5, unit: percent}]", "", "mustNotBe: 5"),
        ("quality: [{metric: nullValues, mustBe: 0, arguments: {where: x}}]", "", "where"),
        ("quality: [{metric: invalidValues, mustBe: 0, arguments: {pattern: '*.csv'}}]", "", "RE2"),
        ("quality: [{metric: nullValues}]", "", "no threshold"),
        ("relationships: [{to: 'https://example.com/a.yaml#/schema/b'}]", "", "example.com"),
        (options("string", "pattern: '(?=a)'"), "", "RE2"),
        (options("string", "pattern: 'a)|(b'"), "", "RE2"),
        (options("string", "format: ipv4"), "", "ipv4"),
        (options("date", "format: YYYY-ww"), "", "YYYY-ww"),
        (options("array", "uniqueItems: true"), "", "uniqueItems"),
        (options("integer", "minimum: soon"), "", "soon"),
        (options("timestamp", "defaultTimezone: Mars/Olympus"), "", "Mars"),
        ("logicalType: number, physicalType: 'decimal(50,2)'", "", "decimal(50,2)"),
        ("logicalType: time", "", "time"),
        ("requierd: true", "", "requierd"),
        ("quality: [{metric: nullValues, mustBe: 0, validValues: [x]}]", "", "validValues"),
        ("customProperties: [{property: maxAge, value: 3}, {property: businessOwner, value: x}]", "", "maxAge: 3"),
        ("", "customProperties: {retentionDays: 30}", "retentionDays: 30"),
        ("", "slaProperties: [{property: latency, value: 3, unit: d, valueExt: 5}]", "valueExt: 5"),
        ("", "slaProperties: [{property: retention, value: 3, unit: y}]", "retention"),
        ("", "slaProperties: [{property: latency, value: 3, unit: d, element: orders.a}]", "date or timestamp"),
        ("", "slaProperties: [{property: latency, value: 3, unit: d, element: nowhere.b}]", "nowhere.b"),
    ],
)
def test_what_cannot_be_enforced_is_listed(odcs, fields, rest, words):
    (clause,) = unenforced(odcs(f"{{name: a, {fields}}}", rest=rest)).values()
    assert words in clause


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ("", 'schema[0]: "orders" has no properties'),
        ("{logicalType: string}", 'schema[0].properties[0]: it has no "name". Add it.'),
        ("{name: a}, {name: A}", 'schema[0].properties[1]: it is a second property named "A"'),
        ("{name: a, required: maybe}", 'schema[0].properties[0]: "required" is maybe. Write true or false.'),
        ("{name: a, quality: {metric: x}}", 'schema[0].properties[0]: "quality" is {metric: x}. Write a list'),
    ],
)
def test_a_malformed_file_is_refused_with_the_place(odcs, properties, message):
    with pytest.raises(ContractError) as refusal:
        odcs(properties)
    assert f"shop.odcs.yaml: {message}" in str(refusal.value)


RICH = """
team: {members: [{username: sari, role: owner}]}
slaProperties: [{property: latency, value: 1, unit: d, element: orders.t}]
schema:
  - name: orders
    quality: [{metric: duplicateValues, mustBe: 0, arguments: {properties: [t, o.n]}}]
    customProperties: [{property: airflowContracts, value: {warn: [t.unique], checks: {c: t = t}, freshness: {}}}]
    properties:
      - {name: t, logicalType: timestamp, logicalTypeOptions: {defaultTimezone: UTC}, primaryKeyPosition: 1}
      - name: o
        logicalTypeOptions: {required: [n]}
        properties:
          - name: n
            logicalType: integer
            logicalTypeOptions: {minimum: 1, format: i8}
            enum: [{value: 1}]
            quality: [{metric: invalidValues, arguments: {validValues: [1]}, mustBeBetween: [0, 1], unit: percent}]
            customProperties: [{property: airflowContracts, value: {type: integer}}]
"""


def places(value, path=()):
    if not isinstance(value, dict | list):
        return
    for key in value if isinstance(value, dict) else range(len(value)):
        yield (*path, key)
        yield from places(value[key], (*path, key))


@pytest.mark.parametrize("wrong", ["x", [{"x": []}]], ids=repr)
def test_a_wrong_value_anywhere_is_imported_or_refused(tmp_path, wrong):
    whole = yaml.safe_load(HEAD + RICH)
    refused = []
    for *path, last in places(whole):
        holder = document = copy.deepcopy(whole)
        for key in path:
            holder = holder[key]
        holder[last] = wrong
        try:
            load_contract(write(tmp_path / "shop.json", json.dumps(document)))
        except ContractError as error:
            refused.append(str(error))
    assert refused
    assert [message for message in refused if "shop.json:" not in message] == []


@pytest.mark.parametrize(
    ("top", "table", "column"),
    [("tags: [PII]", "", ""), ("", "tags: [pii],", ""), ("", "", "customProperties: [{property: pii, value: true}],")],
)
def test_personal_data_may_be_marked_on_the_whole(tmp_path, top, table, column):
    schema = f"schema: [{{name: t, {table} properties: [{{{column} name: who, logicalType: string}}]}}]"
    file = write(tmp_path / "t.odcs.yaml", f"apiVersion: v3.1.0\nkind: DataContract\n{top}\n{schema}")
    assert load_contract(file).personal == {"who"}
