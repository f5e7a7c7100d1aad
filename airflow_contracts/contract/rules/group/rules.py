"""The key ``group``, and its rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from airflow_contracts.base.wording import counted
from airflow_contracts.contract.rules.base import ContractRule, Declared, RowRule, Rule
from airflow_contracts.contract.rules.group.companions import Companions
from airflow_contracts.contract.rules.shift import REWORDED, UNCLASSIFIED, Shift
from airflow_contracts.contract.rules.state import Context, RuleState
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.yaml import TEXT, Fields, Key, Node, list_of, map_of, object_of

_KEYS = (
    Key("by", {"anyOf": [TEXT, list_of(TEXT)]}, "It names the columns that a group's rows share.", needed=True),
    Key("checks", map_of(TEXT), "SQL conditions on a group, by name, such as sum(amount) = max(total)."),
)


def _names(by: tuple[Column, ...]) -> str:
    return ", ".join(column.name for column in by)


def _is_same_grouping(one: tuple[Column, ...], other: tuple[Column, ...]) -> bool:
    return {column.name for column in one} == {column.name for column in other}


@dataclass(frozen=True)
class Group(ContractRule, RowRule):
    by: tuple[Column, ...]
    id: ClassVar[str] = "group"
    follows_other_rules = True
    keys = (Key("group", object_of(_KEYS), "Rows that are published together or not at all."),)

    @classmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]:
        if "group" not in fields:
            return
        own = fields["group"].fields(_KEYS)
        if "by" not in own:
            own.node.give_up()
        by = declared.key(own["by"])
        yield cls(by)
        for name, node in (own.get("checks", Node.entries) or {}).items():
            with node.collect_errors():
                yield GroupCheck.read_one(name, node.called(f'group check "{name}"'), by, declared)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.by

    @property
    def sentence(self) -> str:
        return f"rows with the same {_names(self.by)} are published together or not at all"

    @property
    def reason(self) -> str:
        return f"Another row with the same {_names(self.by)} is in quarantine, or was discarded"

    def summary(self, count: int) -> str:
        return f"{counted(count, 'good row has', 'good rows have')} the same {_names(self.by)} as a bad one"

    def start(self, context: Context) -> RuleState:
        return Companions(self.by, context)

    def shift_from(self, old: Self) -> Shift:
        return REWORDED if _is_same_grouping(old.by, self.by) else UNCLASSIFIED


@dataclass(frozen=True)
class GroupCheck(RowRule):
    name: str
    sql: str
    by: tuple[Column, ...]
    reads: tuple[Column, ...]
    timezone: str
    follows_other_rules = True

    @classmethod
    def read_one(cls, name: str, node: Node, by: tuple[Column, ...], declared: Declared) -> "GroupCheck":
        from airflow_contracts.contract.rules import sql  # noqa: PLC0415 - the parser is slow to import
        from airflow_contracts.contract.rules.group.condition import GroupCondition  # noqa: PLC0415 - as above

        try:
            reads = declared.in_any_case(node, sql.column_names(node.text()))
            GroupCondition(node.text(), by, reads, declared.timezone, sql.EPOCH).try_out()
        except sql.SqlError as error:
            node.refuse(f"{node.label} cannot run: {error}")
        return cls(name, node.text().strip(), by, reads, declared.timezone)

    @property
    def id(self) -> str:
        return f"group.{self.name}"

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys((*self.by, *self.reads)))

    @property
    def sentence(self) -> str:
        return f"for each {_names(self.by)}, {' '.join(self.sql.split())}"

    @property
    def reason(self) -> str:
        return f"Its group breaks the promise that {self.sentence}"

    def summary(self, count: int) -> str:
        rows = counted(count, "row is in a group that breaks", "rows are in groups that break")
        return f"{rows} the promise that {self.sentence}"

    def start(self, context: Context) -> RuleState:
        from airflow_contracts.contract.rules.group.condition import CheckedGroups, GroupCondition  # noqa: PLC0415 - as above

        return CheckedGroups(GroupCondition(self.sql, self.by, self.reads, self.timezone, context.as_of), context)

    def shift_from(self, old: Self) -> Shift:
        from airflow_contracts.contract.rules import sql  # noqa: PLC0415 - as above

        return REWORDED if _is_same_grouping(old.by, self.by) and sql.same_meaning(old.sql, self.sql) else UNCLASSIFIED
