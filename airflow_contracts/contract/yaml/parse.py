"""From a file to YAML nodes, within limits."""

import io
import json
from pathlib import Path

import yaml

from airflow_contracts.base.errors import ContractError
from airflow_contracts.contract.yaml.cache import once_per_text
from airflow_contracts.contract.yaml.nodes import Node, Problems

MAX_BYTES = 2 * 1024 * 1024
MAX_DEPTH = 64
MAX_NODES = 500_000

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ContractError(f"{path}: cannot be opened ({error.strerror}). Check the path.") from None
    if len(data) > MAX_BYTES:
        raise ContractError(f"{path}:1: the file is over the limit of {MAX_BYTES >> 20} MiB. Is it really a contract?")
    try:
        return data.decode(json.detect_encoding(data))  # YAML and JSON detect their encodings the same way
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ContractError(f"{path}:{line}: the text is not in the UTF-8 encoding. Save the file as UTF-8.") from None


def parse_document(text: str, file: str, label: str) -> Node:
    root = _compose(text, file)
    if root is None:
        raise ContractError(f"{file}:1: the file is empty. Write {label} in it.")
    return Node(root, label, Problems(file))


@once_per_text
def _compose(text: str, file: str) -> yaml.Node | None:
    try:
        _check_limits(text, file)
        stream = io.StringIO(text)
        stream.name = file  # each node's mark then has its file
        root: yaml.Node | None = yaml.compose(stream, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        start = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        raise ContractError(
            f"{file}:{mark.line + 1 if mark else 1}: not valid YAML: {error.problem}{start}. "
            "Indent with spaces, close every bracket, and put single quotes around text that holds : # { [ or \\."
        ) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ContractError(f"{file}:{line}: not valid YAML: it holds a control character. Remove it.") from None
    return root


def _check_limits(text: str, file: str) -> None:
    """Measure the document with its aliases expanded, from the flat event stream, before anything recurses."""
    total = 0
    anchors: dict[str | None, tuple[int, int]] = {}
    open_collections: list[tuple[str | None, int]] = []
    deepest: list[int] = [0]
    for event in yaml.parse(text, _Loader):
        line = event.start_mark.line + 1 if event.start_mark else 1
        if getattr(event, "tag", None) not in (None, "!", "tag:yaml.org,2002:str"):
            raise ContractError(f"{file}:{line}: YAML tags are not allowed. Remove the tag.")
        if isinstance(event, yaml.CollectionStartEvent):
            anchors.pop(event.anchor, None)
            open_collections.append((event.anchor, total))
            deepest.append(0)
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, start) = open_collections.pop()
            depth = deepest.pop() + 1
            anchors[anchor] = (total - start, depth)
            deepest[-1] = max(deepest[-1], depth)
        elif isinstance(event, yaml.ScalarEvent):
            total += 1
        elif isinstance(event, yaml.AliasEvent):
            circular = any(event.anchor == anchor for anchor, _ in open_collections)
            size, depth = (MAX_NODES, 0) if circular else anchors.get(event.anchor, (1, 0))
            total += size
            deepest[-1] = max(deepest[-1], depth)
        if total > MAX_NODES or len(open_collections) + deepest[-1] > MAX_DEPTH:
            raise ContractError(
                f"{file}:{line}: with its aliases expanded, the file is over the limit of "
                f"{MAX_NODES:,} values or {MAX_DEPTH} levels of nesting. Use fewer aliases or less nesting."
            )
