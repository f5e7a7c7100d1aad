"""Reads the JSON of a Great Expectations suite, as GX 1.x or 0.18 writes it. It does not import GX."""

from airflow_contracts.interop.gx.importer import objects, recognises

__all__ = ["objects", "recognises"]
