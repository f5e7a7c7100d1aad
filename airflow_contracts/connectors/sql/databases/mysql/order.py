"""Keeps a query's order when it becomes a subquery. MariaDB ignores its ORDER BY there, or shuffles long rows."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import sqlalchemy as sa

from airflow_contracts.connectors.sql.tokens import outer_tokens

_AFTER_THE_ORDER = ("LIMIT", "OFFSET", "FETCH", "FOR", "LOCK")
_COMPARES_WHOLE_ROWS = {"DISTINCT", "DISTINCTROW", "UNION", "EXCEPT", "INTERSECT"}


def with_outer_order(
    sql: str, names: Sequence[str], quoted: Callable[[str], str], try_out: Callable[[str], object]
) -> tuple[str, str]:
    """The query, with a column for each key that it does not select, and the ORDER BY for a query around it."""
    tokens = outer_tokens(sql, "mysql") if "order" in sql.lower() else []
    words = [token.token_type.name for token in tokens]
    if "ORDER_BY" not in words or "FROM" not in words:
        return sql, ""
    start = words.index("ORDER_BY")
    end = next((at for at in range(start, len(words)) if words[at] in _AFTER_THE_ORDER), len(words))
    separators = [start, *(at for at in range(start, end) if words[at] == "COMMA"), end]
    selected = {name.lower(): name for name in names} | {str(at): name for at, name in enumerate(names, 1)}
    as_written = []
    by_added_columns = []
    added = ""
    for before, after in pairwise(separators):
        direction = "DESC" if words[after - 1] == "DESC" else "ASC"
        stop = after - 1 if words[after - 1] in ("ASC", "DESC") else after
        name = selected.get(tokens[before + 1].text.lower()) if stop == before + 2 else None
        key = (
            quoted(name) if name else sql[tokens[before + 1].start : tokens[stop].start if stop < len(tokens) else None]
        )
        column = key if name else f"_contract_order{before}"
        added += "" if name else f", {key}\n AS {column} "
        as_written.append(f"{key}\n {direction}")
        by_added_columns.append(f"{column} {direction}")
    at = tokens[words.index("FROM")].start
    candidates = [(sql, as_written)]
    # A further column would make distinct rows of equal ones.
    if added and not _COMPARES_WHOLE_ROWS.intersection(token.text.upper() for token in tokens[:start]):
        candidates.insert(0, (sql[:at] + added + sql[at:], by_added_columns))
    for query, keys in candidates:
        order = f"ORDER BY {', '.join(keys)}"
        try:
            try_out(f"SELECT 1 FROM ({query}\n) AS batch WHERE FALSE {order}")  # noqa: S608
        except sa.exc.DBAPIError:
            continue
        return query, order
    return sql, ""  # its order is by a column that DISTINCT leaves out, and so is not defined
