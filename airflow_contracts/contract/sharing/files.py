"""Follows ``extends`` to the shared files that a contract starts from."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from airflow_contracts.base.errors import ContractError
from airflow_contracts.contract.yaml import Node, parse_document, read_text
from airflow_contracts.contract.yaml.folders import DOCUMENT_SUFFIXES

MAX_FILES = 32


def layers_of(root: Node) -> list[Node]:
    """Each file once, after those that it extends. The contract's own is the last."""
    chain = {os.path.realpath(root.file): root.file}
    layers: dict[str, Node] = {}

    def follow(layer: Node) -> None:
        for given in _extends(layer):
            with given.collect_errors():
                path = _path(given)
                real = os.path.realpath(path)
                if real in chain:
                    cycle = [*list(chain.values())[list(chain).index(real) :], str(path)]
                    given.refuse(f"these files extend each other: {' -> '.join(cycle)}. Remove one extends.")
                if real in layers:
                    continue
                if len(layers) + len(chain) > MAX_FILES:
                    given.refuse(f"the contract extends more than the limit of {MAX_FILES} files. Join some of them.")
                base = _read(given, path)
                chain[real] = base.file
                follow(base)
                del chain[real]
                layers[real] = base

    follow(root)
    return [*layers.values(), root]


def extended_by(file: Path) -> set[Path]:
    """The absolute paths that a file extends, directly or not, even if they are missing or the contract is broken."""
    found: set[Path] = set()
    waiting = [file]
    while waiting and len(found) <= MAX_FILES:
        named = {Path(os.path.abspath(path)) for path in _named_in(waiting.pop())}
        waiting += named - found
        found |= named
    return found


def _named_in(file: Path) -> list[Path]:
    paths = []
    with suppress(ContractError):
        if file.is_file() and "extends" in (text := read_text(file)):
            for given in _extends(parse_document(text, str(file), "the contract")):
                with given.collect_errors():
                    paths.append(_path(given))
    return paths


def _extends(layer: Node) -> list[Node]:
    with layer.collect_errors():
        given = layer.entries().get("extends")
        return given.each(lambda item: item) if given else []
    return []


def _path(given: Node) -> Path:
    # An absolute path would name today's file in a checkout of an older commit too, and hide its changes from diff.
    name = given.name()
    if os.path.isabs(name) or "://" in name or not name.isprintable() or not name.lower().endswith(DOCUMENT_SUFFIXES):
        given.wrong("the path of a YAML file from this file's folder, such as ../shared/base.yaml")
    return Path(os.path.normpath(os.path.join(os.path.dirname(given.file), name)))


def _read(given: Node, path: Path) -> Node:
    if not os.path.isfile(path):
        given.refuse(f"it extends {path}, and there is no such file. A path starts at this file's folder.")
    try:
        base = parse_document(read_text(path), str(path), "the shared file")
    except ContractError as error:
        raise ContractError(*(f"{problem} {given.problems.led_from}" for problem in error.problems)) from None
    return replace(base, problems=given.problems)
