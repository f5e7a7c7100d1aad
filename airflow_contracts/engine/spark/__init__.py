"""Runs the one judge on Spark's executors."""
