"""A record's cells as text, each with what its column's rules say about the values that belong there."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import polars as pl

from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.allowed import Allowed
from airflow_contracts.contract.rules.base import OnColumn, Rule
from airflow_contracts.contract.rules.bounds import Length
from airflow_contracts.contract.rules.keys import KeyRule
from airflow_contracts.contract.rules.patterns import Format, Pattern, found_in
from airflow_contracts.contract.rules.references import References
from airflow_contracts.contract.rules.required import Required
from airflow_contracts.contract.types.column import NUMERIC, TEMPORAL, Column, folded
from airflow_contracts.contract.types.json import Parsed, written
from airflow_contracts.engine.verdict.masking import looks_personal

UNDECLARED = Column("", "string")
NAMES = ("Budi Santoso", "BUDI SANTOSO", "Santoso", "santoso")
"""A rule that lets one of these through says nothing about what a cell is."""
AMOUNT = re.compile(r"[-+(]?[$€£¥]?[0-9][0-9.,]*[)%]?")
SERIAL = re.compile(r"[0-9]{5,}")
TIME = re.compile(r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}(?:[T ][0-9:.,+ Z-]*)?")
_IDENTIFIER = re.compile(r"\S*[0-9]\S*")
_CODE = re.compile(r"[A-Z]{2,}[-_][0-9][0-9A-Z_-]*")
NAMES_ADDRESS = re.compile(r"(?i)e[ _-]?mail")
_TRUTH = re.compile(r"(?i)true|false|yes|no|[tfyn01]")


@dataclass(frozen=True, eq=False)
class Cell:
    column: Column
    text: str
    """Empty for a null."""
    rules: Sequence[Rule]
    broken: Collection[str]
    is_personal: bool
    is_spaced: bool
    """Whether a space came before the text."""

    @property
    def is_mistyped(self) -> bool:
        return f"{self.column.name}.type" in self.broken

    @cached_property
    def is_wrong(self) -> bool:
        """A repeated key is no sign of a slip. Nor is a failed check, unless it is about a personal value."""
        telling = (rule for rule in self.rules if self.is_personal or isinstance(rule, OnColumn))
        return self.is_mistyped or any(rule.id in self.broken for rule in telling if not isinstance(rule, KeyRule))

    @property
    def is_key(self) -> bool:
        if any(isinstance(rule, KeyRule) for rule in self.rules):
            return bool(_IDENTIFIER.fullmatch(self.text))
        return any(isinstance(rule, Required | Length) for rule in self.rules) and bool(_CODE.fullmatch(self.text))

    @cached_property
    def has_form(self) -> bool:
        """Whether its rules tell its column's values from any text."""
        return any(isinstance(rule, References) or is_strict(rule) for rule in self.rules)

    @cached_property
    def is_in_place(self) -> bool:
        """Whether the text can only be of this column."""
        if "@" in self.text and any(isinstance(rule, Format) and rule.name == "email" for rule in self.rules):
            return True
        return bool(self.text) and self.has_form and not self.is_wrong and not is_amount(self.text)

    @property
    def has_passed(self) -> bool:
        """Whether it passed a rule that most personal values would break."""
        return not self.is_wrong and (self.column.type != "string" or self.has_form or self.is_key)

    @property
    def is_named_address(self) -> bool:
        """Whether it has an e-mail address, as its column's name says that it should."""
        return "@" in self.text and bool(NAMES_ADDRESS.search(self.column.name))

    def accepts(self, text: str) -> bool:
        """Whether the text could be a good value here."""
        if self.column.type in NUMERIC:
            return bool(AMOUNT.fullmatch(text))
        if self.column.type in TEMPORAL:
            return bool(TIME.fullmatch(text) or (re.search("[0-9]{2}", text) and not is_amount(text)))
        if self.column.type == "boolean":
            return bool(_TRUTH.fullmatch(text))
        return all(rule_accepts(rule, text) is not False for rule in self.rules)

    def may_have_lost(self, other: "Cell") -> bool:
        """Whether the other cell's text could be this one's value."""
        text = other.text
        if self.column.type not in ("string", "array", "object"):
            is_compact_time = self.column.time_format and SERIAL.fullmatch(text)
            return self.accepts(text) or bool(is_compact_time)
        if self.has_form and self.accepts(text):
            return True
        if self.has_form and (other.has_passed or not self.is_wrong):
            return False
        if TIME.fullmatch(text):
            return other.column.type not in TEMPORAL
        if other.column.type in NUMERIC and not other.is_mistyped:
            return looks_personal(text) or bool(SERIAL.fullmatch(text) and text.startswith("0"))
        if other.has_passed and (other.column.type != "string" or other.has_form):
            return looks_personal(text) and other.column.type == "string"
        return not is_amount(text) or bool(SERIAL.fullmatch(text))


