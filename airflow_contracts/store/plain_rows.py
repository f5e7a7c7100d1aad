"""Takes apart many lines of a quarantine at once. It vouches only for rows with no escape and no nested value."""

from collections.abc import Mapping, Sequence

import polars as pl

from airflow_contracts.contract.types.json import written
from airflow_contracts.contract.types.json_split import NUMBER_OR_WORD
from airflow_contracts.contract.types.series import as_utf8

_NOT = r'^"\\\x00-\x1f'
# No text starts with a colon or ends in a comma, so those marks beside a quote are always JSON's own.
_TEXT = rf'"(?:[{_NOT}:,]|[{_NOT}:][{_NOT}]*[{_NOT},])?"'
_VALUE = f"(?:{_TEXT}|{NUMBER_OR_WORD})"
_MEMBER = f"{_TEXT}: ?{_VALUE}"
_DATA = rf"\{{{_MEMBER}(?:, ?{_MEMBER})*\}}"
_ANY_TEXT = rf'"(?:[{_NOT}]|\\["\\/bfnrt]|\\u[0-9a-f]{{4}})*"'
_REASON = rf'\{{"rule": {_ANY_TEXT}, "kind": {_ANY_TEXT}, "message": {_ANY_TEXT}\}}'
_NUMBER = "[1-9][0-9]{0,17}"
_START = (
    rf'^\{{"row":(?<row>{_NUMBER})(?:,"file":(?<file>"(?:[{_NOT}]|\\u[0-9a-f]{{4}})*"))?'
    rf'(?:,"(?<unit>line|sheet_row|record)":(?<place>{_NUMBER}))?'
)
_END = rf',"reasons":\[{_REASON}(?:,{_REASON})*\](?:,"masked":\[{_ANY_TEXT}(?:, {_ANY_TEXT})*\])?\}}\n$'
_LINE = pl.col("line")
_MAX_PATTERN = 50_000
"""Polars refuses a pattern that is much longer."""


def plain_rows(lines: list[bytes], repairs: Mapping[int, str]) -> pl.DataFrame:
    """The columns of a ``StoredRow`` that a line and its repair give, and the line's ``position``."""
    halves = pl.col("halves").struct
    rows = (
        _numbered(lines)
        .filter(_LINE.str.contains(f'{_START},"data":{_DATA}{_END}'))
        .select("position", halves=_LINE.str.splitn(',"data":', 2))
        .select(
            "position",
            start=halves[0].str.extract_groups(_START),
            data=halves[1].str.splitn(',"reasons":[', 2).struct[0],
        )
        .unnest("start")
        .with_columns(pl.col("row", "place").cast(pl.Int64), pl.col("file").fill_null("null"))
    )
    if not repairs:
        return rows
    repair = pl.col("repair")
    return (
        rows.with_columns(repair=pl.Series(list(map(repairs.get, rows["row"])), dtype=pl.String))
        .filter(repair.is_null() | repair.str.contains(f"^{_DATA}$"))
        .with_columns(data=repair.fill_null(pl.col("data")), is_repaired=repair.is_not_null())
    )


def without_known_keys(lines: list[bytes], keys: Sequence[str], repairs: Mapping[int, str]) -> list[bytes]:
    """Leaves out the plain rows that have just these keys, and no repair."""
    members = [f"{pl.escape_regex(written(key))}: ?{_VALUE}" for key in keys]
    if not members or sum(map(len, members)) > _MAX_PATTERN:
        return lines
    is_known = _LINE.str.contains(rf'{_START},"data":\{{{", ?".join(members)}\}}')
    if repairs:
        repaired = pl.Series(list(repairs), dtype=pl.Int64)
        is_known &= ~_LINE.str.extract(f":({_NUMBER})").cast(pl.Int64).is_in(repaired.implode())
    return [lines[at] for at in _numbered(lines).filter(~is_known.fill_null(False))["position"]]


def layout_of(data: pl.Expr) -> pl.Expr:
    """Equal only for objects with the same keys, and for most plain ones that have."""
    is_plain = data.str.contains(f"^{_DATA}$")
    return pl.when(is_plain).then(data.str.replace_all(r'": ?(?:"[^"]*"|[^,}]*)', '"')).otherwise(data)


def _numbered(lines: list[bytes]) -> pl.DataFrame:
    """A line that is not UTF-8 is null."""
    return as_utf8(pl.Series("line", lines, pl.Binary)).to_frame().with_row_index("position")
