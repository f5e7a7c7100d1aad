"""Which task a batch belongs to, and which batch a mapped task's source belongs to."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Self
from urllib.parse import parse_qsl

from airflow_contracts.connecting import address_of
from airflow_contracts.errors import UsageError
from airflow_contracts.locations import Locator
from airflow_contracts.report import Origin, Report
from airflow_contracts.source import File, Relation, Source, parts_of
from airflow_contracts.sources.frames import is_frame
from airflow_contracts.store.batches import checks_in
from airflow_contracts.store.layout import BATCHES, Store, folder_name, names_in
from airflow_contracts.wording import listed

_DIGEST_LENGTH = 12
_SIGNATURE = re.compile(r"(?i)x-amz-.*|x-goog-.*|.*signature|.*token|.*access_?(key_?)?id|expires|sig|s[etpvr]|sk\w+")
"""The parts of a URL's query that change each time it is signed."""


@dataclass(frozen=True)
class NamedSource:
    """A source as a task names it: its files, folders and globs, or its table."""

    addresses: Sequence[str]
    details: Sequence[Any]
    """What tells apart two sources with one address: a connection, a sheet, or a URL's query."""
    is_whole: bool
    """Whether the addresses in a report are enough to recognise it."""

    @classmethod
    def of(cls, source: Source, locate: Locator) -> Self:
        parts = parts_of(source)
        files = [part for part in parts if isinstance(part, File)]
        addresses = [address_of(p) if isinstance(p, Relation) else str(locate(p.path, p.conn_id)) for p in parts]
        details = [(_connection_of(file), file.sheet, _query_of(file)) for file in files]
        return cls(addresses, details, not any(sheet or query for _, sheet, query in details))

    @property
    def key(self) -> str:
        text = json.dumps([sorted(self.addresses), sorted(map(str, self.details))])
        digest = hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_LENGTH]
        if len(self.addresses) != 1:
            return f"{digest}+{len(self.addresses)}"
        name = re.sub(r"[^\w.=-]+", "-", self.addresses[0].rstrip("/").rpartition("/")[2])
        return f"{name[-40:]}:{digest}"

    def names(self, address: str) -> bool:
        return any(
            address == own or address.startswith(own.rstrip("/") + "/") or fnmatchcase(address, own)
            for own in self.addresses
        )


def _connection_of(file: File) -> str | None:
    in_url = re.search(r"://([^/:@]*)[^/]*@", str(file.path))
    return file.conn_id or getattr(file.path, "conn_id", None) or (in_url[1] if in_url else None)


def _query_of(file: File) -> list[tuple[str, str]]:
    url = str(file.path)
    settings = parse_qsl(url.partition("?")[2], keep_blank_values=True) if url.startswith(("http:", "https:")) else []
    return sorted(setting for setting in settings if not _SIGNATURE.fullmatch(setting[0]))


def default_batch(store: Store, contract: str, origin: Origin, when: str, source: Source, locate: Locator) -> str:
    """Ids of DAGs and tasks hold no slash, so no two tasks get the same id. ``when`` tells the task's runs apart."""
    task = f"{origin.dag_id}/{origin.task_id}"
    if origin.map_index < 0:
        return f"{task}/{when}"
    by_index = f"{task}[{origin.map_index}]/{when}"
    if is_frame(source):
        return by_index  # it has no name
    named = NamedSource.of(source, locate)
    by_source = f"{task}[{named.key}]/{when}"
    if any(checks_in(store.batch_folder(contract, by_source))):
        return by_source
    earlier = [
        report
        for report in _other_batches_of_the_run(store, contract, task, when, named)
        if any(map(named.names, report.sources))
    ]
    return _continued(earlier, by_index, named) or by_source


def _other_batches_of_the_run(store: Store, contract: str, task: str, when: str, named: NamedSource) -> list[Report]:
    """Those that may have had this source under another id: one with an index in it, or one of a list of files."""
    folder = store.contract_folder(contract) / BATCHES
    ending = re.escape(folder_name(f"[]/{when}").rpartition(".")[0][-40:]) + r"\.[0-9a-f]+$"
    names = [name for name in names_in(folder) if re.search(ending, name)]
    if len(named.addresses) == 1:
        # Two single sources share nothing, which spares each of a thousand tasks reading all the others.
        names = [name for name in names if not re.search(rf"-[0-9a-f]{{{_DIGEST_LENGTH}}}-{ending}", name)]
    own_ids = re.compile(re.escape(task) + (r"\[.*\]/" if named.is_whole else r"\[[0-9]+\]/") + re.escape(when))
    enforced = ((b.check for b in checks_in(folder / name) if b.check.mode == "enforce") for name in names)
    latest = (next(checks, None) for checks in enforced)
    return [report for report in latest if report and own_ids.fullmatch(report.batch)]


def _continued(earlier: Sequence[Report], by_index: str, named: NamedSource) -> str | None:
    """The earlier batch that this source takes the place of. A new id would load the files that they share twice."""
    if not earlier:
        return None
    at_own_index = [report for report in earlier if report.batch == by_index]
    whole = [report for report in earlier if all(map(named.names, report.sources))]
    if len(earlier) == 1 and named.is_whole and (whole or not earlier[0].accepted):
        return earlier[0].batch
    if at_own_index and at_own_index[0] in whole and all(r.sources == at_own_index[0].sources for r in earlier):
        return by_index
    raise UsageError(
        f"This run has already checked {listed(named.addresses, 3)} in the batch "
        f"{listed([report.batch for report in earlier], 3)}, which is not the same source as this. Checking it "
        "would lose or double rows. Give the task its earlier sources again, or name its batch with batch=."
    )


@dataclass(frozen=True)
class Claimant:
    """A check that is about to supersede whatever has its id."""

    contract: str
    batch: str
    mode: str
    origin: Origin | None
    sources: Sequence[str]
    named: NamedSource | None

    def refuse_anothers_batch(self, store: Store) -> None:
        """Observing supersedes only what was observed, and enforcing only what was enforced."""
        origin = self.origin
        reports = store.reports(self.contract, self.batch) if origin else ()
        earlier = next((report for report in reports if report.origin and report.mode == self.mode), None)
        if origin is None or earlier is None or earlier.origin is None:
            return
        owner = earlier.origin
        same_source = earlier.sources == tuple(self.sources)
        same_source |= self.named is not None and all(map(self.named.names, earlier.sources))
        # A later run may map the same batch to another index. Within a run, indexes are different tasks.
        sibling = owner.run_id == origin.run_id and owner.map_index != origin.map_index and not same_source
        if (owner.dag_id, owner.task_id) != (origin.dag_id, origin.task_id) or sibling:
            index = f"[{owner.map_index}]" if owner.map_index >= 0 else ""
            raise UsageError(
                f'The batch "{self.batch}" of {self.contract} belongs to the task {owner.dag_id}.{owner.task_id}'
                f"{index}, and checking it here would supersede that task's result. Give this task its own batch, "
                "or leave batch out."
            )
