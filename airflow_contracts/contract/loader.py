"""From YAML to a Contract, or to a list of everything that is wrong with it."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import polars as pl
import semver

from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import suggestion
from airflow_contracts.contract.columns import ColumnsRead
from airflow_contracts.contract.deprecation import read_deprecation
from airflow_contracts.contract.dialect import read_dialect, read_records_path
from airflow_contracts.contract.keys import CONTRACT_KEYS, POLICIES, SHARING_KEYS
from airflow_contracts.contract.model import Contract
from airflow_contracts.contract.rules import COLUMN_RULES, CONTRACT_RULES
from airflow_contracts.contract.rules.base import Declared, Rule
from airflow_contracts.contract.rules.freshness import read_duration
from airflow_contracts.contract.rules.keys import PrimaryKey
from airflow_contracts.contract.rules.required import Required
from airflow_contracts.contract.rules.structure import ExtraColumns, ExtraPolicy, Present, Readable, Record, Type
from airflow_contracts.contract.sharing.files import layers_of
from airflow_contracts.contract.sharing.parts import documents_of
from airflow_contracts.contract.tolerance import Tolerance, read_default, read_limits
from airflow_contracts.contract.types.column import Column, Dialect
from airflow_contracts.contract.yaml import Fields, Node, parse_document
from airflow_contracts.contract.yaml.emit import as_text
from airflow_contracts.contract.yaml.plain import plain_value

_SUFFIXES_OF_RULES = {rule.suffix for rule in COLUMN_RULES}


def parse_contract(text: str, file: str, *, stored: bool = False) -> Contract:
    """Parse a contract, or raise with all of its problems.

    A ``stored`` contract was valid when it was stored. Parts of it that are invalid now are left out, unless they are
    needed to read its rows.
    """
    root = parse_document(text, file, "the contract")
    if root.is_mapping and SHARING_KEYS & root.entries().keys():
        return _put_together(root)
    with root.collect_errors():
        contract = _read(root.fields(CONTRACT_KEYS), text)
    if not stored or root.problems.refusals or not (contract.name and contract.columns):
        root.problems.raise_any()
    return contract


def _put_together(root: Node) -> Contract:
    """Every environment is read, so that a mistake in one is found before it is deployed there."""
    variants = {}
    for environment, document in documents_of(root).items():
        with root.problems.in_environment(environment), root.collect_errors():
            variants[environment] = _read(document.fields(CONTRACT_KEYS), as_text(document))
    root.problems.raise_any()
    return replace(variants[None], variants=variants) if len(variants) > 1 else variants[None]


def identity_in(text: str, file: str) -> tuple[str | None, str | None]:
    """The name and the owner of a contract that may not load, as far as they can be read."""
    lines = (re.search(rf"(?m)^(?:{keys}):.*", text) for keys in ("name|nama", "owner|pemilik"))
    # Each line is read alone, since the rest may not be YAML at all.
    for name, document in ((file, text), ("identity", "\n".join(line[0] for line in lines if line))):
        with suppress(ContractError):
            root = parse_document(document, name, "the contract")
            with root.collect_errors():
                fields = root.fields(CONTRACT_KEYS)
                return fields.get("name", Node.name), fields.get("owner", Node.name) or _inherited_owner(root)
    return None, None


def _inherited_owner(root: Node) -> str | None:
    with suppress(ContractError):
        for layer in reversed(layers_of(root)):
            with layer.collect_errors():
                return layer.fields(CONTRACT_KEYS).get("owner", Node.name) or layer.give_up()
    return None


def _read(fields: Fields, text: str) -> Contract:
    timezone = fields.get("timezone", read_timezone, "UTC")
    columns_read = ColumnsRead(timezone)
    valid_columns = {column.name: column for column in fields.get("columns", columns_read.members) or ()}
    dialect = fields.get("csv", read_dialect, Dialect())
    dialect = replace(dialect, records=fields.get("json", read_records_path))
    with fields.node.problems.not_counting_refusals():
        return _build_contract(fields, text, columns_read, valid_columns, dialect)


def _build_contract(
    fields: Fields, text: str, columns_read: ColumnsRead, valid_columns: dict[str, Column], dialect: Dialect
) -> Contract:
    rules = columns_read.rules
    warn = columns_read.warn
    declared = Declared(columns_read.paths, columns_read.timezone, rules)
    for rule_class in CONTRACT_RULES:
        with fields.node.collect_errors():
            rules += rule_class.read(fields, declared)
    policy: ExtraPolicy = fields.get("extra_columns", lambda node: node.choice(POLICIES)) or "keep"
    required_columns = {
        required for rule in rules if isinstance(rule, Required | PrimaryKey) for required in rule.columns
    }
    presence = [Present(column, column in required_columns) for column in valid_columns.values()]
    rules = [Readable(), *presence, ExtraColumns(policy, tuple(valid_columns)), Record(), *rules]
    for rule_id, uses in Counter(rule.id for rule in rules).items():
        if uses > 1:
            fields.node.note(f'two rules have the id "{rule_id}". Rename the check, expectation or column.')
    warn.update(fields.get("warn", lambda node: node.each(lambda item: _warn_rule_id(item, rules, declared)), []))
    rule_named = partial(_rule_named, "tolerance", rules, declared)
    return Contract(
        name=fields.get("name", Node.name, ""),
        version=fields.get("version", _version, ""),
        owner=fields.get("owner", Node.name, ""),
        consumers=tuple(fields.get("consumers", lambda node: node.each(Node.name), [])),
        description=fields.get("description", Node.text),
        tags=fields.get("tags", _tags, ()),
        meta=fields.get("meta", _meta, {}),
        deprecated=fields.get("deprecated", read_deprecation),
        deprecated_columns=columns_read.deprecated,
        runbook=fields.get("runbook", _web_address),
        tolerance=fields.get("tolerance", read_default, Tolerance()),
        limits=fields.get("tolerance", lambda node: read_limits(node, rule_named, warn), {}),
        retention=fields.get("retention", read_duration, timedelta(days=30)),
        timezone=columns_read.timezone,
        extra_columns=policy,
        dialect=dialect,
        columns=valid_columns,
        rules=tuple(rules),
        warn=frozenset(warn | ({ExtraColumns.id} if policy != "block" else set())),
        text=text,
        file=fields.node.problems.file,
    )


def _rule_named(section: str, rules: list[Rule], declared: Declared, node: Node, rule_id: str) -> Rule:
    by_id = {rule.id: rule for rule in rules}
    if rule_id not in by_id:
        column, _, suffix = rule_id.rpartition(".")
        well_formed = column in ("check", "expect") or (column in declared.columns and suffix in _SUFFIXES_OF_RULES)
        if well_formed and node.problems.found:
            node.give_up()  # its rule may be one that was refused
        node.refuse(f'{section} names "{rule_id}", which is not a rule of this contract. {suggestion(rule_id, by_id)}')
    return by_id[rule_id]


def _warn_rule_id(node: Node, rules: list[Rule], declared: Declared) -> str:
    rule_id = node.text()
    rule = _rule_named("warn", rules, declared, node, rule_id)
    if isinstance(rule, Readable | Record | Type):
        node.refuse(f'"{rule_id}" always blocks, since what cannot be read cannot be published. Remove it from warn.')
    if isinstance(rule, ExtraColumns) and rule.policy == "block":
        node.refuse("extra_columns is set to block, and also listed in warn. Choose one.")
    return rule_id


def read_timezone(node: Node) -> str:
    name = node.text()
    try:
        ZoneInfo(name)
        pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(name)
    except (KeyError, ValueError, OSError, pl.exceptions.PolarsError):
        fix = suggestion(name, sorted(available_timezones()))
        node.refuse(
            f'"{name}" is not a time zone. {fix if fix.startswith("Did") else "Write one such as Asia/Jakarta."}'
        )
    return name


def _tags(node: Node) -> tuple[str, ...]:
    return tuple(dict.fromkeys(node.each(Node.name)))


def _meta(node: Node) -> dict[str, Any]:
    return {key: plain_value(value, str) for key, value in node.entries().items()}


def _web_address(node: Node) -> str:
    if re.fullmatch(r"https?://[^\s<>]{1,1900}", node.text()):
        return node.text()
    node.wrong("an http or https address")


def _version(node: Node) -> str:
    try:
        return str(semver.Version.parse(node.text(), optional_minor_and_patch=True))
    except ValueError:
        node.wrong("a version such as 1.2.0")
