"""Built-in GX expectations, named in the contract with their own arguments."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import polars as pl

from airflow_contracts.base.wording import listed, shortened
from airflow_contracts.contract.rules.base import (
    ContractRule,
    Declared,
    Expectation,
    GxExport,
    Question,
    Rule,
    ValueRule,
    Values,
)
from airflow_contracts.contract.rules.catalogue import CATALOGUE, REFUSED, Signature
from airflow_contracts.contract.rules.exact import exact_sum, in_units, json_values, ranked, sums_exactly
from airflow_contracts.contract.rules.expectation_arguments import read_arguments, read_columns
from airflow_contracts.contract.rules.patterns import found_in
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.types.literals import Literals
from airflow_contracts.contract.yaml import TEXT, Fields, Key, Node, map_of

_SCHEMA = {"type": "object", "required": ["type"], "properties": {"type": {"enum": list(CATALOGUE)}}}


@dataclass(frozen=True)
class NamedExpectation(ContractRule):
    name: str
    type: str
    reads: tuple[Column, ...]
    arguments: Mapping[str, Any]
    keys = (Key("expectations", map_of(_SCHEMA), "Built-in Great Expectations expectations, by name."),)

    @classmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]:
        for name, node in (fields.get("expectations", Node.entries) or {}).items():
            with node.collect_errors():
                yield _read_one(name, node.called(f'expectation "{name}"'), declared)

    @property
    def id(self) -> str:
        return f"expect.{self.name}"

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.reads

    @property
    def signature(self) -> Signature:
        return CATALOGUE[self.type]

    @property
    def sentence(self) -> str:
        given = [column.name for column in self.reads] + [f"{k}={_written(v)}" for k, v in self.arguments.items()]
        return f"{self.type}({', '.join(given)}) holds"

    def gx_export(self) -> GxExport:
        arguments, caveats = dict(self.arguments), []
        for name, literal in self._literals.items():
            values, caveat = json_values(literal.values)
            arguments[name] = values[0] if self.signature.arguments[name] == "value" else values
            caveats.append(caveat)
        if pairs := arguments.get("value_pairs_set"):
            arguments["value_pairs_set"] = list(zip(*(json_values(side.values)[0] for side in pairs), strict=True))
        if self.signature.feed == "regex":
            caveats.append("GX may use Python's re instead of RE2")
        names = self._subjects([column.name for column in self.reads])
        return GxExport(Expectation(self.type, names | arguments), next(filter(None, caveats), None))

    def question(self, values: Values) -> Question:
        columns, arguments = [values[column.name] for column in self.reads], dict(self.arguments)
        if self.signature.feed == "regex":
            return Question.whether(self._matching(columns[0]))
        if "_sum_" in self.type and not sums_exactly(columns, self._scale):
            columns, arguments = exact_sum(columns, arguments)
        elif self.signature.feed == "numbers":
            scale = self._scale
            columns = [in_units(column, scale) for column in columns]
            for name, value in self.arguments.items():
                if self.signature.arguments[name] == "amount":
                    arguments[name] = float(Fraction(str(value)) * 10**scale)
        elif self.signature.feed == "ranks" and columns:
            columns = self._as_ranks(columns, arguments)
        names = [f"value{index}" for index in range(len(columns))]
        expectation = Expectation(self.type, self._subjects(names) | arguments)
        steady = not self._literals and "value_pairs_set" not in arguments
        return Question(expectation, dict(zip(names, columns, strict=True)), steady=steady)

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

    def _matching(self, text: pl.Series) -> pl.Series:
        patterns = self.arguments.get("regex_list") or [self.arguments["regex"]]
        matches = sum((found_in(text, pattern).cast(pl.Int64) for pattern in patterns), start=pl.Series([0]))
        if "_not_" in self.type:
            return matches == 0
        return matches == len(patterns) if self.arguments.get("match_on") == "all" else matches > 0


class RowExpectation(NamedExpectation, ValueRule):
    """About single rows, which it quarantines."""


class ShareExpectation(NamedExpectation):
    """About single rows, with ``mostly``: GX names the rows of each chunk, and then judges their share of the batch."""

    def question_about_share(self, unexpected: int, judged: int) -> Question:
        share = pl.Series([(judged - unexpected) / judged if judged else 1.0])
        return Question.about(share, "expect_column_values_to_be_between", min_value=self.arguments["mostly"])


class BatchExpectation(NamedExpectation):
    """Needs its columns whole, so they are held in memory."""

    def question_about_figure(self, figure: Fraction) -> Question:
        """The same question, about the exact distance of the aggregate from each bound."""
        given = dict(self.arguments)
        if "value" in given:
            given = dict.fromkeys(("min_value", "max_value"), given["value"])
        bounds = {name: float(Fraction(str(given[name])) - figure) for name in given if name.endswith("_value")}
        return Question.about(pl.Series([0.0]), "expect_column_values_to_be_between", **given | bounds)

    def observation(self, observed: object, values: Values) -> str | None:
        """What GX saw, in the column's own terms, where it is one number and may be shown."""
        if self.reads_pii or isinstance(observed, bool) or not isinstance(observed, int | float):
            return None
        if "_sum_" in self.type and not sums_exactly(list(values.values()), self._scale):
            return str(sum(values[self.reads[0].name].drop_nulls()))
        if "value" in self.signature.arguments.values():
            _, by_rank = ranked([values[self.reads[0].name], *(literal.values for literal in self._literals.values())])
            return shortened(str(by_rank[int(observed)]), 80) if observed >= 0 else None
        return f"{observed / 10**self._scale if self.signature.feed == 'numbers' else observed:.12g}"


def _read_one(name: str, node: Node, declared: Declared) -> NamedExpectation:
    given = node.entries()
    if "type" not in given:
        node.refuse(f'{node.label} has no "type". Add one, such as expect_column_mean_to_be_between.')
    if advice := REFUSED.get(given["type"].text()):
        node.refuse(f"{node.label} cannot use {given['type'].text()}. {advice}")
    if "row_condition" in given:
        node.refuse(f"{node.label} cannot use row_condition. Write the condition under checks.")
    kind = given["type"].choice(CATALOGUE)
    signature = CATALOGUE[kind]
    keys = [
        Key(argument, {}, f"{kind} needs it.", needed=argument in signature.needed) for argument in signature.arguments
    ]
    fields = node.fields([Key("type", TEXT, ""), Key("description", TEXT, ""), *keys])
    if any(argument not in fields for argument in signature.needed):
        node.give_up()
    columns = read_columns(fields, signature, declared)
    arguments = read_arguments(fields, signature, columns)
    if signature.scope == "rows" and "mostly" not in arguments:
        fix = "Use unique or primary_key to quarantine repeats, or add" if "unique" in kind else "Add"
        node.refuse(f"{node.label} compares rows with each other. {fix} mostly: 1 to judge the batch as a whole.")
    if signature.scope != "row":
        return BatchExpectation(name, kind, columns, arguments)
    return (ShareExpectation if "mostly" in arguments else RowExpectation)(name, kind, columns, arguments)


def _written(value: object) -> str:
    if isinstance(value, Literals):
        return value.texts[0] if len(value.texts) == 1 else f"[{listed(value.texts)}]"
    if isinstance(value, tuple):
        return f"[{listed(['/'.join(pair) for pair in zip(*(side.texts for side in value), strict=True)])}]"
    return shortened(str(value), 80)
