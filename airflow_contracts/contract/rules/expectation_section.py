"""Reads a contract's ``expectations``, each as the kind of rule that its type calls for."""

from collections.abc import Iterator

from airflow_contracts.base.wording import shortened, suggestion
from airflow_contracts.contract.rules.aggregates import BatchExpectation
from airflow_contracts.contract.rules.base import ContractRule, Declared, Rule
from airflow_contracts.contract.rules.catalogue import CATALOGUE, REFUSED
from airflow_contracts.contract.rules.custom import CUSTOM_SCHEMA, read_custom
from airflow_contracts.contract.rules.expectation import (
    ExistsExpectation,
    RowExpectation,
    ShareExpectation,
)
from airflow_contracts.contract.rules.expectation_arguments import read_arguments, read_columns
from airflow_contracts.contract.rules.questions import (
    COLUMN_EXISTS,
)
from airflow_contracts.contract.rules.value_sets import SET_COMPARISONS, SetExpectation
from airflow_contracts.contract.yaml import TEXT, Fields, Key, Node, map_of

_BUILT_IN = {"type": "object", "required": ["type"], "properties": {"type": {"enum": list(CATALOGUE)}}}
_SCHEMA = {"anyOf": [_BUILT_IN, CUSTOM_SCHEMA]}


class ExpectationSection(ContractRule):
    keys = (Key("expectations", map_of(_SCHEMA), "Great Expectations expectations, by name."),)

    @classmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]:
        for name, node in (fields.get("expectations", Node.entries) or {}).items():
            with node.collect_errors():
                yield _read_one(name, node.called(f'expectation "{name}"'), declared)


def _read_one(name: str, node: Node, declared: Declared) -> Rule:
    given = node.entries()
    if "type" not in given:
        node.refuse(f'{node.label} has no "type". Add one, such as expect_column_mean_to_be_between.')
    if advice := REFUSED.get(given["type"].text()):
        node.refuse(f"{node.label} cannot use {given['type'].text()}. {advice}")
    if "row_condition" in given:
        node.refuse(f"{node.label} cannot use row_condition. Write the condition under checks.")
    if "custom" in given:
        return read_custom(name, node, declared)
    kind = given["type"].text()
    if kind not in CATALOGUE:
        fix = suggestion(kind, CATALOGUE)
        built_in = f"{fix} " if fix.startswith("Did") else ""
        given["type"].refuse(
            f'{given["type"].label} is "{shortened(kind, 60)}", which is unknown. {built_in}'
            "If it is your team's own, add custom: row or custom: batch."
        )
    signature = CATALOGUE[kind]
    keys = [
        Key(argument, {}, f"{kind} needs it.", needed=argument in signature.needed) for argument in signature.arguments
    ]
    fields = node.fields([Key("type", TEXT, ""), Key("description", TEXT, ""), *keys])
    if any(argument not in fields for argument in signature.needed):
        node.give_up()
    columns = read_columns(fields, signature, declared)
    arguments = read_arguments(fields, signature, columns)
    if signature.scope == "rows" and "mostly" not in arguments:
        fix = "Use unique or primary_key to quarantine repeats, or add" if "unique" in kind else "Add"
        node.refuse(f"{node.label} compares rows with each other. {fix} mostly: 1 to judge the batch as a whole.")
    if kind == COLUMN_EXISTS:
        return ExistsExpectation(name, kind, columns, arguments)
    if signature.scope != "row":
        has_pii = any(column and column.pii for column in declared.columns.values())
        return (SetExpectation if kind in SET_COMPARISONS else BatchExpectation)(
            name, kind, columns, arguments, has_pii
        )
    return (ShareExpectation if "mostly" in arguments else RowExpectation)(name, kind, columns, arguments)
