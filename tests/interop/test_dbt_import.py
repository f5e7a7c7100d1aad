"""dbt's models, seeds and sources as contracts."""

from datetime import date, timedelta
from textwrap import dedent, indent

import pytest

from airflow_contracts import ContractError, load_contract
from airflow_contracts.contract.rules.references import References
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.interop.contract_files import contracts_in
from tests.kit import checked, write


@pytest.fixture
def load(tmp_path):
    return lambda text, choice="": load_contract(f"{write(tmp_path / 'schema.yml', dedent(text))}{choice}")


@pytest.fixture
def model(load):
    return lambda body: load("models:\n  - name: orders\n" + indent(dedent(body), "    "))


@pytest.fixture
def with_test(model):
    """A model of three columns, with one test below the first."""

    def build(test, data_type="int"):
        first = f"{{name: a, data_type: {data_type}, data_tests: [{test}]}}"
        return model(f"columns: [{first}, {{name: b, data_type: int}}, {{name: note}}]")

    return build


def unenforced(contract):
    return [rule.sentence for rule in contract.rules_of(Unenforced)]


ROWS = "a,b,note\n1,1,x\n1,2,\n,3,x\n10,4,y\n"


@pytest.mark.parametrize(
    ("test", "bad"),
    [
        ("not_null", [3]),
        ("unique", [2]),
        ("{test_name: not_null, name: has_a}", [3]),
        ("{accepted_values: {values: [1, 2]}}", [4]),
        ("{accepted_values: {arguments: {values: ['10'], quote: false}}}", [1, 2]),
        ("{accepted_values: {values: [1, 2]}}, {accepted_values: {values: [2, 10], quote: false}}", [1, 2, 4]),
        ("{not_null: {where: b < 3}}", []),
        ("{not_null: {config: {where: \"note = 'x' -- only these\"}}}", [3]),
        ("{accepted_values: {values: [10], quote: false, where: \"note <> 'y'\"}}", [1]),
        ("{not_null: {severity: warn}}, not_null", [3]),
        ("{not_null: {config: {enabled: false}}}", []),
        ("{dbt_utils.accepted_range: {min_value: 1, max_value: 9}}", [4]),
        ("{dbt_utils.accepted_range: {min_value: 1, inclusive: false}}", [1, 2]),
        ("{dbt_utils.accepted_range: {max_value: b}}", [4]),
        ("{dbt_utils.expression_is_true: {expression: '>= b'}}", [2]),
        ("{dbt_utils.not_accepted_values: {values: [10], quote: false}}", [4]),
    ],
)
def test_a_test_rejects_the_rows_that_dbt_would_return(with_test, test, bad):
    contract = with_test(test)
    assert unenforced(contract) == []
    assert list(checked(contract, ROWS).bad) == bad


@pytest.mark.parametrize(
    ("test", "verdict"),
    [
        ("{dbt_utils.not_null_proportion: {at_least: 0.75}}", "passed"),
        ("{dbt_utils.not_null_proportion: {at_least: 0.8}}", "failed"),
        ("{dbt_utils.not_null_proportion: {at_least: 0.8, severity: warn}}", "passed"),
        ("{dbt_utils.unique_combination_of_columns: {combination_of_columns: [a, b]}}", "passed"),
        ("{not_null: {config: {severity: warn}}}", "passed"),
        ("{not_null: {error_if: '>5'}}", "passed"),
    ],
)
def test_thresholds_and_warnings_remove_no_row(with_test, test, verdict):
    result = checked(with_test(test), ROWS)
    assert result.report.verdict == verdict
    assert result.bad == {}


def test_nulls_are_equal_in_a_combination_but_not_in_a_unique_constraint(model):
    columns = "columns: [{name: a}, {name: b}]\n"
    data = "a,b\n1,\n1,\n"
    combination = "tests: [{dbt_utils.unique_combination_of_columns: {combination_of_columns: [a, b]}}]"
    assert checked(model(columns + combination), data).report.verdict == "failed"
    assert checked(model(columns + "constraints: [{type: unique, columns: [a, b]}]"), data).report.verdict == "passed"


