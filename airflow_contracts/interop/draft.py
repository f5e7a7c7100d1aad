"""What every importer builds: a contract's keys, with each clause that cannot be enforced listed instead of dropped."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import semver

from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import shortened
from airflow_contracts.contract import parse_contract
from airflow_contracts.contract.tolerance import Tolerance
from airflow_contracts.contract.writer import Document, write_contract
from airflow_contracts.contract.yaml.plain import Number

_CLAUSE_CHARACTERS = 500


class InexactError(Exception):
    """A clause is valid, but the target format has no exact equivalent. The message is the reason."""


@dataclass
class Draft:
    document: Document = field(default_factory=dict)
    """It may lack ``version`` and ``owner``."""
    notes: list[str] = field(default_factory=list)
    """Choices that ``import`` reports to the user. Clauses that are not enforced go in the document instead."""
    text: str | None = None
    """A whole contract that the file embeds. If set, ``document`` is not used."""

    def add(self, section: str, name: str, value: Any) -> str:
        """Add a value to a section such as ``checks``, under an unused name, and return that name."""
        taken = self.document.setdefault(section, {})
        stem = re.sub(r"\W+", "_", name).strip("_")[:80] or "clause"
        names = (stem if number == 1 else f"{stem}_{number}" for number in range(1, len(taken) + 2))
        free = next(candidate for candidate in names if candidate not in taken)
        taken[free] = value
        return free

    def limit(self, rule_id: str, warn_above: Tolerance | None, hold_above: Tolerance | None) -> None:
        """For a rule that warns, so that its rows are kept."""
        quiet = {"warn_above": _written(warn_above)} if warn_above and warn_above.amount else {}
        holding = {"hold_above": _written(hold_above)} if hold_above else {}
        if quiet or holding:
            self.document.setdefault("tolerance", {})[rule_id] = quiet | holding if quiet else holding["hold_above"]

    def identify(self, name: str, version: str | None, owner: str | None) -> None:
        self.document |= {"name": name, "owner": owner}
        try:
            parsed = version and semver.Version.parse(version.removeprefix("v"), optional_minor_and_patch=True)
            self.document["version"] = parsed and str(parsed)
        except ValueError:
            self.notes.append(f'Its version, "{version}", is not one such as 1.2.0, so the contract starts at 1.0.0.')

    def not_enforced(self, name: str, clause: str, reason: str) -> None:
        self.add("not_enforced", name, f"{shortened(' '.join(clause.split()), _CLAUSE_CHARACTERS)} ({reason})")


class Importer(Protocol):
    """A module with these two functions."""

    def recognises(self, document: Mapping[str, Any]) -> bool: ...

    def objects(self, document: Mapping[str, Any], file: Path) -> Mapping[str, Callable[[], Draft]]:
        """Each table, model or message by its name. Raises ContractError, as may each function."""


@dataclass(frozen=True)
class Exported:
    text: str
    lost: list[str]
    """What the format could not carry, or only approximates, each in a sentence."""


def _written(tolerance: Tolerance) -> str:
    return str(tolerance) if tolerance.percent else Number(tolerance.amount)


def quoted_name(name: str) -> str:
    """A column's name as a quoted SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def refusal(columns: Mapping[str, Any], **keys: Any) -> str | None:
    """The loader's first error for a contract of only these columns and keys, or None if it loads."""
    try:
        parse_contract(
            write_contract({"name": "x", "version": "1", "owner": "x", "columns": dict(columns), **keys}), "x"
        )
    except ContractError as error:
        return error.problems[0].split(": ", 1)[1]
    return None
