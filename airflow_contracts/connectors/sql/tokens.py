"""The outline of a user's SQL. It is split into words, and never parsed, since only its database knows all of it."""

from typing import Any

from airflow_contracts.base.errors import UsageError

_FIRST_WORDS = ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "PIVOT", "UNPIVOT", "SUMMARIZE", "L_PAREN")


def outer_tokens(sql: str, syntax: str) -> list[Any]:
    """sqlglot's tokens outside brackets, and each opening bracket. Empty if it cannot tell."""
    import sqlglot  # noqa: PLC0415 - slow to import, and a plain table does not need it

    try:
        tokens = sqlglot.tokenize(sql, syntax)
    except sqlglot.TokenError:
        return []
    outer = []
    depth = 0
    for token in tokens:
        word = token.token_type.name
        if word == "SEMICOLON":
            depth = 0
        if depth <= 0:
            outer.append(token)
        depth += (word == "L_PAREN") - (word == "R_PAREN")
    return outer


def confirm_one_select(sql: str, syntax: str) -> None:
    """A second statement could end the read-only transaction, and some statements write from within one."""
    words = [token.token_type.name for token in outer_tokens(sql, syntax)]
    while words[-1:] == ["SEMICOLON"]:
        words.pop()
    if words and (words[0] not in _FIRST_WORDS or "SEMICOLON" in words or "R_PAREN" in words):
        raise UsageError("A source is one SELECT, with matching brackets. Run any other statement in an earlier task.")
