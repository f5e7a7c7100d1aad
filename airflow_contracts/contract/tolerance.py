"""How many rows may break the rules: a limit for the batch, and those that single rules have."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from airflow_contracts.base.wording import counted
from airflow_contracts.contract.rules.base import RowRule, Rule
from airflow_contracts.contract.yaml import COUNT, TEXT, Key, Node, object_of

DEFAULT = "default"
_PERCENT = r"^([0-9]{1,3}(?:\.[0-9]{1,12})?) ?%$"
_AMOUNT = {"anyOf": [COUNT, TEXT | {"pattern": _PERCENT}]}
_LIMIT_KEYS = (
    Key("hold_above", _AMOUNT, "The batch is held if more rows than this break the rule."),
    Key("warn_above", _AMOUNT, "A rule under warn passes unless more rows than this break it."),
)
_BY_RULE = {
    "type": "object",
    "properties": {DEFAULT: _AMOUNT},
    "additionalProperties": {"anyOf": [_AMOUNT, object_of(_LIMIT_KEYS)]},
}
TOLERANCE = Key(
    "tolerance", {"anyOf": [_AMOUNT, _BY_RULE]}, "Rows that may be quarantined: 10, 1%, or {default: 1%, <rule id>: 0}."
)


@dataclass(frozen=True)
class Tolerance:
    """A number of rows, or a share of all the batch's rows."""

    amount: Decimal = Decimal(0)
    percent: bool = False

    def rows_of(self, total: int) -> Fraction:
        return Fraction(self.amount) * total / 100 if self.percent else Fraction(self.amount)

    def allows(self, bad: int, total: int) -> bool:
        return bad <= self.rows_of(total)

    def __str__(self) -> str:
        return f"{self.amount:f}%" if self.percent else counted(int(self.amount), "row")


@dataclass(frozen=True)
class RuleLimit:
    hold_above: Tolerance | None = None
    warn_above: Tolerance | None = None
    """Only for a rule that warns."""


def read_default(node: Node) -> Tolerance:
    default = node.entries().get(DEFAULT) if node.is_mapping else node
    return _amount(default) if default else Tolerance()


def read_limits(node: Node, rule_named: Callable[[Node, str], Rule], warn: Collection[str]) -> dict[str, RuleLimit]:
    """By rule id."""
    entries = node.entries() if node.is_mapping else {}
    entries.pop(DEFAULT, None)
    limits = {}
    for rule_id, entry in entries.items():
        with entry.collect_errors():
            if not isinstance(rule_named(entry, rule_id), RowRule):
                entry.refuse(
                    f'"{rule_id}" judges the whole batch, so it has no rows to tolerate. '
                    "Remove it from tolerance, and change the rule itself or list it in warn."
                )
            limits[rule_id] = _limit(entry, warns=rule_id in warn)
    return limits


def _limit(node: Node, *, warns: bool) -> RuleLimit:
    if not node.is_mapping:
        return RuleLimit(_amount(node))
    if not node.entries():
        node.refuse(f"{node.label} is empty. Give it a limit, such as 10 or 1%.")
    fields = node.fields(_LIMIT_KEYS)
    if "warn_above" in fields and not warns:
        fields["warn_above"].refuse("warn_above is for a rule that warns. List the rule in warn, or remove warn_above.")
    return RuleLimit(fields.get("hold_above", _amount), fields.get("warn_above", _amount))


def _amount(node: Node) -> Tolerance:
    percent = re.fullmatch(_PERCENT, node.text())
    if percent and Decimal(percent[1]) <= 100:
        return Tolerance(Decimal(percent[1]), percent=True)
    if re.fullmatch("[0-9]{1,18}", node.text()):
        return Tolerance(Decimal(node.text()))
    node.wrong("a whole number of rows, such as 10, or a share up to 100%, such as 0.5%")
