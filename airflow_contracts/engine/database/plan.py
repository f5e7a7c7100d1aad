"""Shares a contract's rules out between the database and the worker, and writes the statements of the work table.

The table has every row as it was received, its number, some typed values, and a flag for each row rule.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from airflow_contracts.connectors.sql.expressions import any_of, labelled, named, sql
from airflow_contracts.connectors.sql.in_place.snapshot import InPlaceSnapshot
from airflow_contracts.connectors.sql.in_place.workspace import NUMBER
from airflow_contracts.contract.rules.base import RowRule, Rule
from airflow_contracts.contract.rules.in_database import Condition, Figures, NotInSqlError
from airflow_contracts.contract.types.column import folded
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.database.cells import Cells, kinds_of
from airflow_contracts.engine.database.flags import Flags
from airflow_contracts.engine.database.rows import Rows
from airflow_contracts.engine.verdict.ledger import SAMPLES

UNSURE = "_contract_unsure"


@dataclass(frozen=True)
class Answers:
    """What the worker found for some rows, as a table. Its columns have names of their own."""

    table: sa.TableClause
    prefix: str
    columns: Collection[str]
    """The contract's columns that it has values of."""

    def label(self, name: str) -> str:
        return f"{name}_{self.prefix}"

    def column(self, name: str) -> Any:
        return named(self.label(name))