@pytest.mark.parametrize(
    ("test", "outcomes"),
    [
        ("{not_null: {error_if: '>2'}}", "warn warn error"),
        ("{not_null: {error_if: '>= 3', warn_if: '>1'}}", "pass warn error"),
        ("{not_null: {severity: warn, warn_if: '>2', error_if: '>1'}}", "pass pass warn"),
        ("{not_null: {error_if: '>1', warn_if: '>9', where: b > 0}}", "pass pass error"),
        ("{not_null: {severity: warn, warn_if: '>1'}}, {not_null: {error_if: '>2', warn_if: '>2'}}", "pass warn error"),
        ("{not_null: {error_if: '>2'}}, not_null", "error error error"),
    ],
)
def test_a_number_of_failures_means_what_it_does_in_dbt(with_test, test, outcomes):
    contract = with_test(test)
    assert unenforced(contract) == []
    for nulls, outcome in enumerate(outcomes.split(), 1):
        result = checked(contract, "a,b,note\n1,1,\n" + "".join(f",{b},\n" for b in range(nulls)))
        assert ("error" if result.report.verdict != "passed" else "warn" if result.failed else "pass") == outcome


def test_a_threshold_on_distinct_values_only_warns(with_test):
    contract = with_test("{unique: {error_if: '>5'}}")
    assert checked(contract, ROWS).rule("a.unique").status == "failed"
    assert "error_if: '>5'" in unenforced(contract)[0]


@pytest.mark.parametrize(
    ("test", "data_type", "reason"),
    [
        ("{relationships: {to: ref('x'), field: id}}", "int", "--conn-id"),
        ("is_even", "int", "no rule that means the same"),
        ("{accepted_values: {values: \"{{ var('x') }}\"}}", "int", "Jinja"),
        ("{accepted_values: {values: [\"env_var('X')\"]}}", "text", "Jinja"),
        ("{not_null: {severity: \"{{ 'warn' }}\"}}", "int", "Jinja"),
        ("{unique: {severity: warn, warn_if: '>5'}}", "int", "number of failures"),
        ("{unique: {where: b > 1}}", "int", "single rows"),
        ("{unique: {fail_calc: sum(n_records)}}", "int", "a way of its own"),
        ("{accepted_values: {values: [x]}}", "int", "an integer"),
        ("{dbt_utils.accepted_range: {max_value: getdate()}}", "date", "not in the SQL"),
        ("{dbt_utils.expression_is_true: {expression: '> note'}}", "null", "needs a data_type"),
        ("{dbt_utils.at_least_one: {group_by_columns: [b]}}", "int", "group_by_columns"),
        ("", "geography", "no such type"),
        ("", "'numeric(76, 2)'", "precision"),
    ],
)
def test_what_cannot_be_enforced_is_listed_with_its_reason(with_test, test, data_type, reason):
    (clause,) = unenforced(with_test(test, data_type))
    assert reason in clause


@pytest.mark.parametrize(
    ("data_type", "nouns"),
    [
        ("character varying(9)", ["a string"]),
        ("INT64", ["an integer"]),
        ("double precision", ["a number"]),
        ("number(12, 2)", ["a decimal(12, 2)"]),
        ("numeric", ["a decimal(38, 9)"]),
        ("timestamp with time zone", ["a timestamp"]),
        ("timestamp_ntz", ["a timestamp"]),
        ("text[]", ["an array", "a string"]),
        ("array<struct<n int64, ok bool>>", ["an array", "an object", "an integer", "a boolean"]),
    ],
)
def test_types(model, data_type, nouns):
    assert [column.noun for column in model(f"columns: [{{name: a, data_type: '{data_type}'}}]").paths] == nouns


def test_an_enforced_model_with_constraints(model):
    contract = model("""
        deprecation_date: 2027-03-31 00:00:00+00:00
        config: {contract: {enforced: true}, meta: {owner: checkout}}
        constraints:
          - {type: primary_key, columns: [ID]}
          - {type: foreign_key, columns: [id], to: ref('x'), to_columns: [id]}
        columns:
          - {name: id, data_type: int, constraints: [{type: check, expression: id > 0}]}
          - {name: who, data_type: varchar(3), constraints: [{type: not_null}], meta: {contains_pii: true}}
    """)
    assert contract.owner == "checkout"
    assert contract.deprecated.sunset == date(2027, 3, 31)
    assert contract.extra_columns == "block"
    assert contract.columns["who"].pii == "direct"
    assert len(unenforced(contract)) == 1
    assert checked(contract, "id,who\n1,Ana\n1,Bo\n0,Cy\n2,\n3,Dewi\n").bad == {
        2: ["primary_key"],
        3: ["check.id_check_constraint"],
        4: ["who.required"],
        5: ["who.length"],
    }


