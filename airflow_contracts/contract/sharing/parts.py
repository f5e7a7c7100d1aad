"""Puts a contract together: its files in order, each with its types written out, and then an environment."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from airflow_contracts.contract.columns import ColumnsRead
from airflow_contracts.contract.environment_names import NAME
from airflow_contracts.contract.keys import SHARING_KEYS
from airflow_contracts.contract.sharing.environments import check_overrides
from airflow_contracts.contract.sharing.files import layers_of
from airflow_contracts.contract.sharing.merging import COLUMN_DEPTH, Merger, types_used_by
from airflow_contracts.contract.yaml import Node

MAX_ENVIRONMENTS = 32


def documents_of(root: Node) -> dict[str | None, Node]:
    """The contract in each of its environments, and under None as it is. Raises if its parts do not fit together."""
    documents: dict[str | None, Node] = {}
    with root.collect_errors():
        documents = dict(_documents(root))
    root.problems.raise_any()
    return documents


def _documents(root: Node) -> Iterator[tuple[str | None, Node]]:
    layers = layers_of(root)
    root.problems.raise_any()  # or all that a missing file defines would be reported too
    merger = Merger()
    _resolve_types(layers, merger)
    contract = merger.merged(None, _own_keys(layers[0], root), "contract")
    for layer in layers[1:]:
        contract = merger.merged(contract, _own_keys(layer, root), "contract")
    yield None, contract
    for name, overrides in _environments(layers).items():
        document = contract
        for given in overrides:
            with given.collect_errors():
                check_overrides(given, contract)
                if not root.problems.found:
                    document = merger.merged(document, given, "contract")
        yield name, root.holding(document.pairs().values())


def _own_keys(layer: Node, root: Node) -> Node:
    """A name is never inherited, since two contracts of one name would share their results."""
    left_out = {*SHARING_KEYS, *(() if layer is root else ("name", "nama"))}
    return layer.holding(pair for key, pair in layer.pairs().items() if key not in left_out)


def _section(layers: Sequence[Node], key: str) -> Iterator[tuple[str, Node]]:
    for layer in layers:
        if section := layer.entries().get(key):
            yield from section.entries().items()


def _resolve_types(layers: Sequence[Node], merger: Merger) -> None:
    definitions = defaultdict(list)
    uses: dict[str, dict[str, Node]] = defaultdict(dict)
    for name, definition in _section(layers, "types"):
        if definition.is_null:
            definition.refuse(f'the type "{name}" is null, and a type cannot be removed. Leave it out.')
        definitions[name].append(definition.called(f'type "{name}"'))
        uses[name] |= {use.name(): use for use in types_used_by(definitions[name][-1])}
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        uses[cycle[0]][cycle[1]].refuse(f"these types use each other: {' -> '.join(cycle)}. Remove one use.")
    for name in order:
        for definition in definitions[name]:
            merger.types[name] = merger.merged(merger.types.get(name), definition, "column", COLUMN_DEPTH)
    # Each is read alone, so that a mistake is reported once, and in a type that no column uses too.
    for name, definition in merger.types.items():
        with definition.collect_errors():
            ColumnsRead("UTC", noun="type").alone(name, definition)
    layers[-1].problems.raise_any()


def _environments(layers: Sequence[Node]) -> dict[str, list[Node]]:
    overrides: dict[str, list[Node]] = {}
    for name, given in _section(layers, "environments"):
        if given.is_null and name in overrides:
            del overrides[name]
        elif NAME.fullmatch(name):
            overrides.setdefault(name, []).append(given.called(f'environment "{name}"'))
        else:
            given.note(f"{given.label} is no name for an environment. Use up to 40 letters, digits, - and _.")
        if len(overrides) > MAX_ENVIRONMENTS:
            given.refuse(f"the contract has more than the limit of {MAX_ENVIRONMENTS} environments. Remove some.")
    return overrides
