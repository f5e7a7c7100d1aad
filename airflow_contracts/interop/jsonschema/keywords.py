"""The types that each JSON Schema keyword applies to, and the values that it accepts."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.extensions import may_promise
from airflow_contracts.interop.marks import is_mark
from airflow_contracts.interop.place import Place

TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_ANNOTATIONS = frozenset(
    "$schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary $comment $defs definitions title description "
    "default examples example readOnly writeOnly deprecated externalDocs xml nullable self markdownDescription".split()
)
_KEYWORDS_BY_TYPE = {
    ("string",): "minLength maxLength pattern contentEncoding contentMediaType contentSchema",
    ("integer", "number"): "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
    ("array",): "items prefixItems additionalItems unevaluatedItems minItems maxItems uniqueItems contains "
    "minContains maxContains",
    ("object",): "properties required additionalProperties unevaluatedProperties patternProperties propertyNames "
    "minProperties maxProperties dependencies dependentRequired dependentSchemas",
}
TYPES_BY_KEYWORD = {keyword: types for types, keywords in _KEYWORDS_BY_TYPE.items() for keyword in keywords.split()}
"""A value of any other type passes the keyword."""
_SCHEMA_VALUED = (
    "items additionalItems unevaluatedItems additionalProperties unevaluatedProperties propertyNames".split()
)


def is_assertion(keyword: str, value: Any) -> bool:
    """Whether the keyword constrains values. An unknown keyword is assumed to."""
    if keyword in _SCHEMA_VALUED:
        return value not in (True, {})
    if keyword.startswith("x-"):
        return may_promise(keyword)
    return not (keyword in _ANNOTATIONS or is_mark(keyword) or (keyword, value) == ("uniqueItems", False))


def _is_number(value: Any) -> bool:
    return isinstance(value, Number) and not re.search(r"[eE][-+]?[0-9]{4}", value)


def type_of(value: Any) -> str:
    if _is_number(value):
        return "integer" if Decimal(value) == Decimal(value).to_integral_value() else "number"
    kinds = ((str, "string"), (bool, "boolean"), (list, "array"), (dict, "object"))
    return next((name for kind, name in kinds if isinstance(value, kind)), "null")


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


_SHAPES: tuple[tuple[str, Callable[[Any], bool], str], ...] = (
    ("type", lambda value: all(name in TYPES for name in as_list(value)), f"one or more of {json.dumps(TYPES)}"),
    ("minimum maximum", _is_number, "a number"),
    ("multipleOf", lambda value: _is_number(value) and Decimal(value) > 0, "a number above 0"),
    ("exclusiveMinimum exclusiveMaximum", lambda value: _is_number(value) or isinstance(value, bool), "a number"),
    (
        "minLength maxLength minItems maxItems",
        lambda value: type_of(value) == "integer" and Decimal(value) >= 0,
        "a whole number, 0 or more",
    ),
    ("pattern format", lambda value: isinstance(value, str), "text"),
    ("enum allOf anyOf oneOf", lambda value: isinstance(value, list), "a list"),
    ("properties", lambda value: isinstance(value, dict), "a schema for each name"),
    (
        "required",
        lambda value: isinstance(value, list) and all(isinstance(name, str) for name in value),
        'a list of names, beside "properties"',
    ),
)


def check_shape(schema: Place) -> None:
    if not isinstance(schema.value, dict):
        schema.refuse("it is not a schema. Write one, such as {type: string}.")
    for keywords, fits, expected in _SHAPES:
        for keyword in keywords.split():
            if keyword in schema.value and not fits(schema.value[keyword]):
                schema[keyword].refuse(f'this is not a valid "{keyword}". Write {expected}.')
