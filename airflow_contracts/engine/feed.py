"""Feeds GX with as few calls and values as give the same answer. A call costs milliseconds, however small its frame."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import polars as pl

from airflow_contracts.contract.rules.base import Question
from airflow_contracts.contract.rules.bounds import BETWEEN, margins
from airflow_contracts.contract.types.cells import no_positions
from airflow_contracts.engine.gx import Examiner, RowsAnswer

_REMEMBERED_VALUES = 10_000
_MANY_RANGES = 8


class Feed:
    def __init__(self) -> None:
        self._examiners: dict[str, Examiner] = {}
        self._verdicts: dict[str, dict[object, bool]] = {}

    def unexpected(self, questions: Mapping[str, Question]) -> dict[str, pl.Series]:
        """For each rule's question, the positions of the values that GX finds unexpected."""
        named, alike = {}, dict[str, list[str]]()
        questions = _with_shared_bounds(questions)
        for rule_id, question in questions.items():
            if question.few_values:
                named[rule_id] = self._by_distinct_values(question, rule_id)
            else:
                alike.setdefault(_key(question), []).append(rule_id)
        for rule_ids in alike.values():
            named |= self._stacked({rule_id: questions[rule_id] for rule_id in rule_ids})
        return named

    def answer(self, question: Question, rule_id: str) -> RowsAnswer:
        # Arguments that are ranks differ from chunk to chunk, and would pile up.
        if not question.steady:
            return Examiner(question.expectation, rule_id).rows(question.columns)
        if (key := _key(question)) not in self._examiners:
            self._examiners[key] = Examiner(question.expectation, rule_id)
        return self._examiners[key].rows(question.columns)

    def _by_distinct_values(self, question: Question, rule_id: str) -> pl.Series:
        """GX sees each value once in a batch, and its answer holds for every row that has that value."""
        ((name, values),) = question.columns.items()
        distinct = _distinct(values)
        verdicts = self._verdicts.setdefault(_key(question), {}) if len(distinct) <= _REMEMBERED_VALUES else None
        if verdicts is None or len(verdicts) > _REMEMBERED_VALUES:
            bad = distinct.gather(self.answer(question.on({name: distinct}), rule_id).unexpected)
        else:
            if new := [value for value in distinct if value not in verdicts]:
                named = set(self.answer(question.on({name: pl.Series(new, dtype=values.dtype)}), rule_id).unexpected)
                verdicts |= {value: position in named for position, value in enumerate(new)}
            bad = pl.Series([value for value in distinct if verdicts[value]], dtype=values.dtype)
        if len(bad) == 1:
            return values.eq_missing(bad).arg_true()
        return values.is_in(bad.implode(), nulls_equal=True).arg_true() if len(bad) else no_positions()

    def _stacked(self, questions: Mapping[str, Question]) -> dict[str, pl.Series]:
        """Columns with the same expectation are judged as one long column."""
        rule_id, first = next(iter(questions.items()))
        columns = {name: pl.concat(question.columns[name] for question in questions.values()) for name in first.columns}
        unexpected = self.answer(first.on(columns), rule_id).unexpected.sort().to_numpy()
        named, start = {}, 0
        for rule_id, question in questions.items():
            end = start + len(next(iter(question.columns.values())))
            named[rule_id] = pl.Series(unexpected[slice(*unexpected.searchsorted([start, end]))] - np.uint32(start))
            start = end
        return named


def _with_shared_bounds(questions: Mapping[str, Question]) -> Mapping[str, Question]:
    """Where many columns have bounds of their own, GX judges each value's margin, and so all in one call."""
    ranges = {rule_id: q for rule_id, q in questions.items() if q.expectation.type == BETWEEN and not q.few_values}
    plain = {rule_id: question for rule_id, question in ranges.items() if list(question.columns) == ["value"]}
    return (
        {**questions, **{rule_id: margins(q) for rule_id, q in plain.items()}}
        if len(plain) > _MANY_RANGES
        else questions
    )


def _distinct(values: pl.Series) -> pl.Series:
    """In order, so that what GX is asked does not depend on chance. Flags need no hashing."""
    if values.dtype in (pl.Boolean, pl.Int8) and values.null_count() < len(values):
        lowest, highest = cast("tuple[int, int]", (values.min(), values.max()))
        present = [
            value for value in range(lowest, highest + 1) if value in (lowest, highest) or (values == value).any()
        ]
        return pl.Series(present + [None] * values.has_nulls()).cast(values.dtype)
    return values.unique().sort()


def _key(question: Question) -> str:
    return repr((question.expectation, [values.dtype for values in question.columns.values()]))
