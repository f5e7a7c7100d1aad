"""Choosing, changing and discarding quarantined rows, in one batch and in all."""

import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from airflow_contracts import GateError, UsageError, check, discard, discard_all, load, release, replay, replay_all
from airflow_contracts.base.locations import locate
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.store import layout
from airflow_contracts.store.batches import find_batch
from airflow_contracts.store.layout import Store
from airflow_contracts.store.life import Life
from airflow_contracts.store.pages import page_of
from tests.kit import AS_OF, HEAD, Checked, contract, write

BODY = """
tolerance: %s
primary_key: [id]
columns:
  id: {type: integer}
  country: {type: string, allowed: [GB, FR], aliases: land}
  total: {type: decimal, scale: 2, min: 0}
  email: {type: string, pii: direct}
"""
TERMS = contract(BODY % "100%")
STRICT = contract(BODY % 0)
DATA = "id,country,total,email\n1,GB,1,\n2,UK,2,siti@example.com\n3,FR,-3,\n4,UK,-4,\n1,GB,1,\n6,FR,N/A,\n7\n"
PERSON = {"by": "Dewi", "reason": "sent twice"}
TO_GB = {"where": "country = 'UK'", "set": "country = 'GB'"}


@pytest.fixture
def place(tmp_path):
    return {"store": tmp_path / "store", "batch": "b"}


@pytest.fixture
def gate(tmp_path, place):
    def run(data=DATA, terms=TERMS, name="in.csv", **options):
        return check(terms, write(tmp_path / name, data), **{"as_of": AS_OF, **place, **options})

    return run


def life(place, batch="b"):
    return Life.of(find_batch(Store(locate(place["store"])), "sample", batch))


def totals(place, batch="b"):
    now = life(place, batch)
    return {"published": now.published, "waiting": now.waiting, "discarded": now.discarded, "skipped": now.skipped}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("chunk_bytes", [1, 2**25])
def test_only_the_chosen_rows_are_changed_and_judged(gate, place, chunk_bytes):
    gate()
    loosened = contract((BODY % "100%").replace("min: 0", "min: -3"))
    result = Checked.of(replay(loosened, by="Dewi", runtime=Runtime(chunk_bytes=chunk_bytes), **TO_GB, **place))
    assert result.values("id") == [2]
    assert result.values("country") == ["GB"]
    assert list(result.bad.items()) == [
        (3, ["total.range"]),
        (4, ["total.range"]),
        (5, ["primary_key"]),
        (6, ["total.type"]),
        (7, ["record"]),
    ]
    assert result.failed == {"total.range": 2, "primary_key": 1, "total.type": 1, "record": 1}
    assert totals(place) == {"published": 2, "waiting": 5, "discarded": 0, "skipped": 0}
    assert Checked.of(replay(loosened, **place)).values("id") == [3]


def test_the_record_keeps_who_changed_what_and_the_cells_as_received(gate, place):
    gate()
    report = replay(
        TERMS, by="Dewi", where="email LIKE 'siti%'", set=["COUNTRY='GB'", "email = 'x@example.com'"], **place
    )
    assert report.action.by == "Dewi"
    assert report.action.rows == 1
    assert report.action.where == "email LIKE ***"
    assert report.action.set == ("country = 'GB'", "email = ***")
    terms, change = map(json.loads, Path(report.accepted).with_name(layout.CHANGES).read_text().splitlines())
    assert terms["where"] == "email LIKE 'siti%'"
    assert change["before"] == {"id": "2", "country": "UK", "total": "2", "email": "siti@example.com"}
    assert change["after"]["country"] == "GB"


@pytest.mark.parametrize("terms", [TERMS, STRICT], ids=["partial", "held"])
def test_a_dry_run_stores_nothing_and_says_what_would_happen(gate, place, terms):
    gate("id,country,total,email\n1,GB,1,\n2,UK,2,siti@example.com\n", terms)
    before = files_in(place["store"])
    report = replay(terms, dry_run=True, **TO_GB, **place)
    discarded = discard(terms, dry_run=True, **PERSON, **place)
    assert files_in(place["store"]) == before
    assert report.accepted is None
    assert "Row 2: country from UK to GB." in report.notices
    assert discarded.summary.startswith("Would discard")
    assert replay(terms, **TO_GB, **place).rows == report.rows


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("total < 0", [3, 4]),
        ("total = 'N/A'", [6]),
        ("total IN ('-3', 'N/A')", [3, 6]),
        ("NOT total < 0", [2, 5]),
        ("total IS NULL", []),
        ("email IS NULL", [3, 4, 5, 6]),
        ("total LIKE '-%' AND id > 3", [4]),
        ("total < 0 OR country = 'FR'", [3, 4, 6]),
        ("TRUE", [2, 3, 4, 5, 6]),
    ],
)
def test_a_condition_reads_a_cell_as_text_or_by_its_type(gate, place, where, rows):
    gate()
    report = discard(TERMS, where=where, **PERSON, **place)
    assert sorted({2, 3, 4, 5, 6, 7} - Checked.of(life(place).batch.current).bad.keys()) == rows
    assert totals(place) == {"published": 1, "waiting": 6 - len(rows), "discarded": len(rows), "skipped": 0}
    assert report.action.rows == len(rows)


