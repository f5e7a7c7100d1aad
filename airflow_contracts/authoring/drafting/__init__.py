"""Drafts a contract from a sample of its data."""
