"""Opens each kind of source as a snapshot, and reads it as typed chunks."""
