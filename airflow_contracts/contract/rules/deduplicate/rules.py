"""The key ``deduplicate``, and its three rules."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import ClassVar, Self

from airflow_contracts.base.wording import counted, duration
from airflow_contracts.contract.rules.base import ContractRule, Declared, RowRule, Rule
from airflow_contracts.contract.rules.deduplicate.digests import Digester
from airflow_contracts.contract.rules.deduplicate.state import Deduplication
from airflow_contracts.contract.rules.freshness import read_duration
from airflow_contracts.contract.rules.keys import PrimaryKey
from airflow_contracts.contract.rules.shift import REWORDED, UNCLASSIFIED, WEAKENED, Shift, moved
from airflow_contracts.contract.rules.state import AtTheEnd, Context, RuleState
from airflow_contracts.contract.types.column import Column
from airflow_contracts.contract.yaml import TEXT, Fields, Key, Node


@dataclass(frozen=True)
class Deduplicate(ContractRule, RowRule):
    span: timedelta
    key: tuple[Column, ...]
    compared: tuple[Column, ...] = field(compare=False)
    """The contract's top-level columns."""
    drops_undeclared: bool = field(compare=False)
    id: ClassVar[str] = "deduplicate"
    takes_first_pass = True
    keys = (Key("deduplicate", TEXT, "Skips the rows that other batches published within this span, such as 7d."),)

    @classmethod
    def read(cls, fields: Fields, declared: Declared) -> Iterator[Rule]:
        if "deduplicate" not in fields:
            return
        key = tuple(part for rule in declared.rules if isinstance(rule, PrimaryKey) for part in rule.parts)
        paths = [column for column in declared.columns.values() if column]
        inner = {part.name for column in paths for part in column.parts}
        compared = tuple(one for one in paths if one.name not in inner)
        drops_undeclared = fields.get("extra_columns", Node.text) == "drop"
        rule = cls(read_duration(fields["deduplicate"]), key, compared, drops_undeclared)
        yield from (rule, NewRows(rule), Recheck(rule))

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.key

    @property
    def _names(self) -> str:
        return ", ".join(part.name for part in self.key)

    @property
    def sentence(self) -> str:
        what = f"a key ({self._names})" if self.key else "a row"
        return f"{what} that is delivered again within {duration(self.span)} is published only once"

    @property
    def reason(self) -> str:
        return f"The key ({self._names}) was published before, with other values"

    def summary(self, count: int) -> str:
        rows = counted(count, "row has", "rows have")
        return f"{rows} a key ({self._names}) that was published before, with other values"

    def digester(self, secret: str) -> Digester:
        return Digester(self.key, self.compared, self.drops_undeclared, secret)

    def start(self, context: Context) -> Deduplication:
        keys = context.published_keys
        return context.shared(self, lambda: Deduplication(self.digester(keys.secret if keys else ""), keys))

    def shift_from(self, old: Self) -> Shift:
        if {part.name for part in old.key} != {part.name for part in self.key}:
            return UNCLASSIFIED
        return moved(-old.span, -self.span, WEAKENED)


@dataclass(frozen=True)
class NewRows(Rule):
    of: Deduplicate = field(compare=False)
    id: ClassVar[str] = "deduplicate.new_rows"
    when_dropped = REWORDED
    tells_owner = True

    @property
    def sentence(self) -> str:
        return "a batch has a row that was not published before"

    @property
    def can_block(self) -> bool:
        return False

    def start(self, context: Context) -> RuleState:
        return AtTheEnd(self.of.start(context).new_rows)


@dataclass(frozen=True)
class Recheck(Rule):
    of: Deduplicate = field(compare=False)
    id: ClassVar[str] = "deduplicate.recheck"
    when_dropped = REWORDED

    @property
    def sentence(self) -> str:
        return "checking a batch again loses and doubles no skipped row"

    def start(self, context: Context) -> RuleState:
        state = self.of.start(context)
        return AtTheEnd(lambda _: state.recheck())
