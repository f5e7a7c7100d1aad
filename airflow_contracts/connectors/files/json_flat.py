"""The fast path for JSON Lines: one regex splits all lines that have the same layout as an example line.

The pattern accepts only valid JSON with no nested value and no surrogate. Any other line is left to the real parser.
"""

import re

import polars as pl

from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.json_split import NUMBER_OR_WORD, STRING
from airflow_contracts.contract.types.series import null_unless

MAX_KEYS = 300
_MAX_EXAMPLE_BYTES = 100_000
"""Python takes over 200 bytes to match each character of a text, and Polars refuses a pattern with very long keys."""

_SCALAR = f"{STRING}|{NUMBER_OR_WORD}"
_MEMBER = re.compile(rf'([{{,] *")(([^",\\\x00-\x1f]*)" *: *)(?:{_SCALAR})')
_END = re.compile(r" *\}")


def tokens_like(example: str, lines: pl.Series) -> dict[str, pl.Series] | None:
    """For each key of the example, each line's value as it is written, or null where the line has another layout."""
    if len(example.encode()) > _MAX_EXAMPLE_BYTES:
        return None
    members = []
    at = 0
    while (member := _MEMBER.match(example, at)) and member[1].startswith("," if at else "{"):
        members.append(member)
        at = member.end()
    names = [member[3].strip() for member in members]
    end = example[at:]
    separator, *others = {member[1] for member in members[1:]} or {',"'}
    if others or not (0 < len(names) <= MAX_KEYS and _END.fullmatch(end)) or len(set(map(folded, names))) < len(names):
        return None
    pattern = "".join(f"{pl.escape_regex(member[1] + member[2])}(?:{_SCALAR})" for member in members)
    # Splitting is far quicker than capturing. A text that ends like a separator gives a piece too many.
    pieces = null_unless(lines, lines.str.contains(f"^{pattern}{pl.escape_regex(end)}$")).str.split_exact(
        separator, len(names)
    )
    *tokens, surplus = (piece.alias("") for piece in pieces.struct.unnest())
    tokens[0] = tokens[0].str.strip_prefix(members[0][1])
    tokens[-1] = tokens[-1].str.strip_suffix(end)
    tokens = [token.str.strip_prefix(member[2]) for token, member in zip(tokens, members, strict=True)]
    if surplus.null_count() < len(lines):
        tokens = [null_unless(token, surplus.is_null()) for token in tokens]
    return dict(zip(names, tokens, strict=True))
