"""A contract as it is once loaded."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from airflow_contracts.base.errors import UsageError
from airflow_contracts.contract.deprecation import Deprecation
from airflow_contracts.contract.environment_names import NAME, resembled
from airflow_contracts.contract.rules.base import Rule
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.rules.lag import Lag
from airflow_contracts.contract.rules.required import Required
from airflow_contracts.contract.rules.structure import ExtraPolicy
from airflow_contracts.contract.tolerance import RuleLimit, Tolerance
from airflow_contracts.contract.types.column import Column, Dialect, folded

R = TypeVar("R")


@dataclass(frozen=True)
class Contract:
    name: str
    version: str
    owner: str
    consumers: tuple[str, ...]
    description: str | None
    tags: tuple[str, ...]
    meta: Mapping[str, Any]
    """Texts, or lists and mappings of them."""
    deprecated: Deprecation | None
    deprecated_columns: Mapping[str, Deprecation]
    runbook: str | None
    tolerance: Tolerance
    limits: Mapping[str, RuleLimit]
    """The tolerances of single rules, by their ids."""
    retention: timedelta
    timezone: str
    extra_columns: ExtraPolicy
    dialect: Dialect
    columns: Mapping[str, Column]
    rules: tuple[Rule, ...]
    warn: frozenset[str]
    text: str = field(compare=False, repr=False)
    """It stands alone: shared files, types and the environment are written out in it."""
    file: str = field(compare=False)
    environment: str | None = field(default=None, compare=False)
    """The one that was chosen, whether or not the contract has an entry for it."""
    variants: Mapping[str | None, "Contract"] = field(default_factory=dict, compare=False, repr=False)
    """If it has environments: the contract in each of them, and under None as it is."""

    @property
    def environments(self) -> tuple[str, ...]:
        """The names of those that it has an entry for."""
        return tuple(name for name in self.variants if name is not None)

    def in_environment(self, name: str | None) -> "Contract":
        """With no entry for that name, or with None, it is the contract as it is."""
        if name is not None and name not in self.variants:
            if not NAME.fullmatch(name):
                raise UsageError(f"{name!r} is no name for an environment. Use up to 40 letters, digits, - and _.")
            if like := resembled(name, self.environments):
                raise UsageError(
                    f'{self.file}: the environment is "{name}", and the contract has an entry for "{like}". '
                    f'If one is mistyped, correct it. If they are two environments, add "{name}: {{}}" to environments.'
                )
        return replace(self.variant(name), file=self.file, environment=name, variants=self.variants)

    def variant(self, name: str | None) -> "Contract":
        """The rules that hold in an environment, as a contract that has no environments."""
        return self.variants.get(name, self.variants.get(None, self))

    def rules_of(self, kind: type[R]) -> list[R]:
        return [rule for rule in self.rules if isinstance(rule, kind)]

    def only_warns(self, rule: Rule) -> bool:
        return rule.id in self.warn or not rule.can_block

    def can_hold(self, rule: Rule) -> bool:
        """Whether it may keep a batch from being published, as a rule that warns does beyond its limit."""
        return not self.only_warns(rule) or self.limits.get(rule.id, RuleLimit()).hold_above is not None

    @property
    def never_null(self) -> set[str]:
        """The paths where a null rejects the row."""
        return {rule.column.name for rule in self.rules_of(Required) if not self.only_warns(rule)}

    @property
    def freshness(self) -> Freshness | None:
        return next(iter(self.rules_of(Freshness)), None)

    @property
    def max_lag(self) -> timedelta | None:
        """How old the oldest unread message of a topic may be."""
        default = self.freshness.max_age if self.freshness else None
        return next((rule.longest for rule in self.rules_of(Lag)), default)

    @property
    def deprecations(self) -> dict[str, Deprecation]:
        """Keyed by the subject of the notice, such as 'The column "email"'."""
        own = {"The contract": self.deprecated} if self.deprecated else {}
        return own | {f'The column "{name}"': notice for name, notice in self.deprecated_columns.items()}

    @property
    def names_by_source_key(self) -> dict[str, str]:
        """Each column's name, by its folded form and those of its aliases."""
        return {key: name for name, column in self.columns.items() for key in column.source_keys}

    @property
    def personal_source_keys(self) -> set[str]:
        return {key for column in self.columns.values() if column.pii for key in column.source_keys}

    def column_holding(self, path: Column) -> Column:
        """The top-level column that is this path, or has it inside."""
        return next(column for column in self.columns.values() if path in column.walk())

    def day_of(self, time: datetime) -> date:
        return time.astimezone(ZoneInfo(self.timezone)).date()

    @property
    def personal(self) -> frozenset[str]:
        """The folded names of the paths that are marked pii."""
        return frozenset(folded(column.name) for column in self.paths if column.pii)

    @property
    def has_pii(self) -> bool:
        return any(column.pii for column in self.paths)

    @property
    def paths(self) -> list[Column]:
        """Every column, and every item and member within one."""
        return [path for column in self.columns.values() for path in column.walk()]
