"""Writes each check as a column's own keys or, where it only warns or those are taken, as an expectation."""

import re
from dataclasses import dataclass
from typing import Any

from airflow_contracts.contract.types.column import NUMERIC
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.draft import InexactError
from airflow_contracts.interop.gx.rules import with_whole_bounds
from airflow_contracts.interop.odcs.table_draft import Property, TableDraft
from airflow_contracts.interop.odcs.thresholds import as_number
from airflow_contracts.interop.pandera.checks import ARGUMENTS, Check
from airflow_contracts.interop.patterns import ending_with, polars_as_re2, python_as_re2, starting_with

ORDERS = ("greater_than", "greater_than_or_equal_to", "less_than", "less_than_or_equal_to", "in_range")
_SIDES = {"min": ("min", "greater_than"), "max": ("max", "less_than")}
"""The inclusive key and the strict one."""
_NO_BOUND = {"min": ("-.inf", "-Infinity"), "max": (".inf", "Infinity")}
_TEXT_IN_YAML_1_1 = re.compile(r"[-+]?[0-9]+[eE][-+]?[0-9]+|.*[eE][0-9]+|0[0-9]*[89][0-9]*")
"""Pandera writes such a text with no quotes, and YAML 1.2 takes it for a number."""


@dataclass(frozen=True)
class ColumnRules:
    draft: TableDraft
    prop: Property
    library: str
    """``pandas``, ``polars``, or another whose patterns we cannot read."""

    def add(self, check: Check) -> None:
        try:
            if check.name not in ARGUMENTS:
                raise InexactError("it is not built into Pandera; write its condition under checks")
            if unknown := [key for key in check.arguments if key not in ARGUMENTS[check.name]]:
                raise InexactError(f"no rule of ours has {unknown[0]}")
            if not check.arguments:
                raise InexactError("it has no value")
            self._add_values(check)
            if not (check.ignores_nulls or self.prop.column.get("required") or "default" in self.prop.element):
                self._add_nulls(check)
        except InexactError as reason:
            self.draft.skip(self.prop, check.name, str(check), str(reason))

    def add_width(self, keys: dict[str, Any]) -> None:
        """It comes after the checks, whose bounds are usually tighter."""
        column = self.prop.column
        for side, outward in (("min", -1), ("max", 1)):
            key = next((key for key in _SIDES[side] if key in column), side)
            own = as_number(column.get(key))
            if own is None or (own - int(keys[side])) * outward > 0:
                column.pop(key, None)
                self.draft.add_keys(self.prop, "dtype", self.prop.element.clause("dtype"), {side: keys[side]})

    def expect(self, label: str, kind: str, *, warns: bool = False, **arguments: Any) -> None:
        entry = {"type": f"expect_column_{kind}", "column": self.prop.name, **arguments}
        if reason := self.draft.contract_refusal({"expectations": {label: entry}}, [self.prop]):
            raise InexactError(reason)
        name = self.draft.add("expectations", f"{self.prop.name}_{label}", entry)
        if warns:
            self.draft.warn.add(f"expect.{name}")

    def _add_values(self, check: Check) -> None:
        if check.name in ORDERS:
            self._add_bounds(check)
        elif check.name == "str_length":
            self._add_length(check)
        elif check.name.startswith("str_"):
            pattern = self._pattern(check)
            self._write(check, {"pattern": pattern}, "values_to_match_regex", regex=f"^(?:{pattern})$")
        elif check.name == "unique_values_eq":
            self._write(check, {}, "distinct_values_to_equal_set", value_set=self._values(check))
        elif check.name in ("isin", "equal_to"):
            self._write(check, {"allowed": self._values(check)}, "values_to_be_in_set", value_set=self._values(check))
        elif values := self._values(check):
            self._write(check, {}, "values_to_not_be_in_set", value_set=values)

    def _add_nulls(self, check: Check) -> None:
        """With ``ignore_na: false``, a check judges nulls too."""
        if self.library == "pandas" and check.name in ("isin", "notin"):
            if (None in check.argument) == (check.name == "isin"):
                return
        elif check.name in ("not_equal_to", "unique_values_eq"):
            raise InexactError("it judges only values: with ignore_na: false, a null's fate depends on its dtype")
        if self.prop.element.get("required") is not False:
            self.expect(f"{check.name}_of_null", "values_to_not_be_null", warns=check.warns)
        elif self.prop.element.flag("nullable"):
            raise InexactError("it judges only values, since an absent column is null in every row")

    def _add_bounds(self, check: Check) -> None:
        arguments: dict[str, Any] = {}
        for side in _SIDES:
            bound = check.arguments.get(f"{side}_value")
            if bound is not None and bound not in _NO_BOUND[side]:
                arguments[f"{side}_value"] = self._typed(bound)
                if check.name.endswith("_than") or check.arguments.get(f"include_{side}") is False:
                    arguments[f"strict_{side}"] = True
        if self.prop.column["type"] == "integer":
            arguments = with_whole_bounds(arguments)
        sides = [side for side in _SIDES if f"{side}_value" in arguments]
        keys = {_SIDES[side][f"strict_{side}" in arguments]: arguments[f"{side}_value"] for side in sides}
        if keys:
            self._write(check, keys, "values_to_be_between", **arguments)

    def _add_length(self, check: Check) -> None:
        given = {side: check.arguments.get("exact_value", check.arguments.get(f"{side}_value")) for side in _SIDES}
        bounds = {side: bound for side, bound in given.items() if bound is not None}
        unit = "items" if self.prop.column["type"] == "array" else "length"
        keys = {f"{side}_{unit}": bound for side, bound in bounds.items()}
        self._write(check, keys, "value_lengths_to_be_between", **{f"{side}_value": bounds[side] for side in bounds})

    def _pattern(self, check: Check) -> str:
        text = check.argument
        if not isinstance(text, str):
            raise InexactError("its value is not one text")
        if check.name in ("str_startswith", "str_endswith"):
            return starting_with(text) if check.name == "str_startswith" else ending_with(text)
        at_start = check.name == "str_matches"
        try:
            if self.library == "pandas":
                return python_as_re2(text, at_start=at_start)
            if self.library == "polars":
                # There, Pandera anchors only the first alternative.
                flags = "(?i)" * text.startswith("(?i)")
                bare = text.removeprefix(flags)
                return polars_as_re2(f"{flags}^{bare.removeprefix('^')}" if at_start else text)
        except ValueError as reason:
            raise InexactError(str(reason)) from None
        raise InexactError("its meaning depends on the engine that runs it")

    def _values(self, check: Check) -> list[Any]:
        values = [check.argument] if check.name.endswith("equal_to") else check.argument
        if not isinstance(values, list):
            raise InexactError("its value is not a list")
        return [self._typed(value) for value in values if value is not None]

    def _typed(self, value: Any) -> Any:
        """A contract would read the number 1 as the text "1", which Pandera tells apart."""
        kind = self.prop.column["type"]
        if kind in ("string", "any") and isinstance(value, Number) and _TEXT_IN_YAML_1_1.fullmatch(value):
            return str(value)
        is_number = isinstance(value, Number)
        if kind != "boolean" and (not isinstance(value, str) or is_number != (kind in NUMERIC)):
            raise InexactError(f"its values do not have the column's type, which is read as {kind}")
        return value

    def _write(self, check: Check, keys: dict[str, Any], kind: str, **arguments: Any) -> None:
        """The keys, if there are any, mean the same as the expectation."""
        column = self.prop.column
        is_free = keys and not keys.keys() & column.keys()
        if is_free and not check.warns and not self.draft.column_refusal(self.prop, keys):
            column.update(keys)
        elif check.name.startswith("str_") and column["type"] not in ("string", "any"):
            raise InexactError("the column is not text")
        else:
            self.expect(check.name, kind, warns=check.warns, **arguments)
