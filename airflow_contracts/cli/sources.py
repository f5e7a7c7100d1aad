"""From the options that name a source to its spec."""

from typing import Any

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.specs import File, Query, Source, Table, Topic

_ONE_SOURCE = "Name one source: files, or --table, --query or --topic with its --conn-id."


def topic_of(name: str | None, conn_id: str | None, **options: Any) -> Topic | None:
    given = {option: value for option, value in options.items() if value is not None and value is not False}
    if not name and given:
        raise UsageError(f"--{next(iter(given)).replace('_', '-')} is for a --topic.")
    if name and not conn_id:
        raise UsageError(_ONE_SOURCE)
    return Topic(name, conn_id, **given) if name and conn_id else None


def source_of(
    paths: list[str] | None,
    conn_id: str | None,
    *,
    table: str | None,
    query: str | None,
    file_format: str | None,
    sheet: str | None,
    version: str | None = None,
    where: str | None = None,
    topic: Topic | None = None,
) -> Source:
    if [bool(paths), bool(table), bool(query), bool(topic)].count(True) != 1 or not (paths or conn_id):
        raise UsageError(_ONE_SOURCE)
    if topic and (file_format or sheet or version or where):
        raise UsageError("--format, --sheet, --table-version and --where are not for a topic. Leave them out.")
    if topic:
        return topic
    if paths:
        return [File(path, conn_id, file_format, sheet, version=version, where=where) for path in paths]
    if table:
        return Table(table, str(conn_id), version=version, where=where)
    if version is not None or where is not None:
        raise UsageError("--table-version and --where are for a table. Put that in the query.")
    return Query(str(query), str(conn_id))
