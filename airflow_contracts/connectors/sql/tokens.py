"""The outline of a user's SQL. It is split into words, and never parsed, since only its database knows all of it."""

from airflow_contracts.base.errors import UsageError

_FIRST_WORDS = ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "PIVOT", "UNPIVOT", "SUMMARIZE", "L_PAREN")


def outer_words(sql: str, syntax: str) -> list[str]:
    """sqlglot's names for the tokens outside brackets, and for each opening bracket. Empty if it cannot tell."""
    import sqlglot  # noqa: PLC0415 - slow to import, and a plain table does not need it

    try:
        tokens = sqlglot.tokenize(sql, syntax)
    except sqlglot.TokenError:
        return []
    words = []
    depth = 0
    for word in (token.token_type.name for token in tokens):
        if word == "SEMICOLON":
            depth = 0
        if depth <= 0:
            words.append(word)
        depth += (word == "L_PAREN") - (word == "R_PAREN")
    return words


def confirm_one_select(sql: str, syntax: str) -> None:
    """A second statement could end the read-only transaction, and some statements write from within one."""
    words = outer_words(sql, syntax)
    while words[-1:] == ["SEMICOLON"]:
        words.pop()
    if words and (words[0] not in _FIRST_WORDS or "SEMICOLON" in words or "R_PAREN" in words):
        raise UsageError("A source is one SELECT, with matching brackets. Run any other statement in an earlier task.")
