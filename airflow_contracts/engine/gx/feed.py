"""Feeds GX with as few calls and values as give the same answer. A call costs milliseconds, however small its frame.

GX takes seconds to import, so that waits until it is needed.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from airflow_contracts.contract.rules.questions import BETWEEN, BatchAnswer, Expectation, Question, RowsAnswer, Values
from airflow_contracts.contract.types.cells import no_positions
from airflow_contracts.contract.types.series import all_but, copied
from airflow_contracts.engine.gx.importing import import_gx

if TYPE_CHECKING:
    from airflow_contracts.engine.gx.examiner import Examiner

_REMEMBERED_VALUES = 10_000
"""Besides as many as a list allows."""
_MANY_RANGES = 8


class Feed:
    def __init__(self, modules: Sequence[str] = (), in_use: Sequence[str] = ()) -> None:
        """``modules`` may register teams' expectations. ``in_use`` are those that this batch's rules need."""
        self._modules = modules
        self._in_use = list(in_use)
        self._examiners: dict[str, Examiner] = {}
        self._verdicts: dict[str, tuple[pl.Series, pl.Series]] = {}
        """For each question about few values, those that GX has found good and bad."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process starts with no examiners."""
        return Feed, (self._modules, self._in_use)

    def load(self) -> None:
        import_gx()
        for module in (f"{__package__}.examiner", *self._in_use):
            import_module(module)

    def require_custom(self, expectation: Expectation, rule_id: str, *, names_rows: bool) -> None:
        from airflow_contracts.engine.gx.custom import module_defining

        module = module_defining(expectation, rule_id, self._modules, names_rows=names_rows)
        self._in_use += [*self._modules, module]

    def about_rows(self, question: Question, rule_id: str) -> RowsAnswer:
        return self._examiner(question, rule_id).rows(question.columns, question.memory)

    def about_batch(self, question: Question, rule_id: str, total: int = 0) -> BatchAnswer:
        return self._examiner(question, rule_id).batch(question.columns, total)

    def unexpected(self, questions: Mapping[str, Question]) -> dict[str, pl.Series]:
        """For each rule's question, the positions of the values that GX finds unexpected."""
        named = {}
        alike: dict[str, dict[str, Question]] = {}
        for rule_id, question in _with_shared_bounds(questions).items():
            if question.has_few_values:
                named[rule_id] = self._by_distinct_values(question, rule_id)
            elif question.memory is not None:
                named[rule_id] = self.about_rows(question, rule_id).unexpected
            else:
                alike.setdefault(_key(question), {})[rule_id] = question
        for group in alike.values():
            named |= self._stacked(group)
        return named

    def _examiner(self, question: Question, rule_id: str) -> "Examiner":
        key = _key(question)
        if key in self._examiners:
            return self._examiners[key]
        self.load()
        from airflow_contracts.engine.gx.examiner import Examiner

        examiner = Examiner(question.expectation, rule_id)
        # Arguments that are ranks differ from chunk to chunk, and would pile up.
        if question.is_steady:
            self._examiners[key] = examiner
        return examiner

    def _unexpected_in(self, columns: Values, question: Question, rule_id: str) -> pl.Series:
        return self._examiner(question, rule_id).rows(columns).unexpected

    def _by_distinct_values(self, question: Question, rule_id: str) -> pl.Series:
        """GX sees each value once in a batch, and its answer holds for every row that has that value."""
        ((name, values),) = question.columns.items()
        key = _key(question)
        good, bad = self._verdicts.get(key) or (values.clear(), values.clear())
        distinct = values.unique()
        new = distinct.filter(~_is_among(distinct, pl.concat([good, bad]))).sort()
        if len(new):
            named = self._unexpected_in({name: new}, question, rule_id)
            good = pl.concat([good, new.filter(all_but(named, len(new)))])
            bad = pl.concat([bad, new.gather(named)])
            if len(good) + len(bad) <= _REMEMBERED_VALUES + len(question.expectation.kwargs.get("value_set") or ()):
                self._verdicts[key] = (copied(good), copied(bad))
        present = distinct.filter(_is_among(distinct, bad))
        if len(present) == 1:
            return values.eq_missing(present).arg_true()
        return _is_among(values, present).arg_true() if len(present) else no_positions()

    def _stacked(self, questions: Mapping[str, Question]) -> dict[str, pl.Series]:
        """Columns with the same expectation are judged as one long column."""
        rule_id, first = next(iter(questions.items()))
        columns = {name: pl.concat(question.columns[name] for question in questions.values()) for name in first.columns}
        unexpected = self._unexpected_in(columns, first, rule_id).sort().to_numpy()
        named = {}
        start = 0
        for rule_id, question in questions.items():
            end = start + len(next(iter(question.columns.values())))
            named[rule_id] = pl.Series(unexpected[slice(*unexpected.searchsorted([start, end]))] - np.uint32(start))
            start = end
        return named


def _with_shared_bounds(questions: Mapping[str, Question]) -> Mapping[str, Question]:
    """Where many columns have bounds of their own, they are rescaled to share theirs, and so one call."""
    ranges = {rule_id: q for rule_id, q in questions.items() if q.expectation.type == BETWEEN and not q.has_few_values}
    if len(ranges) <= _MANY_RANGES:
        return questions
    return {**questions, **{rule_id: _from_the_nearer_bound(question) for rule_id, question in ranges.items()}}


def _from_the_nearer_bound(question: Question) -> Question:
    """Each value as its distance inside its bounds. The sign of a difference of floats is exact."""
    (values,) = question.columns.values()
    arguments = question.expectation.kwargs
    distance: Any = np.inf
    for side, sign in (("min", 1), ("max", -1)):
        if (bound := arguments.get(f"{side}_value")) is not None:
            nearest_allowed = np.nextafter(float(bound), sign * np.inf) if arguments.get(f"strict_{side}") else bound
            with np.errstate(over="ignore"):
                distance = np.minimum(distance, (values.to_numpy() - nearest_allowed) * sign)
    return Question.of(Expectation(BETWEEN, {"column": "distance", "min_value": 0}), pl.Series(distance))


def _is_among(values: pl.Series, known: pl.Series) -> pl.Series:
    return values.is_in(known.implode(), nulls_equal=True)


def _key(question: Question) -> str:
    return repr((question.expectation, [values.dtype for values in question.columns.values()]))
