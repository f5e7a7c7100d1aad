"""Finds the good rows whose group has a bad one."""

from collections.abc import Mapping

import polars as pl

from airflow_contracts.contract.rules.group.state import Figure, GroupState
from airflow_contracts.contract.rules.state import ChunkRows, Context
from airflow_contracts.contract.types.column import PLAIN, Column
from airflow_contracts.contract.types.text import from_text

_QUOTED = r'"[^"]*"'
_BETWEEN_DELIMITERS = r'[^,;\t|"]+'
_AROUND_A_VALUE = '":{}[] \r\n'


class Companions(GroupState):
    def __init__(self, by: tuple[Column, ...], context: Context) -> None:
        super().__init__(by, context)
        self._mentions: dict[str, list[pl.DataFrame]] = {name: [] for name in self.by}

    def figures(self, rows: ChunkRows, is_bad: pl.Series) -> Mapping[str, Figure]:
        if len(rows.malformed.positions) and not rows.is_settled:
            self._note_mentions(rows)
        return {"has_bad_row": Figure(is_bad, pl.Expr.any)}

    def is_judged(self, is_bad: pl.Series) -> pl.Series:
        return ~is_bad

    def fails(self, groups: pl.DataFrame) -> pl.Series:
        return groups["has_bad_row"] | self._is_mentioned(groups)

    def _note_mentions(self, rows: ChunkRows) -> None:
        """A malformed record has no cells, yet is someone's line. Any piece of its text may be its group's key."""
        positions = rows.malformed.positions
        records = pl.DataFrame({"record": rows.numbers(positions), "json": rows.received(positions)})
        text = pl.col("json").str.json_path_match("$")
        pieces = pl.concat_list(text.str.extract_all(_QUOTED), text.str.extract_all(_BETWEEN_DELIMITERS))
        found = records.select("record", piece=pieces).explode("piece")
        for name, column in self.by.items():
            values = from_text(found["piece"].str.strip_chars(_AROUND_A_VALUE).alias(""), column, PLAIN)
            self._mentions[name].append(found.select("record", values.alias(name)).drop_nulls().unique())

    def _is_mentioned(self, groups: pl.DataFrame) -> pl.Series | bool:
        """Whether one malformed record has every part of the group's key."""
        if not any(self._mentions.values()):
            return False
        # The most telling part goes first, since the first join pairs each group with every record that has it.
        first, *others = sorted(self.by, key=lambda name: -groups[name].n_unique())
        pairs = groups.select(*self.by).with_row_index().join(pl.concat(self._mentions[first]), first)
        for name in others:
            pairs = pairs.join(pl.concat(self._mentions[name]), ["record", name], "semi")
        return pl.int_range(len(groups), dtype=pl.UInt32, eager=True).is_in(pairs["index"].implode())
