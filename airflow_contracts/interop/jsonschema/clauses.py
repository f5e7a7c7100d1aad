"""Every assertion about one value, with ``$ref`` and ``allOf`` expanded.

A clause is removed when a rule enforces it, so the remaining clauses are exactly those that are not enforced.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.jsonschema.keywords import (
    TYPES,
    TYPES_BY_KEYWORD,
    as_list,
    check_shape,
    is_assertion,
    type_of,
)
from airflow_contracts.interop.jsonschema.references import References
from airflow_contracts.interop.place import Place

MAX_SCHEMAS = 10_000
MAX_CHAIN = 100


class Subschema(NamedTuple):
    schema: Place
    ancestors: frozenset[Place] = frozenset()
    """The schemas that lead to this one. A reference to any of them is a cycle."""


@dataclass(eq=False)
class Clause:
    schema: Place
    keyword: str
    ancestors: frozenset[Place] = frozenset()
    or_null: bool = False
    """Whether null passes whatever the clause says."""
    skip_reason: str | None = None
    """Why it cannot be enforced, once that is known."""

    @property
    def value(self) -> Any:
        return self.schema.get(self.keyword)

    def __str__(self) -> str:
        return f"{self.keyword}: {on_one_line(self.value)}" if self.keyword else "false"

    @property
    def types(self) -> set[str]:
        """The JSON types that can pass this clause."""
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
    remaining: list[Clause] = field(default_factory=list)
    schemas: list[Place] = field(default_factory=list)

    def of(self, *keywords: str) -> list[Clause]:
        return [clause for clause in self.remaining if clause.keyword in keywords and not clause.skip_reason]

    def take(self, *keywords: str) -> list[Clause]:
        taken = self.of(*keywords)
        self.drop(taken)
        return taken

    def drop(self, clauses: list[Clause]) -> None:
        dropped = set(clauses)
        self.remaining = [clause for clause in self.remaining if clause not in dropped]

    def resolve(self, clauses: list[Clause], skip_reason: str | None) -> bool:
        """Remove the clauses as enforced, or record why they are not. Returns True if they are enforced."""
        for clause in clauses:
            clause.skip_reason = skip_reason
        self.drop([] if skip_reason else clauses)
        return not skip_reason

    def types(self) -> set[str]:
        return set(TYPES).intersection(*(clause.types for clause in self.of("type", "enum", "const")))

    def narrow(self, types: set[str]) -> None:
        """Drop the clauses that do not apply to these types, such as minLength on a number."""
        self.drop(
            [clause for clause in self.remaining if types.isdisjoint(TYPES_BY_KEYWORD.get(clause.keyword, TYPES))]
        )

    @property
    def unexpanded_schemas(self) -> list[Place]:
        """The values of the remaining clauses, which may contain schemas."""
        return [c.schema if c.keyword in ("", "$ref") else c.schema[c.keyword] for c in self.remaining]

    def annotation(self, keyword: str) -> str | None:
        return next((text for schema in self.schemas if (text := schema.annotation(keyword))), None)


@dataclass
class ClauseCollector:
    references: References
    expanded: int = 0

    def collect(self, schemas: list[Subschema]) -> Clauses:
        clauses = Clauses()
        for schema, ancestors in schemas:
            self._expand(schema, clauses, ancestors, or_null=False)
        return clauses

    def _expand(self, schema: Place, into: Clauses, ancestors: frozenset[Place], or_null: bool, chain: int = 0) -> None:
        self.expanded += 1
        if self.expanded > MAX_SCHEMAS or chain > MAX_CHAIN:
            schema.refuse(
                f"with its references expanded, the schema is over the limit of {MAX_SCHEMAS:,} subschemas, "
                f"or of {MAX_CHAIN} for one value in a chain. Use fewer references."
            )
        if isinstance(schema.value, bool):
            if not schema.value:
                into.remaining.append(Clause(schema, "", skip_reason="no rule forbids every value"))
            return
        check_shape(schema)
        into.schemas.append(schema)
        ancestors |= {schema}
        for keyword in (keyword for keyword, value in schema.value.items() if is_assertion(keyword, value)):
            clause = Clause(schema, keyword, ancestors, or_null, self._ignored(schema, keyword))
            inner = None if clause.skip_reason else self._subschemas(clause)
            if inner is None:
                into.remaining.append(clause)
                continue
            for part in inner:
                self._expand(part, into, ancestors, or_null or keyword in ("anyOf", "oneOf"), chain + 1)

    def _ignored(self, schema: Place, keyword: str) -> str | None:
        if keyword != "$ref" and self.references.ignores_siblings(schema):
            return "this draft ignores what stands beside $ref; put both in an allOf"
        return "draft 4 has no const" if keyword == "const" and self.references.draft_of(schema) == 4 else None

    def _subschemas(self, clause: Clause) -> list[Place] | None:
        """The schemas that are together equivalent to the clause, or None."""
        if clause.keyword == "allOf":
            return clause.schema.items("allOf")
        if clause.keyword in ("anyOf", "oneOf"):
            return _non_null_alternative(clause, self.references)
        if clause.keyword != "$ref":
            return None
        target = self.references.target(clause.schema)
        if target and target not in clause.ancestors:
            return [target]
        clause.skip_reason = "it refers to itself" if target else "a remote reference is never fetched"
        return None


def _non_null_alternative(clause: Clause, references: References) -> list[Place] | None:
    """The one alternative to null, as generators write an optional value."""
    options = clause.schema.items(clause.keyword)
    others = [option for option in options if option.value != {"type": "null"}]
    if len(options) != 2 or len(others) != 1:
        return None
    if clause.keyword == "anyOf":
        return others
    # Null fails a oneOf if both alternatives take it.
    other = references.target(others[0]) if others[0].get("$ref") else others[0]
    if other is None or references.ignores_siblings(other):
        return None
    return others if "null" not in as_list(other.get("type") or "null") else None
