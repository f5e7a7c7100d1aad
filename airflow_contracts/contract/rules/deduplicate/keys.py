"""What the rule asks of the store, which has the keys of each step that published."""

from collections.abc import Sequence
from typing import Literal, Protocol, TypeAlias

import polars as pl

Fate: TypeAlias = Literal["published", "skipped"]


class PublishedKeys(Protocol):
    """Each frame has the columns of ``DIGESTS``, and a row for each row of data.

    An answer has at least the keys that were asked for. ``skipped`` is always as a copy of another batch's row.
    """

    @property
    def secret(self) -> str: ...

    @property
    def uncompared(self) -> Sequence[str]:
        """The batches within the span that published rows whose keys are no longer known."""

    def unverifiable(self) -> Sequence[str]:
        """The batches that skipped rows of this one's earlier check, or it of theirs, where the keys are not known."""

    def published_by_others(self, keys: pl.DataFrame) -> pl.DataFrame:
        """With a column ``batch``."""

    def skipped_by_others(self, keys: pl.DataFrame) -> pl.DataFrame:
        """With a column ``batch``. Of the batches that skipped any row of this one."""

    def published_so_far(self, keys: pl.DataFrame) -> pl.DataFrame:
        """By this check's earlier steps."""

    def skipped_so_far(self, keys: pl.DataFrame) -> pl.DataFrame: ...

    def replaced(self) -> pl.DataFrame:
        """All that the batch had published before this check."""

    def take(self, fate: Fate, digests: pl.LazyFrame) -> None:
        """To be stored if this step publishes. They are lazy, so that no second copy of them waits in memory."""
