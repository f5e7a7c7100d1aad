"""Reaching a SQL database, for reading and for loading alike."""
