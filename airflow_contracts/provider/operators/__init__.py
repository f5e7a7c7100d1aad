"""Operators resolve their arguments, call the core, and turn its report into task state."""
