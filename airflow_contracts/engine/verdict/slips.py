"""Finds the cells of a bad record into which a personal value may have slipped.

Cells slip in two ways: two are swapped, or a run of them shifts by one place, as when a name is split at its comma.
Between cells of free text, neither leaves a sign.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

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

_UNDECLARED = Column("", "string")
_NAMES = ("Budi Santoso", "BUDI SANTOSO", "Santoso", "santoso")
"""A rule that lets one of these through says nothing about what a cell is."""
_AMOUNT = re.compile(r"[-+(]?[$€£¥]?[0-9][0-9.,]*[)%]?")
_SERIAL = re.compile(r"[0-9]{5,}")
_TIME = re.compile(r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}(?:[T ][0-9:.,+ Z-]*)?")
_IDENTIFIER = re.compile(r"\S*[0-9]\S*")
_CODE = re.compile(r"[A-Z]{2,}[-_][0-9][0-9A-Z_-]*")
_FULL_NAME = re.compile(r"[^\W\d]+(?:[ .,'-]+[^\W\d]+)+")
_DIALLED = re.compile(r"(?:0|\+)[1-9][0-9]{7,}")
_PHONE_IN_TEXT = re.compile(r"[\s:][0+](?:[ ()-]*[0-9]){8,}")
_NAMES_ADDRESS = re.compile(r"(?i)e[ _-]?mail")
_CODE_CHARACTERS = 3
_TRUTH = re.compile(r"(?i)true|false|yes|no|[tfyn01]")


@dataclass(frozen=True, eq=False)
class _Cell:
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
        return any(isinstance(rule, References) or _is_strict(rule) for rule in self.rules)

    @cached_property
    def is_in_place(self) -> bool:
        """Whether the text can only be of this column."""
        if "@" in self.text and any(isinstance(rule, Format) and rule.name == "email" for rule in self.rules):
            return True
        return bool(self.text) and self.has_form and not self.is_wrong and not _is_amount(self.text)

    @property
    def has_passed(self) -> bool:
        """Whether it passed a rule that most personal values would break."""
        return not self.is_wrong and (self.column.type != "string" or self.has_form or self.is_key)

    @property
    def is_named_address(self) -> bool:
        """Whether it has an e-mail address, as its column's name says that it should."""
        return "@" in self.text and bool(_NAMES_ADDRESS.search(self.column.name))

    def accepts(self, text: str) -> bool:
        """Whether the text could be a good value here."""
        if self.column.type in NUMERIC:
            return bool(_AMOUNT.fullmatch(text))
        if self.column.type in TEMPORAL:
            return bool(_TIME.fullmatch(text) or (re.search("[0-9]{2}", text) and not _is_amount(text)))
        if self.column.type == "boolean":
            return bool(_TRUTH.fullmatch(text))
        return all(_accepts(rule, text) is not False for rule in self.rules)

    def may_have_lost(self, other: "_Cell") -> bool:
        """Whether the other cell's text could be this one's value."""
        text = other.text
        if self.column.type not in ("string", "array", "object"):
            is_compact_time = self.column.time_format and _SERIAL.fullmatch(text)
            return self.accepts(text) or bool(is_compact_time)
        if self.has_form and self.accepts(text):
            return True
        if self.has_form and (other.has_passed or not self.is_wrong):
            return False
        if _TIME.fullmatch(text):
            return other.column.type not in TEMPORAL
        if other.column.type in NUMERIC and not other.is_mistyped:
            return looks_personal(text) or bool(_SERIAL.fullmatch(text) and text.startswith("0"))
        if other.has_passed and (other.column.type != "string" or other.has_form):
            return looks_personal(text) and other.column.type == "string"
        return not _is_amount(text) or bool(_SERIAL.fullmatch(text))


class Slips(NamedTuple):
    """The paths of a record's cells to mask."""

    likely: set[str]
    """The record has a sign of these."""
    possible: set[str]
    """Text that could as well be a personal column's value."""


def slips_in(data: Parsed, broken: Collection[str], contract: Contract, personal: frozenset[str]) -> Slips:
    """``broken`` has the ids of the rules that the record may have broken."""
    if not isinstance(data, tuple):
        return Slips({path.name for path in contract.paths}, set())
    cells = _cells(data, broken, contract, personal)
    return Slips(_likely(cells), _possible(cells))


