"""Reads the YAML or JSON of a Pandera schema. It does not import Pandera."""

from airflow_contracts.interop.pandera.importer import objects, recognises

__all__ = ["objects", "recognises"]
