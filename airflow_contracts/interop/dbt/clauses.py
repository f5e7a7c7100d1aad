"""dbt's tests and constraints, normalised from their several syntaxes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.dbt.syntax import named_items
from airflow_contracts.interop.place import Place

_CONFIG = set(
    "severity where error_if warn_if fail_calc limit enabled tags meta store_failures store_failures_as "
    "database schema alias name description warn_unenforced warn_unsupported".split()
)


@dataclass(frozen=True)
class Clause:
    kind: str
    """A test's name, or a constraint's type and the word "constraint"."""
    column: str | None
    arguments: Place
    config: Place

    @property
    def name(self) -> str:
        return self.config.text("name") or "_".join(filter(None, (self.column, self.kind.rpartition(".")[2])))

    def __str__(self) -> str:
        settings = {key: self.config.get(key) for key in ("where", "severity", "error_if", "warn_if", "fail_calc")}
        given = {**self.arguments.mapping, **{key: value for key, value in settings.items() if value}}
        return self.kind + (f" on {self.column}" if self.column else "") + (f" {on_one_line(given)}" if given else "")

    def failures_allowed(self, threshold: str) -> int | None:
        """The most that do not meet ``error_if`` or ``warn_if``. None if that is no lower bound."""
        condition = (self.config.text(threshold) or "!=0").replace(" ", "")
        if condition in ("!=0", "<>0"):
            return 0
        found = re.fullmatch(r">(=?)([0-9]{1,18})", condition)
        allowed = int(found[2]) - len(found[1]) if found else -1
        return allowed if allowed >= 0 else None


def clauses_of(owner: Place, column: str | None) -> Iterator[Clause]:
    for constraint in named_items(owner, "constraints", "constraint"):
        yield _clause(f"{constraint.name('type')} constraint", column, _without(constraint, "type"))
    for key in ("tests", "data_tests"):
        for number, test in enumerate(owner.values(key), 1):
            yield _test(test, column, owner.labelled(f"test {number}", {}))


def _test(test: Any, column: str | None, place: Place) -> Clause:
    if isinstance(test, str):
        return _clause(test, column, place)
    if isinstance(test, dict) and "test_name" in test:
        test_place = place.with_value(test)
        return _clause(test_place.name("test_name"), column, _without(test_place, "test_name"))
    if not isinstance(test, dict) or len(test) != 1:
        place.refuse("it must be a test's name, or one name with its arguments. Indent the arguments below the name.")
    (kind,) = test
    return _clause(kind, column, place.with_value(test).child(kind))


def _clause(kind: str, column: str | None, test_place: Place) -> Clause:
    config = {key: value for key, value in test_place.mapping.items() if key in _CONFIG} | dict(
        test_place.child("config").mapping
    )
    arguments = test_place.with_value({**test_place.mapping, **test_place.child("arguments").mapping})
    return Clause(
        kind,
        arguments.text("column_name") or column,
        _without(arguments, "column_name", "arguments", "config", *_CONFIG),
        test_place.with_value(config),
    )


def _without(test_place: Place, *keys: str) -> Place:
    return test_place.with_value({key: value for key, value in test_place.mapping.items() if key not in keys})
