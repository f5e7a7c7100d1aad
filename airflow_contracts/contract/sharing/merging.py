"""Lays one mapping over another. Every value keeps its text, and the file and line where it was written."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import yaml

from airflow_contracts.base.wording import shortened, suggestion
from airflow_contracts.contract.columns import COLUMN_KEYS, read_pii
from airflow_contracts.contract.keys import CONTRACT_KEYS
from airflow_contracts.contract.tolerance import DEFAULT
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.yaml import Key, Node
from airflow_contracts.contract.yaml.nodes import Pair
from airflow_contracts.contract.yaml.parse import MAX_BYTES, MAX_DEPTH

Kind: TypeAlias = Literal[
    "contract",
    "columns",
    "column",
    "references",
    "row_count",
    "tolerance",
    "limit",
    "expectations",
    "expectation",
    "other",
]

COLUMN_DEPTH = 3
_PUNCTUATION = 5
"""What each value counts for beside its text. So the size limit keeps within the limit on values too."""


def _english(keys: Sequence[Key]) -> dict[str, str]:
    return {key.indonesian: key.name for key in keys if key.indonesian}


_SAME_KEY: dict[Kind, dict[str, str]] = {
    "contract": _english(CONTRACT_KEYS) | {"sla_freshness_jam": "freshness"},
    "column": _english(COLUMN_KEYS) | {"greater_than": "min", "less_than": "max"},
    "row_count": {"maks": "max"},
}
"""Keys that take each other's place."""
_KIND_BY_KEY: dict[Kind, dict[str, Kind]] = {
    "contract": {
        "columns": "columns",
        "tolerance": "tolerance",
        "row_count": "row_count",
        "expectations": "expectations",
    },
    "column": {"columns": "columns", "items": "column", "references": "references"},
}
_KIND_OF_ALL: dict[Kind, Kind] = {"columns": "column", "tolerance": "limit", "expectations": "expectation"}
_SHORT_FOR: dict[Kind, str] = {"tolerance": DEFAULT, "limit": "hold_above"}
"""The key that a single value stands for."""


class _MovedPath(yaml.ScalarNode):
    """A path that already starts at the contract's folder."""


def by_key(node: Node | None, kind: Kind) -> dict[str, Pair]:
    """A mapping's pairs by their English keys. Anything else has none."""
    pairs = node.pairs() if node and node.is_mapping else {}
    return {_key_of(written, kind): pair for written, pair in pairs.items()}


def types_used_by(column: Node) -> list[Node]:
    """The value of each ``use`` in a column, at any depth."""
    keys = {key: value for key, (_, value) in by_key(column, "column").items()}
    parts = [member for _, member in by_key(keys.get("columns"), "columns").values()]
    if "items" in keys:
        parts.append(keys["items"])
    own = [keys["use"]] if "use" in keys else []
    return own + [use for part in parts for use in types_used_by(part)]


@dataclass
class Merger:
    types: dict[str, Node] = field(default_factory=dict)
    """With the types that they use written out."""
    size: int = 0
    removed_personal: dict[tuple[int, str], Node] = field(default_factory=dict)
    """The columns with a pii mark that were removed, by their depth and folded name."""

    def merged(self, base: Node | None, over: Node, kind: Kind, depth: int = 1) -> Node:
        if base and kind in _SHORT_FOR and base.is_mapping != over.is_mapping:
            base = _written_out(base, _SHORT_FOR[kind])
            over = _written_out(over, _SHORT_FOR[kind])
        if kind == "expectation" and _type_of(over) not in (None, _type_of(base)):
            base = None  # the arguments of another type of expectation mean nothing to it
        if not over.is_mapping:
            self._count(over, over.raw, depth)
            return over
        self._count(over, None, depth)
        own = over.pairs()
        if kind == "column" and "use" in own:
            base = self._with_type(base, own.pop("use")[1], depth)
        pairs = by_key(base, kind)
        if base:
            for written in [written for written, (_, value) in own.items() if value.is_null]:
                if removed := _remove(pairs, kind, *own.pop(written)):
                    self._note_removed(kind, written, removed, depth)
        self._override(pairs, own, kind, depth)
        if kind == "columns":
            self._keep_marks({key: pairs[key] for key in map(str.strip, own)}, depth)
        return over.holding(pairs.values())

    def _override(self, pairs: dict[str, Pair], own: Mapping[str, Pair], kind: Kind, depth: int) -> None:
        spelled: dict[str, str] = {}
        for written, (key_node, value) in own.items():
            key = _key_of(written, kind)
            if spelled.setdefault(key, written) != written:
                key_node.note(f'"{written}" and "{spelled[key]}" take the same place. Keep one.')
            self._count(key_node, key_node.raw, depth)
            inherited = pairs[key][1] if key in pairs else None
            named = value.called(f'column "{key}"') if kind == "columns" else value
            part = _KIND_OF_ALL.get(kind) or _KIND_BY_KEY.get(kind, {}).get(key, "other")
            merged = self.merged(inherited, named, part, depth + 1)
            pairs[key] = (key_node, _adjusted(inherited, merged, kind, key))

    def _note_removed(self, kind: Kind, key: str, removed: Node, depth: int) -> None:
        if kind == "columns" and _is_marked(removed):
            self.removed_personal |= {(depth, name): removed for name in _names_of(key, removed)}
        elif kind == "contract" and _key_of(key, kind) == "columns":
            for name, (_, column) in by_key(removed, "columns").items():
                self._note_removed("columns", name, column, depth + 1)

    def _keep_marks(self, columns: Mapping[str, Pair], depth: int) -> None:
        """A column that is renamed, or removed and declared again, still has the same values."""
        for key, (_, column) in columns.items():
            for name in _names_of(key, column):
                if (removed := self.removed_personal.get((depth, name))) and not _is_marked(column):
                    column.note(f"{column.label} takes the place of the one at {removed.place}. Give it pii too.")

    def _with_type(self, base: Node | None, use: Node, depth: int) -> Node:
        name = use.name()
        if name not in self.types:
            fix = suggestion(name, self.types) if self.types else "Define it under types."
            use.refuse(f'{use.label} is "{shortened(name, 60)}", and there is no such type. {fix}')
        return self.merged(base, self.types[name], "column", depth)

    def _count(self, node: Node, raw: yaml.Node | None, depth: int) -> None:
        """Counts as it goes, since a few lines of types can stand for more than fits in memory."""
        is_scalar = isinstance(raw, yaml.ScalarNode)
        self.size += _PUNCTUATION + (len(raw.value) if raw and is_scalar else 0)
        if self.size > MAX_BYTES or (depth > MAX_DEPTH and not is_scalar):
            node.refuse(
                f"with its shared files and types written out, the contract is over the limit of {MAX_BYTES >> 20} MiB "
                f"or {MAX_DEPTH} levels of nesting. Use fewer types within types."
            )
        if raw and not is_scalar:
            for item in raw.value:
                for part in item if isinstance(item, tuple) else (item,):
                    self._count(node, part, depth + 1)


