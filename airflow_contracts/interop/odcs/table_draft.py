"""The draft contract for one ODCS schema object."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from airflow_contracts.interop.draft import Draft, refusal
from airflow_contracts.interop.place import Place

NO_EQUIVALENT = "no rule of ours means this"


@dataclass(frozen=True)
class Property:
    element: Place
    name: str
    """Its path, as used in rule ids."""
    root: str
    """Its top-level column, which may be itself."""
    in_array: bool = False
    column: dict[str, Any] = field(default_factory=dict)


@dataclass
class TableDraft(Draft):
    properties: dict[str, Property] = field(default_factory=dict)
    warn: set[str] = field(default_factory=set)

    @property
    def _zone(self) -> str | None:
        return self.document.get("timezone")

    def column_refusal(self, prop: Property, keys: Mapping[str, Any]) -> str | None:
        column = {key: value for key, value in {**prop.column, **keys}.items() if value is not None}
        return refusal(
            {prop.name: {"type": "array", "items": column} if prop.in_array else column}, timezone=self._zone
        )

    def contract_refusal(self, keys: Mapping[str, Any], about: list[Property] | None = None) -> str | None:
        """Loading only the columns that the keys are about keeps a wide table quick."""
        columns = self.document["columns"]
        if about is not None:
            columns = {prop.root: columns[prop.root] for prop in about} or {"x": {"type": "any"}}
        return refusal(columns, **{"timezone": self._zone, **keys})

    def add_keys(self, prop: Property, label: str, clause: str, keys: Mapping[str, Any]) -> None:
        """Give the column these keys, or list the clause if the loader would refuse them."""
        if reason := self.column_refusal(prop, keys):
            self.skip(prop, label, clause, reason)
        else:
            prop.column.update(keys)

    def skip(self, prop: Property | None, label: str, clause: str, reason: str) -> None:
        if prop:
            label = f"{prop.name}_{label}"
            clause = f"{prop.name} has {clause}"
        self.not_enforced(label, clause, reason)

    def skip_unknown(self, prop: Property | None, element: Place, known: set[str]) -> None:
        for key in element.keys_except(known):
            self.skip(prop, key, element.clause(key), NO_EQUIVALENT)

    def skip_relationships(self, prop: Property | None, element: Place) -> None:
        for link in element.children("relationships"):
            clause = f"a foreign key, {link.clause('from', 'to')}"
            self.skip(prop, "relationship", clause, "a contract judges one batch, and this needs another table")

    def named(self, name: str) -> Property | None:
        physical = (prop for prop in self.properties.values() if prop.element.text("physicalName") == name)
        return self.properties.get(name) or next(physical, None)

    def never_null(self, prop: Property) -> bool:
        required = prop.column.get("required") and prop.name == prop.root and f"{prop.name}.required" not in self.warn
        return bool(required) or prop.name in self.document.get("primary_key", ())
