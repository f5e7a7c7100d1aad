"""Small files that are judged together give what they give one at a time."""

import os
import random

import pytest

from airflow_contracts import check
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors import joined
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.files.grammar import Grammar
from airflow_contracts.connectors.files.header import first_lines, first_lines_by_grammar
from airflow_contracts.connectors.registry import open_source
from airflow_contracts.connectors.snapshot import Request
from tests.kit import AS_OF, Checked, contract, write

SEEDS = range(int(os.environ.get("SEEDS", "1")))
CONTRACT = contract(
    """tolerance: 100%
columns:
  id: {type: string, unique: true}
  n: {type: integer, min: 0, required: true}
  code: {type: string, allowed: [a, b]}
  day: {type: integer}
"""
)


def _file(rng):
    header = rng.choice(["id,n,code"] * 8 + ["ID,n,code", "id,n,code,more", "Title\n\nid,n,code"])
    width = header.count(",") + 1
    numbers = [rng.choice([11, 523, 7019, 40, -3]) for _ in range(rng.randrange(8))]
    rows = [[f"k{rng.randrange(300)}", str(number), rng.choice("aabc"), "m"] for number in numbers]
    for row in rng.sample(rows, len(rows) // 3):
        row[rng.randrange(3)] = rng.choice(["", " 5 ", "x", '"two\nlines"', '""', "\u00e9"])
    lines = [",".join(row[:width]) for row in rows]
    blanks = "," * (width - 2)
    endings = ["short", "", f"Total,x{blanks}", f",{sum(numbers)},c{blanks[1:]}", f",{sum(numbers)}{blanks}"]
    lines += rng.choice([[]] * 25 + [[ending] for ending in endings])
    return rng.choice(["\n", "\n", "\r\n"]).join([header, *lines, ""])


def _checked(source, store):
    result = Checked.of(check(CONTRACT, source, store=store, as_of=AS_OF))
    sources = [file.read_text() for file in store.rglob("sources.json")]
    return result.report.summary, result.report.rules, result.accepted, result.quarantined, sources


@pytest.mark.parametrize("seed", SEEDS)
def test_joining_changes_no_result(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    for number in range(16):
        write(tmp_path / "in" / f"day={number // 6}" / f"{number}.csv", _file(rng))
    together = _checked(tmp_path / "in", tmp_path / "together")
    monkeypatch.setattr(joined, "_MOST_FILES", 1)
    assert together == _checked(tmp_path / "in", tmp_path / "apart")


def test_small_files_of_one_header_are_one_chunk(tmp_path):
    files = [write(tmp_path / f"{number}.csv", f"id,n\nk{number},1\n") for number in range(3)]
    files.append(write(tmp_path / "other.csv", "n,id\n1,k\n"))
    with open_source(files, Request(Runtime())) as snapshot:
        batch = Batch(CONTRACT, snapshot.parts)
        batch.open()
        assert [chunk.size for chunk in batch.chunks(joins_files=True)] == [3, 1]


def test_a_total_that_ends_a_joined_file_is_named_before_a_later_flaw(tmp_path):
    texts = ["a,1,a\n", "b,2,a\nTotal,2,\n", "c,3,a\n", 'd,4,"a\n']
    files = [write(tmp_path / f"{number}.csv", f"id,n,code\n{text}") for number, text in enumerate(texts)]
    (failure,) = check(CONTRACT, files).failures
    assert failure.message.startswith("Row 3 is near the end of 1.csv")


@pytest.mark.parametrize("seed", SEEDS)
def test_first_lines_are_as_the_grammar_splits_them(seed):
    rng = random.Random(seed)
    for _ in range(100):
        pieces = [*"ab ,;\t\r\r\n\n\u00e9\x0b\x85\u2028", rng.choice('aaa"\\')]
        text = "".join(rng.choices(pieces, k=rng.choice([1, 3, 12, 600])))
        grammar = Grammar(rng.choice(",;\t "), quotes=rng.random() < 0.7, escapes=rng.random() < 0.3)
        assert first_lines(text, grammar) == first_lines_by_grammar(text, grammar)


def test_batches_with_as_many_copies_are_named_in_the_order_of_the_files(tmp_path):
    once = contract("deduplicate: 7d\ncolumns: {id: {type: string}}")
    files = [write(tmp_path / f"{name}.csv", f"id\n{name}\n") for name in "abcdef"]
    for file in files:
        check(once, file, store=tmp_path / "store", batch=file.stem)
    again = Checked.of(check(once, files, store=tmp_path / "store", batch="all"))
    assert again.rule("deduplicate.new_rows").message.endswith('"a", "b", "c" and 3 more')
