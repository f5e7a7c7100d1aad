"""The fast path for JSON Lines: one regex splits all lines that have the same layout as an example line.

The pattern accepts only valid JSON with no nested value and no surrogate. Any other line is left to the real parser.
"""

import re

import polars as pl

from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.types.json import JSON_KINDS, JsonCells
from airflow_contracts.contract.types.series import VALUE, computed, null_unless

MAX_KEYS = 300

_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u(?:[0-9a-cA-Ce-fE-F][0-9a-fA-F]|[dD][0-7])[0-9a-fA-F]{2})*"'
_SCALAR = rf"{_STRING}|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false|null"
_MEMBER = re.compile(rf'([{{,] *")(([^",\\\x00-\x1f]*)" *: *)(?:{_SCALAR})')
_END = re.compile(r" *\}")


def tokens_like(example: str, lines: pl.Series) -> dict[str, pl.Series] | None:
    """For each key of the example, each line's value as it is written, or null where the line has another layout."""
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


def cells_of(tokens: pl.Series) -> JsonCells:
    # Comparing looks only at a text's first bytes, which is much quicker than searching it.
    is_text = VALUE < "#"
    is_word = VALUE > "a"
    kind = (
        pl.when(is_text)
        .then(pl.lit("text", JSON_KINDS))
        .when(~is_word)
        .then(pl.lit("a number", JSON_KINDS))
        .when(VALUE != "null")
        .then(pl.lit("true or false", JSON_KINDS))
    )
    kinds = computed(tokens, kind)
    text = null_unless(tokens, kinds.is_not_null())
    if (kinds == "text").any():
        text = text.str.strip_chars('"')
        if len(escaped := tokens.str.contains("\\", literal=True).arg_true()):
            text = text.scatter(escaped, tokens.gather(escaped).str.json_decode(pl.String))
    return JsonCells(text, kinds)
