"""Interpreter settings that make a check faster. They affect the whole process, so only entry points apply them."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_SWITCH_SECONDS = 0.0002
"""Our threads mostly run native code. Between calls, each would otherwise wait 5 ms for the interpreter."""
_NEW_OBJECTS = 50_000
"""Importing GX makes a million objects and no garbage, which the collector would go over again and again."""


@contextmanager
def tuned_interpreter() -> Iterator[None]:
    interval = sys.getswitchinterval()
    thresholds = gc.get_threshold()
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(_NEW_OBJECTS, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval)
