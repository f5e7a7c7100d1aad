"""Finds the good rows whose group has a bad one."""

from collections.abc import Mapping

import polars as pl

from airflow_contracts.contract.rules.group.mentions import Mentions
from airflow_contracts.contract.rules.group.state import Figure, GroupState
from airflow_contracts.contract.rules.state import ChunkRows, Context
from airflow_contracts.contract.types.column import Column


class Companions(GroupState):
    def __init__(self, by: tuple[Column, ...], context: Context) -> None:
        super().__init__(by, context)
        self._mentions = Mentions(self.by, context.dialect)

    def figures(self, rows: ChunkRows, is_bad: pl.Series) -> Mapping[str, Figure]:
        if len(rows.malformed.positions) and not rows.is_settled:
            self._mentions.see(rows.malformed_text())
        return {"has_bad_row": Figure(is_bad, pl.Expr.any)}

    def is_judged(self, is_bad: pl.Series) -> pl.Series:
        return ~is_bad

    def fails(self, groups: pl.DataFrame) -> pl.Series:
        return groups["has_bad_row"] | self._mentions.are_mentioned(groups)
