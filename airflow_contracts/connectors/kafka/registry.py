"""A schema registry that has Confluent's API."""

from dataclasses import dataclass
from typing import Any, Literal, Self
from uuid import UUID

from airflow_contracts.base.runtime import Runtime


@dataclass(frozen=True)
class WriterSchema:
    kind: Literal["AVRO", "JSON", "PROTOBUF"]
    avro: Any = None
    """For Avro, the schema as parsed JSON, with the named types of its references written in."""


class SchemaRegistry:
    @classmethod
    def open(cls, conn_id: str, runtime: Runtime) -> Self:
        raise NotImplementedError

    def writer_schema(self, schema_id: int | UUID) -> WriterSchema | None:
        """None if the registry says that it has no such schema. Any other trouble is a SourceError or a UsageError."""
        raise NotImplementedError
