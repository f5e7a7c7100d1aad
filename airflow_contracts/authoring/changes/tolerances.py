"""Changes to the batch's tolerance, and to the limits of single rules."""

from collections.abc import Iterator

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.shift import REWORDED, TIGHTENED, UNCLASSIFIED, WEAKENED, Shift, moved
from airflow_contracts.contract.tolerance import RuleLimit, Tolerance


def tolerance_changes(old: Contract, new: Contract) -> Iterator[Change]:
    if old.tolerance != new.tolerance:
        yield _change("tolerance", old.tolerance, new.tolerance, _default_moved(old, new))
    for rule_id in {**old.limits, **new.limits}:
        before = old.limits.get(rule_id, RuleLimit())
        after = new.limits.get(rule_id, RuleLimit())
        if before.hold_above != after.hold_above:
            shift = _limit_moved(_in_effect(old, rule_id), _in_effect(new, rule_id))
            yield _change(f"The tolerance of {rule_id}", before.hold_above, after.hold_above, shift)
        if before.warn_above != after.warn_above:
            yield _change(f"warn_above of {rule_id}", before.warn_above, after.warn_above, REWORDED)


def _change(what: str, before: Tolerance | None, after: Tolerance | None, shift: Shift) -> Change:
    return Change("tolerance", f"{what} was {before or 'not set'}, and is now {after or 'not set'}.", shift)


def _default_moved(old: Contract, new: Contract) -> Shift:
    """A rule's rows count towards the default only while its own limit is not above that."""
    for contract in (old, new):
        for rule_id, limit in contract.limits.items():
            if limit.hold_above and rule_id not in contract.warn:
                before, after = (_moved(side.tolerance, limit.hold_above) for side in (old, new))
                if before.looser != after.looser or UNCLASSIFIED in (before, after):
                    return UNCLASSIFIED
    return _moved(old.tolerance, new.tolerance)


def _in_effect(contract: Contract, rule_id: str) -> Tolerance | None:
    """None if any number of rows may break the rule."""
    if limit := contract.limits.get(rule_id, RuleLimit()).hold_above:
        return limit
    blocks = any(rule.id == rule_id and not contract.only_warns(rule) for rule in contract.rules)
    return contract.tolerance if blocks else None


def _limit_moved(old: Tolerance | None, new: Tolerance | None) -> Shift:
    if old and new:
        return _moved(old, new)
    return WEAKENED if old else TIGHTENED


def _moved(old: Tolerance, new: Tolerance) -> Shift:
    comparable = old.percent == new.percent or not old.amount or not new.amount
    return moved(old.amount, new.amount) if comparable else UNCLASSIFIED
