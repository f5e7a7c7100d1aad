"""Orders the steps of a check, a replay, a release, a load and a look at freshness."""
