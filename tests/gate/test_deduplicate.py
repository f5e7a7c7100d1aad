"""A row that is delivered again is published once, whatever becomes of the batches that have it."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Barrier

import polars as pl
import pyarrow as pa
import pytest

from airflow_contracts import StoreError, UsageError, check, discard, load, release, replay
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.contract.rules.deduplicate import comparison
from airflow_contracts.store import layout
from airflow_contracts.store.handover import Taker, hand_on
from airflow_contracts.store.purge import removals, remove
from tests.kit import AS_OF, Checked, contract, write

COLUMNS = "columns: {id: {type: integer}, n: {type: integer, min: 0}}"
KEYED = f"tolerance: 100%\ndeduplicate: 3d\nprimary_key: [id]\n{COLUMNS}"
KEYLESS = f"tolerance: 100%\ndeduplicate: 3d\n{COLUMNS}"
PERSON = {"by": "on-call", "reason": "known"}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def send(store):
    def send(batch, rows, terms=KEYED, day=0, **options):
        source = (
            [{"id": row[0], "n": row[1]} if isinstance(row, tuple) else row for row in rows]
            if isinstance(rows, list)
            else rows
        )
        as_of = AS_OF + timedelta(days=day)
        return Checked.of(check(contract(terms), source, store=store, batch=batch, as_of=as_of, **options))

    return send


def purge(store, terms=KEYED, **options):
    now = datetime.now(UTC) + timedelta(days=99)
    return remove(removals(layout.Store(locate(store)), contract(terms), now, **options), now)


def test_a_copy_is_skipped_and_a_changed_row_names_the_batch_that_has_its_key(send):
    send("a", [(1, 10), (2, 20)])
    result = send("b", [(1, 10), (2, 21), (3, 30), (3, 30)], day=1)
    assert astuple(result.report.rows) == (4, 1, 1, 0, 2)
    assert result.report.whereabouts == "Of 4 rows, 2 skipped as copies, 1 accepted and 1 quarantined."
    assert result.quarantined[0]["reasons"][0]["message"].endswith('with other values (the batch "a" has it)')
    assert result.rule("deduplicate").judged_by == "history"
    lines = Path(result.report.accepted).with_name("skipped.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == [{"row": 1, "published_by": "a"}, {"row": 4, "published_by": None}]


def test_a_batch_with_nothing_new_passes_and_says_so(send):
    send("a", [(1, 1), (2, 2)])
    result = send("b", [(1, 1), (2, 2)], KEYED.replace("min: 0", "min: 5"))
    assert result.report.verdict == "passed"
    assert result.accepted.num_rows == 0
    assert [(rule.id, rule.severity) for rule in result.report.failures] == [("deduplicate.new_rows", "warn")]
    assert '2 rows were published before, by the batch "a"' in result.rule("deduplicate.new_rows").message


@pytest.mark.parametrize(("day", "skipped"), [(-3.001, 0), (-3, 1), (3, 1), (3.001, 0)])
def test_the_span_reaches_both_ways(send, day, skipped):
    send("a", [(1, 1)])
    assert send("b", [(1, 1)], day=day).report.rows.skipped == skipped


def test_only_published_rows_take_a_key(send):
    send("quarantined", [(1, -1), (9, 9)])
    send("held", [(2, 2), (8, -1)], KEYED.replace("100%", "0"))
    send("observed", [(3, 3)], mode="observe")
    assert send("b", [(1, 1), (2, 2), (3, 3)]).values("id") == [1, 2, 3]


def test_a_replay_and_a_release_meet_the_keys_of_later_batches_and_take_their_own(send, store):
    send("a", [(1, -1), (2, -1), (3, -1), (9, 9)])
    send("held", [(1, 1), (4, 4), (8, -1)], KEYED.replace("100%", "0"))
    send("b", [(1, 1), (2, 2)], day=1)
    replayed = Checked.of(replay(contract(KEYED), store=store, batch="a", set="n = 1"))
    assert astuple(replayed.report.rows) == (3, 1, 1, 0, 1)
    assert replayed.bad == {2: ["deduplicate"]}
    assert Checked.of(release(contract(KEYED), store=store, batch="held", **PERSON)).values("id") == [4]
    assert send("c", [(3, 1), (4, 4), (5, 5)]).values("id") == [5]


def test_a_new_check_keeps_its_own_keys_and_frees_those_that_it_lacks(send):
    send("a", [(1, 1), (2, 2)])
    assert send("a", [(1, 5)]).values("n") == [5]
    assert send("b", [(1, 5), (2, 2)]).values("id") == [2]


@pytest.mark.parametrize("terms", [KEYED, KEYLESS])
def test_a_new_check_that_lacks_a_row_which_another_batch_skipped_is_held(send, store, terms):
    send("a", [(1, 1), (2, 2)], terms)
    send("b", [(1, 1), (3, 3)], terms)
    assert send("a", [(1, 1)], terms).report.verdict == "passed"
    lacking = send("a", [(2, 2)], terms, day=9).report
    assert lacking.verdict == "failed"
    assert 'lacks or quarantines 1 row that the batch had published, and that the batch "b" skipped' in lacking.summary
    release(contract(terms), store=store, batch="a", **PERSON)
    assert send("b", [(1, 1), (3, 3)], terms).values("id") == [1, 3]


@pytest.mark.parametrize("is_loaded", [True, False])
def test_after_a_failed_check_the_rows_that_reached_a_table_keep_their_keys(send, store, sqlite, is_loaded):
    table = {"store": store, "conn_id": sqlite.url, "table": "t"}
    first = send("a", [(1, 1)])
    if is_loaded:
        load(first.report, **table)
    send("a", [(1, -1)])
    discard(contract(KEYED), store=store, batch="a", **PERSON)
    load(send("b", [(1, 1)]).report, **table)
    assert sqlite.run("SELECT id FROM t") == [(1,)]


def test_a_held_batch_is_not_discarded_while_another_counts_on_rows_that_it_never_delivered(send, store):
    send("a", [(1, 1)])
    send("b", [(1, 1)])
    send("a", [(1, -1)])
    with pytest.raises(UsageError, match="First check those again: b"):
        discard(contract(KEYED), store=store, batch="a", **PERSON)
    purge(store, unresolved=True, batch="a")
    assert send("b", [(1, 1)]).values("id") == [1]
    assert discard(contract(KEYED), store=store, batch="a", **PERSON).action.rows == 1


@pytest.mark.parametrize(
    ("rows", "terms"),
    [
        ([(1, -1), (2, 2)], KEYED),
        ([(2, 2)], KEYED.replace("3d", "1h")),
        ([(2, 2)], KEYLESS),
        ([{"id": "2", "n": 2}], KEYED.replace("id: {type: integer}", "id: {type: string}")),
    ],
)
def test_so_is_one_that_quarantines_the_row_or_lacks_it_under_other_terms(send, rows, terms):
    send("a", [(1, 1), (2, 2)])
    send("b", [(1, 1)], day=1)
    assert 'the batch "b" skipped' in send("a", rows, terms).report.summary


def test_such_a_batch_can_be_released_though_it_has_only_copies(send, store):
    send("a", [(1, 1)])
    send("b", [(1, 1), (2, 2)])
    assert send("a", [(2, 2)]).report.verdict == "failed"
    assert release(contract(KEYED), store=store, batch="a", **PERSON).is_published


def test_a_batch_that_is_checked_again_as_of_another_time_still_skips_its_copies(send):
    send("a", [(1, 1)])
    for day in (1, 10, 20):
        assert send("b", [(1, 1), (2, 2)], day=day).report.copies_of == ("a",)


def test_after_a_failed_check_the_rows_that_a_task_took_keep_their_keys(send, store):
    origin = Origin("orders", "gate", "run")
    for rows in ([(1, 1)], [(1, -1)]):
        report = send("a", rows, runtime=Runtime(origin=origin)).report
        hand_on(layout.Store(locate(store)), report, Taker(origin, has_own_task=True))
    assert send("b", [(1, 1)]).report.rows.skipped == 1


def test_a_batch_that_was_held_before_the_key_was_added_is_replayed_first(send, store):
    send("a", [(1, 1), (2, -1)], COLUMNS)
    send("b", [(1, 1)])
    with pytest.raises(UsageError, match="Replay it under today's contract"):
        release(contract(KEYED), store=store, batch="a", **PERSON)


def test_after_a_purge_a_wider_scale_still_tells_copies_from_other_values(send, store):
    terms = "deduplicate: 3650d\ncolumns: {price: {type: decimal, scale: 2}}"
    send("a", [{"price": "15.00"}], terms)
    purge(store, terms)
    prices = send("b", [{"price": "15"}, {"price": "1.500"}], terms.replace("2}", "3}")).values("price")
    assert list(map(str, prices)) == ["1.500"]


@pytest.mark.parametrize("after", ["extra_columns: drop\ncolumns: {", "columns: {price: {type: decimal, scale: 2}, "])
def test_an_undeclared_column_may_be_dropped_or_declared(send, tmp_path, after):
    terms = 'deduplicate: 1d\ncsv: {delimiter: ";", decimal: ","}\ncolumns: {id: {type: integer}}'
    source = write(tmp_path / "in.csv", "id;price\n1;1,50\n")
    send("a", source, terms)
    assert send("b", source, terms.replace("columns: {", after)).report.rows.skipped == 1


def test_an_undeclared_number_is_the_same_whatever_type_its_neighbours_give_it(send):
    send("a", pl.DataFrame({"id": [1], "n": [1], "size": [10]}))
    assert send("b", pl.DataFrame({"id": [1, 2], "n": [1, 1], "size": [10.0, 0.5]})).report.rows.skipped == 1


def test_without_a_key_each_published_row_excuses_one_copy_however_often_the_batches_are_checked(send):
    copies = {"a": 1, "b": 3, "c": 2}
    for _ in range(2):
        published = [send(batch, [(1, 1)] * count, KEYLESS).report.rows.accepted for batch, count in copies.items()]
        assert published == [1, 2, 0]


def test_without_a_key_a_replay_has_no_excuse_that_its_check_used(send, store):
    send("a", [(1, 1)], KEYLESS)
    send("b", [(1, 1), (1, -1)], KEYLESS)
    assert replay(contract(KEYLESS), store=store, batch="b", set="n = 1").rows.accepted == 1


TYPES = """
deduplicate: 1d
columns:
  text: {type: string}
  other: {type: string}
  price: {type: decimal, scale: 2}
  size: {type: number}
  at: {type: timestamp}
  ok: {type: boolean}
  items: {type: array, items: {type: object, columns: {tags: {type: array, items: {type: string}}}}}
