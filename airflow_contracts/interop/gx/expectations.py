"""One expectation of a suite, in the same form for GX 1.x and 0.18."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from airflow_contracts.contract.rules.catalogue import CATALOGUE, REFUSED
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.patterns import NO_MINIMUM, OMITTED_MINIMUM
from airflow_contracts.interop.place import Place

COLUMN_SETS = {
    "expect_table_columns_to_match_set": "column_set",
    "expect_table_columns_to_match_ordered_list": "column_list",
}
"""Each with the argument that lists the columns."""
_SQL_QUERY = "unexpected_rows_expectation"
_NO_EFFECT_ON_VERDICT = "result_format catch_exceptions include_config batch_id condition_parser severity".split()
_OFF_BY_DEFAULT = "parse_strings_as_datetimes allow_cross_type_comparisons allow_relative_error auto".split()


@dataclass(frozen=True)
class SuiteExpectation:
    type: str
    arguments: dict[str, Any]
    columns: list[str]
    warns: bool
    rule_id: str | None
    """The rule that ``export`` wrote it for."""

    @classmethod
    def read(cls, place: Place) -> "SuiteExpectation":
        kind = place.name("expectation_type" if "expectation_type" in place else "type")
        kwargs = place.child("kwargs")
        severity = (place.text("severity") or kwargs.text("severity") or "critical").lower()
        if severity not in ("critical", "warning", "info"):
            place.refuse(f'its severity is "{severity}". Write critical, warning or info.')
        arguments = {key: kwargs.get(key) for key in kwargs.keys_except(_NO_EFFECT_ON_VERDICT)}
        if arguments.get("row_condition") == "":
            del arguments["row_condition"]
        if not _is_custom(kind):
            arguments = {key: _normalised(value) for key, value in arguments.items() if not _is_default(key, value)}
        names = [kwargs.get(key) for key in ("column", "column_A", "column_B")]
        if isinstance(listed := kwargs.get(COLUMN_SETS.get(kind, "column_list")), list):
            names += listed
        columns = [str(name) for name in names if isinstance(name, str)]
        rule_id = place["meta"].get("rule")
        return cls(kind, arguments, columns, severity != "critical", rule_id if isinstance(rule_id, str) else None)

    def __str__(self) -> str:
        return f"{self.type} {on_one_line(self.arguments)}"

    @property
    def name(self) -> str:
        if self.rule_id and self.rule_id.startswith("expect."):
            return self.rule_id.removeprefix("expect.")
        subjects = [] if self.type in COLUMN_SETS else self.columns
        return "_".join([*subjects, self.type.removeprefix("expect_").removeprefix("column_")])

    @property
    def is_custom(self) -> bool:
        return _is_custom(self.type)

    @property
    def blocks_every_row(self) -> bool:
        """Whether one unexpected value is enough to fail the batch."""
        return not self.warns and "mostly" not in self.arguments

    @property
    def unsupported_reason(self) -> str | None:
        """Why it cannot be enforced, whatever its columns' types are."""
        if self.type == _SQL_QUERY:
            return "it is an SQL query; write its condition under checks"
        if "row_condition" in self.arguments:
            return "a row_condition is not run; write the condition under checks"
        if _has_parameter(self.arguments):
            return "a $PARAMETER has a value only when GX runs; write the value in its place"
        regexes = str([self.arguments.get("regex"), self.arguments.get("regex_list")])
        if self.type in CATALOGUE and OMITTED_MINIMUM.search(regexes):
            return NO_MINIMUM
        return None


def _is_custom(kind: str) -> bool:
    return kind not in CATALOGUE and kind not in REFUSED and kind != _SQL_QUERY


def _is_default(key: str, value: Any) -> bool:
    if key == "mostly":
        return str(_normalised(value)) == "1"
    return value is False and (key in _OFF_BY_DEFAULT or key.startswith("strict_"))


def _normalised(value: Any) -> Any:
    """GX writes whole numbers as floats, which a count does not accept."""
    if isinstance(value, Number) and abs(float(value)) < 1e19 and Decimal(value) == int(Decimal(value)):
        return Number(int(Decimal(value)))
    return value


def _has_parameter(value: Any) -> bool:
    if isinstance(value, dict):
        return "$PARAMETER" in value or any(map(_has_parameter, value.values()))
    return isinstance(value, list) and any(map(_has_parameter, value))
