"""A contract as a dbt model with an enforced contract. It needs no dbt package."""

import re
from collections.abc import Iterator
from typing import Any

from airflow_contracts.base.wording import listed
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.allowed import Allowed
from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.bounds import Length, Range
from airflow_contracts.contract.rules.check import Check
from airflow_contracts.contract.rules.keys import PrimaryKey, Unique
from airflow_contracts.contract.rules.required import Required
from airflow_contracts.contract.rules.sql import reads_clock
from airflow_contracts.contract.rules.structure import ExtraColumns, Present, Readable, Record, Type
from airflow_contracts.contract.tolerance import Tolerance
from airflow_contracts.contract.types.column import Column, folded
from airflow_contracts.contract.yaml.write import as_yaml
from airflow_contracts.interop.dbt.conditions import identifier, without_comments
from airflow_contracts.interop.dbt.escaping import (
    data_type,
    escape_jinja,
    escape_sql,
    is_quoted,
    literal,
    safe_name,
    texts,
)
from airflow_contracts.interop.draft import Exported, InexactError
from airflow_contracts.interop.reading import reading_settings


class Model:
    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._name = re.sub(r"\W+", "_", contract.name, flags=re.ASCII)
        self._columns: dict[str, dict[str, Any]] = {}
        self._constraints: list[dict[str, Any]] = []
        self._constraint_rule_ids: list[str] = []
        self._limited_rule_ids: list[str] = []
        for column in contract.columns.values():
            self._columns[column.name] = self._column(column)

    def exported(self) -> Exported:
        contract = self._contract
        lost = []
        for rule in contract.rules:
            try:
                self._export_rule(rule)
            except InexactError as reason:
                lost.append(f"Left out: {rule.id}, that {rule.sentence} ({reason}).")
        if contract.meta:
            lost.append("Left out: meta (the model's own has the owner, the version and the consumers).")
        meta = {
            "owner": escape_jinja(contract.owner),
            "version": contract.version,
            "consumers": list(map(escape_jinja, contract.consumers)),
            "runbook": escape_jinja(contract.runbook or ""),
        }
        config = {
            "materialized": "table",  # a view takes no constraints
            "contract": {"enforced": True},
            "tags": list(map(escape_jinja, contract.tags)),
            "meta": _without_empty(meta),
        }
        model = {
            "name": self._name,
            "description": escape_jinja(contract.description or ""),
            "deprecation_date": contract.deprecated and str(contract.deprecated.sunset),
            "config": _without_empty(config),
            "constraints": self._constraints,
            "columns": list(map(_without_empty, self._columns.values())),
        }
        return Exported(as_yaml({"version": 2, "models": [_without_empty(model)]}), [*lost, *self._caveats()])

    def _column(self, column: Column) -> dict[str, Any]:
        name = safe_name(column.name)
        taken = [*self._contract.columns, *(other["name"] for other in self._columns.values())]
        while name != column.name and folded(name) in map(folded, taken):
            name += "_"
        pii = next((part.pii for part in column.walk() if part.pii), None)
        return {
            "name": name,
            "quote": identifier(name) != name,
            "data_type": data_type(column),
            "description": escape_jinja(column.description or ""),
            "config": pii and {"meta": {"pii": pii}},
            "constraints": [],
            "data_tests": [],
        }

    def _export_rule(self, rule: Rule) -> None:
        if isinstance(rule, Readable | Record | Present | Type) or rule.is_implied:
            return  # a table is readable, and an enforced contract fixes its columns and their types
        if any(column.name not in self._columns for column in rule.columns):
            raise InexactError("dbt does not look inside arrays and objects")
        match rule:
            case ExtraColumns():
                if rule.policy != "block":
                    raise InexactError("it only warns, and an enforced contract refuses any other column")
            case Required() if not self._contract.only_warns(rule):
                self._columns[rule.column.name]["constraints"].append({"type": "not_null"})
            case Required():
                self._test(rule, "not_null")
            case Unique():
                self._test(rule, "unique")
            case Allowed():
                values = [escape_sql(text.replace("'", "''")) for text in texts(rule.choices.values)]
                self._test(rule, "accepted_values", values=values, quote=is_quoted(rule.column))
            case PrimaryKey():
                self._constraint(rule, type="primary_key", columns=[self._sql_name(part) for part in rule.parts])
            case _:
                self._constraint(rule, type="check", expression=escape_sql(self._condition(rule)))

    def _condition(self, rule: Rule) -> str:
        match rule:
            case Range():
                sides = ((rule.lower, ">"), (rule.upper, "<"))
                limits = [f"{sign}{'' if b.strict else '='} {literal(b.value, rule.column)}" for b, sign in sides if b]
                return " and ".join(f"{self._sql_name(rule.column)} {limit}" for limit in limits)
            case Length() if rule.column.type == "string":
                limits = [f"{sign} {n}" for n, sign in ((rule.shortest, ">="), (rule.longest, "<=")) if n is not None]
                return " and ".join(f"length({self._sql_name(rule.column)}) {limit}" for limit in limits)
            case Check() if reads_clock(rule.sql):
                raise InexactError("a constraint cannot depend on the time of the run")
            case Check() if all(safe_name(column.name) == column.name for column in rule.reads):
                return without_comments(rule.sql)
            case Check():
                raise InexactError("it reads a column that was renamed")
        raise InexactError("dbt has no test or constraint of its own for it")

    def _sql_name(self, column: Column) -> str:
        return identifier(self._columns[column.name]["name"])

    def _test(self, rule: Required | Unique | Allowed, name: str, **arguments: object) -> None:
        config = self._thresholds(rule) or (self._contract.only_warns(rule) and {"severity": "warn"})
        given = _without_empty({"arguments": arguments, "config": config})
        self._columns[rule.column.name]["data_tests"].append({name: given} if given else name)

    def _thresholds(self, rule: Rule) -> dict[str, str]:
        """Of dbt's own tests, only not_null counts rows. None takes a share."""
        limit = self._contract.limits.get(rule.id)
        if not (limit and isinstance(rule, Required) and self._contract.only_warns(rule)):
            return {}
        given: dict[str, Tolerance] = _without_empty({"error_if": limit.hold_above, "warn_if": limit.warn_above})
        if any(tolerance.percent for tolerance in given.values()):
            return {}
        self._limited_rule_ids.append(rule.id)
        severity = {} if limit.hold_above else {"severity": "warn"}
        return severity | {key: f">{tolerance.amount}" for key, tolerance in given.items()}

    def _constraint(self, rule: Rule, **keys: object) -> None:
        if self._contract.only_warns(rule):
            raise InexactError("it only warns, and a constraint cannot")
        self._constraints.append(keys)
        self._constraint_rule_ids.append(rule.id)

    def _caveats(self) -> Iterator[str]:
        contract = self._contract
        if rules := self._constraint_rule_ids:
            yield (
                f"Written as constraints: {listed(rules, len(rules))}. "
                "The warehouse judges these by its own SQL, and some warehouses do not enforce them."
            )
        if self._name != contract.name:
            yield f"The model is named {self._name}, since dbt takes its name from a file and gives it to a table."
        if contract.tolerance.amount:
            yield f"Left out: the tolerance of {contract.tolerance} (dbt has no quarantine)."
        if rules := [rule_id for rule_id in contract.limits if rule_id not in self._limited_rule_ids]:
            yield f"Left out: the tolerance of {listed(rules, len(rules))} (dbt has no threshold that means the same)."
        if contract.timezone != "UTC":
            yield f"Left out: the time zone {contract.timezone} (timestamps and their bounds are in UTC)."
        if settings := reading_settings(contract):
            yield f"Left out: {', '.join(settings)} (a model reads no file)."
        if contract.deprecated and contract.deprecated.note:
            yield "Left out: the note on the contract's deprecation (dbt has only the date)."
        for name in contract.deprecated_columns:
            yield f"Left out: the deprecation of {name} (dbt deprecates only whole models)."
        for column in contract.paths:
            yield from self._column_caveats(column)

    def _column_caveats(self, column: Column) -> Iterator[str]:
        own = self._columns.get(column.name)
        if safe_name(column.key) != column.key:
            yield f"{column.name} is named {own['name'] if own else safe_name(column.key)}, so that it stays a name."
        if column.untyped:
            yield f"{column.name} is of any type, and is written as a string: an enforced contract needs a type."
        if column.parts and own:
            yield f"The type of {column.name} is written as DuckDB spells it, without its parts' descriptions."
        if column.time_format or column.ambiguous or column.truncate or column.unit != "us":
            yield f"Left out: the format, unit or other time settings of {column.name} (the warehouse has its own)."


def _without_empty(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}
