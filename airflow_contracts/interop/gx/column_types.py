"""A suite declares no column types, so they are derived from its type expectations and from its arguments."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from airflow_contracts.contract.rules.catalogue import CATALOGUE
from airflow_contracts.contract.types.column import NUMERIC, SCALARS, TEMPORAL
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.draft import InexactError, refusal
from airflow_contracts.interop.gx.expectations import SuiteExpectation
from airflow_contracts.interop.warehouse_types import contract_type, decimal_keys

TYPE_EXPECTATIONS = (
    "expect_column_type_to_be",
    "expect_column_values_to_be_of_type",
    "expect_column_values_to_be_in_type_list",
)
_PYTHON_AND_SPARK_NAMES = {
    "string": r"str_?|unicode_?",
    "integer": r"int_|uint(8|16|32)|byte(int)?",
    "number": r"float(_|16)",
    "boolean": r"bool_",
}
_ISO_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}.*)?")
_ORDERS_VALUES = ("_increasing", "_decreasing")
_COMPARES_COLUMNS = ("_greater_than_b", "_to_be_equal", "_unique_within_record")
_TEXT = "text"
"""Read as ``any``, since GX also matches the text of a number or a time."""


class ColumnTypes:
    def __init__(self, expectations: Sequence[SuiteExpectation]) -> None:
        usable = [one for one in expectations if not one.unsupported_reason]
        self.declared: dict[str, dict[str, Any]] = {}
        for expectation in usable:
            if expectation.type in TYPE_EXPECTATIONS and expectation.columns:
                with suppress(InexactError):
                    self.declared.setdefault(expectation.columns[0], declared_keys(expectation))
        built_in = [one for one in usable if one.type in CATALOGUE]
        implied: dict[str, set[str]] = {}
        for expectation in built_in:
            for column, kind in _implied_types(expectation):
                implied.setdefault(column, set()).add(kind)
        self._types = {column: _preferred(kinds) for column, kinds in implied.items()}
        self._types |= {column: keys["type"] for column, keys in self.declared.items()}
        self._spread([one.columns for one in built_in if one.type.endswith(_COMPARES_COLUMNS)])

    def keys(self, column: str) -> dict[str, Any]:
        kind = self._types.get(column, _TEXT)
        return dict(self.declared.get(column, {"type": "any" if kind == _TEXT else kind}))

    def require_comparable(self, expectation: SuiteExpectation) -> None:
        """A column of unknown type is held as text, in which 10 is below 9 and 1 differs from 1.0."""
        compared = list(_compared_values(expectation))
        needs_type = expectation.type.endswith((*_ORDERS_VALUES, *_COMPARES_COLUMNS))
        for column, values in compared or [(column, []) for column in expectation.columns]:
            if not (values or needs_type):
                continue
            if column not in self._types:
                raise InexactError(f"the type of {column} is unknown; add a type expectation for it")
            wanted = _family(self._types[column])
            fitting = (wanted, "timestamp") if wanted == _TEXT else (wanted,)
            if any(_type_of(value) not in fitting for value in values):
                raise InexactError(f"its values do not have the type of {column}, which is read as {wanted}")

    def _spread(self, groups: list[list[str]]) -> None:
        """Columns that are compared with each other have types of one family."""
        for _ in groups:  # often enough for the longest chain of comparisons
            for group in groups:
                if known := next((self._types[column] for column in group if column in self._types), None):
                    for column in group:
                        self._types.setdefault(column, _family(known))


def declared_keys(expectation: SuiteExpectation) -> dict[str, Any]:
    """The column's keys that a type expectation asks for."""
    if not expectation.blocks_every_row:
        raise InexactError("a column's type always blocks, and holds for every row")
    names = expectation.arguments.get("type_list") or [expectation.arguments.get("type_")]
    options = [named_type(str(name)) for name in (names if isinstance(names, list) else [names])]
    if all(option == options[0] for option in options) and not refusal({"column": options[0]}):
        return options[0]
    families = {_family(option["type"]) for option in options}
    if families not in ({"number"}, {"timestamp"}):
        raise InexactError("a column has only one type")
    return {"type": families.pop()}


