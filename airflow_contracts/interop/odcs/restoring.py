"""Restores the keys in ``customProperties``. One that an edit has made invalid is listed as not enforced."""

from typing import Any

from airflow_contracts.contract import parse_contract
from airflow_contracts.contract.keys import CONTRACT_KEYS, SHARING_KEYS
from airflow_contracts.contract.tolerance import DEFAULT
from airflow_contracts.contract.writer import write_contract
from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.extensions import NO_EQUIVALENT
from airflow_contracts.interop.odcs.custom_properties import SECTIONS, as_limits, restored
from airflow_contracts.interop.odcs.table_draft import Property, TableDraft
from airflow_contracts.interop.place import Place


def restore(draft: TableDraft, table: Place) -> None:
    document = draft.document
    keys = {section: document.get(section, {}) for section in SECTIONS} | restored(document, table)
    warn = table.with_value({"warn": keys.pop("warn", None)}).values("warn")
    tolerance = keys.pop("tolerance", None)
    for section in (*SECTIONS, "tolerance"):
        document.pop(section, None)
    for prop in draft.properties.values():
        _restore_column(draft, prop)
    _restore_contract(draft, keys)
    if wanted := draft.warn | {rule_id for rule_id in warn if isinstance(rule_id, str)}:
        document["warn"] = _existing(draft, table, wanted)
    _restore_tolerance(draft, tolerance)


def _restore_tolerance(draft: TableDraft, tolerance: Any) -> None:
    """It comes last, since its limits need their rules, and to know which of those warn."""
    limits = as_limits(tolerance)
    if limits and draft.contract_refusal(_rules_of(draft) | {"tolerance": limits}):
        for name, limit in list(limits.items()):
            if reason := draft.contract_refusal(_rules_of(draft) | {"tolerance": {name: limit}}):
                draft.skip(None, "tolerance", f"tolerance: {on_one_line({name: limits.pop(name)})}", reason)
    if limits:
        draft.document["tolerance"] = limits[DEFAULT] if limits.keys() == {DEFAULT} else limits


def _rules_of(draft: TableDraft) -> dict[str, Any]:
    return {key: value for key, value in draft.document.items() if key not in ("name", "version", "owner", "columns")}


def _restore_column(draft: TableDraft, prop: Property) -> None:
    keys = restored(prop.column, prop.element)
    if keys and draft.column_refusal(prop, keys):
        for key, value in keys.items():
            draft.add_keys(prop, key, f"{key}: {on_one_line(value)}", {key: value})
    else:
        prop.column.update(keys)
    for key in [key for key, value in prop.column.items() if value is None]:
        del prop.column[key]


def _restore_contract(draft: TableDraft, keys: dict[str, Any]) -> None:
    known = {key.name for key in CONTRACT_KEYS} - SHARING_KEYS
    all_fit = keys.keys() <= known and not draft.contract_refusal(keys)

    def fits(name: str, value: Any, alone: dict[str, Any]) -> bool:
        reason = None if all_fit else draft.contract_refusal(alone) if alone.keys() <= known else NO_EQUIVALENT
        if reason:
            draft.skip(None, name, f"{name}: {on_one_line(value)}", reason)
        return not reason

    sections = {section: keys.pop(section) or {} for section in SECTIONS}
    draft.document.update({key: value for key, value in keys.items() if fits(key, value, {key: value})})
    for section, entries in sections.items():
        kept = {name: entry for name, entry in entries.items() if fits(name, entry, {section: {name: entry}})}
        already_listed = draft.document.get(section, {})
        draft.document[section] = kept
        for name, clause in already_listed.items():
            draft.add(section, name, clause)


def _existing(draft: TableDraft, table: Place, rule_ids: set[str]) -> list[str]:
    """Keep only the ids of rules that still exist, since an edit may have removed some."""
    text = write_contract(draft.document | {"version": "1", "owner": "x"})
    return [rule.id for rule in parse_contract(text, f"{table.file}, as imported").rules if rule.id in rule_ids]
