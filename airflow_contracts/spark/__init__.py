"""Runs the one judge on Spark's executors. Nothing else imports PySpark."""
