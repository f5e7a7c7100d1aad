"""The Open Data Contract Standard, 3.0 to 3.2, both ways."""

from airflow_contracts.interop.odcs.exporter import export
from airflow_contracts.interop.odcs.importer import objects, recognises

__all__ = ["export", "objects", "recognises"]
