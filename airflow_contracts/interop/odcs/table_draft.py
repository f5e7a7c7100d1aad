"""The draft contract for one ODCS schema object."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.draft import Draft, refusal
from airflow_contracts.interop.extensions import NO_EQUIVALENT, may_promise
from airflow_contracts.interop.marks import Marks, is_mark, marks_in
from airflow_contracts.interop.odcs.custom_properties import foreign_properties
from airflow_contracts.interop.place import Place


def marks_of(element: Place) -> Marks:
    own = [(key, value) for key, value in element.mapping.items() if key == "tags" or is_mark(key)]
    return marks_in([*own, *foreign_properties(element)])


@dataclass(frozen=True)
class Property:
    element: Place
    name: str
    """Its path, as used in rule ids."""
    root: str
    """Its top-level column, which may be itself."""
    in_array: bool = False
    parent: "Property | None" = None
    column: dict[str, Any] = field(default_factory=dict)

    @property
    def own_names(self) -> set[str]:
        """Folded. An array's items have none."""
        if self.parent and self.parent.column["type"] == "array":
            return set()
        return {folded(name) for key in ("name", "physicalName") if (name := self.element.text(key))}

    def is_at(self, path: str) -> bool:
        """Whether a folded path leads here, by the name or the physical name of each step."""
        if not self.parent:
            return path in self.own_names
        if not self.own_names:
            return self.parent.is_at(path.removesuffix("[]"))
        ends = (f".{name}" for name in self.own_names)
        return any(path.endswith(end) and self.parent.is_at(path.removesuffix(end)) for end in ends)


@dataclass
class TableDraft(Draft):
    properties: dict[str, Property] = field(default_factory=dict)
    warn: set[str] = field(default_factory=set)

    @property
    def _zone(self) -> str | None:
        return self.document.get("timezone")

    def column_refusal(self, prop: Property, keys: Mapping[str, Any]) -> str | None:
        column = {key: value for key, value in {**prop.column, **keys}.items() if value is not None}
        if prop.in_array:
            column.pop("aliases", None)  # it is tried as an array's item, which has no name
            column = {"type": "array", "items": column}
        return refusal({prop.name: column}, timezone=self._zone)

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
            if not is_mark(key):
                self.skip(prop, key, element.clause(key), NO_EQUIVALENT)
        for name, value in foreign_properties(element):
            if may_promise(name):
                self.skip(prop, name, f"the custom property {name}: {on_one_line(value)}", NO_EQUIVALENT)

    def skip_relationships(self, prop: Property | None, element: Place) -> None:
        for link in element.children("relationships"):
            clause = f"a foreign key, {link.clause('from', 'to')}"
            self.skip(prop, "relationship", clause, "a contract judges one batch, and this needs another table")

    def named(self, name: str) -> Property | None:
        """By its path, or else by the physical name of a member alone."""
        everything = self.properties.values()
        by_path = (prop for prop in everything if prop.is_at(folded(name)))
        physical = (prop for prop in everything if prop.element.text("physicalName") == name)
        return self.properties.get(name) or next(by_path, None) or next(physical, None)

    def never_null(self, prop: Property) -> bool:
        required = prop.column.get("required") and prop.name == prop.root and f"{prop.name}.required" not in self.warn
        return bool(required) or prop.name in self.document.get("primary_key", ())