class Plan:
    def __init__(self, context: BatchContext, snapshot: InPlaceSnapshot, left_to_worker: Collection[str]) -> None:
        self._contract = contract = context.contract
        self._snapshot = snapshot
        self._judging = snapshot.workspace.judging
        kinds = kinds_of(snapshot.workspace, snapshot.rows, snapshot.names)
        self.cells = Cells.of(contract, self._judging, kinds)
        self._rows = Rows(snapshot.workspace, context, self.cells)
        in_sql = {rule.id: self._sql_of(rule) for rule in contract.rules if rule.id not in left_to_worker}
        self._conditions = {rule_id: found for rule_id, found in in_sql.items() if isinstance(found, Condition)}
        self.figure_rules = [rule for rule in contract.rules if isinstance(in_sql.get(rule.id), Figures)]
        self.worker_rules = [rule for rule in contract.rules if in_sql.get(rule.id) is None]

        self.own = Flags("own", [own for own, found in self._conditions.items() if not found.needs_other_rows])
        """The rules that the database judges from the row alone."""
        self.across = Flags("across", [own for own, found in self._conditions.items() if found.needs_other_rows])
        self.worker = Flags("worker", [rule.id for rule in self.worker_rules if isinstance(rule, RowRule)])
        self.flags = (self.own, self.across, self.worker)
        self.words = [name for flags in self.flags for name in flags.words]
        row_rules = contract.rules_of(RowRule)
        self.warning = {rule.id for rule in row_rules if contract.only_warns(rule)}
        self.blocking = {rule.id for rule in row_rules} - self.warning

    def _sql_of(self, rule: Rule) -> Condition | Figures | None:
        try:
            return rule.in_sql(self._rows)
        except NotInSqlError:
            return None

    def judged(self) -> Any:
        """Reads the source, once."""
        cells = self.cells
        typed = self._snapshot.numbered(*(cells.in_sql[name].label(cells.label(name)) for name in sorted(cells.stored)))
        broken = {rule_id: condition.broken for rule_id, condition in self._conditions.items()}
        unsure = any_of([own.unsure for own in self._conditions.values() if own.unsure is not None])
        return self._with_flags(
            typed,
            *self.own.in_sql(broken),
            *self.across.in_sql(broken),
            *(sql("0").label(name) for name in self.worker.words),
            sql("CASE WHEN {0} THEN 1 ELSE 0 END", unsure).label(UNSURE),
        )

    def judged_again(self, table: sa.TableClause, corrections: Answers | None, answers: Answers | None) -> Any:
        """With what the worker found. The keys are judged anew, since it may have read some."""
        cells = self.cells
        rows: Any = table
        values = {name: cells.value(name) for name in cells.stored}
        words = {name: named(name) for name in (*self.own.words, *self.worker.words)}
        for found, flags in ((corrections, self.own), (answers, self.worker)):
            if found is None:
                continue
            rows = rows.outerjoin(found.table, found.column(NUMBER) == named(NUMBER))
            words |= {name: sql("coalesce({0}, {1})", found.column(name), words[name]) for name in flags.words}
            for name in found.columns:
                read = found.column(cells.label(name))
                values[name] = sql("coalesce({0}, {1})", cells.value(name), read) if name in cells.in_sql else read
        cells.stored = set(values)
        self._rows.flagged = lambda rule_id: self.breaks_any([rule_id])
        typed = sa.select(
            *self._received(),
            *(value.label(cells.label(name)) for name, value in values.items()),
            *(word.label(name) for name, word in words.items()),
        )
        across = {rule.id: rule.in_sql(self._rows) for rule in self._contract.rules if rule.id in self.across.rule_ids}
        broken = {rule_id: own.broken for rule_id, own in across.items() if isinstance(own, Condition)}
        unsure = sql("0").label(UNSURE)
        return self._with_flags(typed.select_from(rows), *map(named, words), *self.across.in_sql(broken), unsure)

    def _received(self) -> list[Any]:
        return [named(NUMBER), *map(named, self._snapshot.names)]

    def _with_flags(self, typed: Any, *flags: Any) -> Any:
        rows = typed.subquery("typed")
        for known, column in self._rows.joins.values():
            rows = rows.outerjoin(known, known.c[0] == self._rows.key(column))
        values = (named(self.cells.label(name)) for name in sorted(self.cells.stored))
        return sa.select(*self._received(), *values, *flags).select_from(rows)

    def breaks_any(self, rule_ids: Collection[str]) -> Any:
        return any_of([sql("{0} <> 0", word) for word in self._masked(rule_ids)])

    def _masked(self, rule_ids: Collection[str]) -> list[Any]:
        return [word for flags in self.flags for word in flags.masked(self._judging, rule_ids)]

    def counts(self, table: sa.TableClause) -> Any:
        """How many rows have each set of flags."""
        words = [named(name) for name in (*self.words, UNSURE)]
        flagged = any_of([sql("{0} <> 0", word) for word in words])
        return sa.select(*words, sql("count(*)")).select_from(table).where(flagged).group_by(*words)

    def figures(self) -> Mapping[str, Figures]:
        self._rows.good = sql("NOT {0}", self.breaks_any(self.blocking))
        return {rule.id: found for rule in self.figure_rules if isinstance(found := rule.in_sql(self._rows), Figures)}

    def is_shown(self, table: sa.TableClause, warnings: Collection[str]) -> Any:
        """The bad rows, and enough of the others to have the first samples of each warning."""
        if not warnings:
            return self.breaks_any(self.blocking)
        number = named(NUMBER)
        place = sa.func.row_number().over(partition_by=self._masked(warnings), order_by=number).label("place")
        warned = sa.select(number, place).select_from(table).where(self.breaks_any(warnings)).subquery("warned")
        first = sa.select(warned.c[NUMBER]).where(sql(f"{{0}} <= {SAMPLES}", warned.c.place))
        return sql("{0} OR {1} IN {2}", self.breaks_any(self.blocking), number, first.scalar_subquery())

    def accepted(self) -> Any:
        declared = (labelled(self.cells.value(name), name) for name in self._contract.columns)
        undeclared = (labelled(named(name), name.strip()) for name in self._undeclared())
        return sa.select(*declared, *undeclared).where(sql("NOT {0}", self.breaks_any(self.blocking)))

    def _undeclared(self) -> Sequence[str]:
        kept = self._snapshot.names if self._contract.extra_columns == "keep" else ()
        return [name for name in kept if folded(name) not in self._contract.names_by_source_key]
