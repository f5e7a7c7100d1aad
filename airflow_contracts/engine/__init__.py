"""Runs the rules through Great Expectations. Nothing else imports it, and nothing here touches source or store."""

import logging

# Importing GX would otherwise put a page about its own internals into every task's log.
for _name in ("great_expectations._docs_decorators", "great_expectations.expectations.registry"):
    logging.getLogger(_name).setLevel(logging.ERROR)
