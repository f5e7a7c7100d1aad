"""A mapping in an ODCS file, which knows its place and so can say where a value is malformed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import printable, shortened
from airflow_contracts.contract.yaml.write import on_one_line


@dataclass(frozen=True)
class Element:
    data: Mapping[str, Any]
    file: str
    path: str = ""

    def __contains__(self, key: str) -> bool:
        return self.data.get(key) is not None

    def refuse(self, message: str) -> NoReturn:
        raise ContractError(printable(f"{self.file}: {self.path or 'the document'} {message}"))

    def wrong(self, key: str, expected: str) -> NoReturn:
        self.refuse(f"has {shortened(self.clause(key), 80)}. Write {expected} there.")

    def clause(self, *keys: str) -> str:
        return ", ".join(f"{key}: {on_one_line(self.data[key])}" for key in keys if key in self.data)

    def beyond(self, known: Collection[str]) -> list[str]:
        return [key for key in self.data if key not in known and key in self]

    def text(self, key: str) -> str | None:
        value = self._typed(key, str | bool, "a single value")
        return None if value is None else on_one_line(value) if isinstance(value, bool) else str(value)

    def name(self, key: str = "name") -> str:
        return (self.text(key) or "").strip() or self.refuse(f'has no "{key}". Add one.')

    def flag(self, key: str) -> bool:
        return bool(self._typed(key, bool, "true or false"))

    def values(self, key: str) -> list[Any]:
        return list(self._typed(key, list, "a list") or ())

    def child(self, key: str) -> "Element":
        return self._within(key, self._typed(key, dict, 'a mapping of "key: value"') or {})

    def children(self, key: str) -> list["Element"]:
        if not all(isinstance(item, dict) for item in self.values(key)):
            self.wrong(key, 'a list whose items are mappings of "key: value"')
        return [self._within(f"{key}[{index}]", item) for index, item in enumerate(self.values(key))]

    def _within(self, step: str, data: Mapping[str, Any]) -> "Element":
        return Element(data, self.file, f"{self.path}.{step}" if self.path else step)

    def _typed(self, key: str, kind: Any, expected: str) -> Any:
        value = self.data.get(key)
        return value if value is None or isinstance(value, kind) else self.wrong(key, expected)
