"""Cells as they arrive, turned into exactly the promised type or into a fault. Nothing is rounded or guessed."""
