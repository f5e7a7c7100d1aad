"""AsyncAPI messages, both ways."""

from airflow_contracts.interop.asyncapi.exporter import export
from airflow_contracts.interop.asyncapi.importer import objects, recognises

__all__ = ["export", "objects", "recognises"]
