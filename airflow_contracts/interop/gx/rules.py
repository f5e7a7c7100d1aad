"""Writes each expectation into a draft: as our own keys, under ``expectations``, or as not enforced."""

import math
from decimal import Decimal
from typing import Any

from airflow_contracts.contract.rules.catalogue import CATALOGUE, REFUSED
from airflow_contracts.contract.rules.questions import COLUMN_EXISTS
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.draft import Draft, InexactError, refusal
from airflow_contracts.interop.gx.column_types import TYPE_EXPECTATIONS, ColumnTypes, declared_keys
from airflow_contracts.interop.gx.expectations import COLUMN_SETS, SuiteExpectation

_IGNORE_NULLS = ("_values_to_be_in_set", "_values_to_not_be_in_set")
_ANY_COLUMN = {"column": {"type": "any"}}


class RuleWriter:
    def __init__(self, draft: Draft, expectations: list[SuiteExpectation]) -> None:
        self.types = ColumnTypes(expectations)
        self.columns: dict[str, dict[str, Any]] = draft.document.setdefault("columns", {})
        self.must_exist: set[str] = set()
        """The columns without which GX fails the batch."""
        self._draft = draft
        self._warn: list[str] = draft.document.setdefault("warn", [])
        self._column_rules: set[str] = set()
        spellings: dict[str, str] = {}
        for name in (name for expectation in expectations for name in expectation.columns):
            if name.strip() and "\0" not in name and spellings.setdefault(folded(name), name) == name:
                self.columns[name] = self.types.keys(name)

    def add(self, expectation: SuiteExpectation) -> None:
        try:
            self._enforce(expectation)
        except InexactError as reason:
            self._draft.not_enforced(expectation.name, str(expectation), str(reason))
        else:
            if not expectation.warns:
                self.must_exist.update(expectation.columns)

    def _enforce(self, expectation: SuiteExpectation) -> None:
        if reason := expectation.unsupported_reason:
            raise InexactError(reason)
        if any(name not in self.columns for name in expectation.columns):
            raise InexactError("a column's name is blank, or differs from another only in letter case")
        if expectation.is_custom:
            self._add_custom(expectation)
        elif expectation.type in CATALOGUE and expectation.type != COLUMN_EXISTS:
            self._add_built_in(expectation)
        elif expectation.columns:
            self._add_structure(expectation)
        elif expectation.type.startswith("expect_table_column"):
            raise InexactError("a contract knows columns by their names, and does not count them")
        else:
            raise InexactError(REFUSED[expectation.type])

    def _add_structure(self, expectation: SuiteExpectation) -> None:
        if expectation.type in TYPE_EXPECTATIONS:
            if declared_keys(expectation) != self.types.declared[expectation.columns[0]]:
                raise InexactError("the column already has another type")
            return
        if expectation.type in COLUMN_SETS:
            # By default a contract warns of other columns, which is all that a warning asks for.
            if expectation.arguments.get("exact_match", True) and not expectation.warns:
                if set(expectation.columns) != self.columns.keys():
                    raise InexactError("other expectations name columns that it does not list")
                self._draft.document["extra_columns"] = "block"
        elif expectation.type != COLUMN_EXISTS:
            raise InexactError(REFUSED[expectation.type])
        if expectation.type.endswith("_ordered_list") or "column_index" in expectation.arguments:
            self._draft.not_enforced(expectation.name, str(expectation), "only the names are checked, not their order")

    def _add_custom(self, expectation: SuiteExpectation) -> None:
        if expectation.arguments.keys() & {"type", "custom"}:
            raise InexactError('it has an argument named "type" or "custom", and a contract reserves those names')
        if not expectation.columns:
            raise InexactError("it may read any column, and the suite does not list them")
        if any(self.columns[name]["type"] == "any" for name in expectation.columns):
            raise InexactError("its column's type is unknown, so it would be given text; add a type expectation")
        self._add_named(expectation, {"custom": "batch", **expectation.arguments})
        self._draft.notes.append(
            f"{expectation.type} is not built into GX, so the deployment must import the module that registers it. "
            "It judges the whole batch, as in GX; set custom: row to quarantine the rows that it names."
        )

    def _add_built_in(self, expectation: SuiteExpectation) -> None:
        self.types.require_comparable(expectation)
        arguments = dict(expectation.arguments)
        if expectation.type.endswith(_IGNORE_NULLS) and isinstance(arguments.get("value_set"), list):
            arguments["value_set"] = [value for value in arguments["value_set"] if value is not None]
        if _holds_null([arguments.get(name, []) for name in ("value_set", "value_pairs_set")]):
            raise InexactError("null is among its values")
        is_integer = [self.columns[name]["type"] for name in expectation.columns] == ["integer"]
        if is_integer and CATALOGUE[expectation.type].arguments.get("min_value") == "value":
            arguments = with_whole_bounds(arguments)
        if self._add_row_count(expectation, arguments) or self._add_column_keys(expectation, arguments):
            return
        if CATALOGUE[expectation.type].scope == "rows":
            arguments.setdefault("mostly", Number(1))
        self._add_named(expectation, arguments)

    def _add_row_count(self, expectation: SuiteExpectation, arguments: dict[str, Any]) -> bool:
        if not expectation.type.startswith("expect_table_row_count") or "row_count" in self._draft.document:
            return False
        bounds = _inclusive_counts(arguments, "min", "max")
        if not bounds or refusal(_ANY_COLUMN, row_count={"min": 0} | bounds):
            return False
        self._draft.document["row_count"] = {"min": 0} | bounds
        if expectation.warns:
            self._warn.append("row_count")
        return True

    def _add_column_keys(self, expectation: SuiteExpectation, arguments: dict[str, Any]) -> bool:
        """False where no key of a column means the same, or the column already has a rule of that kind."""
        if len(expectation.columns) != 1 or arguments.keys() - CATALOGUE[expectation.type].arguments.keys():
            return False
        (name,) = expectation.columns
        suffix, keys = _column_keys(expectation, arguments)
        rule_id = f"{name.strip()}.{suffix}"
        if not keys or rule_id in self._column_rules or refusal({name: self.columns[name] | keys}):
            return False
        self.columns[name] |= keys
        self._column_rules.add(rule_id)
        if expectation.warns:
            self._warn.append(rule_id)
        return True

    def _add_named(self, expectation: SuiteExpectation, arguments: dict[str, Any]) -> None:
        entry = {"type": expectation.type, **arguments}
        columns = {name: self.types.keys(name) for name in expectation.columns} or _ANY_COLUMN
        if reason := refusal(columns, expectations={expectation.type: entry}):
            raise InexactError(reason)
        name = self._draft.add("expectations", expectation.name, entry)
        if expectation.warns:
            self._warn.append(f"expect.{name}")


