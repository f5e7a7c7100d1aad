"""All that touches Great Expectations. Nothing outside this package imports it."""

import logging
import warnings

# Importing GX would otherwise put a page about its own internals into every task's log.
for _name in ("great_expectations._docs_decorators", "great_expectations.expectations.registry"):
    logging.getLogger(_name).setLevel(logging.ERROR)
# GX imports PySpark wherever that is installed. Only its Arrow interface is used, which needs no pandas.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
