"""A contract's keys and values as tidy YAML, for `import` and `init`."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from airflow_contracts.base.wording import printable
from airflow_contracts.contract.keys import CONTRACT_KEYS
from airflow_contracts.contract.yaml.write import on_one_line

Document: TypeAlias = dict[str, Any]
"""A contract as plain data, with English keys."""
Comments: TypeAlias = Mapping[tuple[str, ...], str]
"""By the path of keys, such as ("columns", "email"). The empty path is the head of the file."""

_SECTIONS = ("columns", "checks", "expectations", "not_enforced")
_MAX_LINE_LENGTH = 120
_MAX_ALIGNED_LABEL = 24


def write_contract(document: Document, comments: Comments | None = None) -> str:
    comments = comments or {}
    order = [key.name for key in CONTRACT_KEYS]
    sort_keys = {name: (name in _SECTIONS, name == "not_enforced", number) for number, name in enumerate(order)}
    given = {
        key: document[key] for key in sorted(document, key=sort_keys.__getitem__) if document[key] not in (None, {}, [])
    }
    head = [f"# {printable(line)}" for line in comments.get((), "").splitlines()]
    return "\n".join([*head, *_lines(given, (), comments), ""])


def _lines(mapping: Mapping[str, Any], path: tuple[str, ...], comments: Comments) -> Iterator[str]:
    indent = "  " * len(path)
    labels = {key: f"{on_one_line(key)}:" for key in mapping}
    width = max((len(label) for label in labels.values() if len(label) <= _MAX_ALIGNED_LABEL), default=0)
    for key, value in mapping.items():
        key_path = (*path, key)
        label = labels[key]
        comment = f"  # {printable(comments[key_path])}" if key_path in comments else ""
        line = f"{indent}{label.ljust(width) if path[-1:] == ('columns',) else label} {on_one_line(value)}"
        if (
            isinstance(value, dict)
            and value
            and (len(line) > _MAX_LINE_LENGTH or "columns" in value or (not path and key in _SECTIONS))
        ):
            yield f"{indent}{label}{comment}"
            yield from _lines(value, key_path, comments)
        else:
            yield line + comment
