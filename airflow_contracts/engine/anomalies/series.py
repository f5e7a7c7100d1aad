"""A batch's measures, each beside its values in the earlier batches."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from airflow_contracts.base.profile import ColumnProfile, Profile
from airflow_contracts.base.report import MeasureKind
from airflow_contracts.base.wording import duration
from airflow_contracts.contract.types.column import Column
from airflow_contracts.engine.anomalies.dates import follows_the_date
from airflow_contracts.engine.anomalies.labels import plain
from airflow_contracts.engine.anomalies.profiling import MAX_CATEGORIES, Profiled
from airflow_contracts.engine.anomalies.sample import MAX_SEGMENTS, sample_size
from airflow_contracts.engine.anomalies.summary import FEWEST_VALUES, is_counted

_RECURRING = 0.8
"""A category that is in fewer of the batches than this comes and goes, as a month's name does."""
_NEVER = math.nan


@dataclass(frozen=True)
class Series:
    kind: MeasureKind
    column: str | None
    values: Sequence[float]
    """The oldest batch first, and the one being judged last. NaN where it was not measured."""
    noise: Sequence[float] = ()
    """For each value but a count, its standard deviation by chance alone, on the scale that it is judged on."""
    label: str = ""
    """Of a category or a segment, or the age that is old."""

    @property
    def key(self) -> str:
        return f"{self.kind} {self.column} {self.label}"

    @property
    def is_count(self) -> bool:
        return self.kind in ("rows", "segment")

    @property
    def is_share(self) -> bool:
        return not self.is_count and self.kind != "size"


def series_of(batch: Profiled, earlier: Sequence[Profile], days: Sequence[date]) -> Iterator[Series]:
    """``days`` ends with the batch's own."""
    profiles = [*earlier, batch.profile]
    yield Series("rows", None, [profile.rows for profile in profiles])
    if not batch.profile.sampled:
        return
    for name in batch.profile.columns:
        own = _of_column(batch, batch.columns[name], profiles, days)
        yield from (one for one in own if not math.isnan(one.values[-1]))
    if per := batch.profile.per:
        yield from _segments(batch, batch.columns[per], earlier)


def _of_column(batch: Profiled, column: Column, profiles: Sequence[Profile], days: Sequence[date]) -> Iterator[Series]:
    name = column.name
    found = [profile.columns.get(name) for profile in profiles]
    rows = [profile.sampled for profile in profiles]
    filled = [count - own.nulls if own else 0 for own, count in zip(found, rows, strict=True)]
    yield _shares("nulls", name, [own.nulls if own else None for own in found], rows)
    own = batch.profile.columns[name]
    if own.old_age:
        olds = [one.old if one and one.old_age == own.old_age else None for one in found]
        yield _shares("old", name, olds, filled, plain(duration(own.old_age)))
    mixes = [one.mix if one else None for one in found[:-1]]
    if follows_the_date([*mixes, own.mix], days):
        return
    if own.zeros is not None:
        sizes = [one.size if one and one.size else _NEVER for one in found]
        yield Series("size", name, sizes, list(map(_noise_of_size, found, filled)))
        yield _shares("zeros", name, [one.zeros if one else None for one in found], filled)
        yield _shares("negatives", name, [one.negatives if one else None for one in found], filled)
    if any(mixes) and is_counted(column) and filled[-1] >= FEWEST_VALUES:
        measured = sum(count >= FEWEST_VALUES for count in filled[:-1])
        unlisted = list(map(_rows_of_unlisted, mixes, filled))
        for label, (*before, rows_now) in _by_label(batch, column, mixes, batch.mix(column)).items():
            if sum(map(bool, before)) >= _RECURRING * measured:
                counts = [count or guess for count, guess in zip(before, unlisted, strict=True)]
                yield _shares("category", name, [*counts, rows_now], filled, label)


def _rows_of_unlisted(mix: Mapping[str, int] | None, filled: int) -> int | None:
    """A value that is usually listed, and was not, may only just have missed the list."""
    if mix is None:
        return None
    most = min(mix.values()) if len(mix) == MAX_CATEGORIES else FEWEST_VALUES - 1
    return min(most, filled - sum(mix.values()))


def _segments(batch: Profiled, per: Column, earlier: Sequence[Profile]) -> Iterator[Series]:
    listed = [_segments_in(profile, per.name) for profile in earlier]
    current = batch.segments({label for counts in listed for label in counts or ()})
    # With the batch's own among them, so that a new segment is measured at once.
    for label, (*before, _, own) in _by_label(batch, per, [*listed, batch.profile.segments], current).items():
        counts = [*before, own]
        first = next((at for at, rows in enumerate(counts) if rows), len(before))
        since_first = [_NEVER if rows is None or at < first else rows for at, rows in enumerate(counts)]
        yield Series("segment", per.name, since_first, label=label)


def _segments_in(profile: Profile, per: str) -> Mapping[str, int] | None:
    """From before ``per`` was set, the column's mix tells them, if it lists every value."""
    if profile.per == per and profile.sampled:
        return profile.segments
    column = profile.columns.get(per)
    if column is None or not column.mix or sum(column.mix.values()) < profile.sampled - column.nulls:
        return None
    scale = max(1, profile.rows / sample_size(len(profile.columns)))
    return {label: round(rows * scale) for label, rows in column.mix.items()}


def _by_label(
    batch: Profiled, column: Column, earlier: Sequence[Mapping[str, int] | None], current: Mapping[str, int]
) -> dict[str, list[int | None]]:
    """The counts of each value that earlier batches listed, the commonest first."""
    renewed = batch.labels.renewed(column, {label for counts in earlier for label in counts or ()}, current)
    blank = [None if counts is None else 0 for counts in earlier]
    found = {label: [*blank, current.get(label, 0)] for label in sorted(set(renewed.values()))}
    for at, counts in enumerate(earlier):
        for label, count in (counts or {}).items():
            found[renewed[label]][at] = count
    return dict(sorted(found.items(), key=lambda item: -sum(filter(None, item[1])))[:MAX_SEGMENTS])


def _shares(
    kind: MeasureKind, column: str, parts: Sequence[int | None], wholes: Sequence[int], label: str = ""
) -> Series:
    shares = [part / whole if part is not None and whole else _NEVER for part, whole in zip(parts, wholes, strict=True)]
    return Series(kind, column, shares, [0.5 / math.sqrt(whole) if whole else _NEVER for whole in wholes], label)


def _noise_of_size(profile: ColumnProfile | None, filled: int) -> float:
    if profile is None or profile.size is None:
        return _NEVER
    return profile.spread / math.sqrt(filled - (profile.zeros or 0))
