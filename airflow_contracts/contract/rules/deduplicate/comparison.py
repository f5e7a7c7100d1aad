"""Compares a batch's digests with each other, and with those that are stored."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from airflow_contracts.contract.rules.deduplicate.digests import KEY, ROW
from airflow_contracts.contract.rules.deduplicate.keys import PublishedKeys

_JOINED_AT_ONCE = 500_000


@dataclass(frozen=True)
class Withdrawal:
    """Rows that a batch had published and a new check does not, of which other batches skipped copies."""

    rows: int
    batches: list[str]


def repeats_by_key(rows: pl.DataFrame, keys: PublishedKeys | None) -> pl.DataFrame:
    """Of the rows that are not new: ``index``, ``is_copy``, and the other ``batch`` that has the key, or null."""
    if keys is None:
        return _gathered([_copies_within(some, some.clear()) for (some,) in _in_slices(rows)])
    found = []
    stored = (keys.published_by_others(rows), keys.published_so_far(rows), keys.skipped_so_far(rows))
    for some, others, published, skipped in _in_slices(rows, *stored):
        met_before = pl.concat([published, skipped.join(others, ROW, "semi")])
        within = _copies_within(some, met_before)
        rest = some.join(within, "index", "anti")
        copies = rest.join(others.unique(ROW, keep="first"), ROW)
        changed = rest.join(copies, "index", "anti").join(others.unique(KEY, keep="first"), KEY)
        found += [within, _marked(copies, is_copy=True), _marked(changed, is_copy=False)]
    return _gathered(found)


def repeats_by_row(rows: pl.DataFrame, keys: PublishedKeys | None) -> pl.DataFrame:
    """The same without a key. Equal rows may both be real, so each published row excuses one copy."""
    if keys is None:
        return _gathered([])
    others = keys.published_by_others(rows)
    replaced = keys.replaced().join(others, KEY, "semi")
    received = pl.concat([others.join(replaced, KEY, "semi"), keys.skipped_by_others(replaced)])
    stored = (others, replaced, received, keys.published_so_far(rows), keys.skipped_so_far(rows))
    return _gathered([_excused(*frames) for frames in _in_slices(rows, *stored)])


def withdrawal(rows: pl.DataFrame, keys: PublishedKeys) -> Withdrawal:
    published = keys.replaced()
    if published.is_empty():
        return Withdrawal(0, [])
    lacking = []
    for some, replaced in _in_slices(rows, published):
        counts = _counted(replaced, "before").join(_counted(some, "now"), KEY, "left")
        lacking.append(counts.filter(pl.col("before") > pl.col("now").fill_null(0)).select(KEY))
    gone = pl.concat(lacking)
    relied_on = keys.skipped_by_others(gone).join(gone, KEY, "semi")
    return Withdrawal(relied_on.n_unique(KEY), sorted(relied_on["batch"].unique()))


def _copies_within(rows: pl.DataFrame, met_before: pl.DataFrame) -> pl.DataFrame:
    firsts = rows.unique(ROW, keep="first").join(met_before, ROW, "anti")
    return _marked(rows.join(firsts, "index", "anti").with_columns(batch=None), is_copy=True)


def _excused(
    rows: pl.DataFrame,
    others: pl.DataFrame,
    replaced: pl.DataFrame,
    received: pl.DataFrame,
    published: pl.DataFrame,
    skipped: pl.DataFrame,
) -> pl.DataFrame:
    counts = _counted(others, "by_others")
    most_received = _counted(received, "most_received", "batch").group_by(KEY).agg(pl.max("most_received"))
    own = (_counted(replaced, "replaced"), _counted(published, "published"), _counted(skipped, "skipped"))
    for more in (most_received, *own):
        counts = counts.join(more, KEY, "left").fill_null(0)
    # A batch that is checked again keeps the rows that others counted on. They published only their further copies.
    counted_on = pl.min_horizontal("replaced", pl.col("most_received") - pl.col("by_others"))
    first = (counted_on - pl.col("published")).clip(0)
    number = pl.int_range(pl.len()).over(KEY)
    copies = rows.with_columns(copy=number).join(counts, KEY).filter(pl.col("copy") >= first)
    paired = copies.with_columns(excuse=pl.col("copy") - first + pl.col("skipped"))
    return _marked(paired.join(others.with_columns(excuse=number), [*KEY, "excuse"]), is_copy=True)


def _counted(digests: pl.DataFrame, name: str, *also_by: str) -> pl.DataFrame:
    return digests.group_by(*KEY, *also_by).agg(pl.len().cast(pl.Int64).alias(name))


def _marked(rows: pl.DataFrame, *, is_copy: bool) -> pl.DataFrame:
    return rows.select("index", pl.col("batch").cast(pl.Categorical)).with_columns(is_copy=is_copy)


def _gathered(found: list[pl.DataFrame]) -> pl.DataFrame:
    none = pl.DataFrame(schema={"index": pl.UInt32, "batch": pl.Categorical, "is_copy": pl.Boolean})
    return pl.concat([none, *found]).sort("index")


def _in_slices(*frames: pl.DataFrame) -> Iterator[list[pl.DataFrame]]:
    """Equal keys are in the same slice. A join takes several times the memory of its frames."""
    slices = max(map(len, frames)) // _JOINED_AT_ONCE + 1
    for number in range(slices):
        yield [frame.filter(pl.col("low") % slices == number) for frame in frames]
