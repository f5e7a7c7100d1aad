"""Loads a batch's accepted rows into a table, exactly once."""
