"""Batches that are unlike those before them. The engine judges these rules from profiles, and not from rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias, get_args

from airflow_contracts.contract.rules.base import ContractRule, Declared, OnColumn, Rule
from airflow_contracts.contract.rules.questions import GxExport
from airflow_contracts.contract.rules.shift import REWORDED, TIGHTENED, WIDENED, Shift, moved
from airflow_contracts.contract.rules.state import Context, RuleState, Settled
from airflow_contracts.contract.types.column import Column, TypeName
from airflow_contracts.contract.yaml import FLAG, TEXT, Fields, Key, Node, object_of

Sensitivity: TypeAlias = Literal["low", "medium", "high"]

CATEGORICAL: tuple[TypeName, ...] = ("string", "integer", "boolean")
_SENSITIVITIES: tuple[Sensitivity, ...] = get_args(Sensitivity)
_KEYS = (
    Key("per", TEXT, "A column whose values are segments, none of which may vanish or shrink."),
    Key("block", FLAG, "Whether an unusual batch is held. By default it only warns."),
    Key("sensitivity", {"enum": list(_SENSITIVITIES)}, "How small a change is unusual (default medium)."),
)


class Unusual(Rule):
    when_dropped = WIDENED
    runs_in_partitions = True
    tells_owner = True

    def start(self, context: Context) -> RuleState:
        return Settled()

    def gx_export(self) -> GxExport:
        return GxExport(None, "it needs the batches before it")


@dataclass(frozen=True)
class Anomalies(Unusual, ContractRule):
    """It has the settings, and judges the number of rows."""

    per: Column | None = None
    block: bool = False
    sensitivity: Sensitivity = "medium"
    namesake: Column | None = None
    """A column that is called row_count. Its rule would have the same id, so this one judges it too."""
    keys = (Key("anomalies", {"anyOf": [FLAG, object_of(_KEYS)]}, "Whether to judge a batch by those before it."),)

    @classmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]:
        if "anomalies" not in fields:
            return
        node = fields["anomalies"]
        if node.is_mapping:
            given = node.fields(_KEYS)
            rule = cls(
                given.get("per", lambda per: _segmenting(per, declared)),
                given.get("block", Node.flag, False),
                given.get("sensitivity", lambda level: level.choice(_SENSITIVITIES)) or "medium",
            )
        elif node.flag():
            rule = cls()
        else:
            return
        columns = {name: column for name, column in declared.columns.items() if column and not column.in_array}
        yield replace(rule, namesake=columns.pop("row_count", None))
        yield from (UnusualColumn(column, rule.block) for column in columns.values())

    @property
    def id(self) -> str:
        return "row_count.unusual"

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.namesake,) if self.namesake else ()

    @property
    def can_block(self) -> bool:
        return self.block

    @property
    def sentence(self) -> str:
        segments = f", and no {self.per.name} vanishes or shrinks" if self.per else ""
        sensitivity = "" if self.sensitivity == "medium" else f" ({self.sensitivity} sensitivity)"
        return f"a batch's size and columns are like those of earlier batches{segments}{sensitivity}"

    def shift_from(self, old: Self) -> Shift:
        before, after = (-_SENSITIVITIES.index(rule.sensitivity) for rule in (old, self))
        was_per, is_per = (rule.per.name if rule.per else None for rule in (old, self))
        if was_per == is_per:
            return moved(before, after)
        return moved(before, after) | (TIGHTENED if is_per else REWORDED) | (WIDENED if was_per else REWORDED)

    def difference_from(self, old: Self) -> str:
        if self.sentence == old.sentence and self.block != old.block:
            return f"An unusual batch is {'now' if self.block else 'no longer'} held."
        return super().difference_from(old)


@dataclass(frozen=True)
class UnusualColumn(Unusual, OnColumn):
    block: bool
    suffix = "unusual"
    is_implied = True

    @property
    def can_block(self) -> bool:
        return self.block

    @property
    def sentence(self) -> str:
        return f"{self.column.name} is like it was in earlier batches"

    def shift_from(self, old: Self) -> Shift:
        return REWORDED


def _segmenting(node: Node, declared: Declared) -> Column:
    column = declared.named(node)
    if column.pii:
        node.refuse(f'{node.label} names "{column.name}", which is personal, so no profile may list it. Name another.')
    if column.type not in CATEGORICAL:
        node.refuse(f'{node.label} names "{column.name}", which is {column.noun}. Name a string, integer or boolean.')
    return column
