"""The contract's type for each type name that warehouses use."""

import re

from airflow_contracts.contract.yaml.plain import Number

_NAMES = {
    "string": r"n?(var)?char2?|bpchar|character( varying)?|text|string|uuid",
    "integer": r"(tiny|small|medium|big)?(int|serial)(eger|[248]|16|32|64)?|long|short",
    "number": r"float(4|8|32|64)?|double( precision)?|real|decimal|(big)?numeric|number",
    "boolean": r"bool(ean)?",
    "date": r"date",
    "timestamp": r"timestamp.*|datetime.*",
    "array": r"array|list",
    "object": r"struct|record",
}
_DECIMAL = re.compile(r"(?:decimal|dec|(?:big)?numeric|number) ?\( ?([0-9]+) ?(?:, ?(-?[0-9]+) ?)?\)")


def contract_type(name: str) -> str | None:
    """For a name in lower case, such as ``varchar(20)`` or ``int[]``."""
    bare = "array" if name.endswith("[]") else re.split(r" ?[(\[<]", name)[0]
    return next((kind for kind, names in _NAMES.items() if re.fullmatch(names, bare)), None)


def decimal_keys(name: str) -> dict[str, str]:
    """The column's keys for a decimal that states its precision. Empty for any other type."""
    match = _DECIMAL.fullmatch(name)
    return {"type": "decimal", "precision": Number(match[1]), "scale": Number(match[2] or "0")} if match else {}
