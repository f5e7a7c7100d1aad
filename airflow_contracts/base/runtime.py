"""What the caller's surroundings give to a check, a replay or a load. The defaults work without Airflow."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from airflow_contracts.base import connecting, locations
from airflow_contracts.base.report import Origin

CHUNK_BYTES = 30 * 1024 * 1024


def module_names(setting: str | None) -> tuple[str, ...]:
    return tuple((setting or "").replace(",", " ").split())


def _modules_in_environment() -> tuple[str, ...]:
    return module_names(os.environ.get("AIRFLOW__CONTRACTS__EXPECTATION_MODULES"))


@dataclass(frozen=True)
class Runtime:
    locate: locations.Locator = locations.locate
    connect: connecting.Connector = connecting.connect
    expectation_modules: tuple[str, ...] = field(default_factory=_modules_in_environment)
    """The modules that register a team's own GX expectations."""
    origin: Origin | None = None
    progress: Callable[[int, int], None] | None = None
    """Called with the bytes read so far and the bytes in all."""
    chunk_bytes: int = CHUNK_BYTES
    """The most to read at once. It changes memory and speed, and never the result."""
