"""Runs a contract's rules over a snapshot, into a sink."""
