"""A table that is judged where it is: its work tables, and the SQL that types its cells."""
