"""Reads the Data Contract Specification, 0.9 to 1.2, which came before ODCS. It uses the ODCS importer's parts."""

from airflow_contracts.interop.datacontract.importer import objects, recognises

__all__ = ["objects", "recognises"]
