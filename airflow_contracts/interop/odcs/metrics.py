"""The library's metrics. One that must be 0 quarantines rows. Any other threshold keeps them, and judges the batch."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from airflow_contracts.contract.tolerance import Tolerance
from airflow_contracts.contract.types.column import NUMERIC
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.draft import InexactError, quoted_name
from airflow_contracts.interop.odcs.custom_properties import is_exported_rule
from airflow_contracts.interop.odcs.table_draft import Property, TableDraft
from airflow_contracts.interop.odcs.thresholds import Interval, as_number
from airflow_contracts.interop.patterns import as_re2
from airflow_contracts.interop.place import Place

_WARNING = re.compile(r"(?i)warn(ing)?|info(rmation(al)?)?|low|minor")


@dataclass(frozen=True)
class Metric:
    draft: TableDraft
    rule: Place
    subject: Property | None
    name: str
    interval: Interval

    @property
    def prop(self) -> Property:
        if self.subject is None:
            raise InexactError("it names no property")
        return self.subject

    @property
    def arguments(self) -> Place:
        return self.rule.child("arguments")

    @property
    def warns(self) -> bool:
        return only_warns(self.rule)

    @property
    def tolerance(self) -> Tolerance | None:
        """For a threshold that no expectation about the batch measures as ODCS does."""
        is_share_of_all = self.name == "nullValues" or self.draft.never_null(self.prop)
        return None if self.interval.percent and is_share_of_all else self.interval.ceiling

    def limit(self, rule_id: str) -> None:
        """The rule keeps its rows, and says nothing until they are too many."""
        self.draft.warn.add(rule_id)
        self.draft.limit(rule_id, self.tolerance, None if self.warns else self.tolerance)

    def on_column(self, key: str, value: Any) -> bool:
        """Write it as a column key, if that is equivalent and the column does not have the key yet."""
        column = self.prop.column
        rule_id = f"{self.prop.name}.{key}"
        if is_exported_rule(self.rule) or column.get(key, value) != value:
            return False
        is_limited = rule_id in self.draft.document.get("tolerance", {})
        is_shared = self.interval.is_zero and not (is_limited and self.warns)
        if not (key not in column if self.tolerance else is_shared):
            return False
        if reason := self.draft.column_refusal(self.prop, {key: value}):
            raise InexactError(reason)
        if self.tolerance:
            self.limit(rule_id)
        elif not self.warns:
            self.draft.document.get("tolerance", {}).pop(rule_id, None)
            self.draft.warn.discard(rule_id)
        elif key not in column:
            self.draft.warn.add(rule_id)
        column[key] = value
        return True

    def expect(self, kind: str, about: list[Property], *, warns: bool = False, **arguments: Any) -> str:
        names = [prop.name for prop in about]
        subject = {"column_list": names} if len(names) > 1 else {"column": names[0]} if names else {}
        expectation = {"type": f"expect_{kind}", **subject, **arguments}
        label = self.rule.text("name") or "_".join([*names, self.name])
        if reason := self.draft.contract_refusal({"expectations": {label: expectation}}, about):
            raise InexactError(reason)
        name = add_named_rule(self.draft, self.rule, "expectations", label, expectation)
        if warns or self.warns:
            self.draft.warn.add(f"expect.{name}")
        return f"expect.{name}"

    def expect_of_rows(self, kind: str, **arguments: Any) -> None:
        """For an expectation that names rows."""
        if self.tolerance:
            self.limit(self.expect(kind, [self.prop], **arguments))
        else:
            self.expect_of_values(kind, self.prop, **arguments, **self.mostly)

    def expect_of_values(self, kind: str, prop: Property, **arguments: Any) -> None:
        """For an expectation that measures a share of the non-null rows, where ODCS measures a share of all rows."""
        exact = self.interval.is_zero or self.draft.never_null(prop)
        self.expect(kind, [prop], warns=not exact, **arguments)
        if not exact:
            raise InexactError("our share leaves out nulls, so it only warns unless the property is required")

    @property
    def mostly(self) -> dict[str, Any]:
        return {} if self.interval.is_zero else {"mostly": self.interval.mostly()}


def add_named_rule(draft: TableDraft, rule: Place, section: str, label: str, value: Any) -> str:
    """A rule that we exported keeps its exact name."""
    name = rule.text("name")
    if name is None or not is_exported_rule(rule) or name in draft.document.setdefault(section, {}):
        return draft.add(section, label, value)
    draft.document[section][name] = value
    return name


def only_warns(rule: Place) -> bool:
    return bool(_WARNING.fullmatch(rule.text("severity") or ""))


def _nulls(metric: Metric) -> None:
    if not metric.interval.is_zero and (metric.interval.percent or not metric.tolerance):
        metric.expect(
            "column_proportion_of_non_null_values_to_be_between",
            [metric.prop],
            **metric.interval.passing_share_bounds(),
        )
    elif not metric.on_column("required", True):
        metric.expect_of_rows("column_values_to_not_be_null")


def _missing(metric: Metric) -> None:
    prop = metric.prop
    arguments = metric.arguments
    listed = arguments.values("missingValues") if "missingValues" in arguments else [""]
    marks = [mark for mark in listed if mark is not None and (mark != "" or prop.column["type"] in ("string", "any"))]
    if marks and metric.tolerance:
        return _limit_missing(metric, marks)
    if marks and not metric.interval.is_zero and not metric.draft.never_null(prop):
        raise InexactError("we cannot count nulls and other values in one share")
    if metric.interval.is_zero or not marks:
        _nulls(metric)
    if marks:
        metric.expect("column_values_to_not_be_in_set", [prop], value_set=marks, **metric.mostly)


def _limit_missing(metric: Metric, marks: list[Any]) -> None:
    """Only a check counts nulls and other values together."""
    prop = metric.prop
    is_numeric = prop.column["type"] in NUMERIC
    texts = (str(mark).lower() if isinstance(mark, bool) else str(mark) for mark in marks)
    values = (
        text if is_numeric and as_number(text) is not None else "'" + text.replace("'", "''") + "'" for text in texts
    )
    name = quoted_name(prop.name)
    condition = f"{name} IS NOT NULL AND {name} NOT IN ({', '.join(values)})"
    label = metric.rule.text("name") or f"{prop.name}_{metric.name}"
    if reason := metric.draft.contract_refusal({"checks": {label: condition}}, [prop]):
        raise InexactError(reason)
    metric.limit(f"check.{metric.draft.add('checks', label, condition)}")


def _invalid(metric: Metric) -> None:
    listing = metric.rule if "validValues" in metric.rule else metric.arguments
    prop = metric.prop
    pattern = metric.arguments.text("pattern")
    if "validValues" not in listing and pattern is None:
        raise InexactError("it has neither validValues nor a pattern")
    if "validValues" in listing and pattern is not None and not metric.interval.is_zero:
        raise InexactError("we cannot count two kinds of invalid value in one share")
    try:
        whole = None if pattern is None else as_re2(pattern)
    except ValueError as flaw:
        raise InexactError(str(flaw)) from None
    if whole is not None and (reason := metric.draft.column_refusal(prop, {"pattern": whole})):
        raise InexactError(reason)
    valid = [value for value in listing.values("validValues") if value is not None]
    if "validValues" in listing and not metric.on_column("allowed", valid):
        metric.expect_of_rows("column_values_to_be_in_set", value_set=valid)
    if whole is not None and not metric.on_column("pattern", whole):
        metric.expect_of_rows("column_values_to_match_regex", regex=f"^(?:{whole})$")


def _duplicates(metric: Metric) -> None:
    draft = metric.draft
    names = metric.arguments.values("properties")
    about = [prop for name in names if isinstance(name, str) and (prop := draft.named(name))]
    if len(about) < len(names):
        raise InexactError("it names a property that the object lacks")
    if len(about) > 1:
        return _duplicate_combinations(metric, about)
    metric = replace(metric, subject=about[0]) if about else metric
    if not metric.on_column("unique", True):
        if metric.tolerance and not metric.interval.percent:
            raise InexactError("a property can have only one limit on its number of repeats")
        share = metric.interval.passing_share_bounds()
        metric.expect_of_values("column_proportion_of_unique_values_to_be_between", metric.prop, **share)


def _duplicate_combinations(metric: Metric, about: list[Property]) -> None:
    draft = metric.draft
    names = [prop.name for prop in about]
    if not metric.interval.is_zero:
        raise InexactError("for several properties together, we can only forbid every repeat")
    if not (is_exported_rule(metric.rule) or metric.warns):
        if all(map(draft.never_null, about)) and not draft.contract_refusal({"primary_key": names}, about):
            draft.document.setdefault("primary_key", names)
        if set(names) == set(draft.document.get("primary_key", ())):
            return
    metric.expect("compound_columns_to_be_unique", about, ignore_row_if="any_value_is_missing", mostly=Number(1))
    draft.notes.append(f"({', '.join(names)}) is not the key, so a repeat is a fault of the batch and not of a row.")


def _rows(metric: Metric) -> None:
    if metric.interval.percent:
        raise InexactError("it does not say what the percentage is of")
    draft = metric.draft
    counts = zip(("min", "max"), metric.interval.counts, strict=True)
    bounds: dict[str, Any] = {side: Number(count) for side, count in counts if count is not None}
    if "row_count" in draft.document or is_exported_rule(metric.rule):
        metric.expect("table_row_count_to_be_between", [], **{f"{side}_value": bounds[side] for side in bounds})
        return
    if reason := draft.contract_refusal({"row_count": bounds}, []):
        raise InexactError(reason)
    draft.document["row_count"] = bounds
    if metric.warns:
        draft.warn.add("row_count")


METRICS: dict[str, tuple[Callable[[Metric], None], tuple[str, ...]]] = {
    "nullValues": (_nulls, ()),
    "missingValues": (_missing, ("missingValues",)),
    "invalidValues": (_invalid, ("validValues", "pattern")),
    "duplicateValues": (_duplicates, ("properties",)),
    "rowCount": (_rows, ()),
}
"""How each is read, and the arguments that it takes."""
