"""SQL from templates of our own. Names are quoted and values are bound, so neither is ever in a template."""

from collections.abc import Sequence
from string import Formatter
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import NO_LINTING


class _Template(sa.ColumnElement[Any]):
    inherit_cache = False

    def __init__(self, template: str, parts: Sequence[Any]) -> None:
        self.template = template
        self.parts = parts


class _Statement(sa.Executable, sa.ClauseElement):
    inherit_cache = False

    def __init__(self, template: str, parts: Sequence[Any]) -> None:
        self.template = template
        self.parts = parts


def sql(template: str, *parts: Any) -> Any:
    """An expression in brackets, with ``{0}`` for the first part."""
    return _Template(f"({template})", parts)


def joined(separator: str, parts: Sequence[Any]) -> Any:
    return sql(separator.join(f"{{{number}}}" for number in range(len(parts))), *parts)


def listing(parts: Sequence[Any]) -> Any:
    """With commas, and no brackets."""
    return _Template(", ".join(f"{{{number}}}" for number in range(len(parts))), parts)


def any_of(conditions: Sequence[Any]) -> Any:
    possible = [condition for condition in conditions if not is_false(condition)]
    return joined(" OR ", possible) if possible else sql("FALSE")


def is_false(condition: Any) -> bool:
    return isinstance(condition, _Template) and condition.template == "(FALSE)"


def statement(template: str, *parts: Any) -> Any:
    """Its parts may also be tables and SELECTs."""
    return _Statement(template, parts)


def named(name: str) -> Any:
    """A column. It is always quoted, since SQLAlchemy does not know every database's reserved words."""
    return sa.column(sa.quoted_name(name, quote=True))


def labelled(value: Any, name: str) -> Any:
    return value.label(sa.quoted_name(name, quote=True))


def bound(value: object) -> Any:
    """With no type of SQLAlchemy's, so that the database reads it as what it is cast to."""
    return sa.bindparam(None, value, sa.types.NullType())


@compiles(_Template)
@compiles(_Statement)
def _compile(element: _Template | _Statement, compiler: Any, **options: Any) -> str:
    compiler.linting = NO_LINTING  # on MySQL it takes a join of three tables for a cross join
    within = options | {"within_columns_clause": False}
    pieces = []
    for text, number, _, _ in Formatter().parse(element.template):
        pieces.append(compiler.post_process_text(text))
        part = element.parts[int(number)] if number else None
        if isinstance(part, sa.TableClause):
            pieces.append(compiler.preparer.format_table(part))
        elif part is not None:
            pieces.append(compiler.process(part, **within))
    return "".join(pieces)