def _names_of(key: str, column: Node) -> list[str]:
    """Folded, with its aliases."""
    aliases = by_key(column, "column").get("aliases")
    return list(map(folded, (key, *(aliases[1].each(Node.text) if aliases else ()))))


def _type_of(expectation: Node | None) -> object:
    given = by_key(expectation, "other").get("type")
    return given and given[1].raw.value


def _key_of(written: str, kind: Kind) -> str:
    return written.strip() if kind == "columns" else _SAME_KEY.get(kind, {}).get(written, written)


def _written_out(node: Node, key: str) -> Node:
    return node if node.is_mapping else node.holding([(_with_text(node, key), node)])


def _with_text(node: Node, text: str, kind: type[yaml.ScalarNode] = yaml.ScalarNode) -> Node:
    return replace(node, raw=kind("tag:yaml.org,2002:str", text, node.raw.start_mark, node.raw.end_mark))


def _remove(pairs: dict[str, Pair], kind: Kind, key_node: Node, value: Node) -> Node | None:
    """Gives the value that it removed."""
    key = _key_of(key_node.text(), kind)
    if key not in pairs:
        fix = suggestion(key, pairs) if pairs else "Leave it out."
        value.note(f"{value.label} is null, which removes an inherited key, and there is none of that name. {fix}")
    elif kind == "column" and _has_mark(key, pairs[key][1]):
        _refuse_unmarking(pairs[key][1], value)
    else:
        return pairs.pop(key)[1]
    return None


def _is_marked(column: Node) -> bool:
    return any(_has_mark(key, value) for key, (_, value) in by_key(column, "column").items())


def _has_mark(key: str, value: Node) -> bool:
    """Whether this key of a column is a pii mark, or has one inside."""
    if key == "pii":
        return read_pii(value) is not None
    if key == "columns":
        return any(_is_marked(member) for _, member in by_key(value, "columns").values())
    return key == "items" and _is_marked(value)


def _refuse_unmarking(mark: Node, value: Node) -> None:
    value.note(f"{value.label} would remove the pii mark at {mark.place}. An inherited mark stays: change it there.")


def _adjusted(inherited: Node | None, value: Node, kind: Kind, key: str) -> Node:
    """The few keys whose value does not simply take the place of the inherited one."""
    match kind, key:
        case "column", "pii" if inherited and read_pii(inherited) and not read_pii(value):
            _refuse_unmarking(inherited, value)
        case "contract", "tags" if inherited:
            tags = {tag.name(): tag.raw for given in (inherited, value) for tag in given.each(lambda item: item)}
            marks = (value.raw.start_mark, value.raw.end_mark)
            return replace(value, raw=yaml.SequenceNode("tag:yaml.org,2002:seq", list(tags.values()), *marks))
        case "contract", "freshness" if inherited and not inherited.is_mapping and value.is_mapping:
            if "column" not in value.entries():  # it would go by the file's time, and no longer by the rows'
                value.note(f"{value.label} replaces sla_freshness_jam at {inherited.place}. Name its column too.")
        case "references", "file":
            return _from_contract_folder(value)
    return value


def _from_contract_folder(path: Node) -> Node:
    """It stays relative, so that the contract is the same wherever its repository is checked out."""
    folder = os.path.relpath(os.path.dirname(path.file) or ".", os.path.dirname(path.problems.file) or ".")
    name = path.name()
    if folder == "." or isinstance(path.raw, _MovedPath) or "://" in name or name.startswith("~"):
        return path
    return _with_text(path, os.path.normpath(os.path.join(folder, name)), _MovedPath)