TYPED = """
tolerance: 100%%
csv: {decimal: ",", thousands: "."}
columns:
  n: {type: integer, min: 1}
  price: {type: decimal, scale: 3}
  day: {type: date, format: "%%d/%%m/%%Y"}
  note: {type: string}
  item: {type: object, columns: {sku: {type: string}}}
checks: {c: %s}
"""
SOURCES = {
    "in.csv": 'n;price;day;note;item\n1;1;01/01/2026;;\n0;1.000,5;02/03/2026;7 $;"{""sku"": ""a""}"\n',
    "in.jsonl": '{"n": 1}\n{"n": 0, "price": 1000.5, "day": "02/03/2026", "note": "7 $", "item": {"sku": "a"}}',
    "in.parquet": pa.table(
        {
            "n": [1, 0],
            "price": [None, Decimal("1000.5")],
            "day": [None, date(2026, 3, 2)],
            "note": [None, "7 $"],
            "item": [None, {"sku": "a"}],
        }
    ),
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("tolerance", ["100%", "0"], ids=["partial", "held"])
def test_an_assignment_gives_the_same_values_from_any_source(gate, place, name, tolerance):
    terms = contract((TYPED % "n < 99").replace("100%", tolerance))
    gate(SOURCES[name], terms, name)
    assignments = [
        "n = replace(note, ' $', '')",
        "price = price / 4",
        "day = day + 1",
        "note = n - 1",
        "item.sku = upper(item.sku) || '!'",
    ]
    result = Checked.of(replay(terms, where="day = '2026-03-02'", set=assignments, **place))
    expected = {"n": 7, "price": Decimal("250.125"), "day": date(2026, 3, 3), "note": "-1", "item": {"sku": "A!"}}
    assert result.accepted.to_pylist()[-1] == expected


def test_a_row_is_left_alone_where_an_expression_has_no_exact_value(gate, place):
    gate()
    result = Checked.of(replay(TERMS, set="total = abs(total) / 3", **place))
    assert result.accepted.select(["id", "total"]).to_pylist() == [{"id": 3, "total": Decimal(1)}]
    assert [row["data"]["total"] for row in result.quarantined[:4]] == ["2", "-4", "1", "N/A"]
    assert "no exact value: 4 rows" in " ".join(result.report.notices)


def test_the_same_repair_twice_changes_a_row_once(gate, place):
    gate()
    for assignments in (["total = total + 3"], ["TOTAL = TOTAL+3", "country = 'ES'"]):
        result = Checked.of(replay(TERMS, where="id = 4", set=assignments, **place))
    assert next(row["data"]["total"] for row in result.quarantined if row["row"] == 4) == -1


def test_a_discarded_row_never_comes_back(gate, place, tmp_path):
    exported = write(tmp_path / "fixed.jsonl", Path(gate().quarantine).read_text().replace('"UK"', '"GB"'))
    first = discard(TERMS, rule="country.allowed", discard_id="once", **PERSON, **place)
    assert discard(TERMS, rule="country.allowed", discard_id="once", **PERSON, **place) == first
    with pytest.raises(UsageError, match="Give a new one"):
        discard(TERMS, discard_id="once", **PERSON, **place)
    assert [json.loads(line)["row"] for line in Path(first.quarantine).with_name(layout.DISCARDED).open()] == [2, 4]
    assert replay(TERMS, fixed=exported, **place).rows.accepted == 0
    assert discard(TERMS, **PERSON, **place).quarantine is None
    assert totals(place) == {"published": 1, "waiting": 0, "discarded": 6, "skipped": 0}
    assert life(place).state == "published"


@pytest.mark.parametrize(("data", "count"), [(DATA, 7), ("", None)], ids=["counted", "unreadable"])
def test_a_held_batch_is_discarded_only_whole_and_stays_so(gate, place, data, count):
    gate(data, STRICT)
    with pytest.raises(UsageError, match="only whole"):
        discard(STRICT, rule="primary_key", **PERSON, **place)
    assert discard_all(STRICT, store=place["store"], **PERSON) == []
    discard(STRICT, **PERSON, **place)
    assert life(place).state == "discarded"
    assert totals(place) == {"published": 0, "waiting": 0, "discarded": count, "skipped": 0}
    for step in (lambda: replay(TERMS, **place), lambda: release(STRICT, **PERSON, **place)):
        with pytest.raises(UsageError, match="was discarded by Dewi"):
            step()
    assert gate().verdict == "partial"


def test_the_pages_of_a_large_quarantine_stay_right(gate, place):
    rows = (f"{n},{'UK' if n % 2 else 'FR'},{-1 if n % 3 else 1},\n" for n in range(3000))
    gate("id,country,total,email\n" + "".join(rows))
    replay(TERMS, where="id > 1000 AND country = 'UK'", set="country = 'GB'", **place)
    report = discard(TERMS, where="id < 100", **PERSON, **place)
    waiting = Checked.of(report).bad
    folder = locate(report.quarantine).parent
    for rule in report.failures:
        breaking = [row for row, rules in waiting.items() if rule.id in rules]
        assert rule.count == len(breaking)
        assert [entry.row for entry in page_of(folder, rule.id, 440, 25)] == breaking[440:465]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"where": "contry = 'UK'"}, 'Did you mean "country"'),
        ({"where": "total + 1"}, "not true or false"),
        ({"where": "total > '100'"}, "Mend the types"),
        ({"where": " "}, "is empty"),
        ({"where": "id = 1; DROP TABLE x"}, "one condition"),
        ({"where": "id = 1" + " " * 10_000}, "limit of 10,000"),
        ({"rule": "total.rnage"}, 'Did you mean "total.range"'),
        ({"set": "country"}, "no assignment"),
        ({"set": ["id = 1", "ID = 2"]}, "set twice"),
        ({"set": "country = lower(email)"}, "personal data"),
        ({"set": "id = 1", "fixed": "x.csv"}, "repaired file"),
        ({"by": "NAME"}, "placeholder"),
    ],
)
def test_what_cannot_run_is_refused_before_anything_changes(gate, place, arguments, words):
    gate()
    with pytest.raises(UsageError, match=words):
        replay(TERMS, **arguments, **place)
    assert len(life(place).batch.reports) == 1


