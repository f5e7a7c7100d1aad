"""A contract and its subject in a schema registry."""
