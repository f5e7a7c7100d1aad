"""Rules that were added, removed or changed, or switched between warning and blocking."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import OnColumn, Rule
from airflow_contracts.contract.rules.deduplicate.rules import Deduplicate
from airflow_contracts.contract.rules.freshness import Freshness, Lateness
from airflow_contracts.contract.rules.group.rules import Group
from airflow_contracts.contract.rules.lag import Lag
from airflow_contracts.contract.rules.shift import REWORDED, TIGHTENED, UNCLASSIFIED, Bump, Shift
from airflow_contracts.contract.rules.structure import ExtraColumns, Present, Type
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.contract.types.column import Column


def rule_changes(old: Contract, new: Contract) -> Iterator[Change]:
    for change in _rule_changes(old, new):
        rules = [rule for rule in (*old.rules, *new.rules) if rule.id == change.subject]
        paths = [column.name for rule in rules for column in rule.columns]
        # These are about whole batches, whichever columns they read.
        is_of_batch = any(isinstance(rule, Freshness | Lateness | Deduplicate | Group) for rule in rules)
        yield change if is_of_batch else replace(change, columns=tuple(dict.fromkeys(paths)))


def implies(rule: Rule, other: Rule) -> bool:
    """Whether data that keeps a rule is sure to keep another of its kind, on the same columns."""
    if type(rule) is not type(other):
        return False
    return definition(rule) == definition(other) or not _shift(other, rule).looser


def _shift(before: Rule, after: Rule) -> Shift:
    same_types = type(before) is type(after) and _types(before) == _types(after)
    return after.shift_from(before) if same_types else UNCLASSIFIED


def _rule_changes(old: Contract, new: Contract) -> Iterator[Change]:
    """Skips the rules of added and removed columns, which the column's own change covers."""
    shared = {column.name for column in old.paths} & {column.name for column in new.paths}
    before = _comparable_rules(old, shared, old.warn ^ new.warn)
    after = _comparable_rules(new, shared, old.warn ^ new.warn)
    if old.max_lag and new.max_lag and Lag.id in before | after:
        # Where max_lag is not written, max_age stands for it.
        before.setdefault(Lag.id, Lag(old.max_lag))
        after.setdefault(Lag.id, Lag(new.max_lag))
    for rule_id, rule in after.items():
        unpaired = (r for r in before.values() if r.id not in after and definition(r) == definition(rule))
        earlier = before.get(rule_id) or next(unpaired, None)
        if earlier:
            yield from _changed(before.pop(earlier.id), rule, old, new)
        elif isinstance(rule, Unenforced):
            yield Change(rule_id, f"A new clause is not enforced: {rule.sentence}.", REWORDED)
        elif new.only_warns(rule):
            yield Change(rule_id, f"A new rule warns unless {rule.sentence}.", REWORDED)
        else:
            yield Change(rule_id, f"It is now promised that {rule.sentence}.", TIGHTENED)
    for rule in before.values():
        shift = _as_warning(rule.when_dropped) if old.only_warns(rule) else rule.when_dropped
        gone = (
            "A clause that was not enforced is gone:"
            if isinstance(rule, Unenforced)
            else "It is no longer promised that"
        )
        yield Change(rule.id, f"{gone} {rule.sentence}.", shift)


def _comparable_rules(contract: Contract, shared: set[str], switched: frozenset[str]) -> dict[str, Rule]:
    return {
        rule.id: rule
        for rule in contract.rules
        if not isinstance(rule, Type | ExtraColumns) and (not isinstance(rule, OnColumn) or rule.column.name in shared)
        if not rule.is_implied or rule.id in switched
    }


def _changed(before: Rule, after: Rule, old: Contract, new: Contract) -> Iterator[Change]:
    warned = old.only_warns(before)
    warns = new.only_warns(after)
    if before.id != after.id:
        yield Change(after.id, f"{before.id} is renamed to {after.id}.", REWORDED)
    if definition(before) != definition(after) and not isinstance(after, Present):
        shift = _shift(before, after)
        only_warns = not (old.can_hold(before) or new.can_hold(after)) and not isinstance(after, Unenforced)
        yield Change(after.id, after.difference_from(before), _as_warning(shift) if only_warns else shift)
    if warned != warns and not _implied_by_required(before, after, old, new):
        effect = ("warns, up to its tolerance" if new.can_hold(after) else "only warns") if warns else "blocks"
        yield Change(after.id, f"{after.id} now {effect}.", after.when_dropped if warns else TIGHTENED)


def _types(rule: Rule) -> list[str]:
    """Of the columns that it judges. Freshness classifies a change of its segments itself."""
    return [column.type for column in (rule.columns[:1] if isinstance(rule, Freshness) else rule.columns)]


def _implied_by_required(before: Rule, after: Rule, old: Contract, new: Contract) -> bool:
    """A blocking ``required`` implies ``present``, so a change to both is reported only once."""
    if not isinstance(before, Present) or not isinstance(after, Present) or before.needed == after.needed:
        return False
    return not (old.warn | new.warn) & {f"{after.column.name}.required", "primary_key"}


def _as_warning(shift: Shift) -> Shift:
    """A warning rejects no data, so changing it is compatible and at most minor."""
    return Shift(min(shift.bump, Bump.MINOR))


def definition(value: object) -> object:
    """A rule's comparable content: without its name and time zone, and with columns reduced to their names."""
    if isinstance(value, Column):
        return value.name
    if is_dataclass(value):
        compared = (field.name for field in fields(value) if field.compare and field.name not in ("name", "timezone"))
        return type(value), [definition(getattr(value, name)) for name in compared]
    if isinstance(value, Mapping):
        return {key: definition(member) for key, member in value.items()}
    return list(map(definition, value)) if isinstance(value, tuple) else value
