"""A file of the Data Contract Specification means what it meant, or says what it no longer promises."""

import json

import pytest

from airflow_contracts import ContractError, load_contract
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.interop.contract_files import contracts_in, import_contract
from tests.kit import checked, write

HEAD = "dataContractSpecification: 1.1.0\nid: shop\ninfo: {title: Shop, version: 2.1.0, owner: checkout}\n"
TIMES = "a: {type: timestamp}, b: {type: timestamp}"


@pytest.fixture
def model(tmp_path):
    def load(fields, keys="", rest=""):
        models = f"models: {{orders: {{fields: {{{fields}}}, {keys}}}, lines: {{fields: {{id: {{type: long}}}}}}}}\n"
        return load_contract(f"{write(tmp_path / 'datacontract.yaml', HEAD + models + rest)}#orders")

    return load


def judged(contract, values):
    return checked(contract, "".join(json.dumps({"a": value}) + "\n" for value in values), "batch.jsonl")


def unenforced(contract):
    return [rule.sentence for rule in contract.rules_of(Unenforced)]


def sql(query, threshold):
    return f"quality: [{{type: sql, query: '{query}', {threshold}}}]"


def soda(check):
    return f"quality: {{type: SodaCL, specification: {{checks for orders: [{check}], checks for lines: [x]}}}}"


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [
        ("type: text, required: true, minLength: 2, maxLength: 3", ["ab"], ["a", "abcd", None, 12]),
        ("type: varchar(2), enum: [a, abc]", ["a", None], ["b", "abc"]),
        ("type: string, pattern: '[0-9]{2}'", ["x12y"], ["1x2"]),
        ("type: string, format: email, unique: true", ["a@example.com"], ["a", "a@example.com"]),
        ("type: int, exclusiveMinimum: 0", [1, 2**31 - 1], [0, 2**31]),
        ("type: long, maximum: 9007199254740992", [2**53], [2**53 + 1, 1.5]),
        ("type: decimal, precision: 4, scale: 2", [10.25], [100.25, 1.255]),
        ("type: numeric, precision: 2", [99], [1.5, 100]),
        ("type: number, minimum: 0.5", [0.5, 1.255], [0.25]),
        ("type: timestamp_ntz", ["2026-01-01T10:00:00"], ["soon"]),
        ("type: array, items: {type: record, fields: {n: {type: long, required: true}}}", [[{"n": 1}]], [[{}]]),
        ("type: object, fields: [{name: n, $ref: '#/definitions/shop/code'}]", [{"n": "ab"}], [{"n": "abc"}]),
        ("$ref: '#/definitions/code', minLength: 2", ["ab"], ["a", "abc"]),
        ("$ref: '#/definitions/code', maxLength: 3", ["abc"], ["abcd"]),
        ("$ref: '#/models/lines/fields/id'", [1], ["a"]),
        ("$ref: 'file://shared.yaml#/definitions/sku'", [{"n": True}], [{"n": 2}]),
        ("type: long, primary: true", [1], [1, None]),
        ("type: long, quality: [{type: library, metric: nullValues, mustBe: 0}]", [1], [None]),
        ("type: long, " + sql("SELECT count(*) FROM {model} WHERE {field} > 5", "mustBe: 0"), [5, None], [6]),
    ],
)
def test_a_field_keeps_its_meaning(model, tmp_path, field, good, bad):
    shared = "definitions: {sku: {type: object, fields: {n: {$ref: '#/definitions/code'}}}, code: {type: boolean}}"
    write(tmp_path / "shared.yaml", shared)
    definitions = "definitions: {code: {$ref: '#/definitions/shop/code'}, shop/code: {type: text, maxLength: 2}}"
    contract = model(f"a: {{{field}}}", rest=definitions)
    assert unenforced(contract) == []
    assert list(judged(contract, good + bad).bad) == list(range(len(good) + 1, len(good + bad) + 1))


