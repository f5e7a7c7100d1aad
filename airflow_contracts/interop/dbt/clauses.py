"""dbt's tests and constraints, in their several spellings, as one kind of thing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.dbt.entry import Entry

_CONFIG = set(
    "severity where error_if warn_if fail_calc limit enabled tags meta store_failures store_failures_as "
    "database schema alias name description warn_unenforced warn_unsupported".split()
)
_ANY_FAILURE = ("!=0", "<>0", ">0", ">=1")


@dataclass(frozen=True)
class Clause:
    kind: str
    """A test's name, or a constraint's type and the word "constraint"."""
    column: str | None
    arguments: Entry
    config: Entry

    @property
    def name(self) -> str:
        return self.config.text("name") or "_".join(filter(None, (self.column, self.kind.rpartition(".")[2])))

    def __str__(self) -> str:
        settings = {key: self.config.data.get(key) for key in ("where", "severity", "error_if", "warn_if", "fail_calc")}
        given = {**self.arguments.data, **{key: value for key, value in settings.items() if value}}
        return self.kind + (f" on {self.column}" if self.column else "") + (f" {on_one_line(given)}" if given else "")

    def fires_at_once(self, threshold: str) -> bool:
        """Whether one failure is enough for ``error_if`` or ``warn_if``."""
        return (self.config.text(threshold) or "!=0").replace(" ", "") in _ANY_FAILURE


def clauses_of(owner: Entry, column: str | None) -> Iterator[Clause]:
    for constraint in owner.each("constraints", "constraint"):
        yield _clause(f"{constraint.needed('type')} constraint", column, _without(constraint, "type"))
    for key in ("tests", "data_tests"):
        for number, test in enumerate(owner.items(key), 1):
            yield _test(test, column, Entry({}, f"{owner.place}, test {number}"))


def _test(test: Any, column: str | None, place: Entry) -> Clause:
    if isinstance(test, str):
        return _clause(test, column, place)
    if isinstance(test, dict) and "test_name" in test:
        entry = replace(place, data=test)
        return _clause(entry.needed("test_name"), column, _without(entry, "test_name"))
    if not isinstance(test, dict) or len(test) != 1:
        place.refuse("it must be a test's name, or one name with its arguments. Indent the arguments below the name.")
    (kind,) = test
    return _clause(kind, column, replace(place, data=test).within(kind))


def _clause(kind: str, column: str | None, entry: Entry) -> Clause:
    config = {key: value for key, value in entry.data.items() if key in _CONFIG} | dict(entry.within("config").data)
    arguments = replace(entry, data={**entry.data, **entry.within("arguments").data})
    return Clause(
        kind,
        arguments.text("column_name") or column,
        _without(arguments, "column_name", "arguments", "config", *_CONFIG),
        replace(entry, data=config),
    )


def _without(entry: Entry, *keys: str) -> Entry:
    return replace(entry, data={key: value for key, value in entry.data.items() if key not in keys})
