"""Plain data as YAML that any parser reads back the same."""

import re
import sys
from collections.abc import Mapping
from typing import Any

import yaml

from airflow_contracts.contract.yaml.plain import Number

_NEEDS_QUOTES = re.compile(r"[-+]?[0-9.][0-9._]*([eE][-+]?[0-9]+)?|(?i:y|n|true|false|null)")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    quoted = not text.isprintable() or _NEEDS_QUOTES.fullmatch(text)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"' if quoted else None)


def _number(dumper: _Dumper, number: Number) -> yaml.Node:
    return dumper.represent_scalar(dumper.resolve(yaml.ScalarNode, number, (True, False)), str(number))


_Dumper.add_representer(str, _text)
_Dumper.add_representer(Number, _number)
_Dumper.add_representer(tuple, _Dumper.represent_list)


def as_yaml(data: Mapping[str, Any]) -> str:
    return yaml.dump(dict(data), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)


def on_one_line(value: Any) -> str:
    line = yaml.dump(
        [value], Dumper=_Dumper, default_flow_style=True, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )
    return line.strip()[1:-1]
