"""Finds the cells of a bad record into which a personal value may have slipped.

Cells slip in two ways: two are swapped, or a run of them shifts by one place, as when a name is split at its comma.
Between cells of free text, neither leaves a sign.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.allowed import Allowed
from airflow_contracts.contract.types.column import NUMERIC, TEMPORAL
from airflow_contracts.contract.types.json import Parsed
from airflow_contracts.engine.verdict.masking import looks_personal
from airflow_contracts.engine.verdict.record_cells import (
    AMOUNT,
    NAMES,
    NAMES_ADDRESS,
    SERIAL,
    TIME,
    UNDECLARED,
    Cell,
    cells_in,
    is_amount,
    is_strict,
    rule_accepts,
    rules_by_column,
)

_FULL_NAME = re.compile(r"[^\W\d]+(?:[ .,'-]+[^\W\d]+)+")
_DIALLED = re.compile(r"(?:0|\+)[1-9][0-9]{7,}")
_PHONE_IN_TEXT = re.compile(r"[\s:][0+](?:[ ()-]*[0-9]){8,}")
_CODE_CHARACTERS = 3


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
    cells = cells_in(data, broken, contract, personal)
    return Slips(_likely(cells), _possible(cells))


def personal_value_test(contract: Contract) -> Callable[[str, str], bool]:
    """Tells by a column's name and a good row's value whether that could be personal, whatever else the row has."""
    columns = {path.name: path for path in contract.paths}
    rules = rules_by_column(contract)
    sources = []
    for column in (path for path in columns.values() if path.pii):
        own = rules.get(column.name, [])
        usual = "name@example.com" if NAMES_ADDRESS.search(column.name) else NAMES[0]
        sources.append(Cell(column, "" if any(map(is_strict, own)) else usual, own, (), True, is_spaced=False))

    def could_be_personal(name: str, text: str) -> bool:
        own = rules.get(name, [])
        if any(isinstance(rule, Allowed) and text in rule.choices.texts for rule in own):
            return False
        # A good row may have broken a rule that only warns.
        vouching = [rule for rule in own if not contract.only_warns(rule) or rule_accepts(rule, text)]
        cell = Cell(columns[name], text, vouching, (), False, is_spaced=False)
        if cell.column.type in TEMPORAL:
            return any(source.column.type in TEMPORAL for source in sources)
        if cell.column.type != "string":
            return looks_personal(text) or bool(sources and SERIAL.fullmatch(text))
        return _is_contact(cell) or any(_could_pass_for(cell, source) for source in sources)

    return could_be_personal


def _possible(cells: Sequence[Cell]) -> set[str]:
    sources = [cell for cell in cells if cell.is_personal and cell.column is not UNDECLARED]
    texts = [cell for cell in cells if cell.text and cell.column.type == "string" and not cell.is_personal]
    found = [cell for cell in texts if not cell.is_key and any(_could_pass_for(cell, source) for source in sources)]
    found += [cell for source, cell in pairwise(cells) if source in sources and _could_be_rest_of(cell, source)]
    return {cell.column.name for cell in found}


def _could_pass_for(cell: Cell, source: Cell) -> bool:
    """Whether the text could be the personal cell's value, with no rule to tell."""
    if any(map(is_strict, source.rules)):
        return source.accepts(cell.text) and (not source.text or cell.accepts(source.text))
    if cell.has_form or source.is_in_place or source.is_named_address:
        return False
    if source.column.type in TEMPORAL:
        return bool(TIME.fullmatch(cell.text))
    if source.column.type != "string":
        return source.accepts(cell.text)
    # A limit on its length vouches for a short code, unless the two could have changed places within it.
    return cell.is_wrong or cell.accepts(NAMES[0]) or cell.accepts(source.text)