@pytest.mark.parametrize(
    "person", [{"by": "NAME"}, {"reason": "WHY"}, {"by": "<you>"}, {"by": "your name"}, {"by": "\u200b"}]
)
@pytest.mark.parametrize("step", [release, discard])
def test_a_placeholder_is_no_person(gate, place, step, person):
    gate(terms=STRICT)
    with pytest.raises(UsageError, match=r"placeholder|needs the name"):
        step(STRICT, **PERSON | person, **place)


@pytest.mark.parametrize(
    "arguments",
    [{"where": "email LIKE 's%'"}, {"where": "country = 'UK'"}, {"set": "email = 'a'"}, {"set": "total = 5"}],
    ids=["personal", "personal in another version", "could collide", "shares a rule"],
)
def test_someone_who_sees_masked_rows_cannot_ask_about_personal_values(gate, place, arguments):
    terms = contract(BODY % "100%" + "checks: {odd: total > length(email)}")
    gate(terms=terms)
    with pytest.raises(UsageError, match="could reveal"):
        replay(terms, dry_run=True, masked=frozenset({"country"}), **arguments, **place)


def test_a_personal_value_that_slipped_matches_no_guess(gate, place):
    gate("id,country,total,email\n1,GB,1,\nGB,siti@example.com,1,\n")
    guesses = (f"country LIKE '{letter}%'" for letter in "sx")
    right, wrong = (replay(TERMS, where=guess, dry_run=True, masked=frozenset(), **place) for guess in guesses)
    assert right.summary == wrong.summary == "No waiting row matches."
    assert right.notices == wrong.notices


def test_trouble_with_one_batch_does_not_stop_the_others(gate, place):
    Path(gate(batch="a").quarantine).write_text("")
    gate()
    with pytest.raises(GateError, match=r"(?s)other batches are done.*a: .*Restore"):
        replay_all(TERMS, store=place["store"], **TO_GB)
    assert life(place).published == 2


