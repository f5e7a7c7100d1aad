"""The time that a batch is judged by."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from airflow_contracts.errors import UsageError


def judging_time(as_of: datetime | str | None, timezone: str) -> datetime:
    """Now by default. A time with no offset is in the contract's zone, like the times in its data."""
    if as_of is None:
        return datetime.now(UTC)
    try:
        # Through text, which also turns pendulum's class, with its own arithmetic, into a plain datetime.
        time = datetime.fromisoformat(as_of.isoformat() if isinstance(as_of, date) else as_of.strip())
        return (time if time.tzinfo else time.replace(tzinfo=ZoneInfo(timezone))).astimezone(UTC)
    except (ValueError, AttributeError, OverflowError):
        raise UsageError(f'as_of is "{as_of}", which is not a time. Write one such as 2026-10-20T09:00Z.') from None