def rule_accepts(rule: Rule, text: str) -> bool | None:
    """None for a rule that the text alone does not decide."""
    if not isinstance(rule, OnColumn) or rule.column.type != "string":
        return None
    if isinstance(rule, Pattern | Format):
        return _matches(rule.pattern, text)
    if isinstance(rule, Allowed):
        return text in rule.choices.texts
    if isinstance(rule, Length):
        return (rule.shortest or 0) <= len(text) and (rule.longest is None or len(text) <= rule.longest)
    return None


def cells_in(data: Parsed, broken: Collection[str], contract: Contract, personal: frozenset[str]) -> list[Cell]:
    """In the record's order, and then a null for each personal path that it lacks."""
    rules = rules_by_column(contract)
    whole = Column("", "object", parts=tuple(contract.columns.values()))
    texts = list(_texts(data, whole))
    seen = {column.name for column, _ in texts}
    texts += [(path, "") for path in contract.paths if folded(path.name) in personal and path.name not in seen]
    cells = []
    for column, received in texts:
        text = "" if received.strip() in contract.dialect.null_values else received.strip()
        own = rules.get(column.name, [])
        # That a rule which only warns was broken may be known only of the batch.
        warned = (rule for rule in own if rule.id in contract.warn and rule.id in broken)
        kept = {
            rule.id for rule in warned if rule_accepts(rule, text) or (not text and rule_accepts(rule, "") is not None)
        }
        is_personal = column is UNDECLARED or folded(column.name) in personal
        own_broken = set(broken) - kept if kept else broken
        cells.append(Cell(column, text, own, own_broken, is_personal, is_spaced=received.startswith(" ")))
    return cells


def rules_by_column(contract: Contract) -> dict[str, list[Rule]]:
    rules: dict[str, list[Rule]] = {}
    for rule in contract.rules:
        for column in rule.columns:
            rules.setdefault(column.name, []).append(rule)
    return rules


def _texts(value: Parsed, column: Column) -> Iterator[tuple[Column, str]]:
    if isinstance(value, tuple) and column.type == "object":
        by_key = {key: part for part in column.parts for key in part.source_keys}
        for key, member in value:
            yield from _texts(member, by_key.get(folded(key), UNDECLARED))
    elif isinstance(value, list) and column.type == "array":
        for item in value:
            yield from _texts(item, column.parts[0])
    else:
        yield column, "" if value is None else value if isinstance(value, str) else written(value)


def is_amount(text: str) -> bool:
    return bool(AMOUNT.fullmatch(text)) and not looks_personal(text) and not TIME.fullmatch(text)


def is_strict(rule: Rule) -> bool:
    return not isinstance(rule, Length) and all(rule_accepts(rule, name) is False for name in NAMES)


@lru_cache(maxsize=4096)
def _matches(pattern: str, text: str) -> bool:
    return bool(found_in(pl.Series([text.encode(errors="replace").decode()]), f"^(?:{pattern})$").item())
