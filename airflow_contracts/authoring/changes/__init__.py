"""A contract over time: what a change of it means, and what it still lacks."""
