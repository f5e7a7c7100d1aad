"""Small pieces of English that messages share."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches

_UNSEEN = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
"""Python calls these printable, but they show as nothing."""


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(items: Sequence[str], limit: int = 10) -> str:
    shown = ", ".join(items[:limit])
    return f"{shown} and {len(items) - limit:,} more" if len(items) > limit else shown


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def printable(text: str) -> str:
    """The text on one line, with nothing that is invisible, or that a terminal or a mail header would act on."""
    return "".join(char if char.isprintable() and not _UNSEEN.match(char) else ascii(char)[1:-1] for char in text)


def with_visible_ends(text: str) -> str:
    """For a bad value, whose fault may be a space before or after it."""
    return re.sub(r"^ | $", r"\\x20", text)


def stand_in(shape: str) -> str:
    return f"masked, like {printable(shape)}"


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    by_folded = {choice.casefold(): choice for choice in choices}
    if matches := get_close_matches(wrong.casefold(), by_folded, n=1, cutoff=0.7):
        return f'Did you mean "{by_folded[matches[0]]}"?'
    return f"Choose from: {listed(list(by_folded.values()), 25)}."


def duration(length: timedelta) -> str:
    seconds = length.total_seconds()
    if abs(seconds) >= 3 * 86400:
        size, unit = 86400, "day"
    elif abs(seconds) >= 3600:
        size, unit = 3600, "hour"
    elif abs(seconds) >= 60:
        size, unit = 60, "minute"
    else:
        size, unit = 1, "second"
    amount = f"{seconds / size:,.1f}".removesuffix(".0")
    return f"{amount} {unit}" if amount == "1" else f"{amount} {unit}s"


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC".replace(":00 UTC", " UTC")
