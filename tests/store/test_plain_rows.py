"""A replay that takes many lines apart at once gives what one that parses each line gives."""

import json
import os
import random
from unittest.mock import Mock

import polars as pl
import pytest

from airflow_contracts import StoreError, check, replay
from airflow_contracts.connectors import stored_rows
from airflow_contracts.connectors.files.footer import MAY_BE_TOTAL, is_total
from airflow_contracts.connectors.files.json_lines import gathered
from airflow_contracts.connectors.part import Provenance
from airflow_contracts.contract.types.json import DECODER
from airflow_contracts.store import waiting
from airflow_contracts.store.plain_rows import plain_rows, without_known_keys
from airflow_contracts.store.quarantine import quarantined_row
from tests.kit import AS_OF, Checked, contract, write

SEEDS = range(int(os.environ.get("SEEDS", "1")))
PIECES = [*"ab:,{}[] \u00e9\u2028\x7f", '"', "\\", "\n", "data", "reasons", "1"]
WORDS = ["Total", "TOTALS:", "grand total", "Sub-total", "\u017fum", "jumlah", "(3 rows)", "1,200 Records", "12", "EUR"]
STRICT = contract("tolerance: 100%\ncolumns: {id: {type: string}, n: {type: integer, min: 0}, note: {type: string}}")
WIDER = contract("tolerance: 100%\ncolumns: {id: {type: string}, n: {type: integer, min: -5}, note: {type: string}}")


def _text(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(4)))


def _data(rng):
    values = [_text(rng), _text(rng), _text(rng), None, True, -1.5e30, 7, [_text(rng)], {"reasons": []}]
    record = {_text(rng): rng.choice(values) for _ in range(rng.randrange(3))}
    separators = rng.choice([(",", ":"), (", ", ": "), (" ,", " :")])
    return json.dumps(rng.choice([record] * 9 + [_text(rng)]), ensure_ascii=False, separators=separators)


def _line(rng, row):
    file = rng.choice(["", f',"file":{json.dumps(_text(rng))}', ',"file":"\\udcff"'])
    place = rng.choice(["", ',"line":7', ',"sheet_row":8', ',"record":9'])
    reason = json.dumps({"rule": "a.b", "kind": "b", "message": _text(rng)}, ensure_ascii=False)
    masked = rng.choice(["", ',"masked":["a", "b"]'])
    return f'{{"row":{row}{file}{place},"data":{_data(rng)},"reasons":[{reason}]{masked}}}\n'.encode()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_plain_row_is_as_the_parser_reads_it(seed):
    rng = random.Random(seed)
    lines = [_line(rng, row) for row in range(1, 3000)]
    repairs = {row: _data(rng) for row in rng.sample(range(1, 3000), 500)}
    rows = plain_rows(lines, repairs)
    assert 100 < len(rows) < len(lines)
    for row in rows.iter_rows(named=True):
        entry = quarantined_row(lines[row["position"]])
        assert row["row"] == entry.row
        assert json.loads(row["file"]) == entry.file
        assert (row["unit"], row["place"]) == (entry.place or (None, None))
        assert DECODER.decode(row["data"]) == (
            DECODER.decode(repairs[entry.row]) if entry.row in repairs else entry.data
        )
        assert row["is_repaired"] == (entry.row in repairs)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_total_is_left_to_the_parser(seed):
    rng = random.Random(seed)
    cells = ["", *(space + word for word in WORDS for space in ("", " ", "\xa0"))]
    totals = list(filter(is_total, (rng.choices(cells, k=rng.randint(1, 2)) for _ in range(3000))))
    assert totals
    for line in totals:
        assert pl.Series(line).str.contains(f"^{MAY_BE_TOTAL}").any()


def _replayed(files, store):
    check(STRICT, files, store=store, batch="b", as_of=AS_OF)
    first = Checked.of(replay(STRICT, store=store, batch="b", where="n = -7", set="n = -6"))
    second = Checked.of(replay(WIDER, store=store, batch="b"))
    return [(one.report.rules, one.report.rows, one.accepted, one.quarantined) for one in (first, second)]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_replay_agrees_with_one_that_parses_every_line(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)

    def rows():
        usual = [(f"k{at}", str(-rng.randrange(9)), rng.choice(["x", "", _text(rng)])) for at in range(400)]
        odd = [("Total", "-2", ""), ("k", "x", "\u00e9")]
        return pl.DataFrame([*odd, *usual], ["id", "n", "note"], orient="row")

    typed = rows().with_columns(pl.col("n").cast(pl.Int64, strict=False))
    files = [
        write(tmp_path / "a.csv", rows().write_csv() + "short\n"),
        write(tmp_path / "a2.csv", rows().head(30).write_csv()),
        write(tmp_path / "a3.csv", rows().head(30).select("n", "note", "id").write_csv(separator=";")),
        write(tmp_path / "b.jsonl", typed.write_ndjson() + "broken\n"),
        write(tmp_path / "c.parquet", typed.to_arrow()),
    ]
    fast = _replayed(files, tmp_path / "fast")
    monkeypatch.setattr(waiting, "plain_rows", lambda _lines, repairs: plain_rows([], repairs))
    monkeypatch.setattr(waiting, "without_known_keys", lambda lines, _keys, _repairs: lines)
    monkeypatch.setattr(stored_rows, "records_of", lambda lines, only, size: gathered(iter(lines), only, size))
    monkeypatch.setattr(stored_rows.StoredRows, "_kind_of", lambda _self, file: file)
    assert fast == _replayed(files, tmp_path / "exact")