def personal_value_test(contract: Contract) -> Callable[[str, str], bool]:
    """Tells by a column's name and a good row's value whether that could be personal, whatever else the row has."""
    columns = {path.name: path for path in contract.paths}
    rules = _rules_by_column(contract)
    sources = []
    for column in (path for path in columns.values() if path.pii):
        own = rules.get(column.name, [])
        usual = "name@example.com" if _NAMES_ADDRESS.search(column.name) else _NAMES[0]
        sources.append(_Cell(column, "" if any(map(_is_strict, own)) else usual, own, (), True, is_spaced=False))

    def could_be_personal(name: str, text: str) -> bool:
        own = rules.get(name, [])
        if any(isinstance(rule, Allowed) and text in rule.choices.texts for rule in own):
            return False
        # A good row may have broken a rule that only warns.
        vouching = [rule for rule in own if not contract.only_warns(rule) or _accepts(rule, text)]
        cell = _Cell(columns[name], text, vouching, (), False, is_spaced=False)
        if cell.column.type in TEMPORAL:
            return any(source.column.type in TEMPORAL for source in sources)
        if cell.column.type != "string":
            return looks_personal(text) or bool(sources and _SERIAL.fullmatch(text))
        return _is_contact(cell) or any(_could_pass_for(cell, source) for source in sources)

    return could_be_personal


def _possible(cells: Sequence[_Cell]) -> set[str]:
    sources = [cell for cell in cells if cell.is_personal and cell.column is not _UNDECLARED]
    texts = [cell for cell in cells if cell.text and cell.column.type == "string" and not cell.is_personal]
    found = [cell for cell in texts if not cell.is_key and any(_could_pass_for(cell, source) for source in sources)]
    found += [cell for source, cell in pairwise(cells) if source in sources and _could_be_rest_of(cell, source)]
    return {cell.column.name for cell in found}


def _could_pass_for(cell: _Cell, source: _Cell) -> bool:
    """Whether the text could be the personal cell's value, with no rule to tell."""
    if any(map(_is_strict, source.rules)):
        return source.accepts(cell.text) and (not source.text or cell.accepts(source.text))
    if cell.has_form or source.is_in_place or source.is_named_address:
        return False
    if source.column.type in TEMPORAL:
        return bool(_TIME.fullmatch(cell.text))
    if source.column.type != "string":
        return source.accepts(cell.text)
    # A limit on its length vouches for a short code, unless the two could have changed places within it.
    return cell.is_wrong or cell.accepts(_NAMES[0]) or cell.accepts(source.text)


def _could_be_rest_of(cell: _Cell, source: _Cell) -> bool:
    """Whether it could be what followed a comma in the personal text before it."""
    is_free = source.column.type == "string" and not (source.has_form or source.is_named_address)
    if not is_free or cell.is_personal or cell.has_passed:
        return False
    is_code = cell.text.isupper() and len(cell.text) <= _CODE_CHARACTERS
    is_alike = any(case(source.text) and case(cell.text) for case in (str.istitle, str.isupper, str.islower))
    return (is_alike or cell.is_spaced) and not is_code


def _likely(cells: Sequence[_Cell]) -> set[str]:
    astray = [cell for cell in cells if cell.is_personal and not cell.is_in_place]
    others = [cell for cell in cells if cell.text and not cell.is_personal]
    wrong = [cell for cell in cells if cell.is_wrong]
    neighbours = list(_shifts(cells, astray))
    found = [cell for cell in others if _is_contact(cell) or any(_are_swapped(cell, source) for source in astray)]
    found += [cell for cell in others if cell.is_wrong and any(_could_be_of(cell, one, cells) for one in astray)]
    # A shift leaves a gap, or breaks more than one rule.
    if len(wrong) > 1 or not all(cell.text for cell in cells):
        found += [cell for _, cell in neighbours if cell.is_wrong and _is_name_or_date(cell)]
    signs = [cell for cell in cells if _is_sign(cell) or (cell.is_wrong and cell in found)]
    is_scrambled = _has_moved_value(cells) or bool(signs and len(wrong) > 1)
    if signs or is_scrambled:
        unproven = (cell for cell in others if not cell.has_passed)
        found += [cell for cell in unproven if any(source.may_have_lost(cell) for source in astray)]
        found += [cell for _, cell in neighbours]
        lost = [source for source in astray if _is_sign(source) or (not source.text and source.column.type != "string")]
        found += [cell for cell in others if any(source.may_have_lost(cell) for source in lost)]
    found += [cell for source, cell in neighbours if not source.text and len(cell.text) > _CODE_CHARACTERS]
    return {cell.column.name for cell in found}


def _accepts(rule: Rule, text: str) -> bool | None:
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


def _is_sign(cell: _Cell) -> bool:
    """Of a slip somewhere in its record."""
    is_odd = cell.is_wrong or (cell.column.type in NUMERIC and _is_contact(cell))
    return cell.is_mistyped or (cell.is_personal and is_odd and not cell.is_in_place)


def _is_contact(cell: _Cell) -> bool:
    """An address or a phone number where none belongs."""
    if cell.column.type in NUMERIC and _DIALLED.fullmatch(cell.text) and not cell.is_key:
        return True
    is_free = cell.is_mistyped or (cell.column.type == "string" and (cell.is_wrong or not cell.has_form))
    return (
        is_free
        and (looks_personal(cell.text) or bool(_PHONE_IN_TEXT.search(cell.text)))
        and not _TIME.fullmatch(cell.text)
    )


