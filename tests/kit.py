"""Shorthand for checking a small batch."""

import json
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

from airflow_contracts import File, Report, check
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.contract import parse_contract

PROJECT = Path(__file__).parent.parent
AS_OF = datetime(2026, 10, 20, 9, tzinfo=UTC)
HEAD = "name: sample\nversion: 1.0.0\nowner: checkout\n"


def program(name, how_to_get, folder=None):
    """Without it a test is skipped, except in CI."""
    if path := shutil.which(name, path=folder) or shutil.which(name):
        return path
    (pytest.fail if os.environ.get("SKIP_NOTHING") else pytest.skip)(f"{name} is missing: {how_to_get}")


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (PROJECT / page).read_text())


def contract(body):
    return parse_contract(HEAD + body, "contract.yaml")


@dataclass
class Checked:
    report: Report
    accepted: pa.Table | None
    quarantined: list

    @classmethod
    def of(cls, report):
        lines = Path(report.quarantine).read_bytes().splitlines() if report.quarantine else []
        accepted = pq.read_table(report.accepted) if report.accepted else None
        return cls(report, accepted, [json.loads(line) for line in lines])

    @property
    def failed(self):
        return {rule.id: rule.count for rule in self.report.failures}

    @property
    def bad(self):
        return {record["row"]: sorted(why["rule"] for why in record["reasons"]) for record in self.quarantined}

    def values(self, column):
        return self.accepted[column].to_pylist()

    def rule(self, rule_id):
        return next(rule for rule in self.report.rules if rule.id == rule_id)


@dataclass
class Database:
    url: str

    def run(self, *statements):
        """Gives the rows of the last."""
        autocommit = {} if self.url.startswith("duckdb") else {"isolation_level": "AUTOCOMMIT"}
        engine = sa.create_engine(self.url, poolclass=sa.NullPool, **autocommit)
        with engine.connect().execution_options(no_parameters=True) as connection:
            for statement in statements:
                result = connection.exec_driver_sql(statement)
            rows = list(map(tuple, result)) if result.returns_rows else None
            connection.commit()
            return rows


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(data, pa.Table):
        pq.write_table(data, path)
    else:
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def arguments(options):
    """For check(): the options that belong to its runtime are put there."""
    own = {name: value for name, value in options.items() if name in Runtime.__dataclass_fields__}
    others = {name: value for name, value in options.items() if name not in own}
    return {"as_of": AS_OF, "runtime": Runtime(**own), **others}


def checked(body, data, name=None, file_options=None, **options):
    """Check text, bytes or a table against a contract's body, and read back what was stored."""
    with tempfile.TemporaryDirectory() as folder:
        source = write(Path(folder, name or ("batch.parquet" if isinstance(data, pa.Table) else "batch.csv")), data)
        loaded = contract(body) if isinstance(body, str) else body
        source = File(source, **file_options) if file_options else source
        return Checked.of(check(loaded, source, store=Path(folder, "store"), **arguments(options)))
