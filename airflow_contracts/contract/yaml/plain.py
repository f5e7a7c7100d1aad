"""Another tool's YAML or JSON as plain data. No number is rounded, and no text is taken for a date or a boolean."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from airflow_contracts.base.errors import ContractError
from airflow_contracts.contract.yaml.cache import once_per_text
from airflow_contracts.contract.yaml.nodes import Node
from airflow_contracts.contract.yaml.parse import MAX_DEPTH, parse_document, read_text

JSON_SUFFIXES = (".json", ".avsc")
_NUMBER = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_KEYWORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


class Number(str):
    """A number, as it was written."""


def read_plain(path: Path) -> Any:
    """Gives dictionaries, lists, None, booleans, strings and Numbers, by the rules of YAML 1.2."""
    text = read_text(path)
    if path.suffix.lower() not in JSON_SUFFIXES:
        return as_plain(parse_document(text, str(path), "the document"))
    return parse_json(text, str(path))


@once_per_text
def parse_json(text: str, file: str) -> Any:
    try:
        data = json.loads(text, parse_int=Number, parse_float=Number, parse_constant=str)
        _check_depth(data, MAX_DEPTH)
        json.dumps(data, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise ContractError(f"{file}:1: not valid JSON: an escape is half a character. Mend it.") from None
    except json.JSONDecodeError as error:
        raise ContractError(f"{file}:{error.lineno}: not valid JSON: {error.msg}. Mend it.") from None
    except RecursionError:
        raise ContractError(f"{file}:1: the file is over the limit of {MAX_DEPTH} levels of nesting.") from None
    return data


def _yaml_1_2(text: str) -> Any:
    return _KEYWORDS.get(text.lower(), Number(text) if _NUMBER.fullmatch(text) else text)


def as_plain(root: Node, unquoted: Callable[[str], Any] = _yaml_1_2) -> Any:
    """``unquoted`` gives the value of a scalar that is not in quotes."""
    with root.collect_errors():
        data = plain_value(root, unquoted)
    root.problems.raise_any()
    return data


def plain_value(node: Node, unquoted: Callable[[str], Any]) -> Any:
    if node.is_mapping:
        return {key: plain_value(value.called(f'"{key}"'), unquoted) for key, value in node.entries().items()}
    if isinstance(node.raw, yaml.SequenceNode):
        return [plain_value(Node(item, node.label, node.problems), unquoted) for item in node.raw.value]
    text = str(node.raw.value)
    return text if getattr(node.raw, "style", None) else unquoted(text)


def _check_depth(data: Any, levels_left: int) -> None:
    if levels_left < 0:
        raise RecursionError
    if isinstance(data, dict | list):
        for member in data.values() if isinstance(data, dict) else data:
            _check_depth(member, levels_left - 1)
