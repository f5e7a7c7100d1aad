"""Runs the rules through Great Expectations. Nothing else imports it, and nothing here touches source or store."""

import logging

# Importing GX would otherwise put a page about its own documentation into every task's log.
logging.getLogger("great_expectations._docs_decorators").setLevel(logging.WARNING)
