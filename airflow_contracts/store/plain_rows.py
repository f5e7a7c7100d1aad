"""Takes apart many lines of a quarantine at once. It vouches only for rows with no escape and no nested value."""

from collections.abc import Mapping

import polars as pl

_NOT = r'^"\\\x00-\x1f'
# No text starts with a colon or ends in a comma, so those marks beside a quote are always JSON's own.
_TEXT = rf'"(?:[{_NOT}:,]|[{_NOT}:][{_NOT}]*[{_NOT},])?"'
_MEMBER = rf"{_TEXT}: ?(?:{_TEXT}|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false|null)"
_DATA = rf"\{{{_MEMBER}(?:, ?{_MEMBER})*\}}"
_ANY_TEXT = rf'"(?:[{_NOT}]|\\["\\/bfnrt]|\\u[0-9a-f]{{4}})*"'
_REASON = rf'\{{"rule": {_ANY_TEXT}, "kind": {_ANY_TEXT}, "message": {_ANY_TEXT}\}}'
_NUMBER = "[1-9][0-9]{0,17}"
_START = (
    rf'^\{{"row":(?<row>{_NUMBER})(?:,"file":(?<file>"(?:[{_NOT}]|\\u[0-9a-f]{{4}})*"))?'
    rf'(?:,"(?<unit>line|sheet_row|record)":(?<place>{_NUMBER}))?'
)
_END = rf',"reasons":\[{_REASON}(?:,{_REASON})*\](?:,"masked":\[{_ANY_TEXT}(?:, {_ANY_TEXT})*\])?\}}\n$'


def plain_rows(lines: list[bytes], repairs: Mapping[int, str]) -> pl.DataFrame:
    """The columns of a ``StoredRow`` that a line and its repair give, and the line's ``position``."""
    line = pl.col("line")
    halves = line.str.splitn(',"data":', 2).struct
    rows = (
        pl.Series("line", lines, pl.Binary)
        .to_frame()
        .with_row_index("position")
        .with_columns(line.cast(pl.String, strict=False))
        .filter(line.str.contains(f'{_START},"data":{_DATA}{_END}'))
        .select(
            "position",
            start=halves[0].str.extract_groups(_START),
            data=_spaced(halves[1].str.splitn(',"reasons":[', 2).struct[0]),
        )
        .unnest("start")
        .with_columns(pl.col("row", "place").cast(pl.Int64), pl.col("file").fill_null("null"), is_plain=True)
    )
    if not repairs:
        return rows
    repair = pl.col("repair")
    return (
        rows.with_columns(repair=pl.Series(list(map(repairs.get, rows["row"])), dtype=pl.String))
        .filter(repair.is_null() | (repair.str.contains(f"^{_DATA}$") & (repair == _spaced(repair))))
        .with_columns(data=repair.fill_null(pl.col("data")), is_repaired=repair.is_not_null())
    )


def _spaced(data: pl.Expr) -> pl.Expr:
    """As ``written`` spaces it."""
    return data.str.replace_all('": ?', '": ').str.replace_all(',"', ', "', literal=True)