def test_a_seed_keeps_its_unlisted_columns(load):
    contract = load("""
        seeds:
          - name: places
            config: {column_types: {zip: varchar(5)}, delimiter: "~"}
            columns: [{name: kind, tests: [{accepted_values: {values: ["it''s", NO]}}]}]
    """)
    accepted = checked(contract, "zip~kind~more\n00501~it's~1\n00502~NO~2\n").accepted
    assert accepted.to_pydict() == {"kind": ["it's", "NO"], "zip": ["00501", "00502"], "more": ["1", "2"]}


def test_versions_inherit_columns_and_the_bare_name_is_the_latest(load, tmp_path):
    text = """
        models:
          - name: m
            latest_version: 2
            columns: [{name: a, data_type: int}, {name: b}]
            versions:
              - v: 1
              - {v: 2, columns: [{include: all, exclude: [b]}, {name: c}]}
              - {v: 3, columns: [{name: a, data_type: date}]}
    """
    assert load(text, "#m").version == "2.0.0"
    assert list(load(text, "#m").columns) == ["a", "c"]
    assert list(load(text, "#m.v1").columns) == ["a", "b"]
    assert load(text, "#m.v3").columns["a"].type == "date"
    assert [str(path).split("#")[1] for path in contracts_in(tmp_path)] == ["m", "m.v1", "m.v2", "m.v3"]


def test_source_freshness(load):
    text = """
        sources:
          - name: shop
            loaded_at_field: at
            config: {freshness: {warn_after: {count: 2, period: hour}, error_after: {count: 1, period: day}}}
            tables:
              - {name: inherits, freshness: {error_after: {count: 180, period: minute}}}
              - {name: warns, freshness: {error_after: null}}
              - {name: never, freshness: null, columns: [{name: a}]}
              - {name: filtered, freshness: {filter: a > 1}, columns: [{name: a}]}
    """
    promise = load(text, "#shop.inherits").freshness
    assert promise.column.name == "at"
    assert promise.warn_after == timedelta(hours=2)
    assert promise.max_age == timedelta(hours=3)
    late = checked(load(text, "#shop.warns"), "at\n2026-10-20 06:00\n")
    assert late.report.verdict == "passed"
    assert late.rule("freshness").status == "failed"
    assert load(text, "#shop.never").freshness is None
    assert "a > 1" in unenforced(load(text, "#shop.filtered"))[0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("columns: a", 'model "orders": "columns" is a. Write a list'),
        ("columns: [a]", "Write a list of mappings"),
        ("columns: [{data_type: int}]", 'column 1: it has no "name"'),
        ("columns: [{name: a}, {name: A}]", "listed twice"),
        ("columns: [{name: a, tests: [accepted_values]}]", 'column "a", test 1: "values" must list'),
        ("columns: [{name: a, tests: [{unique: null, where: x}]}]", "Indent the arguments"),
        ("columns: [{name: a, tests: [{unique: {severity: fatal}}]}]", "Write error or warn"),
        ("columns: [{name: a}]\nfreshness: {warn_after: {count: 1, period: week}}", "minute, hour or day"),
        ("latest_version: 3\nversions: [{v: 1}]", "not among its versions"),
        ("description: x", "lists no columns"),
    ],
)
def test_malformed_input_says_where_and_how_to_mend_it(model, body, message):
    with pytest.raises(ContractError, match=rf"schema\.yml, .*{message}"):
        model(body)


