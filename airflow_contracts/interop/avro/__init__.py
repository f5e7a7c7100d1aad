"""Avro schemas."""

from airflow_contracts.interop.avro.exporter import export

__all__ = ["export"]
