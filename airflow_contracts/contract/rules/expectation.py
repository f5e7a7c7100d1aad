"""Built-in GX expectations, named in the contract with their own arguments."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import polars as pl

from airflow_contracts.base.wording import listed, shortened
from airflow_contracts.contract.rules.base import ExpectationRule, ValueRule
from airflow_contracts.contract.rules.catalogue import CATALOGUE, Signature
from airflow_contracts.contract.rules.exact import (
    exact_sum,
    fit_in_floats,
    in_units,
    is_exact_as_a_set,
    json_values,
    ranked,
    sums_exactly,
)
from airflow_contracts.contract.rules.expectation_sql import aggregate_of, condition_of
from airflow_contracts.contract.rules.in_database import (
    Condition,
    Figures,
    NotInSqlError,
    SqlRows,
)
from airflow_contracts.contract.rules.questions import (
    BETWEEN,
    MATCHES_RE2,
    Expectation,
    GreatExpectations,
    GxExport,
    Question,
)
from airflow_contracts.contract.rules.state import NO_RECORDS, ChunkRows, Context, Outcome, RuleState
from airflow_contracts.contract.rules.whole_batch import about_batch
from airflow_contracts.contract.types.literals import Literals


class NamedExpectation(ExpectationRule):
    @property
    def signature(self) -> Signature:
        return CATALOGUE[self.type]

    @property
    def sentence(self) -> str:
        given = [column.name for column in self.reads] + [f"{k}={_written(v)}" for k, v in self.arguments.items()]
        return f"{self.type}({', '.join(given)}) holds"

    def gx_export(self) -> GxExport:
        return GxExport(*self._built_in)

    @property
    def _built_in(self) -> tuple[Expectation, str | None]:
        """With its arguments as JSON holds them, and what that loses."""
        arguments = dict(self.arguments)
        caveats = []
        for name, literal in self._literals.items():
            values, caveat = json_values(literal.values)
            arguments[name] = values[0] if self.signature.arguments[name] == "value" else values
            caveats.append(caveat)
        if pairs := arguments.get("value_pairs_set"):
            arguments["value_pairs_set"] = list(zip(*(json_values(side.values)[0] for side in pairs), strict=True))
        if self.signature.feed == "regex":
            caveats.append("GX may use Python's re instead of RE2")
        names = self._subjects([column.name for column in self.reads])
        return Expectation(self.type, names | arguments), next(filter(None, caveats), None)

    @cached_property
    def expectation(self) -> Expectation:
        if self.signature.feed != "regex":
            return self._built_in[0]
        arguments = {
            "column": self.reads[0].name,
            "regex_list": self.arguments.get("regex_list") or [self.arguments["regex"]],
            "match_on": "none" if "_not_" in self.type else self.arguments.get("match_on", "any"),
            "mostly": self.arguments.get("mostly", 1),
        }
        return Expectation(MATCHES_RE2, arguments)

    @cached_property
    def needs_rescaling(self) -> bool:
        """GX is exact on texts, on nulls, and on numbers that it compares with literals which fit in a float."""
        if self.signature.feed in ("text", "regex") or not self.reads:
            return False
        if self.signature.scope != "row" or len(self.reads) > 1:
            return True
        is_exact = is_exact_as_a_set if "value_set" in self.arguments else fit_in_floats
        return not all(is_exact(literal.values) for literal in self._literals.values())

    def question_about(self, columns: list[pl.Series]) -> Question:
        if not self.needs_rescaling:
            is_range = self.type == BETWEEN
            return Question.of(self.expectation, *(c.cast(pl.Float64) if is_range else c for c in columns))
        arguments = dict(self.arguments)
        if "_sum_" in self.type and not sums_exactly(columns, self._scale):
            columns, arguments = exact_sum(columns, arguments)
        elif self.signature.feed == "numbers":
            columns = [in_units(column, self._scale) for column in columns]
            for name, value in self.arguments.items():
                if self.signature.arguments[name] == "amount":
                    arguments[name] = float(Fraction(str(value)) * 10**self._scale)
        else:
            columns = self._as_ranks(columns, arguments)
        expectation = Expectation(self.type, self._subjects([column.name for column in self.reads]) | arguments)
        return Question.of(expectation, *columns, is_steady=not self._literals and "value_pairs_set" not in arguments)

    @property
    def _literals(self) -> dict[str, Literals]:
        return {name: value for name, value in self.arguments.items() if isinstance(value, Literals)}

    @property
    def _scale(self) -> int:
        """Decimals are counted in their smallest unit, so that sums of cents are exact."""
        exact = "amount" in self.signature.arguments.values() and all(column.type != "number" for column in self.reads)
        return max(column.scale for column in self.reads) if exact else 0

    def _subjects(self, names: list[str]) -> dict[str, Any]:
        single = [name for name, kind in self.signature.arguments.items() if kind == "column"]
        return {"column_list": names} if names and not single else dict(zip(single, names, strict=True))

    def _as_ranks(self, columns: list[pl.Series], arguments: dict[str, Any]) -> list[pl.Series]:
        """Rank the columns, and in place the arguments that they are compared with."""
        if pairs := arguments.get("value_pairs_set"):
            (a, firsts), (b, seconds) = (ranked([c, side.values])[0] for c, side in zip(columns, pairs, strict=True))
            arguments["value_pairs_set"] = list(zip(firsts, seconds, strict=True))
            return [a, b]
        if self.signature.scope == "rows":
            return [ranked([column])[0][0] for column in columns]
        ranks, _ = ranked([*columns, *(literal.values for literal in self._literals.values())])
        for name, rank in zip(self._literals, ranks[len(columns) :], strict=True):
            arguments[name] = rank.item() if self.signature.arguments[name] == "value" else rank.to_list()
        return ranks[: len(columns)]


class RowExpectation(NamedExpectation, ValueRule):
    """About single rows, which it quarantines."""

    def question(self, rows: ChunkRows) -> Question:
        return self.question_about([rows.values(column) for column in self.reads])

    def in_sql(self, rows: SqlRows) -> Condition:
        return condition_of(self.type, self.reads[0], self.arguments, rows)


class ShareExpectation(NamedExpectation):
    """About single rows, with ``mostly``: GX names the rows of each chunk, and then judges their share of the batch."""

    runs_in_partitions = True

    def start(self, context: Context) -> RuleState:
        return _Share(self, context.gx)

    def in_sql(self, rows: SqlRows) -> Figures:
        column = self.reads[0]
        condition = condition_of(self.type, column, self.arguments, rows)
        if condition.unsure is not None:
            raise NotInSqlError
        unexpected = rows.sql("count(CASE WHEN {0} THEN 1 END)", condition.broken)
        judged = aggregate_of("read" if self.type.endswith("_null") else "filled", column, rows)
        return Figures(
            [unexpected, judged], lambda context, found, total: _Share(self, context.gx, *found).finish(total)
        )


@dataclass
class _Share(RuleState):
    rule: ShareExpectation
    gx: GreatExpectations
    unexpected: int = 0
    judged: int = 0

    def see(self, rows: ChunkRows) -> None:
        answer = self.gx.about_rows(self.rule.question_about(rows.readable(self.rule.reads)), self.rule.id)
        self.unexpected += len(answer.unexpected)
        self.judged += answer.judged

    def merge(self, later: Self) -> None:
        self.unexpected += later.unexpected
        self.judged += later.judged

    def finish(self, total: int) -> Outcome:
        share = (self.judged - self.unexpected) / self.judged if self.judged else 1.0
        enough = Expectation(BETWEEN, {"column": "share", "min_value": self.rule.arguments["mostly"]})
        answer = self.gx.about_batch(Question.of(enough, pl.Series([share])), self.rule.id)
        found = f"{self.unexpected:,} of {self.judged:,} rows are unexpected; the promise is that {self.rule.sentence}"
        return Outcome("passed" if answer.success else "failed", found, self.rule.expectation.type)


class ExistsExpectation(NamedExpectation):
    """For a column that may be null but not absent. GX is given a frame that has it if any record does."""

    runs_in_partitions = True
    needs_rescaling = False

    def start(self, context: Context) -> RuleState:
        return _Existence(self, context.gx)

    def in_sql(self, rows: SqlRows) -> Figures:
        exists = rows.has(self.reads[0])
        return Figures([], lambda context, _, total: _Existence(self, context.gx, exists).finish(total))


@dataclass
class _Existence(RuleState):
    rule: ExistsExpectation
    gx: GreatExpectations
    was_seen: bool = False

    def see(self, rows: ChunkRows) -> None:
        self.was_seen |= rows.fields[self.rule.reads[0].name].cells is not None

    def merge(self, later: Self) -> None:
        self.was_seen |= later.was_seen

    def finish(self, total: int) -> Outcome:
        if not total:
            return NO_RECORDS
        question = Question.of(self.rule.expectation, self.rule.reads[0].nulls(0))
        answer = self.gx.about_batch(question if self.was_seen else replace(question, columns={}), self.rule.id)
        return about_batch(self.rule, None, self.rule.type, success=answer.success)


def _written(value: object) -> str:
    if isinstance(value, Literals):
        return value.texts[0] if len(value.texts) == 1 else f"[{listed(value.texts)}]"
    if isinstance(value, tuple):
        return f"[{listed(['/'.join(pair) for pair in zip(*(side.texts for side in value), strict=True)])}]"
    return shortened(str(value), 80)
