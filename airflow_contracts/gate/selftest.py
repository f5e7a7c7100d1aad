"""The conformance set, for a user's own database: real checks and loads, in tables of its own."""

import json
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from airflow_contracts.base.errors import GateError, LoadError, SourceError, UsageError
from airflow_contracts.base.report import Report
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.secrets import connection_name
from airflow_contracts.base.specs import Table
from airflow_contracts.connectors.sql import probe
from airflow_contracts.connectors.sql.databases.warehouse import LOCK_PREFIX
from airflow_contracts.connectors.sql.databases.writing import digest, passing_name
from airflow_contracts.connectors.sql.faults import database_faults
from airflow_contracts.connectors.sql.in_place.workspace import open_workspace
from airflow_contracts.connectors.sql.samples import SAMPLES
from airflow_contracts.contract import Contract
from airflow_contracts.contract.loader import parse_contract
from airflow_contracts.gate.check import check
from airflow_contracts.gate.load.steps import Loader, batch_of
from airflow_contracts.store import layout
from airflow_contracts.store.deliveries import Partition
from airflow_contracts.store.relations import drop_relations

_CONN_ID = "selftest"
"""Stands for the connection, since a contract takes no URL that has a password."""
_LENIENT = "tolerance: 90%\nextra_columns: drop\n"
_TYPES = """columns:
  id: {type: integer}
  integers: {type: integer}
  decimals: {type: decimal, precision: 38, scale: 9}
  floats: {type: number}
  texts: {type: string}
  booleans: {type: boolean}
  dates: {type: date}
  times: {type: timestamp}
"""
_ORDERS = "primary_key: id\ncolumns: {id: {type: string}, part: {type: integer}}\n"
_STAGING = "columns: {id: {type: integer}, code: {type: string}, total: {type: string}, seen: {type: string}}\n"
_RULES = """primary_key: id
timezone: Europe/London
columns:
  id: {type: integer, min: 2}
  code: {type: string, required: true, allowed: [GB, ID], pattern: '[A-Z]{2}', max_length: 2}
  total: {type: decimal, precision: 8, scale: 2, min: 0}
  seen: {type: timestamp}
"""
_STAGED_ROWS = (
    (1, "GB", "1", None),
    (2, "GB", "1.50", "2026-07-01 12:00:00"),
    (3, "gb", "1.505", "2026-02-30 12:00:00"),
    (4, "GB ", "-0.01", "2026-03-29 01:30:00"),
    (5, None, "a lot", "today"),
    (6, "ID", "4e0", "2026-07-01T12:00:00+05:30"),
    (7, "GB\n", "1000000", ""),
    (8, "ID", None, None),
    (8, "ID", None, None),
)


@dataclass(frozen=True)
class CheckResult:
    name: str
    passed: bool
    cause: str | None = None


def run_selftest(conn_id: str, schema: str | None, runtime: Runtime) -> Iterator[CheckResult]:
    """Raises if it cannot connect."""
    with runtime.connect(conn_id) as engine:
        if not isinstance(engine, sa.Engine):
            raise UsageError(f"{connection_name(conn_id)} is no SQL database. Name one that is.")
        with database_faults(SourceError, f"connect to {connection_name(conn_id)}", connecting=True):
            engine.connect().close()
    with tempfile.TemporaryDirectory() as folder:
        test = _SelfTest(schema, replace(runtime, connect=lambda _: runtime.connect(conn_id)), Path(folder))
        try:
            for name, run in test.checks().items():
                yield _result(name, run)
        finally:
            cleaned = _result("no table is left behind", test.clean_up)
        yield cleaned


def _result(name: str, run: Callable[[], None]) -> CheckResult:
    try:
        with database_faults(SourceError, "run it"):
            run()
    except GateError as error:
        return CheckResult(name, False, " ".join(str(error).split()))
    return CheckResult(name, True)


def _expect(what: str, found: object, expected: object) -> None:
    """The rows are our own, so they may be quoted."""
    if found != expected:
        raise GateError(f"Expected {what} to be {expected}, and found {found}.")


