"""Puts carried keys back. After an edit to the file one may no longer fit, and is then listed as not enforced."""

from typing import Any

from airflow_contracts.contract import parse_contract
from airflow_contracts.contract.loader import CONTRACT_KEYS
from airflow_contracts.contract.writer import write_contract
from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.odcs.carried import SECTIONS, restored
from airflow_contracts.interop.odcs.reading import UNKNOWN, Property, Reading
from airflow_contracts.interop.place import Place


def restore(reading: Reading, table: Place) -> None:
    document = reading.document
    keys = {section: document.get(section, {}) for section in SECTIONS} | restored(document, table)
    warn = table.with_value({"warn": keys.pop("warn", None)}).values("warn")
    for section in SECTIONS:
        document.pop(section, None)
    for prop in reading.properties.values():
        _restore_column(reading, prop)
    _restore_contract(reading, keys)
    if wanted := reading.warn | {rule_id for rule_id in warn if isinstance(rule_id, str)}:
        document["warn"] = _existing(reading, table, wanted)


def _restore_column(reading: Reading, prop: Property) -> None:
    keys = restored(prop.column, prop.element)
    if keys and reading.column_refusal(prop, keys):
        for key, value in keys.items():
            reading.promise(prop, key, f"{key}: {on_one_line(value)}", {key: value})
    else:
        prop.column.update(keys)
    for key in [key for key, value in prop.column.items() if value is None]:
        del prop.column[key]


def _restore_contract(reading: Reading, keys: dict[str, Any]) -> None:
    known = {key.name for key in CONTRACT_KEYS}
    all_fit = keys.keys() <= known and not reading.contract_refusal(keys)

    def fits(name: str, value: Any, alone: dict[str, Any]) -> bool:
        reason = None if all_fit else reading.contract_refusal(alone) if alone.keys() <= known else UNKNOWN
        if reason:
            reading.skip(None, name, f"{name}: {on_one_line(value)}", reason)
        return not reason

    sections = {section: keys.pop(section) or {} for section in SECTIONS}
    reading.document.update({key: value for key, value in keys.items() if fits(key, value, {key: value})})
    for section, entries in sections.items():
        kept = {name: entry for name, entry in entries.items() if fits(name, entry, {section: {name: entry}})}
        listed_meanwhile = reading.document.get(section, {})
        reading.document[section] = kept
        for name, clause in listed_meanwhile.items():
            reading.add(section, name, clause)


def _existing(reading: Reading, table: Place, rule_ids: set[str]) -> list[str]:
    """A rule that was edited out of the file has nothing left to warn of."""
    text = write_contract(reading.document | {"version": "1", "owner": "x"})
    return [rule.id for rule in parse_contract(text, f"{table.file}, as imported").rules if rule.id in rule_ids]
