"""BigQuery. Written from its documentation, and never run on the real thing."""
