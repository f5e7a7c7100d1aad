"""Reads the arguments of a named GX expectation, by the kinds that the catalogue gives them."""

import math
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from airflow_contracts.contract.rules.base import Declared
from airflow_contracts.contract.rules.catalogue import Signature
from airflow_contracts.contract.rules.patterns import read_pattern
from airflow_contracts.contract.types.column import NUMERIC, Column
from airflow_contracts.contract.types.literals import literals
from airflow_contracts.contract.yaml import Fields, Key, Node


def read_columns(fields: Fields, signature: Signature, declared: Declared) -> tuple[Column, ...]:
    columns: list[Column] = []
    for name, kind in signature.arguments.items():
        if kind == "column":
            columns.append(declared.named(fields[name]))
        elif kind == "columns":
            columns += fields[name].each(declared.named)
            if len(set(columns)) < max(2, len(columns)):
                fields[name].refuse(f"{fields[name].label} must name two or more columns, each once.")
    types = {"numbers": NUMERIC, "text": ("string",), "regex": ("string",)}.get(signature.feed)
    for column in columns:
        if types and column.type not in types:
            fields.node.refuse(f'{fields.node.label} needs {" or ".join(types)}, but "{column.name}" is {column.noun}.')
    comparable = len({"number" if column.type in NUMERIC else column.dtype for column in columns}) <= 1
    if not comparable and not _compares_only_within_columns(signature):
        fields.node.refuse(f"{fields.node.label} compares columns of different types. Write it under checks.")
    return tuple(columns)


def _compares_only_within_columns(signature: Signature) -> bool:
    return signature.scope == "rows" or "pairs" in signature.arguments.values()


def read_arguments(fields: Fields, signature: Signature, columns: tuple[Column, ...]) -> dict[str, Any]:
    """Values of the column's type come as Literals, and pairs of them as one Literals for each column."""
    readers: dict[str, Callable[[Node], Any]] = {
        "value": lambda node: literals([node], columns[0]),
        "values": lambda node: literals(node.items(), columns[0]),
        "pairs": lambda node: tuple(literals([_pair(item)[at] for item in node.items()], columns[at]) for at in (0, 1)),
        "amount": Node.number,
        "number": Node.number,
        "count": Node.count,
        "share": _share,
        "flag": Node.flag,
        "strftime": _strftime,
        "quantiles": _quantiles,
        "partition": _partition,
        "regex": read_pattern,
        "regexes": lambda node: node.each(read_pattern) or node.refuse(f"{node.label} is empty. List the patterns."),
    }
    kinds = {name: kind for name, kind in signature.arguments.items() if name in fields and "column" not in kind}
    arguments = {}
    for name, kind in kinds.items():
        with fields.node.collect_errors():
            arguments[name] = readers[kind](fields[name]) if kind in readers else fields[name].choice(kind.split("|"))
    if len(arguments) < len(kinds):
        fields.node.give_up()
    if "min_value" in signature.arguments:
        _check_bounds(fields.node, [arguments.get(name) for name in ("min_value", "max_value")])
    return arguments


def _check_bounds(node: Node, bounds: list[Any]) -> None:
    given = [bound.values.item() if hasattr(bound, "values") else bound for bound in bounds if bound is not None]
    if not given:
        node.refuse(f"{node.label} can never fail. Give it min_value or max_value.")
    if given[0] > given[-1]:
        node.refuse(f"{node.label} can never pass: min_value is above max_value. Swap them.")


def _share(node: Node) -> float:
    return node.number() if 0 <= node.number() <= 1 else node.wrong("a number from 0 to 1")


def _strftime(node: Node) -> str:
    try:
        time.strptime(datetime.now(UTC).strftime(node.text()), node.text())
    except (ValueError, re.error):
        node.wrong("a strftime format, such as %d/%m/%Y")
    return node.text()


def _lists(node: Node, *names: str, optional: tuple[str, ...] = ()) -> dict[str, Node]:
    fields = node.fields([Key(name, {}, "It is a list.", needed=name in names) for name in (*names, *optional)])
    return fields.nodes if all(name in fields for name in names) else node.give_up()


def _quantiles(node: Node) -> dict[str, Any]:
    given = _lists(node, "quantiles", "value_ranges")
    quantiles = given["quantiles"].each(_share)
    ranges = given["value_ranges"].each(lambda pair: [None if n.text() == "null" else n.number() for n in _pair(pair)])
    if not quantiles or len(quantiles) != len(ranges) or quantiles != sorted(quantiles):
        node.refuse(f"{node.label} needs its quantiles in rising order, and one of value_ranges for each.")
    return {"quantiles": quantiles, "value_ranges": ranges}


def _partition(node: Node) -> dict[str, Any]:
    given = _lists(node, "weights", optional=("values", "bins", "tail_weights"))
    lists = {name: numbers.each(Node.number) for name, numbers in given.items()}
    parts = len(lists["values"]) if "values" in lists else len(lists.get("bins", [])) - 1
    if parts != len(lists["weights"]) or not math.isclose(sum(lists["weights"] + lists.get("tail_weights", [])), 1):
        node.refuse(f"{node.label} needs one weight for each of its values or bins, and weights that add up to 1.")
    return lists


def _pair(node: Node) -> list[Node]:
    return node.items() if len(node.items()) == 2 else node.refuse(f"{node.label} must be a pair, such as [a, b].")