def _are_swapped(cell: _Cell, source: _Cell) -> bool:
    """Whether one of the two is wrong, and each would do in the other's place."""
    if not (source.text and (cell.is_wrong or source.is_wrong) and cell.accepts(source.text)):
        return False
    if cell.column.type != "string":
        is_telling = source.is_wrong or source.column.type == "string"
    else:
        is_telling = not cell.accepts(_NAMES[0])
    return is_telling and source.may_have_lost(cell)


def _could_be_of(cell: _Cell, source: _Cell, cells: Sequence[_Cell]) -> bool:
    """Whether a value that broke a rule is of a personal column's kind, while that column holds something else."""
    if source.has_form or cell.text.startswith("-"):
        return False
    if cell.column.type in NUMERIC:
        is_number = source.column.type in NUMERIC or _SERIAL.fullmatch(cell.text)
        return bool(is_number and _AMOUNT.fullmatch(cell.text) and _AMOUNT.fullmatch(source.text))
    if cell.column.type in TEMPORAL:
        return source.column.type in TEMPORAL and source.accepts(cell.text)
    if source.column.type != "string" or source.column is _UNDECLARED or not cell.text.istitle():
        return False
    if _FULL_NAME.fullmatch(cell.text):
        return not _FULL_NAME.fullmatch(source.text)
    return cell.text.isalpha() and not source.text.istitle() and not all(other.text for other in cells)


def _is_name_or_date(cell: _Cell) -> bool:
    return cell.column.type == "string" and bool(_FULL_NAME.fullmatch(cell.text) or _TIME.fullmatch(cell.text))


def _has_moved_value(cells: Sequence[_Cell]) -> bool:
    """Whether what one cell should hold is in another."""
    free = [cell for cell in cells if cell.text and cell.column.type == "string" and not cell.is_in_place]
    for bereft in (cell for cell in cells if any(map(_is_strict, cell.rules)) and not cell.is_in_place):
        holders = free if bereft.is_wrong else [cell for cell in free if cell.is_personal and not bereft.text]
        if any(cell is not bereft and not _is_amount(cell.text) and bereft.accepts(cell.text) for cell in holders):
            return True
    return False


def _shifts(cells: Sequence[_Cell], astray: Sequence[_Cell]) -> Iterator[tuple[_Cell, _Cell]]:
    """Each personal cell with a neighbour that may have its value, where a shift could reach a wrong cell."""

    def is_fixed(cell: _Cell) -> bool:
        return cell.is_in_place and (cell.is_personal or not any(source.may_have_lost(cell) for source in astray))

    for are_fixed, group in groupby(cells, is_fixed):
        run = list(group)
        if not are_fixed and any(cell.is_wrong for cell in run):
            pairs = (*pairwise(run), *pairwise(reversed(run)))
            for source, cell in pairs:
                if source.is_personal and cell.text and not cell.is_personal and source.may_have_lost(cell):
                    yield source, cell


def _cells(data: Parsed, broken: Collection[str], contract: Contract, personal: frozenset[str]) -> list[_Cell]:
    """In the record's order, and then a null for each personal path that it lacks."""
    rules = _rules_by_column(contract)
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
        kept = {rule.id for rule in warned if _accepts(rule, text) or (not text and _accepts(rule, "") is not None)}
        is_personal = column is _UNDECLARED or folded(column.name) in personal
        own_broken = set(broken) - kept if kept else broken
        cells.append(_Cell(column, text, own, own_broken, is_personal, is_spaced=received.startswith(" ")))
    return cells


def _rules_by_column(contract: Contract) -> dict[str, list[Rule]]:
    rules: dict[str, list[Rule]] = {}
    for rule in contract.rules:
        for column in rule.columns:
            rules.setdefault(column.name, []).append(rule)
    return rules


def _texts(value: Parsed, column: Column) -> Iterator[tuple[Column, str]]:
    if isinstance(value, tuple) and column.type == "object":
        by_key = {key: part for part in column.parts for key in part.source_keys}
        for key, member in value:
            yield from _texts(member, by_key.get(folded(key), _UNDECLARED))
    elif isinstance(value, list) and column.type == "array":
        for item in value:
            yield from _texts(item, column.parts[0])
    else:
        yield column, "" if value is None else value if isinstance(value, str) else written(value)


def _is_amount(text: str) -> bool:
    return bool(_AMOUNT.fullmatch(text)) and not looks_personal(text) and not _TIME.fullmatch(text)


def _is_strict(rule: Rule) -> bool:
    return not isinstance(rule, Length) and all(_accepts(rule, name) is False for name in _NAMES)


@lru_cache(maxsize=4096)
def _matches(pattern: str, text: str) -> bool:
    return bool(found_in(pl.Series([text.encode(errors="replace").decode()]), f"^(?:{pattern})$").item())
