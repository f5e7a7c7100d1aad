"""Applies a choice to one batch's quarantine."""

from collections.abc import Mapping, MutableMapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Any

import polars as pl

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import counted, printable, suggestion
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.chunk import Chunk
from airflow_contracts.connectors.part import Provenance
from airflow_contracts.connectors.records import UnreadableError
from airflow_contracts.connectors.stored_rows import source_finder
from airflow_contracts.contract.rules.keys import KeyRule
from airflow_contracts.contract.rules.sql.operand import Operand
from airflow_contracts.contract.rules.sql.received import NoValueError, cell_of
from airflow_contracts.contract.types.column import NUMERIC, Column, folded
from airflow_contracts.contract.types.json import Parsed, parse_json, written
from airflow_contracts.contract.types.text import from_text
from airflow_contracts.engine.verdict.masked_rows import Shape, SlippedShape, masked
from airflow_contracts.engine.verdict.masking import MASK
from airflow_contracts.gate.choice import Choice
from airflow_contracts.store.attempt import read_sources
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.quarantine import QuarantinedRow, quarantined_rows
from airflow_contracts.store.repairs import as_value
from airflow_contracts.store.step_attempt import assigned_rows
from airflow_contracts.store.waiting import waiting_rows

_EXAMPLES = 3


@dataclass
class Chosen:
    rows: set[int] = field(default_factory=set)
    without_value: int = 0
    changed_before: int = 0
    has_masked: bool = False
    examples: list[str] = field(default_factory=list)
    """Masked, for a dry run."""

    @property
    def notices(self) -> list[str]:
        notices = []
        if self.without_value:
            notices.append(
                f"Not changed, since an expression has no exact value: {counted(self.without_value, 'row')}."
            )
        if self.changed_before:
            notices.append(f"Not changed again by the same assignment: {counted(self.changed_before, 'row')}.")
        if self.has_masked:
            notices.append("Rows in which such cells are masked were left out.")
        return notices


def choose(stored: StoredBatch, choice: Choice, changes: MutableMapping[int, str], chunk_bytes: int) -> Chosen:
    """Puts the new data of the rows that it changes in ``changes``."""
    known = [rule.id for rule in choice.contract.rules] + [result.id for result in stored.current.rules]
    if choice.rule is not None and choice.rule not in known:
        raise UsageError(f'{choice.contract.name} has no rule "{choice.rule}". {suggestion(choice.rule, known)}')
    entries = quarantined_rows(stored, stored.current)
    if not (choice.where or choice.assignments) or not stored.current.quarantine:
        return Chosen({entry.row for entry in entries if _breaks(entry, choice.rule)})
    chooser = _Chooser(stored, choice, changes)
    batch = Batch(choice.contract, [waiting_rows(stored, {}, choice.contract)])
    try:
        batch.open()
        with closing(batch.chunks(chunk_bytes)) as chunks:
            for chunk in chunks:
                chooser.see(chunk, list(islice(entries, chunk.size)))
    except UnreadableError as flaw:
        raise UsageError(f"No row can be chosen, since {flaw}.") from None
    return chooser.chosen


