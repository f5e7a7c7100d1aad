"""Reads one column: its type, its settings and its rules."""

from dataclasses import dataclass, field, replace
from typing import Literal

from airflow_contracts.contract.deprecation import DEPRECATED, Deprecation, read_deprecation
from airflow_contracts.contract.rules import COLUMN_RULES
from airflow_contracts.contract.rules.allowed import WARNING_SPELLING
from airflow_contracts.contract.rules.base import ColumnRule, Rule
from airflow_contracts.contract.rules.structure import Type
from airflow_contracts.contract.types.column import NUMERIC, TEMPORAL, TYPES, Column, TypeName, folded
from airflow_contracts.contract.types.time_formats import pattern_of
from airflow_contracts.contract.yaml import COUNT, FLAG, TEXT, Fields, Key, Node, Schema, list_of, map_of

_TYPES: tuple[TypeName | Literal["any"], ...] = (*TYPES, "any")
_PII = ("direct", "indirect", "sensitive", "pseudo")
_AMBIGUOUS: tuple[Literal["earliest", "latest"], ...] = ("earliest", "latest")
_MESSAGE_PARTS: tuple[Literal["header", "key"], ...] = ("header", "key")
_UNITS: tuple[Literal["us", "ns"], ...] = ("us", "ns")
COLUMN: Schema = {"$ref": "#/definitions/column"}
_SETTINGS: dict[TypeName, tuple[Key, ...]] = {
    "array": (Key("items", COLUMN, "An array's items, described as a column is."),),
    "object": (Key("columns", map_of(COLUMN), "An object's members.", indonesian="kolom"),),
    "decimal": (
        Key("precision", COUNT | {"minimum": 1, "maximum": 38}, "A decimal's number of digits (default 38)."),
        Key("scale", COUNT | {"maximum": 38}, "How many of a decimal's digits follow the point."),
    ),
    "timestamp": (
        Key("ambiguous", {"enum": list(_AMBIGUOUS)}, "How to read a local time that daylight saving repeats or skips."),
        Key("unit", {"enum": list(_UNITS)}, "A timestamp's finest digit (default us)."),
        Key("truncate", FLAG, "Whether to drop a timestamp's digits beyond its unit."),
    ),
}
_SYMBOL = Key("symbol", TEXT, "A currency sign or unit that may stand before or after a number. It scales nothing.")
COLUMN_KEYS = (
    Key("type", {"enum": list(_TYPES)}, f"It is one of {', '.join(_TYPES)}.", indonesian="tipe", needed=True),
    Key("use", TEXT, "One of the contract's types, whose keys to start from."),
    Key("description", TEXT, "What the column means.", indonesian="deskripsi"),
    Key("aliases", {"anyOf": [TEXT, list_of(TEXT)]}, "Other names that the source may use for the column."),
    Key("from", {"enum": list(_MESSAGE_PARTS)}, "Where a Kafka message has the column, if not in its value."),
    _SYMBOL,
    DEPRECATED,
    Key("pii", {"enum": [*_PII, True, False]}, "Personal data: its values never appear in a report or an alert."),
    *(key for keys in _SETTINGS.values() for key in keys),
    *(key for rule in COLUMN_RULES for key in rule.keys),
)
OPTIONAL_COLUMN_KEYS = tuple(key.optional for key in COLUMN_KEYS)


@dataclass
class ColumnsRead:
    """Collects every column and path of a contract. One whose type was refused is None."""

    timezone: str
    paths: dict[str, Column | None] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)
    warn: set[str] = field(default_factory=set)
    deprecated: dict[str, Deprecation] = field(default_factory=dict)
    noun: str = "column"
    """What its errors call one."""
    needs_types: bool = True
    """If not, a column with none is of any type."""

    def alone(self, name: str, node: Node) -> Column:
        return self._column(node, Column(name, "string", key=name, shape=name), None)

    def members(self, node: Node, parent: Column | None = None) -> tuple[Column, ...]:
        columns = []
        spellings: dict[str, str] = {}
        for written, member in (node.entries() or node.refuse(f"{node.label} has no columns. Add one.")).items():
            key = written.strip()
            name = f"{parent.name.replace('[]', '')}.{key}" if parent else key
            shape = f"{parent.shape}.{key}" if parent else key
            with member.collect_errors():
                if not key or "\0" in key:
                    member.refuse("a column's name is blank or holds a NUL. Rename it.")
                if spellings.setdefault(folded(key), written) != written:
                    member.refuse(f'columns "{spellings[folded(key)]}" and "{written}" match the same name. Keep one.')
                columns.append(self._column(member, Column(name, "string", key=key, shape=shape), parent))
                for alias in columns[-1].aliases:
                    if spellings.setdefault(folded(alias), written) != written:
                        other = spellings[folded(alias)]
                        member.refuse(f'the alias "{alias}" also matches the column "{other}". Remove it.')
        return tuple(columns)

    def _column(self, node: Node, placeholder: Column, parent: Column | None) -> Column:
        self.paths[placeholder.name] = None
        node = node.called(f'{self.noun} "{placeholder.name}"')
        if use := node.entries().get("use"):
            use.refuse(f"{use.label} names a type, and there are none. Add types, or extend a file that has them.")
        fields = node.fields(COLUMN_KEYS if self.needs_types else OPTIONAL_COLUMN_KEYS)
        is_any = not self.needs_types and "type" not in fields
        kind = "any" if is_any else fields.get("type", lambda given: given.choice(_TYPES)) or node.give_up()
        with node.problems.not_counting_refusals():
            deprecation = fields.get("deprecated", read_deprecation)
            description = fields.get("description", Node.text)
        if deprecation:
            self.deprecated[placeholder.name] = deprecation
        column = replace(
            placeholder,
            type="string" if kind == "any" else kind,
            untyped=kind == "any",
            description=description,
            pii=fields.get("pii", read_pii) or (parent.pii if parent else None),
            aliases=tuple(fields.get("aliases", lambda given: _aliases(given, placeholder), [])),
            message_part=fields.get("from", lambda given: _message_part(given, parent)),
            timezone=self.timezone,
        )
        column = _with_settings(column, fields)
        first_rule = len(self.rules)
        column = replace(column, parts=self._parts(column, fields))
        self.paths[column.name] = column
        self.rules[first_rule:first_rule] = [Type(column), *_rules(column, fields)]
        if WARNING_SPELLING in fields.spellings:
            self.warn.add(f"{column.name}.allowed")
        return column

    def _parts(self, column: Column, fields: Fields) -> tuple[Column, ...]:
        if column.type == "object" and "columns" in fields:
            return self.members(fields["columns"], column)
        if column.type == "array" and "items" in fields:
            item = Column(f"{column.name}[]", "string", shape=f"{column.shape}[\0]")
            return (self._column(fields["items"], item, column),)
        if column.type == "array":
            fields.node.refuse(f'{fields.node.label} has no "items". Add it, such as items: {{type: string}}.')
        if column.type == "object":
            fields.node.refuse(f'{fields.node.label} has no "columns". Add its members there.')
        return ()


