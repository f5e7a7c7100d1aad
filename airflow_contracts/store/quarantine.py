"""The quarantine's format: one line of JSON for each bad row."""

import json
from collections.abc import Iterator, Sequence

import polars as pl

from airflow_contracts.sources.batch import Chunk
from airflow_contracts.verdict.ledger import Breach

_ROWS_AT_ONCE = 25_000


def quarantine_lines(chunk: Chunk, breaches: Sequence[Breach], bad: pl.Series) -> Iterator[bytes]:
    file = f'"file":{json.dumps(chunk.file)},' if chunk.file else ""
    for start in range(0, len(bad), _ROWS_AT_ONCE):
        positions = bad.slice(start, _ROWS_AT_ONCE)
        reasons = (
            pl.concat(_reasons(breach, positions[0], positions[-1]) for breach in breaches)
            .sort("position", maintain_order=True)
            .group_by("position", maintain_order=True)
            .agg("reason")
        )
        line = pl.concat_str(
            pl.lit('{"row":'),
            pl.col("position").cast(pl.Int64) + chunk.first_row,
            pl.lit(f',{file}"data":'),
            pl.lit(chunk.records.received(positions)),
            pl.lit(',"reasons":['),
            pl.col("reason").list.join(","),
            pl.lit("]}\n"),
        )
        yield reasons.select(line.str.join().cast(pl.Binary)).item()


def _reasons(breach: Breach, first: int, last: int) -> pl.DataFrame:
    rule, details = breach.rule, [pl.lit(detail) for detail in (breach.places, breach.hints) if detail is not None]
    detail = pl.concat_str(details, separator=": ", ignore_nulls=True) if details else pl.lit("")
    found = breach.positions.to_frame("position").with_columns(detail=detail)
    found = found.filter(pl.col("position").is_between(first, last))
    distinct = found["detail"].unique().to_list()
    messages = (f"{rule.reason} ({detail})" if detail else rule.reason for detail in distinct)
    texts = [json.dumps({"rule": rule.id, "kind": rule.kind, "message": m}, ensure_ascii=False) for m in messages]
    return found.select("position", reason=pl.col("detail").replace_strict(distinct, texts, return_dtype=pl.String))
