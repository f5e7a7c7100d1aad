"""Rows that go on together or not at all, and checks on each such group."""