def named_type(written: str) -> dict[str, Any]:
    """The column's keys for a scalar type, as a warehouse, pandas or Spark names it."""
    name = re.sub(r"d?type(?=\(|$)", "", written.lower())  # as in IntegerType() and Int64Dtype
    others = (kind for kind, names in _PYTHON_AND_SPARK_NAMES.items() if re.fullmatch(names, name))
    kind = contract_type(name) or next(others, None)
    if kind not in SCALARS:
        raise InexactError(f"contracts have no type that is the same as {written}")
    return decimal_keys(name) or {"type": kind} | ({"unit": "ns"} if "[ns" in name else {})


def _implied_types(expectation: SuiteExpectation) -> Iterator[tuple[str, str]]:
    feed = CATALOGUE[expectation.type].feed
    if feed in ("text", "regex"):
        yield from ((column, _TEXT) for column in expectation.columns)
    elif feed == "numbers" and not _has_categories(expectation):
        yield from ((column, "number") for column in expectation.columns)
    for column, values in _compared_values(expectation):
        kinds = set(map(_type_of, values))
        if _TEXT in kinds and kinds <= {_TEXT, "timestamp"}:
            yield column, _TEXT
        elif len(kinds) != 1 or expectation.type == "expect_column_values_to_not_be_in_set":
            continue  # a value of any other type passes not_be_in_set
        elif kinds == {"timestamp"} and "value_set" in expectation.arguments and not _lists_all_values(expectation):
            continue  # the column may be text, whose other values are not times
        elif kinds == {"number"} and _lists_all_values(expectation) and all(map(_is_integer, values)):
            yield column, "integer"
        elif kinds != {"other"}:
            yield column, kinds.pop()


def _has_categories(expectation: SuiteExpectation) -> bool:
    partition = expectation.arguments.get("partition_object")
    values = partition.get("values") if isinstance(partition, dict) else None
    return isinstance(values, list) and not all(isinstance(value, Number) for value in values)


def _lists_all_values(expectation: SuiteExpectation) -> bool:
    return expectation.type.endswith(("values_to_be_in_set", "_to_equal_set")) and expectation.blocks_every_row


def _is_integer(text: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]{1,19}", text)) and abs(int(text)) < 2**63


def _compared_values(expectation: SuiteExpectation) -> Iterator[tuple[str, list[Any]]]:
    """Each column with the values, from one argument, that its own are compared with."""
    for name, kind in CATALOGUE[expectation.type].arguments.items():
        given = expectation.arguments.get(name)
        if kind == "value" and given is not None:
            lists = [[given]]
        elif kind == "values" and isinstance(given, list):
            lists = [given]
        elif kind == "pairs" and isinstance(given, list) and all(isinstance(pair, list) for pair in given):
            lists = [list(side) for side in zip(*given, strict=False)]
        else:
            continue
        for column, values in zip(expectation.columns, lists, strict=False):
            yield column, [value for value in values if value is not None]


def _type_of(value: Any) -> str:
    if isinstance(value, Number):
        return "number"
    if isinstance(value, str):
        return "timestamp" if _is_time(value) else _TEXT
    return "boolean" if isinstance(value, bool) else "other"


def _is_time(text: str) -> bool:
    with suppress(ValueError):
        return bool(_ISO_TIME.fullmatch(text) and datetime.fromisoformat(text))
    return False


def _preferred(kinds: set[str]) -> str:
    """Times that are also matched as text are text in GX, and it compares them as text."""
    return next(kind for kind in ("integer", "number", "boolean", _TEXT, "timestamp") if kind in kinds)


def _family(kind: str) -> str:
    if kind in NUMERIC:
        return "number"
    if kind in TEMPORAL:
        return "timestamp"
    return _TEXT if kind == "string" else kind
