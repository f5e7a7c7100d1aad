"""The names in a source that its contract does not declare."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from airflow_contracts.connectors.records import MAX_COLUMNS, check_width
from airflow_contracts.contract.types.cells import Cells
from airflow_contracts.contract.types.column import Column, folded


@dataclass
class UndeclaredName:
    name: str
    """As it was first spelled."""
    parent: Column | None
    is_key: bool
    """Whether a record brought it, and not a header. Such a name may itself be data."""
    values: int = 0
    """How many values a key has had. Counting stops once it has recurred."""

    @property
    def path(self) -> str:
        return self.prefix + self.name

    @property
    def prefix(self) -> str:
        return f"{self.parent.name.replace('[]', '')}." if self.parent else ""

    @property
    def recurs(self) -> bool:
        return self.values > 1


class UndeclaredNames:
    """Those of the records, or of one object."""

    def __init__(self, parent: Column | None = None) -> None:
        self._parent = parent
        self._by_key: dict[str, UndeclaredName] = {}

    def __iter__(self) -> Iterator[UndeclaredName]:
        return iter(self._by_key.values())

    def note(self, name: str, *, is_key: bool) -> UndeclaredName:
        known = self._by_key.setdefault(folded(name), UndeclaredName(name, self._parent, is_key))
        check_width(len(self._by_key))
        return known

    def surplus_of(self, cells: Mapping[str, Cells]) -> dict[str, Cells]:
        """Notes as many of their names as there is room for, and gives the other cells."""
        for name in cells:
            if len(self._by_key) < MAX_COLUMNS:
                self.note(name, is_key=True)
        return {name: one for name, one in cells.items() if folded(name) not in self._by_key}

    def see(self, cells: Mapping[str, Cells], *, only_noted: bool = False) -> None:
        for name, values in cells.items():
            if only_noted and folded(name) not in self._by_key:
                continue
            known = self.note(name, is_key=True)
            if known.is_key and not known.recurs:
                array = values.undeclared()
                known.values += len(array) - array.null_count
