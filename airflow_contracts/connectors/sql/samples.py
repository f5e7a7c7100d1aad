"""Values at the edges of each type, which the probe and the self-test send through a database."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import polars as pl

from airflow_contracts.contract.types.column import PLAIN, Column
from airflow_contracts.contract.types.text import from_text


@dataclass(frozen=True)
class Samples:
    column: Column
    texts: Sequence[str]

    @property
    def values(self) -> pl.Series:
        texts = pl.Series(self.column.name, self.texts)
        return texts if self.column.type == "string" else from_text(texts, self.column, PLAIN).alias(texts.name)


SAMPLES = (
    Samples(Column("integers", "integer"), ("9223372036854775807", "-9223372036854775808", "0", "9007199254740993")),
    Samples(
        Column("decimals", "decimal", precision=38, scale=9),
        ("12345678901234567890123456789.123456789", "-0.000000001", "0.1", "1"),
    ),
    Samples(Column("floats", "number"), ("0.30000000000000004", "1234567.125", "-1.5e300", "2.5e-300")),
    Samples(Column("texts", "string"), ("é日本😀 ", "", "a'\"\\%s :b\n", "NULL")),
    Samples(Column("booleans", "boolean"), ("true", "false", "true", "false")),
    Samples(Column("dates", "date"), ("9999-12-31", "1000-01-01", "2024-02-29", "1969-12-31")),
    Samples(
        Column("times", "timestamp"),
        (
            "2026-03-29 01:30:59.123456+00:00",
            "1969-12-31 23:59:59.999999+00:00",
            "9999-12-31 00:00:00+00:00",
            "1900-01-01 00:00:00+00:00",
        ),
    ),
)


def parsed_row(line: str) -> list[Any]:
    return list(json.loads(line, parse_float=Decimal).values())


def is_same(found: Any, expected: Any) -> bool:
    """Whether a value of a line of JSON is this one. A time with no zone is in UTC."""
    if found is None or expected is None:
        return found is expected
    try:
        if isinstance(expected, datetime):
            time = datetime.fromisoformat(found)
            return time.replace(tzinfo=time.tzinfo or UTC) == expected
        if isinstance(expected, float | Decimal):
            return bool(type(expected)(found) == expected)
    except (ArithmeticError, TypeError, ValueError):
        return False
    return bool(found == (expected if isinstance(expected, int) else str(expected)))
