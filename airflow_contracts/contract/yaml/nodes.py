"""Typed access to YAML nodes. A wrong value is recorded with its line, and reading goes on."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import NoReturn, TypeAlias, TypeVar, overload

import yaml

from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import printable, shortened, suggestion
from airflow_contracts.contract.yaml.keys import Key

T = TypeVar("T")
Choice = TypeVar("Choice", bound=str)
Pair: TypeAlias = tuple["Node", "Node"]
"""A key and its value."""

_FLAGS = {"true": True, "yes": True, "on": True, "ya": True, "false": False, "no": False, "off": False, "tidak": False}
_WHOLE = re.compile(r"[+-]?[0-9]{1,30}")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")


class _RefusedError(Exception):
    """Aborts the reading of one value. Its problem is already recorded."""


@dataclass
class Problems:
    file: str
    found: dict[tuple[str, int, str], str | None] = field(default_factory=dict)
    """Each problem's file, line and message, with the first environment that had it."""
    environment: str | None = None
    refusals: int = 0
    """How many values were skipped because of a problem."""

    @contextmanager
    def not_counting_refusals(self) -> Iterator[None]:
        before = self.refusals
        yield
        self.refusals = before

    @contextmanager
    def in_environment(self, name: str | None) -> Iterator[None]:
        self.environment = name
        yield
        self.environment = None

    @property
    def led_from(self) -> str:
        """Follows a problem that lies in a shared file."""
        return f"(Extended by {self.file}.)"

    def raise_any(self) -> None:
        if self.found:
            by_line = sorted(self.found, key=lambda problem: problem[:2])
            raise ContractError(*(self._worded(*problem) for problem in by_line))

    def _worded(self, file: str, line: int, message: str) -> str:
        environment = self.found[file, line, message]
        start = f'in the environment "{environment}", ' if environment else ""
        end = f" {self.led_from}" if file != self.file else ""
        return f"{file}:{line}: {start}{printable(message)}{end}"


