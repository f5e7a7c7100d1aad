"""Runs the rules through Great Expectations. Nothing else imports it, and nothing here touches source or store."""
