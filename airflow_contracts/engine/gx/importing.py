"""Imports all of GX, in half the time of an ``import`` statement."""

import sys
import threading
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_SELDOM_USED = ("scipy.stats", "altair")
"""GX imports these for tests of distribution, and their charts. They are imported if one of those ever runs."""
_FRAME_SLOTS = 40_000
_ONE_AT_A_TIME = threading.Lock()
"""GX's modules import each other in circles, which two threads cannot both follow."""


class _StandIn(ModuleType):
    """importlib's LazyLoader will not do, since an ``import`` statement sets it off."""

    def __getattr__(self, name: str) -> Any:
        self.withdraw()
        return getattr(import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def import_gx() -> None:
    with _ONE_AT_A_TIME:
        if "great_expectations" not in sys.modules:
            _import_with_stand_ins()
        import_module("great_expectations")  # waits, if someone else's thread is importing it


def _import_with_stand_ins() -> None:
    """Whatever is imported later gets the real modules."""
    stand_ins = [_StandIn(name) for name in _SELDOM_USED]
    for stand_in in stand_ins:
        stand_in.__spec__ = ModuleSpec(stand_in.__name__, None)
        sys.modules.setdefault(stand_in.__name__, stand_in)
    try:
        import_module("great_expectations")
    finally:
        for stand_in in stand_ins:
            stand_in.withdraw()


# CPython maps and unmaps a block of its stack whenever calls cross the end of one, which this import does 40,000 times.
# A large frame gets a large block, with room for all the calls above it.
import_gx.__code__ = import_gx.__code__.replace(co_stacksize=_FRAME_SLOTS)