@pytest.mark.parametrize(
    ("keys", "rest", "good", "bad"),
    [
        (sql("SELECT COUNT(*) AS n FROM orders;", "mustBeGreaterThanOrEqualTo: 2"), "", [1, 2], [1]),
        (sql("select count(*) from orders where a < 0", "mustBeLessThan: 2"), "", [-1, 1], [-1, -2, 1]),
        (sql("SELECT avg(a) FROM orders", "mustBeBetween: [-2, 0]"), "", [-4, 0], [-5, 0]),
        (
            "quality: [{type: custom, engine: great-expectations, implementation: "
            "{expectation_type: expect_column_sum_to_be_between, kwargs: {column: a, max_value: 3}}}]",
            "",
            [1, 2],
            [2, 2],
        ),
        (
            "",
            "quality: {type: great-expectations, specification: {orders: '"
            '[{"expectation_type": "expect_table_row_count_to_be_between", "kwargs": {"min_value": 2}}]\'}}',
            [1, 2],
            [1],
        ),
        ("", soda("row_count between 2 and 3"), [1, 2, 3], [1]),
        ("", soda("missing_count(a) = 0: {name: No gaps}"), [1], [1, None]),
        ("", soda("missing_percent(a) < 50%"), [1, 2, None], [1, None]),
        ("", soda("duplicate_count(a) = 0"), [1, 2], [1, 1]),
        ("", soda("invalid_count(a) = 0: {valid values: [1, 2]}"), [1, None], [3]),
        ("", soda("min(a) > -1"), [0], [-1, 5]),
        ("", 'quality: {type: SodaCL, specification: "checks for orders:\\n- max(a) <= 2"}', [2], [3]),
        ("", "quality: {type: SodaCL, specification: {$ref: checks.yaml}}", [1], [1, 2]),
        ("primaryKey: [a]", "", [1, 2], [1, 1]),
    ],
)
def test_a_quality_rule_judges_the_batch(model, tmp_path, keys, rest, good, bad):
    write(tmp_path / "checks.yaml", "checks for orders: [row_count = 1]")
    contract = model("a: {type: long}", keys, rest)
    assert unenforced(contract) == []
    assert judged(contract, good).report.verdict == "passed"
    assert judged(contract, bad).report.verdict == "failed"


@pytest.mark.parametrize(
    ("field", "keys", "rest", "said"),
    [
        ("type: bytes", "", "", "type: bytes"),
        ("type: object", "", "", "lists no fields"),
        ("type: double, precision: 5", "", "", "precision: 5"),
        ("type: long, pattern: '^1'", "", "", "pattern"),
        ("type: string, format: iban", "", "", "iban"),
        ("type: long, references: lines.id", "", "", "lines.id"),
        ("type: long, nullable: false", "", "", "nullable"),
        ("type: long, config: {snowflakeType: NUMBER, sorted: true}", "", "", "sorted"),
        ("$ref: 'https://example.com/a.yaml'", "", "", "never fetched"),
        ("$ref: '#/definitions/gone'", "", "", "leads to nothing"),
        ("$ref: '#/definitions/x'", "", "definitions: {x: {$ref: '#/definitions/x'}}", "circle"),
        ("type: long, quality: [{type: text, description: It is fair}]", "", "", "It is fair"),
        ("type: long, quality: [{type: min, mustBe: 1}]", "", "", "mustBe: 1"),
        ("type: long", "quality: [{type: custom, engine: soda, implementation: {type: x}}]", "", "another engine"),
        ("type: long", sql("SELECT count(*) FROM lines", "mustBe: 1"), "", "FROM lines"),
        ("type: long", sql("SELECT count(*) FROM orders WHERE a > 1 GROUP BY a", "mustBe: 0"), "", "GROUP BY"),
        ("type: long", sql("SELECT count(*) FROM orders WHERE a / 2 = 1", "mustBe: 0"), "", "divide"),
        ("type: long", sql("SELECT count(*) FROM orders WHERE a = 1", "mustBe: 3"), "", "upper limit"),
        ("type: long", "primaryKey: [b]", "", "primary key"),
        ("type: long", "", soda("values in (a) must exist in lines (id)"), "must exist"),
        ("type: long", "", soda("row_count > 0: {filter: a = 1}"), "filter"),
        ("type: long", "", soda("duplicate_count(a) < 5"), "another way"),
        ("type: long", "", "quality: {type: SodaCL, specification: {checks for other: [row_count > 0]}}", "no model"),
        ("type: long", "", "quality: {type: montecarlo, specification: x}", "montecarlo"),
        ("type: long", "", "servicelevels: {retention: {period: P1Y}}", "P1Y"),
        ("type: long", "", "servicelevels: {freshness: {threshold: 1h, timestampField: orders.b}}", "orders.b"),
        ("type: long", "", "serviceLevel: {availability: 99%}", "99%"),
    ],
)
def test_what_is_not_enforced_is_listed(model, field, keys, rest, said):
    (sentence,) = unenforced(model(f"a: {{{field}}}", keys, rest))
    assert said in sentence


