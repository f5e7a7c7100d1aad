"""Values that must exist in another file or table."""

import pytest

from airflow_contracts import ContractError, SourceError, load_contract, release, replay
from airflow_contracts.base.connecting import connect
from tests.kit import HEAD, Checked, contract, write

BODY = "tolerance: %d\ncolumns: {customer: {type: integer, references: {%s}}, note: {type: string}}"
DATA = "customer,note\n1,\n,none\n9007199254740993,\n9007199254740992,\n0,\n9007199254740994,\n"


def test_orphans_are_quarantined_and_released_once_their_parent_arrives(gate, store, tmp_path):
    loaded = load_contract(write(tmp_path / "c/c.yaml", HEAD + BODY % (3, "file: ../customers/*.csv, column: id")))
    write(tmp_path / "customers/1.csv", "name;ID\na;1.0\nb;9007199254740993\nc;\n")
    result = gate(loaded, write(tmp_path / "in.csv", DATA))
    assert result.bad == {row: ["customer.references"] for row in (4, 5, 6)}
    assert result.rule("customer.references").message == "3 values are not in id of ../customers/*.csv"
    write(tmp_path / "customers/2.csv", "id\n0\n")
    assert Checked.of(replay(loaded, store=store, batch="b")).values("customer") == [0]


def test_a_release_publishes_the_rows_that_were_good_then(gate, store, tmp_path):
    loaded = load_contract(write(tmp_path / "c/c.yaml", HEAD + BODY % (0, "file: known.csv")))
    write(tmp_path / "c/known.csv", "customer\n1\n")
    gate(loaded, write(tmp_path / "in.csv", DATA))
    write(tmp_path / "c/known.csv", "customer\n0\n")
    assert Checked.of(release(loaded, store=store, batch="b", by="a", reason="b")).values("customer") == [1, None]


def test_a_table_that_is_empty_or_has_the_values(gate, tmp_path, sqlite):
    body = BODY % (5, f"table: All Customers, conn_id: '{sqlite.url}'")
    source = write(tmp_path / "in.csv", DATA)
    sqlite.run('CREATE TABLE "All Customers" ("Customer" bigint)')
    assert list(gate(body, source).bad) == [1, 3, 4, 5, 6]
    sqlite.run('INSERT INTO "All Customers" VALUES (9007199254740992), (1), (1), (NULL)')
    assert list(gate(body, source).bad) == [3, 5, 6]


@pytest.mark.parametrize(
    ("kind", "setting", "folding"),
    [
        ("sqlite", "SELECT 1", "text COLLATE NOCASE"),
        ("sqlite", "SELECT 1", "text COLLATE RTRIM"),
        ("duckdb", "SELECT 1", "text COLLATE NOCASE.NOACCENT"),
        ("mysql", "SELECT 1", "varchar(9)"),
        ("mysql", "SELECT 1", "text COLLATE utf8mb4_unicode_ci"),
        ("postgres", "CREATE EXTENSION citext", "citext"),
        (
            "postgres",
            "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
            "text COLLATE loose",
        ),
    ],
)
def test_a_collation_hides_no_value(request, gate, tmp_path, kind, setting, folding):
    database = request.getfixturevalue(kind)
    known = ["us", "US", "ús", "us "]
    rows = ", ".join(f"('{code}')" for code in [*known, "us"])
    database.run(setting, f"CREATE TABLE codes (code {folding})", f"INSERT INTO codes VALUES {rows}")
    body = "tolerance: 1\ncolumns: {code: {type: string, references: {table: codes, conn_id: other}}}"
    source = write(tmp_path / "in.jsonl", "".join(f'{{"code": "{code}"}}\n' for code in [*known, "Us"]))
    assert gate(body, source, connect=lambda _: connect(database.url)).bad == {5: ["code.references"]}


def test_items_of_an_array_and_members_refer_too(gate, tmp_path):
    file = write(tmp_path / "skus.jsonl", '{"sku": "a"}\n{"sku": "é"}')
    sku = f"{{type: string, references: {{file: '{file}'}}}}"
    body = "tolerance: 1\ncolumns: {l: {type: array, items: {type: object, columns: {sku: " + sku + "}}}}"
    data = '{"l": [{"sku": "é"}, {"sku": "a"}]}\n{"l": [{"sku": "a"}, {"sku": "A"}]}'
    assert gate(body, write(tmp_path / "in.jsonl", data)).bad == {2: ["l.sku.references"]}


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("known.csv", None, "does not exist"),
        ("known.csv", "", "it is empty"),
        ("known.csv", "id\n1\n", 'no column "customer"'),
        ("known.jsonl", '{"id": 1}', 'no column "customer"'),
        ("known.csv", "customer\n1\nbudi\n", "not an integer, in row 2"),
    ],
)
def test_a_fault_of_the_other_file_is_no_verdict(gate, store, tmp_path, name, data, words):
    if data is not None:
        write(tmp_path / name, data)
    with pytest.raises(SourceError, match=words):
        gate(BODY % (9, f"file: '{tmp_path / name}'"), write(tmp_path / "in.csv", DATA))
    assert not list(store.rglob("report.json"))


@pytest.mark.parametrize(
    "given", ["column: id", "table: t", "file: f, table: t, conn_id: c", "table: t, conn_id: 'postgresql://a:b@c/d'"]
)
def test_a_reference_needs_one_place_and_no_secret(given):
    with pytest.raises(ContractError, match=r"needs either|holds a secret"):
        contract(BODY % (0, given))


def test_a_release_does_not_look_again_at_a_reference_that_only_warns(gate, store, tmp_path):
    known = write(tmp_path / "known.csv", "customer\n1\n")
    loaded = contract(BODY % (0, f"file: '{known}'") + "\nwarn: [customer.references]")
    held = gate(loaded, write(tmp_path / "in.csv", DATA + "x,\n"))
    known.unlink()
    released = Checked.of(release(loaded, store=store, batch="b", by="a", reason="b"))
    assert released.report.rows.accepted == 6
    assert released.rule("customer.references") == held.rule("customer.references")
