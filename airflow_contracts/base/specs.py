"""How a DAG author names a batch. Imported when a DAG is parsed, so it only holds arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Protocol, TypeAlias, runtime_checkable


@runtime_checkable
class StoragePath(Protocol):
    """A path that brings its own fsspec file system, such as a ``UPath`` or an ``ObjectStoragePath``."""

    @property
    def fs(self) -> Any: ...
    @property
    def path(self) -> str: ...


Place: TypeAlias = str | PathLike[str] | StoragePath


@dataclass
class File:
    """A file, folder or glob, with what its path cannot say.

    :param conn_id: The Airflow connection that opens the path.
    :param format: ``csv``, ``jsonl``, ``json``, ``parquet`` or ``xlsx``, where the name does not tell.
    :param sheet: A workbook's sheet. By default, the one that has the contract's columns.
    :param ready: A file that the producer writes last, such as ``_SUCCESS``: a name in the source's folder, or a path.
    """

    template_fields: ClassVar[tuple[str, ...]] = ("path", "conn_id", "sheet", "ready")

    path: Place
    conn_id: str | None = None
    format: str | None = None
    sheet: str | None = None
    ready: str | None = None


@dataclass
class Table:
    """A table or a view.

    :param name: ``name`` or ``schema.name``, in the database's own letter case.
    :param conn_id: An Airflow SQL or Spark connection. Outside Airflow, a SQLAlchemy URL.
    """

    template_fields: ClassVar[tuple[str, ...]] = ("name", "conn_id")

    name: str
    conn_id: str


@dataclass
class Query:
    """The rows of one SELECT.

    :param conn_id: As for a Table.
    :param parameters: Values for ``:name`` in the SQL. Unlike a template in the SQL itself, they are never run.
    """

    template_fields: ClassVar[tuple[str, ...]] = ("sql", "conn_id", "parameters")

    sql: str
    conn_id: str
    parameters: dict[str, Any] | None = None


@dataclass(frozen=True, repr=False, eq=False)
class InMemory:
    """Keeps the rows that another task returned out of what Airflow logs and shows of a task's arguments."""

    rows: Any

    def __repr__(self) -> str:
        return f"<{type(self.rows).__name__}>"


def is_in_memory(source: object) -> bool:
    """A DataFrame, an Arrow table or a list of dictionaries. It imports none of their libraries."""
    if isinstance(source, list | tuple):
        return any(isinstance(item, Mapping) for item in source[:1])
    return type(source).__module__.partition(".")[0] in ("polars", "pyarrow") or hasattr(type(source), "iloc")


Relation: TypeAlias = Table | Query
Files: TypeAlias = Place | File | Sequence[Place | File]
Source: TypeAlias = Files | Relation


def as_files(source: Files) -> list[File]:
    parts = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    return [part if isinstance(part, File) else File(part) for part in parts]


def parts_of(source: Source) -> Sequence[File | Relation]:
    return [source] if isinstance(source, Relation) else as_files(source)
