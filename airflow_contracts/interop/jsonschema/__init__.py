"""JSON Schema: draft 4 to 2020-12 in, and draft-07 out."""

from airflow_contracts.interop.jsonschema.exporter import export
from airflow_contracts.interop.jsonschema.importer import is_fragment, objects, recognises

__all__ = ["export", "is_fragment", "objects", "recognises"]
