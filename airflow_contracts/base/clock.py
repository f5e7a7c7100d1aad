"""Times and lengths of time, as users write them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import durationpy
import isodate

from airflow_contracts.base.errors import UsageError

LONGEST = timedelta(days=36_500)
DURATION_FORMS = "a length of time in s, m, h, d or w, such as 90m, 24h or 2d, or in ISO 8601, such as PT6H"
_SHORT_FORM = re.compile(r"(?:[0-9]+(?:\.[0-9]+)?[smhdw])+")


def parse_duration(text: str) -> timedelta | None:
    text = text.replace(" ", "")
    length = None
    with suppress(ValueError, OverflowError):
        length = durationpy.from_str(text) if _SHORT_FORM.fullmatch(text) else isodate.parse_duration(text)
    # isodate gives another class for months and years, which have no fixed length.
    return length if isinstance(length, timedelta) and timedelta() < length <= LONGEST else None


def judging_time(as_of: datetime | str | None, timezone: str) -> datetime:
    """The time that freshness is judged by, in UTC.

    By default, now. A time with no offset is read in the contract's zone, like the times in its data.
    """
    if as_of is None:
        return datetime.now(UTC)
    try:
        # Parsing the text also turns pendulum's subclass, whose arithmetic differs, into a plain datetime.
        time = datetime.fromisoformat(as_of.isoformat() if isinstance(as_of, date) else as_of.strip())
        if not 1000 <= time.year < 9000:
            raise ValueError
        return (time if time.tzinfo else time.replace(tzinfo=ZoneInfo(timezone))).astimezone(UTC)
    except (ValueError, AttributeError, OverflowError):
        raise UsageError(f'as_of is "{as_of}", which is not a time. Write one such as 2026-10-20T09:00Z.') from None