@dataclass(frozen=True)
class Node:
    raw: yaml.Node
    label: str
    problems: Problems

    @property
    def file(self) -> str:
        return str(self.raw.start_mark.name)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.raw.start_mark.line + 1}"

    def note(self, message: str) -> None:
        self.problems.found.setdefault((self.file, self.raw.start_mark.line + 1, message), self.problems.environment)

    def refuse(self, message: str) -> NoReturn:
        self.note(message)
        self.give_up()

    def give_up(self) -> NoReturn:
        """Stop reading this value, because of a problem that is already recorded."""
        self.problems.refusals += 1
        raise _RefusedError

    def collect_errors(self) -> AbstractContextManager[None]:
        """A refusal inside this block ends only the block."""
        return suppress(_RefusedError)

    def called(self, label: str) -> "Node":
        return Node(self.raw, label, self.problems)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.raw, yaml.MappingNode)

    @property
    def is_null(self) -> bool:
        """Written out as such. An empty value is more often a mistake."""
        return isinstance(self.raw, yaml.ScalarNode) and not self.raw.style and self.raw.value in ("null", "~")

    def holding(self, pairs: Iterable[Pair]) -> "Node":
        """A mapping of these pairs, at this node's place."""
        raw = [(key.raw, value.raw) for key, value in pairs]
        return replace(self, raw=yaml.MappingNode("tag:yaml.org,2002:map", raw, self.raw.start_mark, self.raw.end_mark))

    def text(self) -> str:
        if not isinstance(self.raw, yaml.ScalarNode):
            self.refuse(f"{self.label} must be a single value. If it is text with brackets, put it in quotes.")
        if not self.raw.value and not self.raw.style:
            self.refuse(f"{self.label} has no value. Give it one, or remove it.")
        return str(self.raw.value)

    def name(self) -> str:
        return self.text().strip() or self.refuse(f"{self.label} is blank. Give it a name.")

    def wrong(self, expected: str) -> NoReturn:
        self.refuse(f'{self.label} is "{shortened(self.text(), 60)}". Write {expected}.')

    def flag(self) -> bool:
        flag = _FLAGS.get(self.text().lower())
        return self.wrong("true or false") if flag is None else flag

    def count(self) -> int:
        text = self.text().replace("_", "")
        return int(text) if _WHOLE.fullmatch(text) and int(text) >= 0 else self.wrong("a whole number, 0 or more")

    def number(self) -> int | float:
        text = self.text()
        if _WHOLE.fullmatch(text):
            return int(text)
        return float(text) if _NUMBER.fullmatch(text) else self.wrong("a number")

    def choice(self, choices: Iterable[Choice]) -> Choice:
        text = self.text()
        options = list(choices)
        for option in options:
            if option == text:
                return option
        self.refuse(f'{self.label} is "{shortened(text, 60)}", which is unknown. {suggestion(text, options)}')

    def items(self) -> list["Node"]:
        if not isinstance(self.raw, yaml.SequenceNode):
            self.refuse(f"{self.label} must be a list, such as [a, b].")
        return [Node(item, f"an item of {self.label}", self.problems) for item in self.raw.value]

    def each(self, read: Callable[["Node"], T]) -> list[T]:
        """Read a list, or a single value as a list of one. Every wrong item is reported."""
        items = [self] if isinstance(self.raw, yaml.ScalarNode) else self.items()
        values = []
        for item in items:
            with self.collect_errors():
                values.append(read(item))
        return values if len(values) == len(items) else self.give_up()

    def entries(self) -> dict[str, "Node"]:
        return {name: value for name, (_, value) in self.pairs().items()}

    def fields(self, keys: Sequence[Key]) -> "Fields":
        known = {spelling: key for key in keys for spelling in key.spellings}
        nodes: dict[str, Node] = {}
        spelled: dict[str, str] = {}
        for name, (key_node, value) in self.pairs().items():
            if name not in known:
                fix = suggestion(name, known)
                if not fix.startswith("Did"):
                    fix = suggestion(name, [key.name for key in keys])
                key_node.note(f'unknown key "{shortened(name, 60)}" in {self.label}. {fix}')
            elif (key := known[name]).name in nodes:
                key_node.note(f'"{name}" and "{spelled[key.name]}" are the same key in {self.label}. Keep one.')
            else:
                nodes[key.name] = value
                spelled[key.name] = name
        for key in keys:
            if key.needed and key.name not in nodes:
                self.note(f'{self.label} has no "{key.name}". Add it. {key.help}')
        return Fields(self, nodes, frozenset(spelled.values()))

    def pairs(self) -> dict[str, Pair]:
        if not self.is_mapping:
            self.refuse(f'{self.label} must be a mapping, written as "key: value".')
        merged: dict[str, Pair] = {}
        own: dict[str, Pair] = {}
        for raw_key, raw_value in self.raw.value:
            key = Node(raw_key, f"a key in {self.label}", self.problems)
            with self.collect_errors():
                value = Node(raw_value, f'"{key.text()}" in {self.label}', self.problems)
                if raw_key.tag == "tag:yaml.org,2002:merge":
                    for base in [value] if value.is_mapping else value.items():
                        merged = base.called(self.label).pairs() | merged
                elif key.text() in own:
                    key.note(f'"{key.text()}" appears twice in {self.label}. Keep one.')
                else:
                    own[key.text()] = (key, value)
        return merged | own


@dataclass(frozen=True)
class Fields:
    """A mapping whose keys are known, found by their English names."""

    node: Node
    nodes: dict[str, Node]
    spellings: frozenset[str]

    def __contains__(self, name: str) -> bool:
        return name in self.nodes

    def __getitem__(self, name: str) -> Node:
        return self.nodes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.nodes)

    @overload
    def get(self, name: str, read: Callable[[Node], T]) -> T | None: ...
    @overload
    def get(self, name: str, read: Callable[[Node], T], default: T) -> T: ...
    def get(self, name: str, read: Callable[[Node], T], default: T | None = None) -> T | None:
        """The value, or the default where it is absent or has been refused."""
        if name in self.nodes:
            with self.node.collect_errors():
                return read(self.nodes[name])
        return default
