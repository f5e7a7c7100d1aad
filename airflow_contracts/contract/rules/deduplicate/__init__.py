"""Rows that were delivered before: in this batch, or in another that published them."""
