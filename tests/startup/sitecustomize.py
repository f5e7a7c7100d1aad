"""Python imports this in each process that a test starts. Airflow starts a third sooner if it collects less garbage."""

import atexit
import gc
import sys

if sys.orig_argv[1:3] == ["-m", "airflow"]:
    gc.set_threshold(100_000, 20, 20)
    atexit.register(gc.freeze)
