"""Finds a column that only repeats a part of its batch's date, as a partition's `month` does. It is meant to change."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date, timedelta

from airflow_contracts.engine.anomalies.labels import is_among

_PARTS = ("%Y", "%y", "%m", "%b", "%B", "%d", "%j", "%V", "%Y-%m", "%Y%m", "%Y-%m-01", "{quarter}", "Q{quarter}")
_LAGS = (-1, 0, 1, 2)
"""How many days before its batch a row may be dated. Another zone's day may have begun already."""


def follows_the_date(mixes: Sequence[Collection[str] | None], days: Sequence[date]) -> bool:
    """By the labels of its values in each batch, of which the last is the one being judged."""
    known = [(labels, day) for labels, day in zip(mixes, days, strict=True) if labels]
    return bool(mixes[-1]) and any(all(_is_dated(labels, day, part) for labels, day in known) for part in _PARTS)


def _is_dated(labels: Collection[str], day: date, part: str) -> bool:
    return sum(is_among(text, labels) for text in set(_texts(day, part))) == len(labels)


def _texts(day: date, part: str) -> Iterator[str]:
    for lag in _LAGS:
        dated = day - timedelta(days=lag)
        text = dated.strftime(part).format(quarter=(dated.month + 2) // 3)
        yield text
        yield text.lstrip("0")
