"""Which teams use a contract, and which of its columns."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from airflow_contracts.contract.model import Contract
from airflow_contracts.contract.needs.files import load_needs, names, needs_files_near
from airflow_contracts.contract.needs.model import ColumnExists, Need, NeedsFile
from airflow_contracts.contract.yaml.folders import text_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Usage:
    columns: Mapping[str, frozenset[str] | None] = field(default_factory=dict)
    """The paths that each team uses, or None if it has not said, and so uses everything."""
    needs: tuple[Need, ...] = ()

    @property
    def teams(self) -> tuple[str, ...]:
        return tuple(self.columns)

    def users_of(self, paths: Collection[str]) -> list[str]:
        if not paths:
            return []
        return [team for team, used in self.columns.items() if used is None or not used.isdisjoint(paths)]


def usage_of(contract: Contract, files: Iterable[NeedsFile]) -> Usage:
    """A team with needs is a consumer even if the contract does not list it. One whose file is broken uses it all."""
    files = list(files)
    needs = tuple(need for file in files for need in file.needs if need.contract == contract.name)
    columns: dict[str, frozenset[str] | None] = dict.fromkeys(contract.consumers)
    for team in dict.fromkeys(need.team for need in needs):
        columns[team] = _paths(contract, (need for need in needs if need.team == team))
    for file in files:
        if file.problems and file.team and names(file.text, contract.name):
            columns[file.team] = None
    return Usage(columns, needs)


def usage_near(contract: Contract) -> Usage:
    """For alerts and pages, which must go on whatever is in another team's file."""
    paths: list[Path] = []
    files = []
    with _logging_faults(contract.file):
        paths = needs_files_near(Path(contract.file))
    for path in paths:
        with _logging_faults(path):
            if names(text_of(path), contract.name):
                files.append(load_needs(path))
    return usage_of(contract, files)


@contextmanager
def _logging_faults(place: object) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("The needs at %s could not be read.", place)


def _paths(contract: Contract, needs: Iterable[Need]) -> frozenset[str]:
    needed = [need.wanted.column for need in needs if isinstance(need.wanted, ColumnExists)]
    whole = {column.name for column in needed if column.untyped}
    within = (part for column in contract.paths if column.name in whole for part in column.walk())
    return frozenset(column.name for column in (*needed, *within))