@pytest.mark.parametrize("damage", [b'"message": \xff"', b'"message" "'])
def test_a_line_with_damaged_reasons_is_a_fault(damage, tmp_path):
    report = check(STRICT, write(tmp_path / "a.csv", "id,n,note\na,1,\nb,-1,\n"), store=tmp_path / "store", batch="b")
    file = tmp_path / report.quarantine
    file.write_bytes(file.read_bytes().replace(b'"message": "', damage))
    with pytest.raises(StoreError, match="Could not read"):
        replay(WIDER, store=tmp_path / "store", batch="b")


def test_a_row_has_the_first_source_with_its_address_or_else_the_first_of_all():
    sources = [Provenance("a"), Provenance("b", "csv"), Provenance("b", "jsonl")]
    source_of = stored_rows.source_finder(sources)
    assert [source_of(file) for file in ("b", None, "c")] == [sources[1], sources[0], sources[0]]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_repair_in_a_held_parquet_batch_leaves_the_other_rows_as_a_check_has_them(seed, tmp_path):
    rng = random.Random(seed)
    held = contract("columns: {n: {type: integer, min: 0}, x: {type: number}, note: {type: string}}")
    rows = pl.DataFrame(
        [(rng.randrange(-1, 9), rng.choice([None, rng.random()]), _text(rng)) for _ in range(300)],
        {"n": pl.Int8, "x": pl.Float32, "note": pl.String},
        orient="row",
    )
    check(held, write(tmp_path / "a.parquet", rows.to_arrow()), store=tmp_path / "store", batch="b")
    repaired = replay(held, store=tmp_path / "store", batch="b", rule="n.range", set="n = 1")
    mended = write(tmp_path / "b.parquet", rows.with_columns(pl.col("n").abs()).to_arrow())
    assert repaired.rows.accepted == len(rows)
    assert Checked.of(repaired).accepted == Checked.of(check(held, mended, store=tmp_path / "store")).accepted


def test_a_choice_repairs_its_own_row_whatever_the_order_of_the_lines(tmp_path):
    source = write(tmp_path / "a.csv", "id,n,note\na,-1,\nb,-2,\\\nc,-3,\nd,4,\n")
    file = tmp_path / check(STRICT, source, store=tmp_path / "store", batch="b").quarantine
    file.write_bytes(b"".join(reversed(file.read_bytes().splitlines(keepends=True))))
    repaired = replay(STRICT, store=tmp_path / "store", batch="b", where="n = -1", set="n = 1")
    assert Checked.of(repaired).values("id") == ["a"]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_line_is_left_out_only_if_it_has_the_known_keys_and_no_repair(seed):
    rng = random.Random(seed)
    lines = [_line(rng, row) for row in range(1, 3000)]
    repairs = dict.fromkeys(rng.sample(range(1, 3000), 500), "{}")
    left_out = set(lines) - set(without_known_keys(lines, [""], repairs))
    assert left_out
    for entry in map(quarantined_row, left_out):
        assert [key for key, _ in entry.data] == [""]
        assert entry.row not in repairs


def test_a_renamed_column_far_down_the_quarantine_stops_the_replay(tmp_path):
    usual = write(tmp_path / "a.csv", "id,n,note\nk,1,x\n" + "k,-1,x\n" * 150)
    renamed = write(tmp_path / "b.csv", "id,n,remark\nk,-1,x\n")
    loose = contract("tolerance: 100%\nextra_columns: keep\ncolumns: {id: {type: string}, n: {type: integer, min: 0}}")
    check(loose, [usual, renamed], store=tmp_path / "store", batch="b")
    report = replay(WIDER, store=tmp_path / "store", batch="b")
    assert report.verdict == "failed"
    assert report.rows is None


def test_rows_of_small_files_share_a_chunk_and_keep_their_own_files_and_folders(tmp_path, monkeypatch):
    def by_region(least):
        return contract(f"tolerance: 100%\ncolumns: {{n: {{type: integer, min: {least}}}, region: {{type: string}}}}")

    names = ["region=eu/a.csv", "region=eu/b.csv", "region=us/c.csv"]
    files = [write(tmp_path / name, "n\n1\n" + "2\n" * at + "-1\n-9\n") for at, name in enumerate(names)]
    check(by_region(0), files, store=tmp_path / "store", batch="b")
    spy = Mock(wraps=stored_rows.as_records)
    monkeypatch.setattr(stored_rows, "as_records", spy)
    replayed = Checked.of(replay(by_region(-5), store=tmp_path / "store", batch="b"))
    assert spy.call_count == 2
    assert replayed.values("region") == ["eu", "eu", "us"]
    assert [entry["file"] for entry in replayed.quarantined] == list(map(str, files))
    assert [entry["line"] for entry in replayed.quarantined] == [4, 5, 6]


def test_a_held_parquet_batch_quarantines_its_unrepaired_rows_as_they_were(tmp_path):
    held = contract("columns: {n: {type: integer, min: 0}, x: {type: number}}")
    rows = pl.DataFrame({"n": [1, -1, -2, -3], "x": [0.5, 1.5, None, 2.5]})
    check(held, write(tmp_path / "a.parquet", rows.to_arrow()), store=tmp_path / "store", batch="b")
    replayed = Checked.of(replay(held, store=tmp_path / "store", batch="b", where="n = -2", set="n = -7"))
    expected = [{"n": -1, "x": 1.5}, {"n": -7, "x": None}, {"n": -3, "x": 2.5}]
    assert [entry["data"] for entry in replayed.quarantined] == expected
