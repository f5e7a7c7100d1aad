"""One batch's way through ``deduplicate``: a first pass makes its digests, and the second is told what they showed."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from airflow_contracts.base.wording import counted, listed
from airflow_contracts.contract.rules.deduplicate.comparison import repeats_by_key, repeats_by_row, withdrawal
from airflow_contracts.contract.rules.deduplicate.digests import DIGESTS, ROW, Digester
from airflow_contracts.contract.rules.deduplicate.keys import PublishedKeys
from airflow_contracts.contract.rules.state import HISTORY, NO_RECORDS, Broken, ChunkRows, Outcome, RuleState, Skipped
from airflow_contracts.contract.types.cells import no_positions
from airflow_contracts.contract.types.series import all_but

_NO_STORE = Outcome("not_run", "There is no store, so the batch was compared with no other")
_BATCHES_NAMED = 3


class Deduplication(RuleState):
    def __init__(self, digester: Digester, keys: PublishedKeys | None) -> None:
        self._digester = digester
        self._keys = keys
        self._previewed = [pl.DataFrame(schema={**DIGESTS, "has_key": pl.Boolean, "is_whole": pl.Boolean})]
        self._has_new_rows = False
        self._bad_rows = [no_positions()]
        self._copied_from: Counter[str] = Counter()

    def preview(self, rows: ChunkRows) -> None:
        if not rows.is_settled:  # the store has their digests
            self._previewed.append(self._digester.digests(rows))

    def see(self, rows: ChunkRows) -> Broken:
        changed = self._repeats_in(rows).filter(~pl.col("is_copy"))
        return Broken(changed["index"].alias(""), HISTORY, ('the batch "' + changed["batch"] + '" has it').alias(""))

    def skipped(self, rows: ChunkRows) -> Skipped:
        copies = self._repeats_in(rows).filter("is_copy")
        return Skipped(copies["index"].alias(""), copies["batch"].alias(""))

    def see_split(self, rows: ChunkRows, bad: pl.Series) -> None:
        skipped = self.skipped(rows)
        is_published = all_but(pl.concat([bad, skipped.positions]), rows.size)
        self._bad_rows.append(bad + rows.start)
        self._has_new_rows |= is_published.any()
        # In the order of the rows, which decides among batches with as many copies.
        batches = skipped.batches.drop_nulls()
        self._copied_from.update(dict(zip(batches.unique(maintain_order=True), batches.unique_counts(), strict=True)))
        digests = self._digests.slice(rows.start, rows.size).lazy()
        if self._keys and is_published.any():
            self._keys.take("published", digests.filter(is_published).filter("has_key").select(ROW))
        if self._keys and len(skipped.of_other_batches):
            self._keys.take("skipped", digests.filter(~all_but(skipped.of_other_batches, rows.size)).select(ROW))

    def new_rows(self, total: int) -> Outcome:
        if self._keys is None:
            return _NO_STORE
        if not total:
            return NO_RECORDS
        copies = self._copied_from.total()
        if not copies:
            return Outcome("passed", f"No row was published before{self._not_compared}", HISTORY)
        by = _batches([batch for batch, _ in self._copied_from.most_common()])
        found = f"{counted(copies, 'row was', 'rows were')} published before, by {by}"
        if self._has_new_rows:
            return Outcome("passed", found + self._not_compared, HISTORY)
        return Outcome("failed", f"The batch has no new good row: {found}", HISTORY)

    def recheck(self) -> Outcome:
        if self._keys is None:
            return _NO_STORE
        gone = withdrawal(
            self._digests.filter("has_key", all_but(pl.concat(self._bad_rows), len(self._digests))), self._keys
        )
        if gone.rows:
            message = (
                f"This check lacks or quarantines {counted(gone.rows, 'row')} that the batch had published, and that "
                f"{_batches(gone.batches)} skipped as copies. Release it, and then check those again, so that their "
                "copies are published"
            )
            return Outcome("failed", message, HISTORY)
        if others := self._keys.unverifiable():
            message = (
                f"This batch shares skipped rows with {_batches(others)}, and their keys have expired, so checking it "
                "again could lose or double them. Release it if that is right, or else discard it"
            )
            return Outcome("failed", message, HISTORY)
        return Outcome("passed", "Checking the batch again, if it was, loses and doubles no row", HISTORY)

    @property
    def _not_compared(self) -> str:
        gone = self._keys.uncompared if self._keys else ()
        return f". Not fully compared with {_batches(gone)}, whose keys or rows are gone" if gone else ""

    @cached_property
    def _digests(self) -> pl.DataFrame:
        digests = pl.concat(self._previewed, rechunk=False).with_row_index()
        self._previewed = []
        return digests

    @cached_property
    def _repeats(self) -> pl.DataFrame:
        """A row with a mistyped cell is left to ``type``, since it may yet turn out to be a copy."""
        compare = repeats_by_key if self._digester.key else repeats_by_row
        return compare(self._digests.filter("is_whole").select("index", *ROW), self._keys)

    def _repeats_in(self, rows: ChunkRows) -> pl.DataFrame:
        """Its ``index`` has positions in the chunk."""
        first = self._repeats["index"].search_sorted(rows.start)
        end = self._repeats["index"].search_sorted(rows.start + rows.size)
        return self._repeats[first:end].with_columns(pl.col("index") - rows.start, pl.col("batch").cast(pl.String))


def _batches(ids: Sequence[str]) -> str:
    quoted = listed([f'"{batch}"' for batch in ids], _BATCHES_NAMED)
    return f"the batch {quoted}" if len(ids) == 1 else f"the batches {quoted}"
