"""All that is asserted of one value, with ``$ref`` and ``allOf`` opened out.

A clause stays here until something that enforces it takes it, so what is left is exactly what is not enforced.
"""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.jsonschema.keywords import TYPES, TYPES_JUDGED, as_list, asserts, check_shape, type_of
from airflow_contracts.interop.jsonschema.references import References
from airflow_contracts.interop.place import Place

MAX_SCHEMAS = 10_000
MAX_CHAIN = 100
_REF_STANDS_ALONE = re.compile(r"draft-0[4-7]")


class Reached(NamedTuple):
    schema: Place
    trail: frozenset[Place] = frozenset()
    """The schemas on the way to it. A reference to one of them would never end."""


@dataclass(eq=False)
class Clause:
    schema: Place
    keyword: str
    trail: frozenset[Place] = frozenset()
    or_null: bool = False
    """Whether null passes whatever the clause says."""
    obstacle: str | None = None
    """Why it cannot be enforced, once that is known."""

    @property
    def value(self) -> Any:
        return self.schema.get(self.keyword)

    def __str__(self) -> str:
        return f"{self.keyword}: {on_one_line(self.value)}" if self.keyword else "false"

    @property
    def types(self) -> set[str]:
        """Those of the values that can pass."""
        names = set(TYPES)
        if self.keyword == "type":
            names = {*as_list(self.value), *(["null"] if self.schema.get("nullable") is True else [])}
        elif self.keyword in ("enum", "const"):
            names = set(map(type_of, self.choices))
        return names | ({"integer"} if "number" in names else set()) | ({"null"} if self.or_null else set())

    @property
    def choices(self) -> list[Any]:
        return [self.value] if self.keyword == "const" else list(self.value)


@dataclass
class Clauses:
    left: list[Clause] = field(default_factory=list)
    schemas: list[Place] = field(default_factory=list)

    def of(self, *keywords: str) -> list[Clause]:
        return [clause for clause in self.left if clause.keyword in keywords and not clause.obstacle]

    def take(self, *keywords: str) -> list[Clause]:
        taken = self.of(*keywords)
        self.drop(taken)
        return taken

    def drop(self, clauses: list[Clause]) -> None:
        dropped = set(clauses)
        self.left = [clause for clause in self.left if clause not in dropped]

    def settle(self, clauses: list[Clause], obstacle: str | None) -> bool:
        """Whether they are enforced."""
        for clause in clauses:
            clause.obstacle = obstacle
        self.drop([] if obstacle else clauses)
        return not obstacle

    def types(self) -> set[str]:
        return set(TYPES).intersection(*(clause.types for clause in self.of("type", "enum", "const")))

    def narrow(self, types: set[str]) -> None:
        """Drop what says nothing of these types, such as a number's minLength."""
        self.drop([clause for clause in self.left if types.isdisjoint(TYPES_JUDGED.get(clause.keyword, TYPES))])

    @property
    def unopened(self) -> list[Place]:
        """Where the clauses that are left may hold schemas."""
        return [c.schema if c.keyword in ("", "$ref") else c.schema[c.keyword] for c in self.left]

    def annotation(self, keyword: str) -> str | None:
        return next((text for schema in self.schemas if (text := schema.annotation(keyword))), None)


@dataclass
class Gatherer:
    references: References
    dialect: str
    """For a file that has no ``$schema``."""
    opened: int = 0

    def gather(self, schemas: list[Reached]) -> Clauses:
        clauses = Clauses()
        for schema, trail in schemas:
            self._open(schema, clauses, trail, or_null=False)
        return clauses

    def _open(self, schema: Place, into: Clauses, trail: frozenset[Place], or_null: bool, chain: int = 0) -> None:
        self.opened += 1
        if self.opened > MAX_SCHEMAS or chain > MAX_CHAIN:
            schema.refuse(
                f"with its references expanded, the schema is over the limit of {MAX_SCHEMAS:,} subschemas, "
                f"or of {MAX_CHAIN} for one value in a chain. Use fewer references."
            )
        if isinstance(schema.value, bool):
            into.left += [] if schema.value else [Clause(schema, "", obstacle="no rule forbids every value")]
            return
        check_shape(schema)
        into.schemas.append(schema)
        trail |= {schema}
        for keyword in (keyword for keyword, value in schema.value.items() if asserts(keyword, value)):
            clause = Clause(schema, keyword, trail, or_null, self._ignored(schema, keyword))
            inner = None if clause.obstacle else self._within(clause)
            if inner is None:
                into.left.append(clause)
            for part in inner or ():
                self._open(part, into, trail, or_null or keyword in ("anyOf", "oneOf"), chain + 1)

    def _ignored(self, schema: Place, keyword: str) -> str | None:
        dialect = str(schema.root.get("$schema") or self.dialect)
        if "$ref" in schema.value and keyword != "$ref" and _REF_STANDS_ALONE.search(dialect):
            return "this draft ignores what stands beside $ref; put both in an allOf"
        return "draft 4 has no const" if keyword == "const" and "draft-04" in dialect else None

    def _within(self, clause: Clause) -> list[Place] | None:
        """The schemas that together say the same as the clause, if there are such."""
        if clause.keyword == "allOf":
            return clause.schema.items("allOf")
        if clause.keyword in ("anyOf", "oneOf"):
            return _beside_null(clause, self.references)
        if clause.keyword != "$ref":
            return None
        target = self.references.target(clause.schema)
        if target and target not in clause.trail:
            return [target]
        clause.obstacle = "it refers to itself" if target else "a remote reference is never fetched"
        return None


def _beside_null(clause: Clause, references: References) -> list[Place] | None:
    """The one alternative to null, as generators write an optional value."""
    options = clause.schema.items(clause.keyword)
    others = [option for option in options if option.value != {"type": "null"}]
    if len(options) != 2 or len(others) != 1:
        return None
    if clause.keyword == "anyOf":
        return others
    # Null fails a oneOf if both alternatives take it.
    other = references.target(others[0]) if others[0].get("$ref") else others[0]
    return others if other and "null" not in as_list(other.get("type") or "null") else None
