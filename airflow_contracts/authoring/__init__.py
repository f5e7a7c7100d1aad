"""Tools for writing contracts: init, lint, diff and review."""
