"""Contracts in other tools' formats, both ways."""
