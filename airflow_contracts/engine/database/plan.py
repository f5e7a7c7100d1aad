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
from airflow_contracts.contract.rules.base import ExpectationRule, RowRule, Rule
from airflow_contracts.contract.rules.in_database import Condition, Figures, NotInSqlError
from airflow_contracts.contract.types.column import folded
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.database.cells import Cells, kinds_of
from airflow_contracts.engine.database.flags import Flags
from airflow_contracts.engine.database.rows import Rows
from airflow_contracts.engine.verdict.ledger import SAMPLES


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
        self.rows = Rows(snapshot.workspace, context, self.cells)
        in_sql = {rule.id: self._sql_of(rule) for rule in contract.rules if rule.id not in left_to_worker}
        self._conditions = {rule_id: found for rule_id, found in in_sql.items() if isinstance(found, Condition)}
        self.figure_rules = [rule for rule in contract.rules if isinstance(in_sql.get(rule.id), Figures)]
        self.worker_rules = [rule for rule in contract.rules if in_sql.get(rule.id) is None]

        self.own = self._flags("own", "its row")
        self.references = self._flags("references", "another table")
        self.keys = self._flags("keys", "other rows")
        self.worker = Flags("worker", [rule.id for rule in self.worker_rules if isinstance(rule, RowRule)])
        self.flags = (self.own, self.references, self.keys, self.worker)
        doubting = {rule_id: own for rule_id, own in self._conditions.items() if own.unsure is not None}
        self._unsure_if_broken = {rule_id for rule_id, own in doubting.items() if own.unsure is own.broken}
        self._doubts = {rule_id: own.unsure for rule_id, own in doubting.items() if own.unsure is not own.broken}
        self._unsure = Flags("unsure", list(self._doubts))
        self.words = [name for flags in (*self.flags, self._unsure) for name in flags.words]
        row_rules = contract.rules_of(RowRule)
        self.warning = {rule.id for rule in row_rules if contract.only_warns(rule)}
        self.blocking = {rule.id for rule in row_rules} - self.warning

    @property
    def is_likely_to_need_gx(self) -> bool:
        """It takes seconds and much memory to import, so that is done early, and only then."""
        has_expectations = any(isinstance(rule, ExpectationRule) for rule in self.figure_rules)
        return bool(self.worker.rule_ids or self.cells.stored) or has_expectations

    def _flags(self, prefix: str, reads: str) -> Flags:
        return Flags(prefix, [rule_id for rule_id, condition in self._conditions.items() if condition.reads == reads])

    def _broken_now(self, flags: Flags) -> list[Any]:
        """The flags' words, from SQL that knows where the typed values are by now."""
        found = {rule.id: rule.in_sql(self.rows) for rule in self._contract.rules if rule.id in flags.rule_ids}
        return flags.in_sql({rule_id: own.broken for rule_id, own in found.items() if isinstance(own, Condition)})

    def _sql_of(self, rule: Rule) -> Condition | Figures | None:
        try:
            return rule.in_sql(self.rows)
        except NotInSqlError:
            return None

    def judged(self) -> Any:
        """Reads the source, once."""
        cells = self.cells
        typed = self._snapshot.numbered(*(cells.in_sql[name].label(cells.label(name)) for name in sorted(cells.stored)))
        return self._with_flags(
            typed,
            *self._broken_now(self.own),
            *self._unsure.in_sql(self._doubts),
            *(sql("0").label(name) for name in self.worker.words),
        )

    def judged_again(self, table: sa.TableClause, corrections: Answers | None, answers: Answers | None) -> Any:
        """With what the worker found. References are judged anew, since it may have read some values."""
        cells = self.cells
        rows: Any = table
        values = {name: cells.value(name) for name in cells.stored}
        words = {name: named(name) for name in (*self.own.words, *self.worker.words, *self._unsure.words)}
        for found, flags in ((corrections, self.own), (answers, self.worker)):
            if found is None:
                continue
            rows = rows.outerjoin(found.table, found.column(NUMBER) == named(NUMBER))
            words |= {name: sql("coalesce({0}, {1})", found.column(name), words[name]) for name in flags.words}
            for name in found.columns:
                read = found.column(cells.label(name))
                values[name] = sql("coalesce({0}, {1})", cells.value(name), read) if name in cells.in_sql else read
        cells.stored = set(values)
        self.rows.flagged = lambda rule_id: self.breaks_any([rule_id])
        typed = sa.select(
            *self._received(),
            *(value.label(cells.label(name)) for name, value in values.items()),
            *(word.label(name) for name, word in words.items()),
        )
        return self._with_flags(typed.select_from(rows), *map(named, words))

    def _received(self) -> list[Any]:
        return [named(NUMBER), *self._snapshot.cells()]

    def _with_flags(self, typed: Any, *flags: Any) -> Any:
        rows = typed.subquery("typed")
        for known, column in self.rows.joins.values():
            rows = rows.outerjoin(known, known.c[0] == self.rows.key(column))
        values = (named(self.cells.label(name)) for name in sorted(self.cells.stored))
        no_repeats = (sql("0").label(name) for name in self.keys.words)
        return sa.select(
            *self._received(), *values, *flags, *self._broken_now(self.references), *no_repeats
        ).select_from(rows)

    def key_flags(self) -> list[Any]:
        return self._broken_now(self.keys)

    def key_hashes(self) -> list[Any]:
        keys = (rule.columns for rule in self._contract.rules if rule.id in self.keys.rule_ids)
        return [self._judging.hash_of([(self.rows.key(column), column) for column in key]) for key in keys]

    def breaks_any(self, rule_ids: Collection[str]) -> Any:
        return any_of([sql("{0} <> 0", word) for word in self._masked(rule_ids)])

    def is_unsure(self) -> Any:
        return any_of(
            [self.breaks_any(self._unsure_if_broken), *(sql("{0} <> 0", named(name)) for name in self._unsure.words)]
        )

    def _masked(self, rule_ids: Collection[str]) -> list[Any]:
        return [word for flags in self.flags for word in flags.masked(self._judging, rule_ids)]

    def flagged(self, rows: Any, or_else: Sequence[Any] = ()) -> Any:
        """The few rows that have a flag. They are copied out, so that counts, samples and reasons need one scan."""
        words = list(map(named, self.words))
        values = (named(self.cells.label(name)) for name in sorted(self.cells.stored))
        has_flag = any_of([*(sql("{0} <> 0", word) for word in words), *or_else])
        return sa.select(*self._received(), *values, *words).select_from(rows).where(has_flag)

    def counts(self, flagged: sa.TableClause) -> Any:
        """How many rows have each set of flags, and of how many of them the database is unsure."""
        words = list(map(named, self.words))
        unsure = sql("count(CASE WHEN {0} THEN 1 END)", self.is_unsure())
        return sa.select(*words, sql("count(*)"), unsure).select_from(flagged).group_by(*words)

    def figures(self) -> Mapping[str, Figures]:
        self.rows.good = sql("NOT {0}", self.breaks_any(self.blocking))
        return {rule.id: found for rule in self.figure_rules if isinstance(found := rule.in_sql(self.rows), Figures)}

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
