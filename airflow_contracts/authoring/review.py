"""Audits contracts for weaknesses, such as an unreachable owner or unmarked personal data, and ranks them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from pathlib import Path

from airflow_contracts.alerts.teams import DEFAULT, teams_beside
from airflow_contracts.authoring.drafting.personal import named_as_personal
from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import counted, listed, shortened
from airflow_contracts.contract import Contract
from airflow_contracts.contract.needs.usage import usage_near
from airflow_contracts.contract.rules.keys import KeyRule
from airflow_contracts.contract.rules.patterns import Format
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.contract.types.column import TEMPORAL
from airflow_contracts.interop.contract_files import contracts_in, load_contract


class Rank(IntEnum):
    LOW = 1
    MEDIUM = 2
    HIGH = 3
    CRITICAL = 4

    def __str__(self) -> str:
        return self.name.title()


@dataclass(frozen=True)
class Weakness:
    rank: Rank
    kind: str
    evidence: str
    fix: str


def review_files(files: Sequence[Path], now: datetime) -> dict[Path, list[Weakness]]:
    return {one: list(_review_file(one, now)) for file in files for one in contracts_in(file)}


def _review_file(file: Path, now: datetime) -> Iterator[Weakness]:
    try:
        contract = load_contract(file)
    except ContractError as error:
        yield Weakness(Rank.CRITICAL, "does_not_load", error.problems[0], "Mend what `lint` lists.")
        return
    for audit in (_audit_owner, _audit_personal, _audit_freshness, _audit_key, _audit_unenforced, _audit_consumers):
        yield from audit(contract)
    yield from _audit_sunsets(contract, now)


def _audit_owner(contract: Contract) -> Iterator[Weakness]:
    owner = contract.owner
    try:
        teams = teams_beside(contract.file)
    except ContractError as error:
        yield Weakness(Rank.CRITICAL, "owner", f"Nobody can be told: {error.problems[0]}", "Mend that file.")
        return
    fix = "Name the team that produces the data as its owner, and give that team a route."
    if owner != DEFAULT:
        fix = f"Add to {teams.file}: {owner}: {{email: [you@example.com]}}"
    if not teams.routes_to(owner, paging=True):
        yield Weakness(Rank.CRITICAL, "owner", f'No alert can reach the owner "{owner}", or anyone else.', fix)
    elif owner == DEFAULT or not teams.routes.get(owner):
        yield Weakness(Rank.HIGH, "owner", f'Alerts reach only the catch-all team "{DEFAULT}".', fix)


def _audit_personal(contract: Contract) -> Iterator[Weakness]:
    addresses = {rule.column.name for rule in contract.rules_of(Format) if rule.name == "email"}
    for column in contract.paths:
        if not column.pii and not column.parts and column.type != "boolean":
            by_name = named_as_personal(column.name)
            alias = next(filter(named_as_personal, column.aliases), None)
            if by_name or alias or column.name in addresses:
                sign = "its name" if by_name else f'its alias "{alias}"' if alias else "its format"
                evidence = f'By {sign}, "{column.name}" is personal data, and its values show in alerts and pages.'
                yield Weakness(Rank.HIGH, "personal_data", evidence, "Give the column pii: direct.")


def _audit_freshness(contract: Contract) -> Iterator[Weakness]:
    if contract.freshness is None:
        times = [c.name for c in contract.paths if c.type in TEMPORAL and not c.in_array and not c.pii]
        promise = f"column: {times[0]}, max_age: 24h" if times else "max_age: 24h"
        evidence = "It makes no freshness promise, so data that stops coming is not noticed."
        yield Weakness(Rank.MEDIUM, "freshness", evidence, f"Add one, such as freshness: {{{promise}}}.")


def _audit_key(contract: Contract) -> Iterator[Weakness]:
    if all(map(contract.only_warns, contract.rules_of(KeyRule))):
        evidence = "No primary key or unique column blocks, so a row that is sent twice is published twice."
        yield Weakness(Rank.MEDIUM, "key", evidence, "Add primary_key, with the columns that identify a row.")


def _audit_unenforced(contract: Contract) -> Iterator[Weakness]:
    if rules := contract.rules_of(Unenforced):
        clauses = listed([shortened(rule.sentence, 160) for rule in rules], 3)
        evidence = f"{counted(len(rules), 'clause is', 'clauses are')} not enforced: {clauses}."
        yield Weakness(Rank.MEDIUM, "not_enforced", evidence, "Write each as a rule or a check, or test it elsewhere.")


def _audit_consumers(contract: Contract) -> Iterator[Weakness]:
    if not usage_near(contract).teams:
        evidence = "It names no consumers, so nobody downstream hears of a held batch or a change."
        yield Weakness(Rank.LOW, "consumers", evidence, "List the teams that use the data under consumers.")


def _audit_sunsets(contract: Contract, now: datetime) -> Iterator[Weakness]:
    today = contract.day_of(now)
    for subject, deprecation in contract.deprecations.items():
        notice = deprecation.notice(subject, today)
        if deprecation.has_passed(today):
            yield Weakness(Rank.HIGH, "sunset", notice, "Remove it, or agree a later sunset with its consumers.")
        else:
            yield Weakness(Rank.LOW, "sunset", notice, "Move its consumers off it before then.")