def _could_be_rest_of(cell: Cell, source: Cell) -> bool:
    """Whether it could be what followed a comma in the personal text before it."""
    is_free = source.column.type == "string" and not (source.has_form or source.is_named_address)
    if not is_free or cell.is_personal or cell.has_passed:
        return False
    is_code = cell.text.isupper() and len(cell.text) <= _CODE_CHARACTERS
    is_alike = any(case(source.text) and case(cell.text) for case in (str.istitle, str.isupper, str.islower))
    return (is_alike or cell.is_spaced) and not is_code


def _likely(cells: Sequence[Cell]) -> set[str]:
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


def _is_sign(cell: Cell) -> bool:
    """Of a slip somewhere in its record."""
    is_odd = cell.is_wrong or (cell.column.type in NUMERIC and _is_contact(cell))
    return cell.is_mistyped or (cell.is_personal and is_odd and not cell.is_in_place)


def _is_contact(cell: Cell) -> bool:
    """An address or a phone number where none belongs."""
    if cell.column.type in NUMERIC and _DIALLED.fullmatch(cell.text) and not cell.is_key:
        return True
    is_free = cell.is_mistyped or (cell.column.type == "string" and (cell.is_wrong or not cell.has_form))
    return (
        is_free
        and (looks_personal(cell.text) or bool(_PHONE_IN_TEXT.search(cell.text)))
        and not TIME.fullmatch(cell.text)
    )


def _are_swapped(cell: Cell, source: Cell) -> bool:
    """Whether one of the two is wrong, and each would do in the other's place."""
    if not (source.text and (cell.is_wrong or source.is_wrong) and cell.accepts(source.text)):
        return False
    if cell.column.type != "string":
        is_telling = source.is_wrong or source.column.type == "string"
    else:
        is_telling = not cell.accepts(NAMES[0])
    return is_telling and source.may_have_lost(cell)


def _could_be_of(cell: Cell, source: Cell, cells: Sequence[Cell]) -> bool:
    """Whether a value that broke a rule is of a personal column's kind, while that column holds something else."""
    if source.has_form or cell.text.startswith("-"):
        return False
    if cell.column.type in NUMERIC:
        is_number = source.column.type in NUMERIC or SERIAL.fullmatch(cell.text)
        return bool(is_number and AMOUNT.fullmatch(cell.text) and AMOUNT.fullmatch(source.text))
    if cell.column.type in TEMPORAL:
        return source.column.type in TEMPORAL and source.accepts(cell.text)
    if source.column.type != "string" or source.column is UNDECLARED or not cell.text.istitle():
        return False
    if _FULL_NAME.fullmatch(cell.text):
        return not _FULL_NAME.fullmatch(source.text)
    return cell.text.isalpha() and not source.text.istitle() and not all(other.text for other in cells)


def _is_name_or_date(cell: Cell) -> bool:
    return cell.column.type == "string" and bool(_FULL_NAME.fullmatch(cell.text) or TIME.fullmatch(cell.text))


def _has_moved_value(cells: Sequence[Cell]) -> bool:
    """Whether what one cell should hold is in another."""
    free = [cell for cell in cells if cell.text and cell.column.type == "string" and not cell.is_in_place]
    for bereft in (cell for cell in cells if any(map(is_strict, cell.rules)) and not cell.is_in_place):
        holders = free if bereft.is_wrong else [cell for cell in free if cell.is_personal and not bereft.text]
        if any(cell is not bereft and not is_amount(cell.text) and bereft.accepts(cell.text) for cell in holders):
            return True
    return False


def _shifts(cells: Sequence[Cell], astray: Sequence[Cell]) -> Iterator[tuple[Cell, Cell]]:
    """Each personal cell with a neighbour that may have its value, where a shift could reach a wrong cell."""

    def is_fixed(cell: Cell) -> bool:
        return cell.is_in_place and (cell.is_personal or not any(source.may_have_lost(cell) for source in astray))

    for are_fixed, group in groupby(cells, is_fixed):
        run = list(group)
        if not are_fixed and any(cell.is_wrong for cell in run):
            pairs = (*pairwise(run), *pairwise(reversed(run)))
            for source, cell in pairs:
                if source.is_personal and cell.text and not cell.is_personal and source.may_have_lost(cell):
                    yield source, cell
