"""Beyond a limit the refusal is clear, and the process stays small."""

import gzip
import io
import json
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_contracts import ContractError, check, release, replay
from airflow_contracts.base.runtime import Runtime
from tests.connectors.test_avro import by_hand, record
from tests.kit import HEAD, contract, write

MIB = 1024 * 1024
CONTRACT = HEAD + "columns: {a: {type: string, max_length: 9}, b: {type: object, columns: {c: {type: string}}}}"
PROGRAM = """
import json, resource, sys
from airflow_contracts import check, load_contract
contract = load_contract(sys.argv[1])
print(json.dumps([" ".join(rule.message for rule in check(contract, path).failures) for path in sys.argv[2:]]))
assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 1.5 * 1024 ** (3 if sys.platform == "darwin" else 2)
"""


def inflating(start, repeated, mebibytes, end=b""):
    return gzip.compress(start) + gzip.compress(repeated * (MIB // len(repeated))) * mebibytes + gzip.compress(end)


def parquet(array):
    file = io.BytesIO()
    pq.write_table(pa.table({"a": array}), file, compression="zstd", store_schema=False)
    return file.getvalue()


def inflating_workbook():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/sharedStrings.xml", bytes(257 * MIB))
    return file.getvalue()


def files():
    yield "line.csv.gz", inflating(b"a,b\n", b"x", 4000), "limit of 32 MiB"
    yield "quote.csv.gz", inflating(b'a,b\n"', b"x,y\n", 4000), "unclosed quote"
    yield "commas.csv.gz", inflating(b"a,b\nx", b",", 30, b"\n"), "limit of 10,000"
    yield "header.csv.gz", inflating(b"a,b,", b"x", 4000), "header does not end"
    yield "wide.csv", ",".join(["a", *map(str, range(10_000))]), "limit of 10,000"
    yield "blank.csv.gz", inflating(b"a,b\n", b"\n", 40), "0 records"
    yield "line.jsonl.gz", inflating(b'{"a": "', b"x", 4000), "limit of 32 MiB"
    yield "line.json.gz", inflating(b'[{"a": "', b"x", 4000), "limit of 32 MiB"
    yield "deep.jsonl", '{"a": ' + "[" * 100_000 + "]" * 100_000 + "}", "limit of 64 levels"
    yield "deepish.jsonl", '{"a": ' + "[" * 64 + "]" * 64 + "}", "limit of 64 levels"
    yield "deep.json", "[" * 100_000, "limit of 64 levels"
    yield "keys.jsonl", "".join(f'{{"a": "x", "k{n}": 1}}\n' for n in range(20_000)), "limit of 10,000"
    yield "members.jsonl", "".join(f'{{"b": {{"k{n}": 1}}}}\n' for n in range(100_000)), "too many different keys"
    yield "cell.parquet", parquet(pa.array(["x" * 33 * MIB, *[""] * 9])), "limit of 32 MiB"
    yield (
        "repeats.parquet",
        parquet(pa.DictionaryArray.from_arrays([None] * 8 + [0] * 2200, ["x" * MIB])),
        "2,200 values",
    )
    yield (
        "block.avro",
        by_hand(record("Row", a="string"), "zstandard", 1, pa.compress(bytes(MIB), "zstd", asbytes=True) * 4000),
        "256 MiB",
    )
    yield "texts.xlsx", inflating_workbook(), "256 MiB"


@pytest.mark.slow
def test_files_beyond_a_limit(tmp_path):
    expected = {write(tmp_path / name, data): words for name, data, words in files()}
    # Polars 1 would keep freed pages until the system asks for them. The shell forks, since a child of this process
    # would inherit its peak memory.
    command = ["sh", "-c", '_RJEM_MALLOC_CONF=muzzy_decay_ms:0 "$@" || exit', "sh", sys.executable, "-c", PROGRAM]
    command += [write(tmp_path / "contract.yaml", CONTRACT), *expected]
    messages = dict(zip(expected, json.loads(subprocess.check_output(command)), strict=True))
    assert {path.name: message for path, message in messages.items() if expected[path] not in message} == {}


@pytest.mark.parametrize(
    "body", ["description: " + "[" * 99 + "]" * 99, "x: [" + "1," * 500_000 + "]"], ids=["deep", "many"]
)
def test_contracts_beyond_a_limit(body):
    with pytest.raises(ContractError, match="over the limit"):
        contract(body)


@pytest.mark.parametrize("held", [False, True])
def test_long_rows_and_their_repairs_are_not_all_in_memory_at_once(tmp_path, held):
    terms = contract(f"tolerance: {0 if held else 999}\ncolumns: {{n: {{type: integer, min: 0}}, v: {{type: string}}}}")
    place = {"store": tmp_path / "store", "batch": "b", "runtime": Runtime(chunk_bytes=MIB)}
    rows = pa.table({"n": [0, -2, *[-1] * 400], "v": ["x" * 50_000] * 402})
    stored = Path(check(terms, write(tmp_path / "in.parquet", rows), **place).quarantine).read_text()
    fixed = write(tmp_path / "fixed.jsonl", stored.replace('"n":-1', '"n":1'))
    tracemalloc.start()
    try:
        report = replay(terms, fixed=fixed, **place)
        if held:
            report = release(terms, by="a", reason="b", **place)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert report.rows.accepted == (401 if held else 400)
    assert peak < len(stored) * 0.75


def test_repairs_that_were_stored_on_one_line_are_still_read(tmp_path):
    terms = contract("columns: {n: {type: integer, min: 0}}")
    place = {"store": tmp_path / "store", "batch": "b"}
    check(terms, write(tmp_path / "in.csv", "n\n-1\n-2\n-3\n"), **place)
    fixed = write(tmp_path / "fixed.jsonl", '{"row": 1, "data": {"n": 1}}\r{"row": 2, "data": {"n": 2}}')
    replay(terms, fixed=fixed, **place)
    (kept,) = tmp_path.rglob("repairs.json")
    kept.write_text(json.dumps(json.loads(kept.read_text())))
    assert release(terms, by="a", reason="b", **place).rows.accepted == 2
