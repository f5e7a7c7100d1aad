"""Older and hand-written Pandera files, and what is listed as not enforced."""

import pytest

from airflow_contracts import ContractError, load_contract
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.interop.contract_files import import_contract
from tests.kit import checked, write


@pytest.fixture
def schema(tmp_path):
    def load(columns, rest=""):
        text = f"schema_type: dataframe\nversion: 0.18.0\ncolumns: {{{columns}}}\n{rest}"
        return load_contract(write(tmp_path / "orders.pandera.yaml", text))

    return load


@pytest.mark.parametrize(
    "column",
    [
        "dtype: int64, greater_than: 1, le: 3",
        "pandas_dtype: int, checks: {greater_than: 1, less_than: 4}",
        "dtype: int64, checks: {in_range: {min_value: 1, max_value: 3, include_min: false}}",
        "dtype: int64, checks: {isin: {value: [2, 3], options: {ignore_na: true}}}",
        "dtype: int64, checks: [{value: 1.0, options: {check_name: greater_than}}, {less_than: 3.5}]",
        "dtype: category, isin: [2, 3]",
    ],
)
def test_every_way_to_write_a_check_is_read(schema, column):
    contract = schema(f"a: {{{column}}}")
    assert list(contract.rules_of(Unenforced)) == []
    assert list(checked(contract, "a\n1\n2\n3\n4\n").bad) == [1, 4]


@pytest.mark.parametrize(
    ("dtype", "good", "bad"),
    [
        ("int8", "-128", "128"),
        ("UInt16", "65535", "-1"),
        ("'uint8', less_than: 1000", "255", "256"),
        ("'int32[pyarrow]'", "2147483647", "2147483648"),
        ("uint64", "18446744073709551615", "18446744073709551616"),
        ("ShortType()", "1", "40000"),
        ("'Decimal(precision=3, scale=1)'", "10.5", "1.55"),
        ("'decimal128(3, 1)[pyarrow]'", "10.5", "100.5"),
        ("'date32[day][pyarrow]'", "2026-01-01", "2026-01-01 10:00"),
        ("\"Enum(categories=['x', 'y'])\"", "x", "z"),
        ("List(Int8)", "[1]", "[300]"),
        ("'datetime64[ns, Asia/Jakarta]', ge: '2026-01-01 07:00:00+07:00'", "2026-01-01 07:00", "2026-01-01 06:59"),
    ],
)
def test_a_dtype_keeps_its_limits(schema, dtype, good, bad):
    assert list(checked(schema(f"a: {{dtype: {dtype}}}"), f"a\n{good}\n{bad}\n").bad) == [2]


@pytest.mark.parametrize(
    ("column", "rest", "said"),
    [
        ("dtype: 'timedelta64[ns]'", "", "we have no such type"),
        ("dtype: str, str_matches: '(?!x)'", "", "no exact equivalent of (?!"),
        (r"dtype: str, str_contains: '\bx'", "", r"no exact equivalent of \b"),
        (r"dtype: str, str_contains: '[\Wx]'", "", r"no exact equivalent of \W"),
        ("dtype: str, str_matches: 'x{,2}'", "", "write {0,n}"),
        ("dtype: str, isin: [1, 2]", "", "do not have the column's type"),
        ("dtype: int64, str_length: 2", "", "not text"),
        ("dtype: int64, checks: {is_even: null}", "", "not built into Pandera"),
        ("dtype: int64, is_even: {}", "", "is_even"),
        ("dtype: int64, gt: {min_value: 1, groupby: [b]}", "", "groupby"),
        ("dtype: int64, gt: 1, checks: {lt: 3}", "", "ignores it beside checks"),
        ("dtype: int64, default: 0", "", "never fill in"),
        ("dtype: int64, required: false", "", "only warns"),
        ("dtype: int64, nullable: true, unique: true", "", "at most one null"),
        ("dtype: int64, nullable: true, ne: {value: 1, ignore_na: false}", "", "depends on its dtype"),
        ("dtype: int64, drop_invalid_rows: true", "", "tolerance"),
        ("dtype: int64}, 'x_.+': {regex: true, gt: 0", "", "gt: 0"),
        ("dtype: int64}, A: {dtype: str", "", "letter case"),
        ("dtype: int64", "ordered: true", "not their order"),
        ("dtype: int64", "index: [{dtype: int64, name: null}]", "the index has dtype: int64"),
        ("dtype: int64", "unique: [a, b]", "does not declare"),
        ("dtype: int64", "checks: {adds_up: {total: a}}", "adds_up"),
        ("dtype: int64", "checks: {gt: 0}", "undeclared columns"),
        ("dtype: int64", "parsers: [x]", "parsers"),
    ],
)
def test_what_is_not_enforced_is_listed(schema, column, rest, said):
    (rule,) = schema(f"a: {{{column}}}", rest).rules_of(Unenforced)
    assert said in rule.sentence


def test_strict_does_not_refuse_the_columns_that_a_regex_names(schema):
    contract = schema("a: {dtype: int64}, 'x_.+': {regex: true}", "strict: true")
    assert checked(contract, "a,x_1\n1,2\n").report.verdict == "passed"
    assert "not_enforced.strict" in [rule.id for rule in contract.rules]


def test_a_named_index_is_a_column_and_the_frames_dtype_wins(schema):
    contract = schema("a: {dtype: str}", "dtype: int8\nindex: [{name: i, dtype: str, unique: true}]")
    assert checked(contract, "i,a\nx,1\nx,2\ny,z\n").bad == {2: ["i.unique"], 3: ["a.type"]}


def test_the_version_and_marks_come_from_metadata(schema):
    assert schema("a: {}").version == "1.0.0"
    contract = schema("a: {dtype: complex128, metadata: {pii: true}}", "metadata: {owner: shop, version: 2.1.0}")
    assert (contract.name, contract.owner, contract.version) == ("orders", "shop", "2.1.0")
    assert contract.columns["a"].pii == "direct"


def test_an_import_is_an_equal_contract(tmp_path):
    file = write(tmp_path / "s.yaml", "columns: {a: {dtype: str, nullable: true, str_matches: '\\d+$', coerce: true}}")
    imported = import_contract(file, None, "shop")
    assert load_contract(write(tmp_path / "ours.yaml", imported.contract.text)).rules == load_contract(file).rules


def test_a_contract_of_ours_with_a_dtype_is_told_of_its_mistake(tmp_path):
    with pytest.raises(ContractError, match='"dtype"'):
        load_contract(write(tmp_path / "s.yaml", "name: a\nversion: 1\nowner: b\ncolumns: {a: {dtype: string}}"))


@pytest.mark.parametrize(("pattern", "personal"), [(".*_email", {"work_email"}), ("(?!n)", {"work_email", "n"})])
def test_the_mark_of_a_regex_column_covers_those_that_it_may_match(schema, pattern, personal):
    columns = f"'{pattern}': {{regex: true, metadata: {{pii: true}}}}, work_email: {{dtype: str}}, n: {{dtype: int64}}"
    assert schema(columns).personal == personal


@pytest.mark.parametrize("check", ["isin: ['1']", "str_matches: '1'"])
def test_a_number_does_not_pass_for_a_text_where_there_is_no_dtype(schema, check):
    assert list(checked(schema(f"a: {{{check}}}"), '{"a": "1"}\n{"a": 1}', "batch.jsonl").bad) == [2]
