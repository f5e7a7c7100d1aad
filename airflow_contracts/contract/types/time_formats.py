"""ISO 8601 and ``strftime`` formats as patterns that name the parts of a time.

Polars' own parser is not used for formats: it reads the year 26 for ``%Y``, rolls second 60 over, and ignores ``%Z``.
"""

import re

import polars as pl

MONTHS = "january february march april may june july august september october november december".split()

EPOCH_UNITS = {"epoch_s": "s", "epoch_ms": "ms", "epoch_us": "us"}
"""The formats that count from 1970, with the unit of each."""

_OFFSET = r"(?<offset>[Zz]|UTC|GMT|[+-][0-9]{2}(?::?[0-9]{2})?)"
ISO = (
    r"^(?<year>[0-9]{4})-(?<month>[0-9]{2})-(?<day>[0-9]{2})"
    r"(?:[Tt ](?<hour>[0-9]{1,2})(?::(?<minute>[0-9]{2})(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)?)?"
    rf"(?: ?{_OFFSET})?)?$"
)

_TWO_DIGITS = {"m": "month", "d": "day", "H": "hour", "I": "hour12", "M": "minute", "S": "second"}
_MONTH_NAME = "(?<month_name>(?i:" + "|".join(f"{month[:3]}(?:{month[3:]})?" for month in MONTHS) + "))"
_WEEKDAY = "(?i:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?i:day)?"
_OTHERS = {
    "Y": "(?<year>[0-9]{4})",
    "y": "(?<short_year>[0-9]{2})",
    "b": _MONTH_NAME,
    "B": _MONTH_NAME,
    "a": _WEEKDAY,
    "A": _WEEKDAY,
    "p": "(?<half>(?i:am|pm))",
    "f": "(?<fraction>[0-9]+)",
    "z": _OFFSET,
    "%": "%",
}
_COUNT = r"^[+-]?[0-9]+(?:\.[0-9]+)?$"
_DIRECTIVE = re.compile(r"%-?(.?)", re.DOTALL)


def pattern_of(time_format: str) -> str:
    """Raises ValueError, with a fix, for an unsupported or ambiguous format."""
    if time_format in EPOCH_UNITS:
        return _COUNT
    pieces = _DIRECTIVE.split(time_format)
    literals = pieces[::2]
    codes = pieces[1::2]
    _validate(codes)
    pattern = "^" + pl.escape_regex(literals[0])
    for index, code in enumerate(codes):
        # Beside another number, 2026111 could be January or November: there the leading zero is needed.
        neighbours = [
            codes[at] for at in (index - 1, index + 1) if 0 <= at < len(codes) and not literals[max(at, index)]
        ]
        width = "2" if any(neighbour in "YymdHIMSf" for neighbour in neighbours) else "1,2"
        pattern += _OTHERS.get(code) or f"(?<{_TWO_DIGITS[code]}>[0-9]{{{width}}})"
        pattern += pl.escape_regex(literals[index + 1])
    return pattern + "$"


def _validate(codes: list[str]) -> None:
    known = [*_TWO_DIGITS, *_OTHERS]
    if codes in ([], ["s"]):
        raise ValueError(f"write one such as %d/%m/%Y, or for a count since 1970, one of {', '.join(EPOCH_UNITS)}")
    if unknown := [code for code in codes if code not in known]:
        raise ValueError(f"%{unknown[0]} is not supported. Use {' '.join('%' + code for code in known)}")
    for alternatives in ("Yy", "mbB", "d"):
        if sum(code in alternatives for code in codes) != 1:
            raise ValueError("it must name the year, the month and the day once each, as %d/%m/%Y does")
    if any(sum(code in alternatives for code in codes) > 1 for alternatives in ("HI", *"MSfpz")):
        raise ValueError("it names a part of the time twice. Minutes are %M and months are %m")
    if ("I" in codes) != ("p" in codes):
        raise ValueError("%I (hours from 1 to 12) and %p (AM or PM) go together")
