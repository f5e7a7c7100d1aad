"""Reads ``slaProperties``: latency is freshness, and the others are listed."""

from datetime import timedelta
from decimal import Decimal

from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.extensions import NO_EQUIVALENT
from airflow_contracts.interop.odcs.table_draft import Property, TableDraft
from airflow_contracts.interop.odcs.thresholds import plain_number
from airflow_contracts.interop.place import Place

_SPELLINGS = {
    "w": "w wk week weeks",
    "d": "d day days",
    "h": "h hr hrs hour hours",
    "m": "m min mins minute minutes",
    "s": "s sec secs second seconds",
}
_UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_KNOWN = set(
    "id property value unit element driver description scheduler schedule customProperties "
    "authoritativeDefinitions".split()
)


def read_service_levels(draft: TableDraft, root: Place, table: Place) -> None:
    for level in root.children("slaProperties"):
        kind = level.name("property")
        given = level.text("element") or root.text("slaDefaultElement") or ""
        targets = [given] if _property(draft, table, given) else [target.strip() for target in given.split(",")]
        for target in targets:
            if _is_about_another_table(draft, root, table, target):
                continue
            is_freshness = kind.lower() in ("latency", "ly", "freshness")
            reason = _read_latency(draft, table, level, target) if is_freshness else "one batch cannot show it"
            if reason:
                clause = level.clause("property", "value", "valueExt", "unit") + (f", element: {target}" * bool(target))
                draft.skip(None, f"sla_{kind}", clause, reason)
            else:
                for key in level.keys_except(_KNOWN):
                    draft.skip(None, f"sla_{key}", f"the {kind} has {level.clause(key)}", NO_EQUIVALENT)


def latency(max_age: timedelta) -> tuple[Number, str]:
    """In the largest unit that is exact. Minutes are spelled out, since m could be months."""
    microseconds = Decimal(max_age // timedelta(microseconds=1))
    for unit, seconds in (("d", 86400), ("h", 3600), ("minutes", 60)):
        if not microseconds % (seconds * 10**6):
            return plain_number(microseconds / (seconds * 10**6)), unit
    return plain_number(microseconds / 10**6), "seconds"


def _read_latency(draft: TableDraft, table: Place, level: Place, target: str) -> str | None:
    """Gives the reason if it cannot be enforced."""
    prop = _property(draft, table, target)
    unit = (level.text("unit") or "").lower()
    if target and not prop and folded(target) not in _names(table):
        return "its element is no property of this object"
    if unit and unit not in _UNITS:
        return "its unit is not one of seconds to weeks"
    if "freshness" in draft.document:
        return "a contract has one freshness promise"
    max_age = f"{level.text('value') or ''}{_UNITS.get(unit, '')}"
    freshness = ({"column": prop.name} if prop else {}) | {"max_age": max_age}
    if reason := draft.contract_refusal({"freshness": freshness}, [prop] if prop else []):
        return reason
    draft.document["freshness"] = freshness
    if not prop:
        draft.notes.append("Its latency names no property, so the modification time of the files counts.")
    return None


def _names(element: Place) -> list[str]:
    return [folded(name) for key in ("name", "physicalName", "id") if (name := element.text(key))]


def _property(draft: TableDraft, table: Place, target: str) -> Property | None:
    spellings = [target[len(name) + 1 :] for name in _names(table) if folded(target).startswith(f"{name}.")]
    spellings.append(target)
    return next(filter(None, map(draft.named, spellings)), None)


def _is_about_another_table(draft: TableDraft, root: Place, table: Place, target: str) -> bool:
    head = folded(target).partition(".")[0]
    if _property(draft, table, target) or head in _names(table):
        return False
    return any(
        head in _names(other) or any(folded(target) in _names(one) for one in other.children("properties"))
        for other in root.children("schema")
    )