def _column_keys(expectation: SuiteExpectation, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The suffix of our own rule's id, and its keys. There are no keys where no rule of ours means the same."""
    if "mostly" in arguments:
        return "", {}
    match expectation.type.removeprefix("expect_column_"):
        # Even as a warning, required makes an absent column block.
        case "values_to_not_be_null" if not expectation.warns:
            return "required", {"required": True}
        case "values_to_be_unique":
            return "unique", {"unique": True}
        case "values_to_be_in_set" if arguments.get("value_set"):
            return "allowed", {"allowed": arguments["value_set"]}
        case "value_lengths_to_be_between" | "value_lengths_to_equal":
            return "length", _inclusive_counts(arguments, "min_length", "max_length")
        case "values_to_be_between" if _has_plain_flags(arguments):
            lower = "greater_than" if arguments.get("strict_min") else "min"
            upper = "less_than" if arguments.get("strict_max") else "max"
            bounds = {lower: arguments.get("min_value"), upper: arguments.get("max_value")}
            return "range", {key: value for key, value in bounds.items() if value is not None}
    return "", {}


def _has_plain_flags(arguments: dict[str, Any]) -> bool:
    return all(arguments.get(flag, True) is True for flag in ("strict_min", "strict_max"))


def _inclusive_counts(arguments: dict[str, Any], lower: str, upper: str) -> dict[str, Any]:
    """Empty where any other argument, such as a strict flag, changes their meaning."""
    if arguments.keys() - {"column", "value", "min_value", "max_value"}:
        return {}
    exact = arguments.get("value")
    bounds = {lower: arguments.get("min_value", exact), upper: arguments.get("max_value", exact)}
    return {key: value for key, value in bounds.items() if value is not None}


def with_whole_bounds(arguments: dict[str, Any]) -> dict[str, Any]:
    """For integers, above 0.5 is the same as at least 1."""
    whole = dict(arguments)
    for side, inward in (("min", math.ceil), ("max", math.floor)):
        bound = whole.get(f"{side}_value")
        if isinstance(bound, Number) and abs(float(bound)) < 2**63 and inward(Decimal(bound)) != Decimal(bound):
            whole[f"{side}_value"] = Number(inward(Decimal(bound)))
            whole.pop(f"strict_{side}", None)
    return whole


def _holds_null(value: Any) -> bool:
    return value is None or (isinstance(value, list) and any(map(_holds_null, value)))