@pytest.mark.parametrize(
    ("table", "column", "said"),
    [
        ("config: {materialized: incremental, unique_key: a}", "", "unique_key: a"),
        ("config: {partition_expiration_days: 7, grants: {select: [x]}}", "", "partition_expiration_days: 7"),
        ("meta: {sla: 2h, owner: checkout, maturity: gold}", "", "sla: 2h"),
        ("freshness: {build_after: {count: 1, period: day}}", "", "build_after"),
        ("", "test: [not_null]", "test: [not_null]"),
        ("", "config: {meta: {max: 5, label: A}}", "max: 5"),
        ("", "alias: B", "another column has that name"),
    ],
)
def test_a_key_that_may_promise_something_is_listed(model, table, column, said):
    (clause,) = unenforced(model(f"{table}\ncolumns: [{{name: a, {column}}}, {{name: b}}]"))
    assert said in clause


def test_a_table_has_the_marks_and_promises_of_its_source(load):
    contract = load("sources: [{name: s, tags: [pii], sla: 1h, tables: [{name: t, tags: [x], columns: [{name: a}]}]}]")
    assert contract.personal == {"a"}
    assert "sla: 1h" in unenforced(contract)[0]


@pytest.mark.parametrize("names", ["name: '\"Unit price\"'", "name: '`Unit price`'", "name: a, alias: Unit price"])
def test_a_column_is_found_by_its_quoted_name_or_its_alias(model, names):
    contract = model(f"columns: [{{{names}, data_type: int, data_tests: [unique]}}]")
    assert list(checked(contract, "Unit price\n1\nx\n1\n").bad) == [2, 3]


RELATED = """
models:
  - name: orders
    columns: [{name: a, data_type: int, %s}]
  - {name: people, config: {alias: persons, schema: crm}}
  - {name: items, versions: [{v: 1}, {v: 2}]}
  - {name: passing, config: {materialized: ephemeral}}
sources:
  - {name: shop, schema: raw, tables: [{name: users, identifier: Users}]}
"""


@pytest.fixture
def related(run_cli, tmp_path):
    def build(clause, *options):
        file = write(tmp_path / "schema.yml", RELATED % clause)
        return load_contract(write(tmp_path / "c.yaml", run_cli("import", file, "--name=orders", *options)))

    return build


def relationship(to, more=""):
    return f'data_tests: [{{relationships: {{to: "{to}", field: id{more}}}}}]'


@pytest.mark.parametrize(
    ("clause", "table"),
    [
        (relationship("ref('customers')"), "dw.customers"),
        (relationship("{{ ref('package', 'people') }}"), "dw_crm.persons"),
        (relationship("ref('items')"), "dw.items_v2"),
        (relationship("ref('items', v=1)"), "dw.items_v1"),
        (relationship("source('shop', 'users')"), "raw.Users"),
        (relationship("source('erp', 'users')"), "erp.users"),
        ("constraints: [{type: foreign_key, to: ref('customers'), to_columns: [id]}]", "dw.customers"),
    ],
)
def test_a_relationship_refers_to_the_table_that_dbt_builds(related, run_cli, clause, table):
    contract = related(clause, "--conn-id=w", "--schema=dw")
    assert [rule.sentence for rule in contract.rules_of(References)] == [f"a exists in id of {table}"]
    assert f"the table {table}." in run_cli.said


@pytest.mark.parametrize(
    ("clause", "reason"),
    [
        (relationship("ref('orders')"), "its own table"),
        (relationship("ref('passing')"), "ephemeral"),
        (relationship("ref('people')"), "--schema"),
        (relationship("ref(var('x'))"), "Jinja"),
        (relationship("ref('x')", ", where: a > 1"), "where"),
        (relationship("ref('x')").replace("id", "lower(id)"), "not a column's name"),
        (relationship("ref('x')")[:-1] + ", {relationships: {to: y, field: id}}]", "only one table"),
    ],
)
def test_a_relationship_that_is_no_reference_is_listed(related, clause, reason):
    (listed,) = unenforced(related(clause, "--conn-id=w"))
    assert reason in listed


def test_a_relationship_rejects_orphans_and_no_null(related, sqlite):
    sqlite.run("CREATE TABLE customers AS SELECT 1 AS id")
    contract = related(relationship("ref('customers')"), f"--conn-id={sqlite.url}")
    assert checked(contract, ROWS).bad == {4: ["a.references"]}
