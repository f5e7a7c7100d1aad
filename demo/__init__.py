"""A local Airflow and inbox, for `make demo` and for the tests."""
