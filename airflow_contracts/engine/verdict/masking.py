"""What a report may show of cells and of undeclared names."""

import re
from collections.abc import Sequence

from airflow_contracts.base.wording import listed, printable, shortened

SAMPLE_CHARACTERS = 80
NAMES_SHOWN = 10
_NAME_CHARACTERS = 40
_LIKE_A_VALUE = re.compile(r"[@\r\n]|^(?:[ ()+.-]*[0-9]){9,}$")
_LIKE_A_NAME = re.compile(r"[^\W\d][\w.-]*")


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


def names_shown(names: Sequence[str], *, maybe_cells: bool, has_pii: bool) -> str:
    """List undeclared names for a message.

    ``maybe_cells`` means that they may be the first record of a file with no header.
    """
    if maybe_cells and (has_pii or not all(map(_LIKE_A_NAME.fullmatch, names))):
        return "names that are not shown, since they may be data (is the header missing?)"
    safe = [shape(name) if looks_personal(name) else name for name in names]
    return listed([printable(shortened(name, _NAME_CHARACTERS)) for name in safe], NAMES_SHOWN)