class _Chooser:
    def __init__(self, stored: StoredBatch, choice: Choice, changes: MutableMapping[int, str]) -> None:
        self._report = stored.current
        self._judged_by = stored.contract()
        self._as_of = datetime.fromisoformat(stored.check.as_of)
        self._choice = choice
        self._changes = changes
        self._source_of = source_finder(read_sources(stored))
        self._paths = {column: self._path_to(column) for column in (*choice.reads, *choice.assignments)}
        # Running one command twice must not turn total * 100 into total * 10,000.
        self._changed_before: dict[Column, set[int]] = {target: set() for target in choice.assignments}
        if cumulative := [target for target in choice.assignments if target in choice.assignment_reads]:
            for statements, rows in (assigned_rows(stored, report) for report in stored.reports):
                for target in (target for target in cumulative if choice.statements[target] in statements):
                    self._changed_before[target] |= rows
        across_rows = (rule for rule in choice.contract.rules if isinstance(rule, KeyRule) or rule.reads_batch_twice)
        key_rules = (rule for rule in across_rows if choice.assignments.keys() & rule.columns)
        self._keys = [column for rule in key_rules for column in rule.columns]
        self.chosen = Chosen()

    def see(self, chunk: Chunk, entries: Sequence[QuarantinedRow]) -> None:
        choice = self._choice
        timezone = choice.contract.timezone
        matches = choice.where and choice.where.holds(chunk.fields, chunk.size, timezone, self._as_of).to_list()
        results = {
            target: value.result(chunk.fields, chunk.size, target, timezone, self._as_of)
            for target, value in choice.assignments.items()
        }
        malformed = set(chunk.records.malformed)
        for position, entry in enumerate(entries):
            self._refuse_guess_at_key(entry)
            if position in malformed or not _breaks(entry, choice.rule):
                continue
            if choice.masked is not None and self._could_reveal(entry):
                self.chosen.has_masked = True
            elif not matches or matches[position]:
                self.chosen.rows.add(entry.row)
                self._change(entry, results, position)

    def _change(self, entry: QuarantinedRow, results: Mapping[Column, Operand], position: int) -> None:
        due = {target: result for target, result in results.items() if entry.row not in self._changed_before[target]}
        self.chosen.changed_before += len(due) < len(results)
        data = entry.data
        try:
            for target, result in due.items():
                value = _as_in_source(cell_of(result, position, target), target, self._source_of(entry.file))
                data = _with_value(data, self._paths[target], value)
        except NoValueError:
            self.chosen.without_value += 1
            return
        if data != entry.data:
            self._changes[entry.row] = written(data)
            if len(self.chosen.examples) < _EXAMPLES:
                self.chosen.examples.append(self._example(entry, data))

    def _example(self, entry: QuarantinedRow, data: Parsed) -> str:
        before = self._shown(entry, entry.data)
        after = self._shown(entry, data)
        changes = []
        for target in self._choice.assignments:
            path = self._paths[target]
            new = self._as_read(entry, target, _at(after, path), data)
            changes.append(f"{target.name} from {_as_text(_at(before, path))} to {_as_text(new)}")
        is_safe = not any(_is_masked(_at(before, self._paths[column])) for column in self._choice.reads)
        return printable(f"Row {entry.row:,}: {'; '.join(changes) if is_safe else 'its cells are masked'}.")

    def _as_read(self, entry: QuarantinedRow, target: Column, shown: Any, data: Parsed) -> Any:
        """In delimited text, a number that is given as text is read under the contract's marks."""
        cells = dict(data) if isinstance(data, tuple) else {}
        cell = next((value for key, value in cells.items() if folded(key) in target.source_keys), None)
        is_text = isinstance(cell, str) and self._source_of(entry.file).delimiter
        if not is_text or target.type not in NUMERIC or _is_masked(shown):
            return shown
        number = from_text(pl.Series([cell]), target, self._choice.contract.dialect).item()
        return shown if number is None or str(number) == shown else f"{shown}, which is read as {number}"

    def _refuse_guess_at_key(self, entry: QuarantinedRow) -> None:
        """Whether a new key collides would tell if it is the value that another row hides."""
        if self._choice.masked is None or not self._keys or not isinstance(entry.data, tuple):
            return
        shown = self._shown(entry, entry.data)
        if hidden := next((key for key in self._keys if _is_masked(_at(shown, self._path_to(key)))), None):
            raise UsageError(
                f"{hidden.name} is compared with other rows, and is masked in a row. Change it on the command line."
            )

    def _could_reveal(self, entry: QuarantinedRow) -> bool:
        """Which other cells of a row that has slipped are masked may depend on the new value."""
        shown = self._shown(entry, entry.data)
        if any(_is_masked(_at(shown, path)) for path in self._paths.values()):
            return True
        targets = self._choice.assignments
        others = (path for path in self._choice.contract.paths if path not in targets and not path.in_array)
        # Whether a rule passes tells about each column that it reads.
        rules = (rule for rule in self._choice.contract.rules if targets.keys() & rule.columns)
        related = {path for rule in rules for path in rule.columns}
        return bool(targets) and any(
            isinstance(_at(shown, self._path_to(path)), Shape if path in related else SlippedShape) for path in others
        )

    def _shown(self, entry: QuarantinedRow, data: Parsed) -> Any:
        shown = masked(replace(entry, data=data), self._report, self._judged_by, self._choice.personal)
        if isinstance(shown, dict):
            # What was undeclared when the row was judged is masked.
            known = {path.name for path in self._judged_by.paths}
            shown |= {path[0].key: MASK for column, path in self._paths.items() if column.name not in known}
        return shown

    def _path_to(self, column: Column) -> list[Column]:
        return [path for path in self._choice.contract.column_holding(column).walk() if column in path.walk()]


def _breaks(entry: QuarantinedRow, rule: str | None) -> bool:
    return rule is None or rule in entry.broken


def _as_in_source(value: Parsed, target: Column, source: Provenance) -> Parsed:
    """Delimited text is typed later, under the contract's marks. Elsewhere, a text that is a number becomes one."""
    is_text_file = source.delimiter and not any(map(source.is_from_folder, target.source_keys))
    if is_text_file or not isinstance(value, str):
        return value
    parsed = as_value(value, target.type)
    return parsed if isinstance(parsed, bytes | bool) else value


def _with_value(data: Parsed, path: Sequence[Column], value: Parsed) -> Parsed:
    if not path:
        return value
    if isinstance(data, str) and data.strip():  # delimited text holds an object as JSON
        with suppress(ValueError):
            return written(_with_value(parse_json(data), path, value))
    if data not in (None, "") and not (isinstance(data, tuple) and len(dict(data)) == len(data)):
        raise NoValueError
    members = dict(data) if isinstance(data, tuple) else {}
    for key in [key for key in members if folded(key) in path[0].source_keys] or [path[0].key]:
        members[key] = _with_value(members.get(key), path[1:], value)
    return tuple(members.items())


def _at(shown: Any, path: Sequence[Column]) -> Any:
    for column in path:
        shown = shown.get(column.key) if isinstance(shown, dict) else shown
    return shown


def _is_masked(value: Any) -> bool:
    return value == MASK or isinstance(value, Shape)


def _as_text(value: Any) -> str:
    return "a masked value" if _is_masked(value) else "null" if value is None else str(value)
