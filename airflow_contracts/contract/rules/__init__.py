"""The registry of rules. The loader and the JSON Schema derive from it."""

from pkgutil import resolve_name

from airflow_contracts.contract.rules.base import ColumnRule, ContractRule

_REGISTRY = (
    "required:Required",
    "keys:Unique",
    "bounds:Range",
    "bounds:Length",
    "bounds:ItemCount",
    "allowed:Allowed",
    "patterns:Pattern",
    "patterns:Format",
    "references:References",
    "row_count:RowCount",
    "unusual:Anomalies",
    "freshness:Freshness",
    "keys:PrimaryKey",
    "deduplicate.rules:Deduplicate",
    "check:Check",
    "group.rules:Group",
    "expectation_section:ExpectationSection",
    "unenforced:Unenforced",
)
"""Each is a file of this package and a class in it. Reports list rules in this order."""

_CLASSES = [resolve_name(f"{__name__}.{name}") for name in _REGISTRY]
COLUMN_RULES: tuple[type[ColumnRule], ...] = tuple(rule for rule in _CLASSES if issubclass(rule, ColumnRule))
CONTRACT_RULES: tuple[type[ContractRule], ...] = tuple(rule for rule in _CLASSES if rule not in COLUMN_RULES)