"""


def test_a_copy_is_known_in_another_format_and_spelling(send, tmp_path):
    header = "SIZE,at,text,other,price,ok,items,Note\n"
    csv = header + '-0.0,2026-01-01 07:00+07:00,é,,1.5,Y,"[{""tags"": [""a""], ""x"": 1}]",7\n'
    row = {"text": "é", "price": "1.50", "size": 0, "at": "2026-01-01", "ok": True, "items": [{"x": 1, "tags": ["a"]}]}
    send("a", write(tmp_path / "a.csv", csv), TYPES)
    assert send("b", write(tmp_path / "b.jsonl", json.dumps(row | {"note": 7})), TYPES).report.rows.skipped == 1
    assert (
        send("c", pa.Table.from_pylist([row | {"note": 7, "other": None}]).to_pandas(), TYPES).report.rows.skipped == 1
    )


def test_rows_that_differ_at_all_are_no_copies(send, tmp_path):
    rows = [
        {"size": None},
        *({"text": text} for text in ("", "a", "A", "a ", "=1:a")),
        {"other": "a"},
        {"text": "a", "other": "b"},
        {"text": "ab", "other": ""},
        {"size": 0.3},
        {"size": 0.30000000000000004},
        {"size": 0},
        {"ok": False},
        {"at": "2026-01-01 00:00:00.000001"},
        {"at": "2026-01-01"},
        *({"items": items} for items in ([], [None], [{}], [{}, {}], [{"x": 1}], [{"x": 2}], [{"tags": []}])),
        *({"items": [{"tags": tags}]} for tags in (["a", "b"], ["b", "a"], ["ab"], [None], ["-"])),
        {"items": [{"tags": ["a"]}, {"tags": ["b"]}]},
        {"size": None, "undeclared": 1},
        {"size": None, "undeclared": [1]},
    ]
    first = send("a", write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows))), TYPES)
    (keys,) = (tmp_path / "store").glob("sample/keys/*/*.parquet")
    assert pl.read_parquet(keys).n_unique() == first.report.rows.accepted == len(rows)


def test_the_stored_digests_are_those_of_every_release(send, store):
    write(store / "sample/keys/secret.json", '{"format": 2, "secret": "s"}')
    row = {
        "text": "é",
        "price": "1.5",
        "size": 1.5,
        "at": "1970-01-01 00:00:01",
        "ok": True,
        "items": [{"tags": ["a"]}],
    }
    send("a", [row], TYPES)
    text = "s2:at=11:t10000000005:items=17:=13:4:tags=4:=1:a2:ok=4:true5:price=3:1.54:size=3:1.54:text=2:é"
    digest = hashlib.blake2s(text.encode()).digest()
    (keys,) = store.glob("sample/keys/*/*.parquet")
    assert pl.read_parquet(keys).row(0) == tuple(int.from_bytes(digest[at : at + 8], "little") for at in (0, 8, 16))


def test_another_store_has_other_digests_for_the_same_key(tmp_path):
    for name in "ab":
        check(contract(KEYED), [{"id": 1}], store=tmp_path / name)
    assert pl.read_parquet(list(tmp_path.glob("*/sample/keys/*/*.parquet")))["high"].n_unique() == 2


@pytest.mark.parametrize(
    "before",
    [
        COLUMNS,
        KEYLESS,
        KEYED.replace("[id]", "[n]"),
        KEYED.replace("id: {type: integer}", "id: {type: string}"),
        KEYED.replace("n: {type: integer, min: 0}", "n: {type: decimal, scale: 2}"),
        KEYED.replace(", n: {type: integer, min: 0}", ""),
    ],
)
def test_rows_that_were_published_under_other_terms_are_known(send, tmp_path, before):
    source = write(tmp_path / "in.csv", "id,n\n1,10\n")
    send("a", source, before)
    assert send("b", source).report.rows.skipped == 1


def test_without_a_store_only_the_batch_itself_is_compared():
    report = check(contract(KEYED), [{"id": 1}, {"id": 1}])
    assert report.rows.skipped == 1
    assert {rule.id for rule in report.rules if rule.status == "not_run"} >= {"deduplicate.new_rows"}


@pytest.mark.parametrize("terms", [KEYED, KEYLESS])
def test_a_large_batch_is_compared_in_slices(send, monkeypatch, tmp_path, terms):
    monkeypatch.setattr(comparison, "_JOINED_AT_ONCE", 30)
    send("a", [(n, n) for n in range(0, 200, 2)], terms)
    source = write(tmp_path / "in.csv", "id,n\n" + "".join(f"{n},{n}\n" for n in range(200)))
    assert send("b", source, terms, runtime=Runtime(chunk_bytes=200)).values("id") == list(range(1, 200, 2))


def test_of_batches_that_run_at_once_one_gets_each_key(send):
    all_have_judged = Barrier(4)

    def race(number):
        waits = iter([all_have_judged.wait])
        runtime = Runtime(progress=lambda *_: next(waits, int)())
        return send(f"b{number}", [(key, 1) for key in range(number, number + 3)], runtime=runtime).values("id")

    with ThreadPoolExecutor(4) as pool:
        published = [key for keys in pool.map(race, range(4)) for key in keys]
    assert sorted(published) == list(range(6))


def test_a_batch_with_other_keys_makes_none_start_again(send):
    passes = []
    runtime = Runtime(progress=lambda *_: passes.append(send("b", [(2, 2)])))
    assert send("a", [(1, 1)], runtime=runtime).values("id") == [1]
    assert len(passes) == 1


@pytest.mark.parametrize("is_purged", [False, True])
def test_a_check_that_dies_after_its_turn_is_committed_by_whoever_comes_next(send, store, monkeypatch, is_purged):
    write_new = layout.write_new

    def dying(file, data):
        if file.name == layout.REPORT:
            raise StoreError("the disk is gone")
        return write_new(file, data)

    monkeypatch.setattr(layout, "write_new", dying)
    with pytest.raises(StoreError):
        send("a", [(1, 1)])
    monkeypatch.undo()
    if is_purged:
        purge(store, as_of=AS_OF)
    assert send("b", [(1, 1)]).report.rows.skipped == 1
    assert len(list(store.glob("sample/batches/a/*/report.json"))) == 1


def test_keys_outlast_their_rows_until_the_span_has_passed(send, store):
    terms = KEYED.replace("3d", "3650d")
    send("a", [(1, 1)], terms)
    purge(store, terms)
    assert not list(store.glob("sample/batches/a/*/accepted"))
    with_a_new_column = terms.replace("columns: {", "columns: {note: {type: string}, ")
    assert send("b", [(1, 1)], with_a_new_column).report.rows.skipped == 1


def test_keys_expire_only_once_no_row_that_waits_could_meet_them(send, store):
    send("a", [(1, 1)])
    send("b", [(1, 2), (2, 2)], day=3)
    send("later", [(7, 7)], day=9)
    purge(store)
    assert len(list(store.glob("sample/keys/*/*.parquet"))) == 2
    assert replay(contract(KEYED), store=store, batch="b").rows.accepted == 0
    purge(store, unresolved=True)
    assert not list(store.glob("sample/keys/*/*.parquet"))


def test_after_that_a_batch_that_skipped_rows_is_held_if_it_is_checked_again(send, store):
    send("a", [(1, 1)])
    send("b", [(1, 1), (2, 2)])
    purge(store)
    again = send("b", [(1, 1), (2, 2)]).report
    assert again.verdict == "failed"
    assert 'with the batch "a", and their keys have expired' in again.summary
    assert 'Not fully compared with the batch "a"' in send("c", [(3, 3)]).rule("deduplicate.new_rows").message


def test_damaged_keys_are_an_error_and_deleted_ones_are_made_again(send, store):
    send("a", [(1, 1)])
    (keys,) = store.glob("sample/keys/*/*.parquet")
    high = pl.read_parquet(keys)["high"].item().to_bytes(8, "little")
    keys.write_bytes(keys.read_bytes().replace(high, bytes(8)))
    with pytest.raises(StoreError, match="delete it"):
        send("b", [(1, 1)])
    keys.unlink()
    assert send("b", [(1, 1)]).report.rows.skipped == 1


def test_a_load_that_replaces_a_partition_is_refused(send, store, sqlite):
    with pytest.raises(UsageError, match="Use one of the two"):
        load(send("a", [(1, 1)]).report, store=store, conn_id=sqlite.url, table="t", replace_where="id > 0")
