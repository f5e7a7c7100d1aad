"""What a report may show of cells and of undeclared names."""

import re
from collections.abc import Sequence

from airflow_contracts.base.wording import listed, printable, shortened
from airflow_contracts.connectors.undeclared import UndeclaredName
from airflow_contracts.contract import Contract
from airflow_contracts.contract.types.column import Column, folded

MASK = "***"
SAMPLE_CHARACTERS = 80
NAMES_SHOWN = 10
_NAME_CHARACTERS = 40
_LIKE_A_VALUE = re.compile(r"[@\r\n]|^(?:[ ()+.-]*[0-9]){9,}$")
_LIKE_A_CONTAINER = re.compile(r"""\s*(?:\{|\[\s*(?:["'\[\]{(0-9-]|true|false|null|None|[^\]]*(?:\]\s*)?$))""")
_PASCAL_CASE = re.compile(r"[A-Z][a-z]+(?:[A-Z][a-z]*)+")
_LIKE_A_KEY = re.compile(r"(?!.*[0-9]{4})[_$]*[a-z][A-Za-z0-9_-]*")
"""One word that starts in lower case, as programs name their fields and people do not."""


def shape(value: str) -> str:
    """Budi-17 becomes Aaaa-99."""
    return "".join(map(_shape_of_character, value))


def _shape_of_character(char: str) -> str:
    if char.isnumeric():
        return "9"
    if char.isupper():
        return "A"
    return char if char.isascii() and not char.isalpha() else "a"


def looks_personal(text: str) -> bool:
    """Whether it looks like an email address, a phone number, or several records joined by a stray quote."""
    return bool(_LIKE_A_VALUE.search(text))


def looks_nested(text: str) -> bool:
    """Whether it starts as a list or an object does. Those may hold personal or undeclared members."""
    return bool(_LIKE_A_CONTAINER.match(text))


def names_shown(undeclared: Sequence[UndeclaredName], contract: Contract, absent: Sequence[Column]) -> str:
    """Lists undeclared names for a message. ``absent`` has the columns that one file's header lacks."""
    if _may_be_first_record([one.name for one in undeclared], contract, absent):
        return "names that are not shown, since they may be data (is the header missing?)"
    # Many different keys are a map's, such as user names.
    trusts_keys = len(undeclared) <= NAMES_SHOWN
    shown = [one.prefix + _name_shown(one, has_pii=contract.has_pii, trusts_keys=trusts_keys) for one in undeclared]
    return listed(list(dict.fromkeys(shown)), NAMES_SHOWN)


def _name_shown(undeclared: UndeclaredName, *, has_pii: bool, trusts_keys: bool) -> str:
    name = undeclared.name
    if undeclared.parent and undeclared.parent.pii:
        return MASK
    may_be_data = looks_personal(name)
    if undeclared.is_key:
        is_established = trusts_keys and undeclared.recurs
        is_a_field = _LIKE_A_KEY.fullmatch(name) or (_PASCAL_CASE.fullmatch(name) and is_established and not has_pii)
        may_be_data |= not is_a_field or (has_pii and not is_established)
    text = printable(shortened(shape(name) if may_be_data else name, _NAME_CHARACTERS))
    return f"a name like {text}" if may_be_data and not undeclared.parent else text


def _may_be_first_record(names: Sequence[str], contract: Contract, absent: Sequence[Column]) -> bool:
    """With no header, some cells of the first record can still equal columns' names."""
    if not absent:
        return False
    matches = len(contract.columns) - len(absent)
    if not contract.has_pii:
        return matches < (2 if len(contract.columns) > 2 else 1) and not all(map(_LIKE_A_KEY.fullmatch, names))
    if all(any(_is_respelling(name, column) for column in absent) for name in names):
        return False
    return matches <= len(names) or any(path.pii for column in absent for path in column.walk())


def _is_respelling(name: str, column: Column) -> bool:
    """Such as e_mail or email_address for email."""
    own, declared = (re.sub(r"[\W_]", "", folded(text)) for text in (name, column.name))
    return bool(_LIKE_A_KEY.fullmatch(name)) and (own == declared or declared in re.split("[_-]", folded(name)))
