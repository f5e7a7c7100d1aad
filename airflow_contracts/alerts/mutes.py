"""Silences a contract's alerts, or one rule's, for a time. Rules are still judged and recorded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.people import refuse_placeholders
from airflow_contracts.base.wording import duration, moment, printable
from airflow_contracts.store import versioned
from airflow_contracts.store.layout import Store

LONGEST = timedelta(days=30)


@dataclass(frozen=True)
class Mute:
    rule: str | None
    """None for the whole contract."""
    since: datetime
    until: datetime
    reason: str
    by: str

    def __str__(self) -> str:
        return printable(f"{self.rule or 'Every rule'} is muted until {moment(self.until)} by {self.by}: {self.reason}")


_STORED = TypeAdapter(list[Mute])


def require_short(mute: Mute) -> None:
    if mute.until - mute.since > LONGEST:
        raise UsageError(f"A mute lasts at most {duration(LONGEST)}. To silence a rule for good, list it in warn.")


def set_mute(store: Store, contract: str, mute: Mute) -> None:
    """Replaces any earlier mute of the same rule. To lift a mute, set one that has already ended."""
    require_short(mute)
    if not mute.reason.strip() or not mute.by.strip():
        raise UsageError(
            "A mute needs a reason and a name, so that others know why it is quiet. Add --reason and --by."
        )
    refuse_placeholders(mute.by, mute.reason)

    def edit(stored: versioned.Document) -> tuple[versioned.Document, None]:
        others = [other for other in _STORED.validate_python(stored.get("mutes", [])) if other.rule != mute.rule]
        return {"mutes": _STORED.dump_python([*others, mute], mode="json")}, None

    versioned.change(store.contract_folder(contract) / "mutes", edit)


def active_mutes(store: Store, contract: str, now: datetime) -> list[Mute]:
    stored = versioned.latest(store.contract_folder(contract) / "mutes")
    return [mute for mute in _STORED.validate_python(stored.get("mutes", [])) if now < mute.until]


def unmuted(rules: Iterable[str], mutes: Sequence[Mute]) -> frozenset[str]:
    return frozenset(rule for rule in rules if not any(mute.rule in (None, rule) for mute in mutes))
