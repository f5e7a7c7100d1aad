"""From files to typed chunks, one at a time."""
