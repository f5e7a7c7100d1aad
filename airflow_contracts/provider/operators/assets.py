"""The events that tell consumers of new rows. They come from the loader where one follows, and else from the gate."""

from collections.abc import Mapping, Sequence
from typing import Any

from airflow.sdk import Asset, AssetAlias, Context

PUBLISHED = "contracts"
"""The alias through which a gate with no outlets emits ``Asset("contracts/<contract>")``."""
_EXTRA = ("contract", "version", "batch", "verdict", "rows", "accepted", "accepted_table")


def outlets_or_default(outlets: Sequence[Any]) -> list[Any]:
    return list(outlets) or [AssetAlias(PUBLISHED)]


def emit(outlets: Sequence[Any], report: Mapping[str, Any], context: Context) -> None:
    extra = {name: report.get(name) for name in _EXTRA}
    for outlet in outlets:
        if isinstance(outlet, AssetAlias):
            context["outlet_events"][outlet].add(Asset(f"{PUBLISHED}/{report['contract']}"), extra=extra)
        elif isinstance(outlet, Asset):
            context["outlet_events"][outlet].extra = extra
