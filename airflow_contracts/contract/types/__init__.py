"""Cells as they arrive, turned into exactly the promised type or marked as mistyped. Nothing is rounded or guessed."""
