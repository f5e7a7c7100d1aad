"""Changes to the keys of a contract that are neither columns nor rules."""

from collections.abc import Iterator
from dataclasses import asdict

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.base.wording import duration
from airflow_contracts.contract.deprecation import Deprecation
from airflow_contracts.contract.model import Contract
from airflow_contracts.contract.rules.shift import REWORDED, TIGHTENED, UNCLASSIFIED, WIDENED, Bump, Shift

_EXTRA_COLUMNS = {
    ("keep", "drop"): Shift(Bump.MAJOR),
    ("drop", "keep"): Shift(Bump.MINOR),
    ("block", "keep"): WIDENED,
    ("block", "drop"): WIDENED,
}


def setting_changes(old: Contract, new: Contract) -> Iterator[Change]:
    before = _settings(old)
    after = _settings(new)
    shifts = {
        "name": Shift(Bump.MAJOR),
        "extra_columns": _EXTRA_COLUMNS.get((old.extra_columns, new.extra_columns), TIGHTENED),
        **dict.fromkeys(("owner", "tags", "runbook", "retention"), REWORDED),
    }
    for key in before:
        if before[key] != after[key]:
            yield from_to(key, key, before[key], after[key], shifts.get(key, UNCLASSIFIED))
    if old.description != new.description:
        yield Change("description", "The description changed.", REWORDED)
    for key in {**old.meta, **new.meta}:
        if old.meta.get(key) != new.meta.get(key):
            yield Change("meta", f"meta.{key} changed.", REWORDED)
    yield from deprecation_change("deprecated", "The contract", old.deprecated, new.deprecated)


def from_to(subject: str, what: str, before: object, after: object, shift: Shift) -> Change:
    return Change(subject, f"{what} was {_as_text(before)}, and is now {_as_text(after)}.", shift)


def deprecation_change(subject: str, what: str, old: Deprecation | None, new: Deprecation | None) -> Iterator[Change]:
    if old != new:
        now = f"deprecated, with a sunset of {new.sunset}" if new else "no longer deprecated"
        yield Change(subject, f"{what} is {now}.", REWORDED, sunset=new.sunset if new else None)


def _settings(contract: Contract) -> dict[str, object]:
    return {
        "name": contract.name,
        "owner": contract.owner,
        "tags": tuple(sorted(contract.tags)),
        "runbook": contract.runbook,
        "retention": duration(contract.retention),
        "timezone": contract.timezone,
        "extra_columns": contract.extra_columns,
        **{f"csv.{key}": value for key, value in asdict(contract.dialect).items() if key != "records"},
        "json.records": contract.dialect.records,
        "csv.null_values": tuple(sorted(contract.dialect.null_values)),
    }


def _as_text(value: object) -> str:
    if value in (None, ()):
        return "not set"
    if isinstance(value, tuple):
        return f"[{', '.join(value)}]"
    if isinstance(value, bool):
        return str(value).lower()
    if value == '"':
        return "a double quote"
    return str(value) if str(value)[:1].isalnum() else f'"{value}"'
