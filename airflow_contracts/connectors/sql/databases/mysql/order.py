"""Keeps a query's order when it becomes a subquery. MariaDB ignores its ORDER BY there, or shuffles long rows."""

from collections.abc import Sequence
from itertools import pairwise

from airflow_contracts.connectors.sql.tokens import outer_tokens

_AFTER_THE_ORDER = ("LIMIT", "OFFSET", "FETCH", "FOR", "LOCK")


def with_sort_keys(sql: str, names: Sequence[str]) -> tuple[str, list[tuple[str, str]]]:
    """The query with a column for each key of its ORDER BY, and those columns' names and directions."""
    tokens = outer_tokens(sql, "mysql") if "order" in sql.lower() else []
    words = [token.token_type.name for token in tokens]
    if "ORDER_BY" not in words or "FROM" not in words:
        return sql, []
    start = words.index("ORDER_BY")
    end = next((at for at in range(start, len(words)) if words[at] in _AFTER_THE_ORDER), len(words))
    separators = [start, *(at for at in range(start, end) if words[at] == "COMMA"), end]
    selected = {name.lower(): name for name in names} | {str(at): name for at, name in enumerate(names, 1)}
    order: list[tuple[str, str]] = []
    added = ""
    for before, after in pairwise(separators):
        direction = "DESC" if words[after - 1] == "DESC" else "ASC"
        stop = after - 1 if words[after - 1] in ("ASC", "DESC") else after
        name = selected.get(tokens[before + 1].text.lower()) if stop == before + 2 else None
        if name is None:
            name = f"_contract_order{len(order)}"
            added += (
                f", {sql[tokens[before + 1].start : tokens[stop].start if stop < len(tokens) else None]}\n AS {name} "
            )
        order.append((name, direction))
    at = tokens[words.index("FROM")].start
    return sql[:at] + added + sql[at:], order
