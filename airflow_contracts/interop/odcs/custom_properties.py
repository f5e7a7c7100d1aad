"""Stores in ``customProperties`` each key that does not survive a round trip through the standard's own fields.

Each key is stored with the value that the standard fields gave at export. It is restored only if they still give that
value, so a later edit to those fields wins.
"""

from collections.abc import Mapping
from typing import Any

from airflow_contracts.contract.tolerance import DEFAULT
from airflow_contracts.interop.place import Place

TAG = "airflow-contracts"
"""Marks a quality rule exported from a check, an expectation or a clause that is not enforced."""
SECTIONS = ("checks", "expectations", "not_enforced")
_KEYS = "airflowContracts"
_INSTEAD_OF = "airflowContractsInsteadOf"
_PARTS = ("columns", "items")


def is_exported_rule(rule: Place) -> bool:
    return TAG in rule.values("tags")


def foreign_properties(element: Place) -> list[tuple[str, Any]]:
    """The names and values of the custom properties that are not ours."""
    given = element.get("customProperties")
    listed = [one for one in given if isinstance(one, dict)] if isinstance(given, list) else []
    pairs = [(str(one.get("property")), one.get("value")) for one in listed]
    return [
        pair for pair in (given.items() if isinstance(given, dict) else pairs) if pair[0] not in (_KEYS, _INSTEAD_OF)
    ]


def difference(ours: Mapping[str, Any], read: Mapping[str, Any]) -> dict[str, Any]:
    """The keys whose values differ after a round trip. None means that the original lacks the key."""
    changed: dict[str, Any] = {}
    for key in {**ours, **read}:
        own = ours.get(key)
        theirs = read.get(key)
        if key in SECTIONS:
            # The whole section, since its order counts.
            own = own or {}
            theirs = theirs or {}
            if list(own.items()) != list(theirs.items()):
                changed[key] = own | {name: None for name in theirs if name not in own}
        elif key == "freshness" and own and theirs and own != theirs:
            changed[key] = difference(own, theirs)
        elif key == "tolerance" and theirs:
            changed |= {key: limits} if (limits := difference(as_limits(own), theirs)) else {}
        elif key not in _PARTS and own != theirs:
            changed[key] = own
    return changed


def custom_properties(changed: Mapping[str, Any], read: Mapping[str, Any]) -> dict[str, Any]:
    instead_of = {key: read[key] for key in changed if read.get(key) not in (None, {})}
    given = [
        {"property": name, "value": value} for name, value in ((_KEYS, changed), (_INSTEAD_OF, instead_of)) if value
    ]
    return {"customProperties": given} if given else {}


def restored(read: Mapping[str, Any], element: Place) -> dict[str, Any]:
    """The carried keys that still apply, each with its whole value."""
    carried = _custom(element, _KEYS)
    instead_of = _custom(element, _INSTEAD_OF)
    keys = _unedited(read, carried, instead_of)
    for key in (*SECTIONS, "freshness"):
        if key in carried and (key in SECTIONS or (key in read and key in instead_of)):
            entries = read.get(key) or {}
            own = carried.child(key)
            merged = dict.fromkeys(own.mapping) | entries | _unedited(entries, own, instead_of.child(key))
            keys[key] = {name: entry for name, entry in merged.items() if entry is not None}
    if "tolerance" in read or "tolerance" in instead_of:
        limits = read.get("tolerance", {})
        own = carried.with_value(as_limits(carried.get("tolerance")))
        merged = limits | _unedited(limits, own, instead_of.child("tolerance"))
        keys["tolerance"] = {rule_id: limit for rule_id, limit in merged.items() if limit is not None}
    withdrawn = () if element.flag("deprecated") else ("deprecated",)
    return {key: value for key, value in keys.items() if key not in (*_PARTS, *withdrawn)}


def as_limits(tolerance: Any) -> dict[str, Any]:
    """By rule id, however it is written."""
    if isinstance(tolerance, dict):
        return tolerance
    return {} if tolerance is None else {DEFAULT: tolerance}


def _unedited(read: Mapping[str, Any], carried: Place, instead_of: Place) -> dict[str, Any]:
    return {key: value for key, value in carried.mapping.items() if read.get(key) == instead_of.get(key)}


def _custom(element: Place, name: str) -> Place:
    # Other tools' custom properties may have any shape.
    given = element.get("customProperties")
    if not isinstance(given, list) or not any(isinstance(one, dict) and one.get("property") == name for one in given):
        return element.with_value({})
    return next(one for one in element.children("customProperties") if one.get("property") == name).child("value")
