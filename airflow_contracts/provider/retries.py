"""Quick retries of an alert. One that still fails waits in the outbox, so that no task sleeps for long."""

import smtplib
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import tenacity

from airflow_contracts.alerts.dispatch import DeliveryError

TRIES = 3
FIRST_PAUSE_SECONDS = 1.0
MOST_SECONDS = 20
"""No try starts later than this after the first."""


class RefusedError(DeliveryError):
    def __init__(self, status: int, retry_after: str | None) -> None:
        super().__init__(f"it answered {status}")
        self.is_transient = status in (408, 429) or status >= 500
        self.pause = _retry_after_seconds(retry_after or "")


def confirm(status: int, headers: Mapping[str, str]) -> None:
    """Raise unless the HTTP status is a success."""
    if not 200 <= status < 300:
        retry_after = next((value for name, value in headers.items() if name.lower() == "retry-after"), None)
        raise RefusedError(status, retry_after)


def with_retries(send: Callable[[], object]) -> None:
    tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_transient),
        wait=_pause,
        stop=tenacity.stop_after_attempt(TRIES) | tenacity.stop_before_delay(MOST_SECONDS),
        reraise=True,
    )(send)


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, RefusedError):
        return error.is_transient
    if isinstance(error, smtplib.SMTPResponseException):
        return error.smtp_code < 500
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code < 500 for code, _ in error.recipients.values())
    return isinstance(error, OSError)


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked_for = error.pause if isinstance(error, RefusedError) else 0
    return max(asked_for, FIRST_PAUSE_SECONDS * state.attempt_number)


def _retry_after_seconds(retry_after: str) -> float:
    """A Retry-After header is a number of seconds, or a date."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    return 0
