"""From YAML to needs. Columns and rules are read by the code that reads a contract's."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from airflow_contracts.base.errors import ContractError
from airflow_contracts.contract.columns import OPTIONAL_COLUMN_KEYS, ColumnsRead
from airflow_contracts.contract.keys import CONTRACT_KEYS
from airflow_contracts.contract.loader import read_timezone
from airflow_contracts.contract.needs.model import ColumnExists, ContractExists, FewQuarantined, Need, Wanted
from airflow_contracts.contract.rules import CONTRACT_RULES
from airflow_contracts.contract.rules.allowed import WARNING_SPELLING
from airflow_contracts.contract.rules.base import ColumnRule, Declared, ExpectationRule, Rule
from airflow_contracts.contract.rules.bounds import Length, Range
from airflow_contracts.contract.rules.check import Check
from airflow_contracts.contract.rules.deduplicate.rules import NewRows, Recheck
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.rules.group.rules import GroupCheck
from airflow_contracts.contract.rules.row_count import RowCount
from airflow_contracts.contract.rules.structure import Type
from airflow_contracts.contract.tolerance import DEFAULT, read_default
from airflow_contracts.contract.types.column import TEMPORAL
from airflow_contracts.contract.yaml import TEXT, Fields, Key, Node, parse_document

_FILE_KEYS = (
    Key("consumer", TEXT, "It is the team that has these needs.", needed=True),
    Key("description", TEXT, "What the team does with the data."),
    Key("needs", {}, "It has the name of each contract, and under it what is needed.", needed=True),
)
_OF_A_NEED = (
    "description timezone tolerance columns row_count freshness sla_freshness_jam primary_key deduplicate checks "
    "group expectations"
).split()
_NEED_KEYS = tuple(replace(key, needed=False) for key in CONTRACT_KEYS if key.name in _OF_A_NEED)
_PRODUCERS = "is for the producer to say"
_ABOUT_THE_SOURCE = "says how the source is read, and a need is about what is published"
_ONLY_WARNS = "only warns, and a need is either met or not"
_NOT_OF_A_NEED = {name: _PRODUCERS for key in CONTRACT_KEYS if key.name not in _OF_A_NEED for name in key.spellings}
_NOT_OF_A_COLUMN = {
    **dict.fromkeys(("aliases", "from", "symbol", "ambiguous", "truncate"), _ABOUT_THE_SOURCE),
    **dict.fromkeys(("pii", "deprecated"), _PRODUCERS),
    WARNING_SPELLING: _ONLY_WARNS,
    "use": "names one of the producer's types, and a need writes its type out",
}


def parse_needs(text: str, file: str) -> tuple[Need, ...]:
    """Parse a needs file, or raise with all of its problems."""
    root = parse_document(text, file, "the needs file")
    needs: list[Need] = []
    with root.collect_errors():
        fields = root.fields(_FILE_KEYS)
        team = fields.get("consumer", Node.name, "")
        fields.get("description", Node.text)
        for contract, node in (fields.get("needs", _contracts) or {}).items():
            with node.collect_errors():
                needs += _read(team, contract.strip(), node.called(f'the need of "{contract}"'), file)
    root.problems.raise_any()
    return tuple(needs)


def team_in(text: str) -> str | None:
    """The team of a file that may not load. Its line is read alone, since the rest may not be YAML at all."""
    line = re.search(r"(?m)^[\"']?consumer\b.*", text)
    for document in (text, line[0] if line else ""):
        with suppress(ContractError):
            root = parse_document(document, "team", "the needs file")
            with root.collect_errors():
                return root.fields(_FILE_KEYS).get("consumer", Node.name)
    return None


def _contracts(node: Node) -> dict[str, Node]:
    return node.entries() or node.refuse(f"{node.label} is empty. Name a contract, or delete the file.")


def _read(team: str, contract: str, node: Node, file: str) -> list[Need]:
    _refuse_keys(node, _NOT_OF_A_NEED)
    refused = [Key(name, {}, "") for name in node.entries() if name in _NOT_OF_A_NEED]
    fields = node.fields([*_NEED_KEYS, *refused])
    fields = replace(fields, nodes={name: fields[name] for name in fields if name in _OF_A_NEED})
    fields.get("description", Node.text)
    timezone = fields.get("timezone", read_timezone, "UTC")
    nodes = fields.get("columns", lambda columns: dict(_members(columns, ""))) or {}
    if any("use" in column.entries() for column in nodes.values()):
        node.give_up()  # the contract's loader would advise adding types
    rules = _rules(fields, timezone)
    tolerance = fields.get("tolerance", _tolerance)
    if node.problems.found:
        return []
    found: list[tuple[Wanted, Node]] = [(ContractExists(), node)]
    for rule in rules:
        found += _of_column(rule, nodes) if isinstance(rule, Type | ColumnRule) else _of_batch(rule, fields)
    if tolerance:
        found.append((tolerance, fields["tolerance"]))
    return [Need(team, contract, wanted, f"{file}:{at.raw.start_mark.line + 1}", timezone) for wanted, at in found]


def _rules(fields: Fields, timezone: str) -> list[Rule]:
    columns = ColumnsRead(timezone, needs_types=False)
    fields.get("columns", columns.members)
    rules = columns.rules
    declared = Declared(columns.paths, timezone, rules, "List it, with its type, under this need's columns.")
    for rule_class in CONTRACT_RULES:
        # A rule's default is the producer's promise, and no need.
        if any(key.name in fields for key in rule_class.keys):
            with fields.node.collect_errors():
                rules += rule_class.read(fields, declared)
    if "freshness" in fields:
        _refuse_keys(fields["freshness"], {"warn_after": _ONLY_WARNS})
    return [rule for rule in rules if not isinstance(rule, NewRows | Recheck)]


def _refuse_keys(node: Node, reasons: Mapping[str, str]) -> None:
    for name, value in node.entries().items():
        if name in reasons:
            value.note(f'"{name}" means nothing in a need: it {reasons[name]}. Remove it.')


def _members(node: Node, prefix: str) -> Iterator[tuple[str, Node]]:
    """The node of each column at any depth, by its shape."""
    for key, member in node.entries().items() if node.is_mapping else ():
        yield from _with_parts(member, prefix + key.strip())


def _with_parts(node: Node, shape: str) -> Iterator[tuple[str, Node]]:
    if not node.is_mapping:
        return
    yield shape, node
    given = node.entries()
    is_time = any(given[key].raw.value in TEMPORAL for key in ("type", "tipe") if key in given)
    _refuse_keys(node, _NOT_OF_A_COLUMN | ({"format": _ABOUT_THE_SOURCE} if is_time else {}))
    if "items" in given:
        yield from _with_parts(given["items"], f"{shape}[\0]")
    if members := given.get("columns") or given.get("kolom"):
        yield from _members(members, f"{shape}.")


def _tolerance(node: Node) -> FewQuarantined:
    if node.is_mapping:
        _refuse_keys(node, dict.fromkeys(node.entries().keys() - {DEFAULT}, "limits one of the producer's rules"))
    return FewQuarantined(read_default(node))


def _of_column(rule: Type | ColumnRule, nodes: Mapping[str, Node]) -> list[tuple[Wanted, Node]]:
    """Each bound is a need of its own, so that one which is pending does not hide the other."""
    fields = nodes[rule.column.shape].fields(OPTIONAL_COLUMN_KEYS)

    def at(*keys: str) -> Node:
        return next(fields[key] for key in keys if key in fields)

    found: list[tuple[Wanted, Node]] = []
    if isinstance(rule, Type):
        found.append((ColumnExists(rule.column), fields.node))
        if not rule.column.untyped:
            found.append((rule, at("type")))
    elif isinstance(rule, Range):
        if rule.lower:
            found.append((replace(rule, upper=None), at("min", "greater_than")))
        if rule.upper:
            found.append((replace(rule, lower=None), at("max", "less_than")))
    elif isinstance(rule, Length):
        if rule.shortest is not None:
            found.append((replace(rule, longest=None), at(rule.keys[0].name)))
        if rule.longest is not None:
            found.append((replace(rule, shortest=None), at(rule.keys[1].name)))
    else:
        found.append((rule, at(*(key.name for key in rule.keys))))
    return found


def _of_batch(rule: Rule, fields: Fields) -> list[tuple[Wanted, Node]]:
    parts = [rule]
    if isinstance(rule, RowCount) and rule.most is not None:
        parts = [RowCount(rule.fewest), RowCount(0, rule.most)]
    if isinstance(rule, Freshness) and rule.per:
        parts = [replace(rule, per=None), rule]
    return [(part, _node_of(rule, fields)) for part in parts]


def _node_of(rule: Rule, fields: Fields) -> Node:
    if isinstance(rule, Check):
        return fields["checks"].entries()[rule.name]
    if isinstance(rule, ExpectationRule):
        return fields["expectations"].entries()[rule.name]
    if isinstance(rule, GroupCheck):
        return fields["group"].entries()["checks"].entries()[rule.name]
    return fields.nodes.get(rule.id.partition(".")[0]) or fields["sla_freshness_jam"]
