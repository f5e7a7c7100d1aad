"""A group is published whole or not at all, through every step of its batch."""

import random
from collections import defaultdict

import pytest

from airflow_contracts import Table, UsageError, check, discard, release, replay
from airflow_contracts.contract.rules.group import partitions
from tests.kit import AS_OF, Checked, checked, contract, write

COLUMNS = "columns: {o: {type: string}, part: {type: integer, min: 0}, total: {type: integer}}"
GROUP = "group: {by: o, checks: {adds_up: sum(part) = max(total)}}"
TERMS = contract(f"tolerance: 100%\n{GROUP}\n{COLUMNS}")
LINES = "o,part,total\nA,1,3\nB,1,3\nC,1,1\nA,-2,3\nB,-2,3\n"


@pytest.fixture
def place(tmp_path):
    place = {"store": tmp_path / "store", "batch": "b"}
    check(TERMS, write(tmp_path / "in.csv", LINES), **place)
    return place


def test_repairing_one_line_releases_its_whole_order_and_no_other(place):
    result = Checked.of(replay(TERMS, where="o = 'A' AND part < 0", set="part = 2", **place))
    assert result.values("part") == [1, 2]
    assert result.bad == {2: ["group", "group.adds_up"], 5: ["group.adds_up", "part.range"]}


@pytest.mark.parametrize("choice", [{}, {"rule": "group"}, {"where": "part > 0", "set": "total = 1"}])
def test_the_good_lines_are_not_released_without_the_bad_one(place, choice):
    assert replay(TERMS, **choice, **place).rows.accepted == 0


def test_nor_are_they_once_it_is_discarded_unless_it_had_left_the_group(place):
    replay(TERMS, where="o = 'B' AND part < 0", set="o = NULL", **place)
    discard(TERMS, rule="part.range", by="on-call", reason="junk", **place)
    result = Checked.of(replay(TERMS, set="total = 1", **place))
    assert result.values("o") == ["B"]
    assert "group" in result.bad[1]


def test_a_line_that_joins_a_published_group_is_added_up_with_it(place):
    result = Checked.of(replay(TERMS, where="o = 'A' AND part < 0", set=["o = 'C'", "part = 1", "total = 1"], **place))
    assert result.bad[4] == ["group.adds_up"]


def test_a_ragged_line_keeps_its_order_waiting_in_a_replay(tmp_path):
    place = {"store": tmp_path, "batch": "b"}
    check(TERMS, write(tmp_path / "in.csv", "o,part,total\nA,1,1\nC,1,1\nA,big, red,1\n"), **place)
    for choice in ({}, {"rule": "group"}, {"where": "o = 'A'"}):
        assert replay(TERMS, **choice, **place).rows.accepted == 0
    discard(TERMS, rule="record", by="on-call", reason="junk", **place)
    assert Checked.of(replay(TERMS, **place)).values("o") == ["A"]


@pytest.mark.parametrize(
    ("name", "terms", "text"),
    [
        ("a.jsonl", "", '{"o": "José"}\n{"o": "Jos\\u00e9", "n\n{"o": "Jos"}\n'),
        ("a.jsonl", "", '{"o": "INV/1"}\n{"o": "INV\\/1", "n\n{"o": "INV/11"}\n'),
        ("a.csv", 'csv: {delimiter: "^"}', "o^n\nDoe, J[1]^1\nDoe, J[1]^1^x\nDoe, K^1\n"),
        ("a.csv", "", 'n,o\n1,"a ""b"""\n"x\ny",z,"a ""b"""\n1,c\n'),
        ("a.csv", 'csv: {delimiter: ";", thousands: ".", decimal: ","}', "id;n\n1.200;1\n1.200;7;x\n200;1\n"),
    ],
)
def test_a_malformed_record_takes_the_group_whose_key_is_in_its_text(name, terms, text):
    key, kind = ("id", "integer") if text.startswith("id") else ("o", "string")
    columns = f"columns: {{{key}: {{type: {kind}}}, n: {{type: integer}}}}"
    body = f"tolerance: 100%\n{terms}\ngroup: {{by: {key}}}\n{columns}"
    assert checked(body, text, name).bad == {1: ["group"], 2: ["record"]}


def test_a_folder_may_hold_a_part_of_that_key(tmp_path):
    write(tmp_path / "in/shop=x/a.csv", "o,n\nA,1\nA,1,1\n")
    write(tmp_path / "in/shop=y/a.csv", "o,n\nA,1\n")
    columns = "columns: {shop: {type: string}, o: {type: string}, n: {type: integer}}"
    terms = contract(f"tolerance: 100%\ngroup: {{by: [shop, o]}}\n{columns}")
    place = {"store": tmp_path / "store", "batch": "b"}
    assert Checked.of(check(terms, tmp_path / "in", **place)).values("shop") == ["y"]
    assert replay(terms, **place).rows.accepted == 0


def test_a_release_leaves_whole_groups_behind(tmp_path):
    strict = contract(f"{GROUP}\n{COLUMNS}")
    check(strict, write(tmp_path / "in.csv", LINES), store=tmp_path, batch="b")
    assert Checked.of(release(strict, store=tmp_path, batch="b", by="on-call", reason="known")).values("o") == ["C"]


def test_lines_that_an_earlier_batch_published_still_count_in_a_replay(tmp_path):
    terms = contract(f"tolerance: 100%\ndeduplicate: 1d\ngroup: {{by: o, checks: {{small: sum(part) < 5}}}}\n{COLUMNS}")
    check(terms, [{"o": "A", "part": 3}], store=tmp_path, batch="a", as_of=AS_OF)
    place = {"store": tmp_path, "batch": "b"}
    assert check(terms, [{"o": "A", "part": 3}, {"o": "A", "part": 2}], as_of=AS_OF, **place).rows.quarantined == 1
    assert replay(terms, **place).rows.accepted == 0
    assert replay(terms, set="part = 1", **place).rows.accepted == 1


def test_members_may_lie_anywhere_in_a_batch_that_spills(monkeypatch):
    monkeypatch.setattr(partitions, "_BUFFERED_BYTES", 8_000)
    draw = random.Random(1)
    rows = [(f"o{draw.randrange(300)}", draw.randrange(-1, 30), draw.randrange(4)) for _ in range(1_200)]
    checks = "{small: sum(part) < 80, alike: count(DISTINCT total) < 4}"
    text = "o,part,total\n" + "".join(f"{o},{part},{total}\n" for o, part, total in rows)
    result = checked(f"tolerance: 100%\ngroup: {{by: o, checks: {checks}}}\n{COLUMNS}", text, chunk_bytes=2_000)

    groups = defaultdict(list)
    for o, part, total in rows:
        groups[o].append((part, total))

    def is_good(members):
        parts, totals = zip(*members, strict=True)
        return min(parts) >= 0 and sum(parts) < 80 and len(set(totals)) < 4

    assert result.values("o") == [o for o, _, _ in rows if is_good(groups[o])]
    assert result.failed.keys() == {"part.range", "group", "group.small", "group.alike"}


def test_in_place_the_rules_are_refused_by_name(sqlite, tmp_path):
    sqlite.run("CREATE TABLE t (o text, part int, total int)")
    with pytest.raises(UsageError, match=r"in place: deduplicate, group, group\.adds_up"):
        check(contract(f"deduplicate: 1d\n{GROUP}\n{COLUMNS}"), Table("t", sqlite.url, in_place=True), store=tmp_path)
