"""Judges a table inside its database. The worker does only what the database cannot do exactly."""
