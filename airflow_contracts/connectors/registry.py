"""The registry of sources. An opener is imported only when its kind of source is used."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pkgutil import resolve_name
from typing import Any

from airflow_contracts.base.connecting import is_spark
from airflow_contracts.base.errors import GateError
from airflow_contracts.base.hive import with_masked_folders
from airflow_contracts.base.specs import File, InMemory, Spec, is_in_memory
from airflow_contracts.connectors.snapshot import Request, Snapshot

_OPENERS = {
    "base.specs:File": "connectors.files.source:open_files",
    "base.specs:Table": "connectors.sql.source:open_relation",
    "base.specs:Query": "connectors.sql.source:open_relation",
    "base.specs:Topic": "connectors.kafka.source:open_topic",
    "base.specs:InMemory": "connectors.memory:open_rows",
}
"""From a spec's class to the function that opens it."""

_BY_NAME = {spec.partition(":")[2]: spec for spec in _OPENERS}


@contextmanager
def open_source(source: Any, request: Request) -> Iterator[Snapshot]:
    if is_in_memory(source) or is_spark(source):
        source = InMemory(source)
    classes = (kind.__name__ for kind in type(source).__mro__) if isinstance(source, Spec | InMemory) else ()
    # Whatever is no spec is a path, or a list of paths and Files.
    name = next((name for name in classes if name in _BY_NAME), File.__name__)
    opener: Callable[[Any, Request], AbstractContextManager[Snapshot]] = _resolved(_OPENERS[_BY_NAME[name]])
    try:
        with opener(source, request) as snapshot:
            yield snapshot
    except GateError as error:
        # A message may name a file, and a folder's name may hold a personal value.
        personal = request.contract.personal_source_keys if request.contract else ()
        error.args = tuple(
            with_masked_folders(part, personal) if isinstance(part, str) else part for part in error.args
        )
        raise


def source_from(specs: Sequence[tuple[str, dict[str, Any]]]) -> Any:
    """From each spec's class name and arguments, as a deferred sensor sends them."""
    parts = [_resolved(_BY_NAME[name])(**arguments) for name, arguments in specs]
    return parts[0] if len(parts) == 1 else parts


def _resolved(name: str) -> Any:
    return resolve_name(f"airflow_contracts.{name}")