def _contract(body: str) -> Contract:
    return parse_contract(f"name: selftest\nversion: 1.0.0\nowner: selftest\n{_LENIENT}{body}", "selftest.yaml")


class _SelfTest:
    def __init__(self, schema: str | None, runtime: Runtime, folder: Path) -> None:
        self._schema = schema
        self._runtime = runtime
        self._folder = folder
        self._store = layout.Store(runtime.locate(folder, None))
        self._tables: list[str] = []

    def checks(self) -> dict[str, Callable[[], None]]:
        return {
            "the probe for reading": partial(self._probe, probe.reading_differences),
            "the probe for writing": partial(self._probe, partial(probe.writing_differences, schema=self._schema)),
            "the probe for judging": partial(self._probe, probe.judging_differences),
            "every type is loaded and read at its edges": partial(self._types, in_place=False),
            "every type is judged in place and promoted": partial(self._types, in_place=True),
            "references": partial(self._references, in_place=False),
            "references in place": partial(self._references, in_place=True),
            "in place agrees with streamed": self._agreement,
            "a retry and a second check load once": partial(self._once, manage_schema=True),
            "the same with manage_schema=False": partial(self._once, manage_schema=False),
            "two loads at once": self._at_once,
            "upsert": self._upsert,
            "replace_where": self._replace,
            "a failed load is rolled back": self._rollback,
        }

    def clean_up(self) -> None:
        for note in self._folder.rglob(layout.RELATIONS):
            drop_relations(self._runtime.locate(note, None), self._runtime.connect)
        # Where there is no adapter, nothing was made.
        with suppress(UsageError), open_workspace(self._runtime.connect, _CONN_ID, self._schema) as workspace:
            with workspace.transaction("list the tables"):
                names = workspace.judging.table_names(workspace.schema)
            ours = [*self._tables, *(LOCK_PREFIX + digest(table) for table in self._tables)]
            for name in names:
                if any(own in name for own in ours):  # a ledger has its table's name in it
                    workspace.drop(workspace.table(name))

    def _probe(self, differences: Callable[[sa.Connection], list[str]]) -> None:
        with self._runtime.connect(_CONN_ID) as engine, engine.connect() as connection:
            if found := differences(connection):
                raise GateError(f"It differs in: {', '.join(found)}.")

    def _types(self, *, in_place: bool) -> None:
        values = pl.DataFrame([own.values for own in SAMPLES])
        rows = pl.concat([values, values.clear(1)]).with_row_index("id").cast({"id": pl.Int64})
        table = self._loaded(_TYPES, rows)
        if in_place:
            report = self._check(_TYPES, self._source(table, in_place=True))
            table = self._new_table()
            self._load(report, table)
        found = self._rows(_TYPES, table)
        for name in rows.columns:
            _expect(name, found[name].to_list(), rows[name].to_list())

    def _references(self, *, in_place: bool) -> None:
        known = self._loaded(_ORDERS, _orders("GB", "id"))
        reference = {"table": known, "column": "id", "conn_id": _CONN_ID}
        body = f"columns: {{id: {{type: integer}}, code: {{type: string, references: {json.dumps(reference)}}}}}\n"
        report = self._check(body, self._source(self._staging, in_place=in_place))
        _expect("the rows with no match", _counts(report).get("code.references"), 6)

    def _agreement(self) -> None:
        streamed, in_place = (self._check(_RULES, self._source(self._staging, in_place=own)) for own in (False, True))
        _expect("the broken rules", _counts(in_place), _counts(streamed))
        table = self._new_table()
        self._load(in_place, table)
        _expect("the good rows", self._rows(_RULES, table).rows(), _accepted(streamed).rows())
        _expect("their ids", _accepted(streamed)["id"].to_list(), [2, 6, 8])

    def _once(self, *, manage_schema: bool) -> None:
        table = self._new_table() if manage_schema else self._unmarked_table()
        # The batches' ids differ only in case.
        self._load(self._check(_ORDERS, _orders("other"), f"{table}-B"), table, manage_schema=manage_schema)
        for ids in (("a", "b"), ("b", "c")):
            report = self._check(_ORDERS, _orders(*ids), f"{table}-b")
            for _ in range(2):
                self._load(report, table, manage_schema=manage_schema)
                self._expect_orders(table, _orders(*ids, "other"))

    def _at_once(self) -> None:
        """One may fail, and be retried."""
        table = self._loaded(_ORDERS, _orders("a"))
        report = self._check(_ORDERS, _orders("b", "c"))
        with ThreadPoolExecutor(2) as pool:
            loads = [pool.submit(self._load, report, table) for _ in range(2)]
        if all(load.exception() for load in loads):
            self._load(report, table)
        for load in loads:
            with suppress(LoadError):
                load.result()
        self._expect_orders(table, _orders("a", "b", "c"))

    def _upsert(self) -> None:
        table = self._new_table()
        for rows in (_orders("a", "b"), _orders("A", "b", part=2)):
            self._load(self._check(_ORDERS, rows), table, upsert=True)
        self._expect_orders(table, _orders("a") + _orders("A", "b", part=2))

    def _replace(self) -> None:
        table = self._loaded(_ORDERS, _orders("a") + _orders("b", part=2))
        self._load(self._check(_ORDERS, _orders("c")), table, part=1)
        self._expect_orders(table, _orders("c") + _orders("b", part=2))

    def _rollback(self) -> None:
        """A row outside the partition is found only after the partition has been deleted."""
        table = self._loaded(_ORDERS, _orders("a"))
        try:
            self._load(self._check(_ORDERS, _orders("b") + _orders("c", part=2)), table, part=1)
        except UsageError as error:
            if "replace_where" not in str(error):
                raise
        self._expect_orders(table, _orders("a"))

    @cached_property
    def _staging(self) -> str:
        return self._loaded(_STAGING, pl.DataFrame(_STAGED_ROWS, ["id", "code", "total", "seen"], orient="row"))

    def _new_table(self) -> str:
        self._tables.append(passing_name())
        return f'"{self._schema}".{self._tables[-1]}' if self._schema else self._tables[-1]

    def _unmarked_table(self) -> str:
        table = self._new_table()
        with open_workspace(self._runtime.connect, _CONN_ID, self._schema) as workspace:
            workspace.keep(workspace.upload(_contract(_ORDERS).columns, ()), self._tables[-1])
        return table

    def _source(self, table: str, *, in_place: bool = False) -> Table:
        return Table(table, _CONN_ID, in_place=in_place)

    def _check(self, body: str, source: Any, batch: str | None = None) -> Report:
        return check(_contract(body), source, store=self._folder, batch=batch, runtime=self._runtime)

    def _load(
        self, report: Report, table: str, *, upsert: bool = False, part: int | None = None, manage_schema: bool = True
    ) -> None:
        partition = Partition.of("part = :part", {"part": part}) if part else None
        loader = Loader(self._store, _CONN_ID, table, upsert, self._runtime.connect, partition, manage_schema)
        loader.load(*batch_of(self._store, report))

    def _loaded(self, body: str, rows: Any) -> str:
        table = self._new_table()
        self._load(self._check(body, rows), table)
        return table

    def _rows(self, body: str, table: str) -> pl.DataFrame:
        """A rule would hide a row that the table should not have."""
        types = "".join(line for line in body.splitlines(True) if not line.startswith("primary_key"))
        report = self._check(types, self._source(table))
        _expect("the count of bad rows", report.rows and report.rows.total - report.rows.accepted, 0)
        return _accepted(report)

    def _expect_orders(self, table: str, rows: list[dict[str, Any]]) -> None:
        _expect("the table", self._rows(_ORDERS, table).to_dicts(), sorted(rows, key=lambda row: row["id"]))


def _orders(*ids: str, part: int = 1) -> list[dict[str, Any]]:
    return [{"id": own, "part": part} for own in ids]


def _counts(report: Report) -> dict[str, int | None]:
    return {rule.id: rule.count for rule in report.failures}


def _accepted(report: Report) -> pl.DataFrame:
    return pl.read_parquet(f"{report.accepted}/*.parquet").sort("id")
