"""A long list of allowed values is judged by GX, which sees each value once."""

import random

import polars as pl
import pytest

from airflow_contracts.contract.rules.questions import IN_SET, Expectation, Question
from airflow_contracts.engine.gx.examiner import Examiner
from airflow_contracts.engine.gx.feed import Feed


@pytest.mark.parametrize("spell", [int, str])
def test_gx_names_the_values_outside_a_long_list_and_sees_none_twice(spell, monkeypatch):
    rng = random.Random(0)
    allowed = {spell(number) for number in rng.sample(range(15_000), 12_000)}
    expectation = Expectation(IN_SET, {"column": "code", "value_set": sorted(allowed)})
    seen = []
    rows = Examiner.rows

    def watched(self, columns):
        seen.extend(*columns.values())
        return rows(self, columns)

    monkeypatch.setattr(Examiner, "rows", watched)
    feed = Feed()
    for _ in range(2):
        values = [spell(number) for number in rng.choices(range(15_000), k=30_000)]
        question = Question.of(expectation, pl.Series(values), has_few_values=True)
        named = feed.unexpected({"code.allowed": question})["code.allowed"]
        assert named.to_list() == [at for at, value in enumerate(values) if value not in allowed]
    assert len(seen) == len(set(seen)) > 12_000