def test_one_command_repairs_several_days_down_to_the_table(gate, place, tmp_path, sqlite, run_cli):
    file = write(tmp_path / "sample.yaml", HEAD + BODY % 2)
    days = {"mon": "1,GB\n2,UK\n", "tue": "3,UK\n4,FR\n4,FR\n", "wed": "5,FR\n6,ES\n"}
    for day, rows in days.items():
        report = gate("id,land\n" + rows, contract(BODY % 2), batch=day)
        load(report, store=place["store"], conn_id=sqlite.url, table="orders")
    store = f"--store={place['store']}"
    command = ["replay", file, store, "--all", "--where", "country = 'UK'", "--set", "country = 'GB'", "--by=Dewi"]

    assert "In 2 batches: it would be 2 rows changed, 2 released, 1 still waiting" in run_cli(*command, "--dry-run")
    assert sqlite.run("SELECT count(*) FROM orders") == [(3,)]
    assert run_cli(*command).count("Loaded 1 row into") == 2
    assert run_cli(*command) == "No waiting row matches.\n"
    assert sqlite.run("SELECT id, country FROM orders ORDER BY id") == [
        (1, "GB"),
        (2, "GB"),
        (3, "GB"),
        (4, "FR"),
        (5, "FR"),
    ]

    person = ["--by=Dewi", "--reason=sent twice"]
    assert "1 row discarded" in run_cli("quarantine", "discard", file, store, "--all", "--rule=primary_key", *person)
    assert [batch["batch"] for batch in run_cli("quarantine", "list", store, "--json")] == ["wed"]
    status = run_cli("status", file, store, "--batch=tue", "--json")
    assert [status[key] for key in ("published", "waiting", "discarded", "undelivered")] == [2, 0, 1, 0]
    assert [(step["kind"], step["by"]) for step in status["steps"][1:]] == [("replay", "Dewi"), ("discard", "Dewi")]
    assert "Set: country = 'GB'" in " ".join(run_cli("status", file, store, "--batch=tue").split())
    run_cli("load", file, store, "--batch=tue")
    assert sqlite.run("SELECT count(*) FROM orders") == [(5,)]


def test_an_export_from_before_a_repair_does_not_undo_it(gate, place, tmp_path, run_cli):
    gate()
    run_cli("quarantine", "export", "sample", f"--store={place['store']}", "--batch=b", "-o", tmp_path / "rows.csv")
    replay(TERMS, where="id = 4", set="total = 400", **place)
    with pytest.raises(UsageError, match="Row 4 was changed after"):
        replay(TERMS, fixed=tmp_path / "rows.csv", **place)


def test_the_only_good_copy_of_a_key_is_not_discarded_as_a_repeat(gate, place):
    gate("id,country,total,email\n1,GB,1,\n1,GB,1,\n2,??,1,\n2,GB,1,\n2,GB,1,\n")
    report = discard(TERMS, rule="primary_key", **PERSON, **place)
    assert list(Checked.of(report).bad) == [3, 4]
    assert "no published row has their key: 1 row" in report.notices[0]


def test_a_preview_says_how_a_text_is_read(gate, place):
    terms = contract(TYPED % "n < 99")
    gate(SOURCES["in.csv"], terms)
    assert "1.125, which is read as 1125.000" in replay(terms, set="price = '1.125'", dry_run=True, **place).notices[1]


def test_a_repair_guesses_at_no_json(gate, place):
    terms = contract(TYPED % "n < 99")
    gate('{"n": 1}\n{"n": "null"}\n{"n": 2, "item": false}\n{"n": 3, "item": {"z": 1, "z": 2}}', terms, "in.jsonl")
    assert replay(terms, set=["n = trim(n)", "item.sku = 'a'"], **place).rows.accepted == 0


def test_a_step_shows_no_value_that_was_masked_or_has_become_personal(gate, place):
    body = """
tolerance: 9
columns:
  n: {type: integer, min: 0}
  e: {type: string, pii: direct}
  note: {type: string, max_length: 3%s}
"""
    gate("n,note,e,ssn\n1,,,\n-1,,,\n2,Siti Rahma,,1234567\n", contract(body % ""))
    later = contract(body % ", pii: direct" + "  ssn: {type: string}")
    guess = replay(later, where="ssn LIKE '1%'", masked=frozenset(), dry_run=True, **place)
    assert guess.summary == "No waiting row matches."
    assert "Siti" not in json.dumps(replay(later, where="n = -1", **place).to_dict())
    assert (
        "siti" not in str(replay(contract(body % ""), set="note = lower(note)", dry_run=True, **place).notices).lower()
    )
    for where in ("starts_with(e, 'siti')", "e = 'siti' 'siti' siti"):
        with pytest.raises(UsageError) as refusal:
            replay(later, where=where, **place)
        assert "siti" not in str(refusal.value)


@pytest.mark.parametrize("damage", ['{"a":', '{"format": 2}'])
def test_a_damaged_check_lets_no_earlier_one_publish_and_stops_no_other_batch(gate, place, damage):
    gate(batch="a")
    gate()
    Path(gate().quarantine).with_name(layout.REPORT).write_text(damage)
    with pytest.raises(GateError, match=r"(?s)other batches are done.*b: .*damaged"):
        replay_all(TERMS, store=place["store"], **TO_GB)
    with pytest.raises(GateError, match="damaged"):
        replay(TERMS, **TO_GB, **place)
    assert life(place, "a").published == 2
