"""A GX suite as a draft."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from airflow_contracts.base.wording import listed
from airflow_contracts.contract import parse_contract
from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.catalogue import CATALOGUE
from airflow_contracts.contract.rules.exact import FLOAT_EXACT
from airflow_contracts.contract.rules.questions import BETWEEN, COLUMN_EXISTS, KEEPS_RULE
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.draft import Draft
from airflow_contracts.interop.gx.expectations import SuiteExpectation
from airflow_contracts.interop.gx.rules import RuleWriter
from airflow_contracts.interop.marks import marks_in, spread
from airflow_contracts.interop.place import Place

_DERIVED = {
    "any": "These have no stated type, so they take any value and are published as text",
    "number": "These are compared with numbers, so they are read as 64-bit floats, which keep about 15 digits",
    "integer": "These allow only listed whole numbers, so they are read as integers",
    "boolean": "These are compared with true or false, so they are read as booleans",
    "timestamp": "These have times as arguments, so they must be ISO 8601 timestamps, no finer than microseconds",
}


def recognises(document: Mapping[str, Any]) -> bool:
    # In a contract of ours, "expectations" is a mapping.
    is_named = bool(document.keys() & {"name", "expectation_suite_name"})
    return is_named and isinstance(document.get("expectations"), list) and "owner" not in document


def objects(document: Mapping[str, Any], file: Path) -> Mapping[str, Callable[[], Draft]]:
    suite = Place(document, file, "dotted")
    name = suite.name("expectation_suite_name" if "expectation_suite_name" in suite else "name")
    return {name: partial(_draft, name, suite)}


def _draft(name: str, suite: Place) -> Draft:
    meta = suite.child("meta")
    expectations = [SuiteExpectation.read(place) for place in suite.children("expectations")]
    if "contract" in meta:
        return _embedded_contract(suite, expectations)
    # GX takes the spaces around a text as part of it.
    draft = Draft({"description": suite.annotation("notes"), "csv": {"trim": False}})
    draft.identify(name, meta.annotation("version"), meta.annotation("owner"))
    writer = RuleWriter(draft, expectations)
    if not writer.columns:
        suite.refuse("it names no column, and a contract needs one. Add an expectation about a column.")
    for expectation in expectations:
        writer.add(expectation)
    if not any(map(_needs_rows, expectations)):
        draft.document.setdefault("row_count", {"min": 0})
    _require_nullable_columns(draft, writer)
    _refuse_rounding(draft, writer)
    _note_types(draft, writer)
    _mark_pii(draft, writer, suite, expectations)
    if any("_regex" in expectation.type for expectation in expectations):
        draft.notes.append(
            r"Regexes match anywhere, as in GX. RE2 runs them: \w, \d and \s are ASCII, and $ is the very end."
        )
    draft.notes = list(dict.fromkeys(draft.notes))
    return draft


def _mark_pii(draft: Draft, writer: RuleWriter, suite: Place, expectations: list[SuiteExpectation]) -> None:
    """A mark is in an expectation's ``meta``, or in the suite's, where ``pii`` may give the level of each column."""
    whole = dict(suite.child("meta").mapping)
    entries: dict[str, list[tuple[str, Any]]] = defaultdict(list)
    if isinstance(whole.get("pii"), dict) and set(map(folded, whole["pii"])) & set(map(folded, writer.columns)):
        for name, level in whole.pop("pii").items():
            entries[folded(name)].append(("pii", level))
    for place, expectation in zip(suite.children("expectations"), expectations, strict=True):
        for name in expectation.columns:
            entries[folded(name)] += place.child("meta").mapping.items()
    marked = [(marks_in(entries[folded(name)]), keys) for name, keys in writer.columns.items()]
    for marks, keys in marked:
        if marks.level:
            keys["pii"] = marks.level
    draft.notes += spread(marks_in(whole.items()), marked)


def _needs_rows(expectation: SuiteExpectation) -> bool:
    """GX passes an empty batch, unless it is asked for an aggregate."""
    if expectation.warns or not expectation.columns or expectation.type == COLUMN_EXISTS:
        return False
    return expectation.is_custom or (expectation.type in CATALOGUE and CATALOGUE[expectation.type].scope == "batch")


def _embedded_contract(suite: Place, expectations: list[SuiteExpectation]) -> Draft:
    text = suite["meta"].text("contract") or ""
    contract = parse_contract(text, f"meta.contract in {suite.file}")
    rules = {rule.id: rule for rule in contract.rules}
    for place, expectation in zip(suite.children("expectations"), expectations, strict=True):
        rule = rules.get(expectation.rule_id or "")
        if not rule or not _is_as_exported(expectation, rule) or expectation.warns != contract.only_warns(rule):
            place.refuse(
                f"{expectation.type} was added or changed by hand in a suite that holds its whole contract in "
                "meta.contract, so it would not be run. Change the contract and export again, or remove meta.contract."
            )
    return Draft(notes=["The contract is the text in meta.contract."], text=text)


def _is_as_exported(expectation: SuiteExpectation, rule: Rule) -> bool:
    """GX leaves out default arguments when it saves a suite, so only those that are there are compared."""
    if expectation.type == KEEPS_RULE:
        return expectation.arguments.get("rule") == rule.id
    # The path of a reference is made absolute.
    given = {name: _numeric(value) for name, value in expectation.arguments.items() if name != "referenced"}
    forms = (form for form in (rule.expectation, rule.gx_export().expectation) if form)
    return any(
        form.type == expectation.type and all(_numeric(form.kwargs.get(name)) == given[name] for name in given)
        for form in forms
    )


def _numeric(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _numeric(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_numeric(item) for item in value]
    return float(value) if isinstance(value, Number) or type(value) is int else value


def _require_nullable_columns(draft: Draft, writer: RuleWriter) -> None:
    names = [name for name, keys in writer.columns.items() if name in writer.must_exist and "required" not in keys]
    for name in names:
        draft.add("expectations", f"{name}_exists", {"type": COLUMN_EXISTS, "column": name})


def _refuse_rounding(draft: Draft, writer: RuleWriter) -> None:
    """A number may be a long id, whose last digits a float would change."""
    for name, keys in writer.columns.items():
        bounds = [keys.get("min", keys.get("greater_than")), keys.get("max", keys.get("less_than"))]
        if keys["type"] != "number" or all(bound and abs(float(bound)) < FLOAT_EXACT for bound in bounds):
            continue
        exact_range = {"min_value": Number(1 - FLOAT_EXACT), "max_value": Number(FLOAT_EXACT - 1)}
        entry = {"type": BETWEEN, "column": name, **exact_range}
        draft.add("expectations", f"{name}_is_not_rounded", entry)
        draft.notes.append(
            "A float rounds whole numbers from 2^53, so the *_is_not_rounded rules refuse those. "
            "Change the type to integer or decimal to keep every digit."
        )


def _note_types(draft: Draft, writer: RuleWriter) -> None:
    groups = defaultdict(list)
    for name, keys in writer.columns.items():
        if name in writer.types.declared:
            text = "These take their type from a type expectation; each value is checked, and not the type's width"
            groups[text].append(f"{name} ({keys['type']})")
        else:
            groups[_DERIVED[keys["type"]]].append(name)
    draft.notes += [f"{text}: {listed(names, len(names))}." for text, names in groups.items()]
