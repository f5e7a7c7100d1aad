"""How a DAG author names a batch. Imported when a DAG is parsed, so it only holds arguments."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Protocol, TypeAlias, runtime_checkable

from airflow_contracts.base.secrets import connection_name, without_secrets


@runtime_checkable
class StoragePath(Protocol):
    """A path that brings its own fsspec file system, such as a ``UPath`` or an ``ObjectStoragePath``."""

    @property
    def fs(self) -> Any: ...
    @property
    def path(self) -> str: ...


PathOrUrl: TypeAlias = str | PathLike[str] | StoragePath


class Spec:
    """Names one source. A subclass is a dataclass, with a line in ``connectors/registry.py``."""

    template_fields: ClassVar[tuple[str, ...]] = ()

    @property
    def address(self) -> str:
        """For reports and alerts. It holds no secret."""
        raise NotImplementedError


@dataclass(kw_only=True)
class Versioned(Spec):
    """A spec that may name a Delta or Iceberg table.

    :param version: Delta's version, or Iceberg's snapshot id, branch or tag. By default, the newest.
    :param where: Chooses rows, as in ``day = :day``.
    :param parameters: Values for ``:name`` in ``where``.
    """

    template_fields: ClassVar[tuple[str, ...]] = ("version", "where", "parameters")

    version: int | str | None = None
    where: str | None = None
    parameters: dict[str, Any] | None = None

    @property
    def table_options(self) -> list[str]:
        """The names of those that are given."""
        return [name for name in Versioned.template_fields if getattr(self, name) is not None]

    @property
    def chosen_rows(self) -> str:
        """The end of the address of some of a table's rows."""
        return "" if self.where is None else f"#where-{_digest(self.where, self.parameters)}"


@dataclass
class File(Versioned):
    """A file, folder or glob, or a Delta or Iceberg table, with options for opening it.

    :param conn_id: The Airflow connection that opens the path.
    :param format: ``csv``, ``jsonl``, ``json``, ``parquet``, ``avro`` or ``xlsx``, where the name does not tell.
    :param sheet: A workbook's sheet. By default, the one that has the contract's columns.
    :param ready: A file that the producer writes last, such as ``_SUCCESS``: a name in the source's folder, or a path.
    """

    template_fields: ClassVar[tuple[str, ...]] = ("path", "conn_id", "sheet", "ready", *Versioned.template_fields)

    path: PathOrUrl
    conn_id: str | None = None
    format: str | None = None
    sheet: str | None = None
    ready: str | None = None

    @property
    def address(self) -> str:
        return without_secrets(str(self.path))


@dataclass(kw_only=True)
class InDatabase(Spec):
    """A spec that may name rows of a SQL database.

    :param in_place: Have the database judge the rows, and keep the good ones there, as ``accepted_table``.
    :param work_schema: Where that makes its tables. By default the table's own schema, or else the connection's.
    """

    template_fields: ClassVar[tuple[str, ...]] = ("conn_id", "work_schema")

    in_place: bool = False
    work_schema: str | None = None


@dataclass
class Table(Versioned, InDatabase):
    """A table or a view.

    :param name: ``name`` or ``schema.name``, in the database's own letter case.
    :param conn_id: An Airflow SQL, Spark or Iceberg connection. Outside Airflow, a SQLAlchemy URL, or
        ``iceberg://NAME`` for a catalog in pyiceberg's own configuration.
    """

    template_fields: ClassVar[tuple[str, ...]] = ("name", *InDatabase.template_fields, *Versioned.template_fields)

    name: str
    conn_id: str

    @property
    def address(self) -> str:
        return f"{connection_name(self.conn_id)}/{self.name}{self.chosen_rows}"


@dataclass
class Query(InDatabase):
    """The rows of one SELECT.

    :param conn_id: As for a Table.
    :param parameters: Values for ``:name`` in the SQL. Unlike a template in the SQL itself, they are never run.
    """

    template_fields: ClassVar[tuple[str, ...]] = ("sql", "parameters", *InDatabase.template_fields)

    sql: str
    conn_id: str
    parameters: dict[str, Any] | None = None

    @property
    def address(self) -> str:
        return f"{connection_name(self.conn_id)}/query-{_digest(self.sql, self.parameters)}"


@dataclass
class Topic(Spec):
    """The messages of a Kafka topic that have arrived since the last batch.

    :param conn_id: An Airflow Kafka connection. Outside Airflow, ``kafka://host:port``.
    :param registry_conn_id: An Airflow HTTP connection to the schema registry. Outside Airflow, its URL.
    :param avro_schema: The path of the writer's ``.avsc`` file, for Avro that has no framing.
    :param dead_letter: Also send bad messages to ``dlq.<name>.schema`` or ``dlq.<name>.business``.
    :param max_messages: The most that one batch takes.
    :param group: The consumer group, by default ``airflow-contracts.<contract>``. A new one starts at the beginning.
    """

    template_fields: ClassVar[tuple[str, ...]] = ("name", "conn_id", "registry_conn_id", "avro_schema", "group")

    name: str
    conn_id: str
    registry_conn_id: str | None = None
    avro_schema: str | None = None
    dead_letter: bool = False
    max_messages: int = 5_000_000
    group: str | None = None

    @property
    def address(self) -> str:
        return f"{connection_name(self.conn_id)}/{self.name}"

    def group_of(self, contract: str) -> str:
        return self.group or f"airflow-contracts.{contract}"


def _digest(sql: str, parameters: dict[str, Any] | None) -> str:
    """SQL is named by a hash, since it may hold personal values."""
    return hashlib.sha256(repr((sql, parameters)).encode(errors="replace")).hexdigest()[:12]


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
Files: TypeAlias = PathOrUrl | File | Sequence[PathOrUrl | File]
Source: TypeAlias = Files | Spec


def as_files(source: Files) -> list[File]:
    parts = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    return [part if isinstance(part, File) else File(part) for part in parts]


def parts_of(source: Source) -> Sequence[Spec]:
    return [source] if isinstance(source, Spec) else as_files(source)
