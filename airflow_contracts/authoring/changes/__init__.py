"""Compares two versions of a contract: what changed, and whether it is compatible."""