@pytest.mark.parametrize(
    "field",
    [
        "type: geography, pii: true",
        "type: text, classification: restricted",
        "type: text, tags: [PII]",
        "$ref: '#/definitions/gone', pii: true",
        "$ref: 'https://example.com/a.yaml'",
        "$ref: '#/definitions/email', pii: false",
        "type: map, keys: {type: text}, values: {$ref: '#/definitions/email'}",
        "type: json, fields: {x: {type: array, items: {pii: true}}}",
        "type: array, items: {$ref: '#/definitions/email'}",
        "$ref: '#/definitions/person'",
    ],
)
def test_a_mark_is_never_lost(model, field):
    person = "{type: object, fields: {boss: {$ref: '#/definitions/person'}, mail: {$ref: '#/definitions/email'}}}"
    definitions = f"definitions: {{email: {{type: text, pii: true}}, person: {person}}}"
    contract = model(f"a: {{{field}}}, b: {{type: text}}", rest=definitions)
    leaves = {column.name: bool(column.pii) for column in contract.paths if not column.parts}
    assert not leaves.pop("b")
    assert set(leaves.values()) == {True}


def test_freshness_blocks_and_latency_warns(model, tmp_path):
    levels = (
        "servicelevels:\n  freshness: {threshold: 25 hours, timestampField: orders.a}\n"
        "  latency: {threshold: PT1H, sourceTimestampField: orders.a, processedTimestampField: orders.b}\n"
    )
    contract = model(TIMES, rest=levels)
    late = checked(contract, "a,b\n2026-10-19 08:00,2026-10-19 09:00\n2026-10-19 08:00,2026-10-19 09:01\n")
    assert late.report.verdict == "passed"
    assert late.rule("check.latency").count == 1
    assert list(checked(contract, "a,b\n2026-10-19 07:59,\n").failed) == ["freshness"]
    other = load_contract(tmp_path / "datacontract.yaml#lines")
    assert other.freshness is None
    assert unenforced(other) == []


def test_an_import_is_an_equal_contract(model, tmp_path):
    contract = model(
        "a: {type: int, description: How many}", "additionalFields: false", "definitions: {}\ntags: [shop]"
    )
    assert (contract.name, contract.version, contract.owner) == ("orders", "2.1.0", "checkout")
    assert contract.extra_columns == "block"
    assert contract.tags == ("shop",)
    assert [path.name for path in contracts_in(tmp_path)] == ["datacontract.yaml#orders", "datacontract.yaml#lines"]
    text = import_contract(tmp_path / "datacontract.yaml", "orders", None).contract.text
    assert load_contract(write(tmp_path / "ours.yaml", text)).rules == contract.rules


@pytest.mark.parametrize(
    "schema",
    [
        "{type: dbt, specification: 'models: [{name: orders, columns: [{name: a, data_type: int}]}]'}",
        "{type: json-schema, specification: {orders: {type: object, properties: {a: {type: integer}}}}}",
    ],
)
def test_the_first_files_had_a_schema_in_another_format(tmp_path, schema):
    contract = load_contract(write(tmp_path / "datacontract.yaml", f"{HEAD}schema: {schema}\n{soda('row_count > 5')}"))
    assert (contract.name, contract.owner) == ("orders", "checkout")
    assert list(judged(contract, [1, "x"]).bad) == [2]
    assert "row_count > 5" in unenforced(contract)[-1]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("dataContractSpecification: 2.0.0\nmodels: {}", "from 0.9.0 to 1.2.1"),
        (HEAD + "models: {a: {type: table}}", "#/models/a: .* has no fields"),
        (HEAD + "models: {a: {fields: {b: {required: maybe}}}}", "#/models/a/fields/b: .*true or false"),
        (HEAD + "models: {a: {fields: {b: {}, B: {}}}}", "second field"),
        (HEAD + "schema: {type: sql-ddl, specification: x}", 'under "models"'),
    ],
)
def test_a_mistake_is_located(tmp_path, text, said):
    with pytest.raises(ContractError, match=said):
        load_contract(write(tmp_path / "datacontract.yaml", text))


def test_a_mark_within_a_definition_outlasts_fields_of_ones_own(model):
    definitions = "definitions: {person: {type: object, fields: {email: {type: string, pii: true}}}}"
    contract = model("a: {$ref: '#/definitions/person', fields: {email: {type: string}}}", rest=definitions)
    assert "a.email" in contract.personal
