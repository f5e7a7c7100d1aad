"""Nodes as YAML again. Each scalar keeps its text, and is in quotes if it was."""

import sys
from collections.abc import Iterator

import yaml

from airflow_contracts.contract.yaml.nodes import Node


def as_text(root: Node) -> str:
    start = [yaml.StreamStartEvent(), yaml.DocumentStartEvent()]
    end = [yaml.DocumentEndEvent(), yaml.StreamEndEvent()]
    return str(yaml.emit([*start, *_events(root.raw), *end], allow_unicode=True, width=sys.maxsize))


def _events(raw: yaml.Node) -> Iterator[yaml.Event]:
    if isinstance(raw, yaml.ScalarNode):
        is_quoted = raw.style or not raw.value.isprintable()
        yield yaml.ScalarEvent(None, None, (True, True), raw.value, style='"' if is_quoted else None)
        return
    is_mapping = isinstance(raw, yaml.MappingNode)
    parts = [part for pair in raw.value for part in pair] if is_mapping else raw.value
    # Within brackets, an empty value would be given quotes.
    on_one_line = all(isinstance(part, yaml.ScalarNode) and part.value for part in parts)
    start = yaml.MappingStartEvent if is_mapping else yaml.SequenceStartEvent
    yield start(None, None, True, flow_style=on_one_line)
    for part in parts:
        yield from _events(part)
    yield yaml.MappingEndEvent() if is_mapping else yaml.SequenceEndEvent()
