"""Judges a DataFrame by one rule of a contract, for an exported suite."""

from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import polars as pl

from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.memory import Frame
from airflow_contracts.connectors.snapshot import Snapshot
from airflow_contracts.contract import parse_contract
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.judge import Judge


def rows_breaking(rule_id: str, contract_text: str, contract_file: str, frame: Any) -> pl.Series:
    """Their positions in the frame."""
    whole = parse_contract(contract_text, contract_file)
    (rule,) = (rule for rule in whole.rules if rule.id == rule_id)
    contract = replace(whole, rules=(rule,), warn=frozenset())
    snapshot = Snapshot([Frame(frame)])
    batch = Batch(contract, snapshot.parts)
    batch.open()
    positions = [pl.Series(dtype=pl.Int64)]
    with closing(BatchContext(contract, snapshot, datetime.now(UTC), Runtime())) as context:
        judge = Judge(contract, {rule.id: rule.start(context)}, context.gx)
        for chunk in batch.chunks():
            _, bad = judge.split(chunk)
            positions.append(chunk.row_numbers(bad) - 1)
    return pl.concat(positions)
