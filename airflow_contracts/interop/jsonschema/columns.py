"""Reads properties as columns, and lists every remaining clause as not enforced."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

from airflow_contracts.contract.types.column import folded
from airflow_contracts.interop.draft import Draft, quoted_name, refusal
from airflow_contracts.interop.jsonschema.clauses import Clause, ClauseCollector, Clauses, Subschema
from airflow_contracts.interop.jsonschema.keywords import TYPES, type_of
from airflow_contracts.interop.jsonschema.pii import pii_level, reachable
from airflow_contracts.interop.jsonschema.values import Keys, with_rules

MAX_LEVELS = 16
RECORD = "record"
_APPROXIMATE_FORMATS = {
    "date": "it is read as a date, which may also be written as a time at midnight",
    "timestamp": "it is read as a timestamp, which needs no offset, and has no leap second or digit past microseconds",
    "email": "the usual shape is checked, which needs a dot in the domain and has no quoted name",
    "uri": "the scheme and the characters are checked, and not the whole grammar",
}


@dataclass(frozen=True)
class Position:
    path: str = ""
    level: int = 0
    in_array: bool = False

    def member(self, key: str) -> "Position":
        path = f"{self.path.replace('[]', '')}.{key.strip()}" if self.path else key.strip()
        return Position(path, self.level + 1, self.in_array)

    def item(self) -> "Position":
        return Position(f"{self.path}[]", self.level + 1, in_array=True)


@dataclass
class Columns:
    collector: ClauseCollector
    draft: Draft = field(default_factory=Draft)
    is_flat: bool = False
    """Whether each value is text, as a message's headers are."""
    paths: set[str] = field(default_factory=set)
    closed: dict[str, Clause | None] = field(default_factory=dict)
    """For each object's path, the clause that forbids other members."""
    null_passes: list[str] = field(default_factory=list)
    absence_passes: list[str] = field(default_factory=list)
    approximate: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def members(self, clauses: Clauses, position: Position) -> Keys:
        schemas: dict[str, list[Subschema]] = defaultdict(list)
        for clause in clauses.take("properties"):
            for key, schema in clause.schema["properties"].entries().items():
                schemas[key].append(Subschema(schema, clause.ancestors))
        required = dict.fromkeys(str(key) for clause in clauses.take("required") for key in clause.value)
        keys = list(schemas | required)
        columns = {}
        spellings = Counter(map(folded, keys))
        for key in keys:
            inner = position.member(key)
            if key.strip() and "\0" not in key and spellings[folded(key)] == 1 and inner.path not in self.paths:
                columns[key] = self.column(schemas[key], inner, key in required)
            else:
                reason = "its name is blank, or matches another; a record with two spellings of one name is malformed"
                self.draft.not_enforced(f"{inner.path}_property", f'the property "{inner.path}"', reason)
        self.closed[position.path] = _no_extra_properties_clause(clauses, keys) if len(columns) == len(keys) else None
        return columns

    def column(self, schemas: list[Subschema], position: Position, present: bool) -> Keys:
        self.paths.add(position.path)
        clauses = self.collector.collect(schemas)
        types = clauses.types()
        nullable = "null" in types
        if present == nullable and not position.path.endswith("[]"):  # an item cannot be absent
            (self.absence_passes if present else self.null_passes).append(position.path)
        column = self._typed(clauses, types - {"null"}, position)
        if (shape := column.get("format", column["type"])) in _APPROXIMATE_FORMATS:
            self.approximate[shape].append(position.path)
        head = {
            "type": column["type"],
            "required": (present and not nullable) or None,
            "pii": pii_level(clauses.schemas)
            or pii_level(reachable(clauses.unexpanded_schemas, self.collector.references)),
            "description": clauses.annotation("description"),
        }
        self.list_unenforced(clauses, position.path)
        return {key: value for key, value in head.items() if value} | column

    def _typed(self, clauses: Clauses, types: set[str], position: Position) -> Keys:
        clauses.narrow(types or set(TYPES))
        kind, *others = sorted(types - {"integer"} if "number" in types else types) or ["any", "any"]
        if others:
            clauses.drop(clauses.of("type") if types | {"null"} == set(TYPES) else [])
            return _untyped(clauses, "the value has no single type")
        if kind in ("array", "object") and self.is_flat:
            return _untyped(clauses, "a header or a key is read as one value")
        if kind in ("array", "object") and position.level >= MAX_LEVELS:
            return _untyped(clauses, f"it is nested deeper than the limit of {MAX_LEVELS} levels")
        column: Keys = {"type": kind}
        if kind == "object":
            if not any(clause.value for clause in clauses.of("properties", "required")):
                return _untyped(clauses, "an object with no named properties is kept as text")
            if not (members := self.members(clauses, position)):
                return _untyped(clauses, "none of its properties can be a column")
            column["columns"] = members
        elif kind == "array":
            column["items"] = self.column(item_schemas(clauses), position.item(), present=True)
        elif kind == "integer" and not position.in_array:
            self._multiples(clauses, position.path)
        clauses.take("type")
        return with_rules(column, clauses)

    def _multiples(self, clauses: Clauses, path: str) -> None:
        for clause in clauses.of("multipleOf"):
            if type_of(clause.value) == "integer":
                condition = f"{quoted_name(path)} % {Decimal(clause.value).to_integral_value():f} = 0"
                if clauses.resolve([clause], refusal({path: {"type": "integer"}}, checks={"multiple": condition})):
                    self.draft.add("checks", f"{path}_multiple", condition)

    def list_unenforced(self, clauses: Clauses, path: str) -> None:
        for clause in clauses.remaining:
            self._list(clause, path, clause.skip_reason or "no rule of a contract says the same")

    def _list(self, clause: Clause, path: str, reason: str) -> None:
        subject = path or RECORD
        self.draft.not_enforced(f"{subject}_{clause.keyword.lstrip('$')}", f"{subject} has {clause}", reason)

    def finish(self) -> None:
        """Add the settings and clauses that apply to the whole contract."""
        if all(self.closed.values()):
            self.draft.document["extra_columns"] = "block"
        else:
            for path, clause in self.closed.items():
                if clause:
                    self._list(clause, path, "extra_columns holds for every object, and another one is open")
        groups = (("may be absent but not null", self.null_passes), ("may be null but not absent", self.absence_passes))
        # These bypass the limit on a clause's length, so as to name every property.
        if said := "; ".join(f"{', '.join(paths)} {how}" for how, paths in groups if paths):
            self.draft.add("not_enforced", "absent_or_null", f"{said} (an absent key and a null are the same here)")
        for shape, paths in self.approximate.items():
            clause_text = f"the exact {shape} format of {', '.join(paths)} ({_APPROXIMATE_FORMATS[shape]})"
            self.draft.add("not_enforced", f"exact_{shape}_format", clause_text)


def item_schemas(clauses: Clauses) -> list[Subschema]:
    """The schemas that apply to every item of an array."""
    by_position = [c for c in clauses.of("items") if isinstance(c.value, list) or "prefixItems" in c.schema.value]
    clauses.resolve(by_position, "items are not told apart by their position")
    return [Subschema(clause.schema["items"], clause.ancestors) for clause in clauses.take("items")]


def _untyped(clauses: Clauses, reason: str) -> Keys:
    clauses.resolve([clause for clause in clauses.remaining if not clause.skip_reason], reason)
    return {"type": "any"}


def _no_extra_properties_clause(clauses: Clauses, keys: list[str]) -> Clause | None:
    """``additionalProperties`` sees only the properties beside it, and not those of the rest of an allOf."""
    exact = [
        clause
        for clause in clauses.of("additionalProperties")
        if clause.value is False
        and "patternProperties" not in clause.schema.value
        and clause.schema["properties"].mapping.keys() == set(keys)
    ]
    clauses.drop(exact)
    return next(iter(exact), None)
