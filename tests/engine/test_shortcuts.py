"""Each shortcut of the main job gives what the long way gives."""

import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_contracts.contract.types import hints, numbers
from airflow_contracts.contract.types.column import Column, Dialect
from airflow_contracts.contract.types.delimited import TextCells
from airflow_contracts.engine.gx.polars_array import as_flags
from tests.kit import HEAD, checked

CELLS = st.none() | st.text(" \t\r\x0b\x1f\x7f\x85\xa0\u2003\u3000!~aé", max_size=3)


@given(st.lists(CELLS, max_size=6), st.sampled_from([0, 20]), st.sampled_from(["", "longer than a view holds"]))
def test_looking_at_the_ends_of_cells_trims_as_stripping_each_does(cells, clean, middle):
    text = pl.Series([cell and cell[0] + middle + cell[1:] for cell in cells] + ["x"] * clean, dtype=pl.String)
    typed = TextCells(text, Dialect()).typed(Column("c", "string"))
    assert typed.values.to_list() == [cell or None for cell in text.str.strip_chars()]


@given(st.lists(st.lists(st.booleans(), max_size=20), min_size=1, max_size=3), st.integers(0, 12))
def test_flags_are_those_of_a_mask_in_pieces_or_a_slice(pieces, start):
    mask = pl.concat([pl.Series(piece, dtype=pl.Boolean) for piece in pieces]).slice(start)
    assert as_flags(mask).tolist() == mask.to_list()


@pytest.mark.parametrize("kind", ["integer", "number"])
@pytest.mark.parametrize(
    ("bounds", "outside"),
    [
        ("min: 2, max: 3", [2, 5]),
        ("greater_than: 2, max: 3", [2, 3, 5]),
        ("min: 2, less_than: 3", [2, 4, 5]),
        ("greater_than: 1, less_than: 4", [2, 5]),
        ("max: -1", [2, 3, 4, 5]),
    ],
)
def test_a_null_is_within_any_bounds_and_is_published_as_a_null(kind, bounds, outside):
    result = checked(f"tolerance: 100%\ncolumns: {{n: {{type: {kind}, {bounds}}}}}", "n,x\n,a\n1,a\n2,a\n3,a\n4,a\n")
    assert list(result.bad) == outside
    assert result.values("n")[0] is None


@given(
    st.lists(st.text("1.,e-$ aN/\u0663", min_size=1, max_size=4), min_size=1, max_size=3),
    st.sampled_from(["integer", "decimal", "date"]),
)
def test_a_cell_with_no_digit_gets_the_value_and_the_hint_that_every_parser_would_give(cells, kind):
    def typed():
        found = TextCells(pl.Series(cells), Dialect()).typed(Column("c", kind))
        return found.values.to_list(), found.mistyped.to_list(), found.hints.to_list()

    quick = typed()
    with pytest.MonkeyPatch.context() as patch:
        for module in (hints, numbers):
            patch.setattr(module, "has_digits", lambda _text: True)
        assert quick == typed()


def test_two_threads_import_gx_at_once_and_scipy_waits_for_an_expectation_that_needs_it(tmp_path):
    diverges = (
        "expectations: {e: {type: expect_column_kl_divergence_to_be_less_than, column: n, threshold: 0.1, "
        "partition_object: {values: [1, 2], weights: [0.5, 0.5]}}}"
    )
    (tmp_path / "plain.yaml").write_text(HEAD + "columns: {n: {type: integer, min: 0}}\n")
    (tmp_path / "diverges.yaml").write_text(HEAD + "columns: {n: {type: integer}}\n" + diverges)
    script = """
import sys
from concurrent.futures import ThreadPoolExecutor
from airflow_contracts import check, load_contract

def verdict(name, *values):
    return check(load_contract(name), [{"n": value} for value in values]).verdict

verdicts = list(ThreadPoolExecutor().map(verdict, ["plain.yaml"] * 2, [-1, 1]))
print(*verdicts, sorted({"scipy.stats", "altair"} & set(sys.modules)))
print(verdict("diverges.yaml", 1, 2), verdict("diverges.yaml", *[1] * 9, 2))
import altair
print(type(altair).__name__)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True)
    assert done.stdout.splitlines() == ["failed passed []", "passed failed", "module"]