def _with_settings(column: Column, fields: Fields) -> Column:
    for owner, keys in _SETTINGS.items():
        _applies(fields, keys, (owner,), column)
    if _applies(fields, (_SYMBOL,), NUMERIC, column):
        column = replace(column, symbol=fields.get("symbol", _symbol))
    if column.type == "decimal":
        return _decimal(column, fields)
    if column.type == "timestamp":
        column = replace(
            column,
            ambiguous=fields.get("ambiguous", lambda node: node.choice(_AMBIGUOUS)),
            unit=fields.get("unit", lambda node: node.choice(_UNITS), column.unit),
            truncate=fields.get("truncate", Node.flag, False),
        )
    return replace(column, time_format=fields.get("format", _time_format)) if column.type in TEMPORAL else column


def _rules(column: Column, fields: Fields) -> list[ColumnRule]:
    if column.type in TEMPORAL:
        fields = replace(fields, nodes={key: node for key, node in fields.nodes.items() if key != "format"})
    rules = []
    for rule_class in COLUMN_RULES:
        # A stored contract must still load, to read its rows, even if one of its rules is now invalid.
        with fields.node.problems.not_counting_refusals(), fields.node.collect_errors():
            if _applies(fields, rule_class.keys, rule_class.types, column):
                rule = rule_class.read(fields, column)
                if rule:
                    rules.append(rule)
    return rules


def _applies(fields: Fields, keys: tuple[Key, ...], types: tuple[TypeName, ...], column: Column) -> bool:
    """Whether any of the keys is given and suits the column's type. Reports those that do not suit it."""
    given = [fields[key.name] for key in keys if key.name in fields]
    if column.type in types:
        return bool(given)
    for node in given:
        node.note(f"{node.label} does not apply to {column.noun}. Remove it, or change the type.")
    return False


def _aliases(node: Node, column: Column) -> list[str]:
    if not column.key:
        node.refuse("an array's items have no name, and so no aliases. Give them to the array.")
    aliases = {folded(alias): alias.strip() for alias in node.each(Node.text)}
    if "" in aliases:
        node.refuse("an alias is blank. Remove it.")
    return [alias for key, alias in aliases.items() if key != folded(column.key)]


def _message_part(node: Node, parent: Column | None) -> Literal["header", "key"]:
    if parent:
        node.refuse(f'{node.label} is for a whole column. Move it to "{parent.name}", or remove it.')
    return node.choice(_MESSAGE_PARTS)


def _symbol(node: Node) -> str:
    symbol = node.text().strip()
    if not symbol or any(char.isdigit() or char in "()+-" for char in symbol) or symbol in (".", ","):
        node.wrong('a sign or unit with no digit, bracket, plus or minus, such as "$", "Rp" or "%"')
    return symbol


def read_pii(node: Node) -> str | None:
    if node.text().lower() in ("true", "yes", "false", "no"):
        return "direct" if node.flag() else None
    return node.choice(_PII)


def _decimal(column: Column, fields: Fields) -> Column:
    if "scale" not in fields:
        fields.node.refuse(f'{fields.node.label} is a decimal with no "scale". Add it: 2 suits most money.')
    precision = fields.get("precision", Node.count, 38)
    scale = fields["scale"].count()
    if not max(scale, 1) <= precision <= 38:
        fields.node.refuse(f"{fields.node.label} needs a precision from 1 to 38, and a scale that is no higher.")
    return replace(column, precision=precision, scale=scale)


def _time_format(node: Node) -> str:
    try:
        pattern_of(node.text())
    except ValueError as error:
        node.refuse(f"{node.label} is not a usable strftime format: {error}.")
    return node.text()
