"""What the name of an environment tells."""

import re
from collections.abc import Iterable, Iterator, Mapping

from airflow_contracts.base.errors import UsageError

NAME = re.compile(r"[\w-]{1,40}")
_FOR_TRYING = re.compile(r"(?i)(dev|development|local|ci|test|testing|qa|uat|stage|staging|sandbox)([-_0-9].*)?")


def is_for_trying(name: str | None) -> bool:
    """Any other may be production."""
    return bool(name and _FOR_TRYING.fullmatch(name))


def share_a_table(one: str | None, other: str | None) -> bool:
    """Production may have had no name at first."""
    return one == other or (None in (one, other) and not is_for_trying(one or other))


def refuse_other_environment(batch: str, checked_in: str | None, chosen: str | None) -> None:
    if checked_in and chosen and checked_in != chosen:
        raise UsageError(
            f'The batch "{batch}" belongs to the environment "{checked_in}", and this is "{chosen}". '
            "Give each environment a store of its own, or choose the batch's."
        )


def resembled(name: str, others: Iterable[str]) -> str | None:
    """Another name that differs only in case, by one slip of the hand, or by being cut short.

    A contract need not list every environment, so a mistyped name is known only by being like a listed one.
    """
    return next((other for other in others if other != name and _is_like(name.casefold(), other.casefold())), None)


def mistyped_pairs(names_by_file: Mapping[str, tuple[str, ...]]) -> Iterator[str]:
    """A warning for each contract that would be refused in an environment that another contract names."""
    known = {name: file for file, names in names_by_file.items() for name in names}
    for file, names in names_by_file.items():
        for name, other_file in known.items():
            if name not in names and (like := resembled(name, names)):
                yield f'{file}: it has the environment "{like}", and {other_file} has "{name}". Is one mistyped?'


def _is_like(one: str, other: str) -> bool:
    while one and one[0] == other[:1]:
        one = one[1:]
        other = other[1:]
    short, long = sorted((one, other), key=len)
    is_swapped = short == long[:2][::-1] + long[2:]
    return not short or is_swapped or long[1:] in (short, short[1:])
