"""Which batch a mapped task's source belongs to. Its index says nothing, since a cleared run may find other files.

Each file, folder, glob or table that a run's task has named leaves a note of its batch.
"""

import hashlib
import json
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from fsspec.utils import glob_translate

from airflow_contracts.base.connecting import is_spark
from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.hive import with_masked_folders
from airflow_contracts.base.locations import Location, Locator, faults_as
from airflow_contracts.base.report import FORMAT, Origin, Report
from airflow_contracts.base.specs import File, InMemory, Source, Versioned, is_in_memory, parts_of
from airflow_contracts.base.wording import listed
from airflow_contracts.connectors.files.listing import find_files
from airflow_contracts.connectors.lakehouse.folders import table_of
from airflow_contracts.store import layout
from airflow_contracts.store.batches import checks_in, find_batch
from airflow_contracts.store.layout import Store, folder_name, names_in

_USUAL_MAP_LENGTH = 1024
_PREFIX_CHARACTERS = 160
_INDEXED = ".indexed"
"""Marks a run that has batches of format 1, once their history has been migrated."""
_SIGNATURE = re.compile(r"(?i)x-amz-.*|x-goog-.*|signature|awsaccesskeyid|googleaccessid|key-pair-id|policy|expires")
_AZURE_SIGNATURE = re.compile(r"sig|s[etpvris]|srt|sip|spr|sk(oid|tid|[tesv])")


class _Part(NamedTuple):
    address: str
    prefix: str
    """The fixed start of every file's address, fit for a note's name. Two parts can share a file only if one's prefix
    starts the other's, so a task reads few of a run's notes."""


class _Note(NamedTuple):
    part: str
    batch: str
    """Like ``part``, a digest."""
    prefix: str

    @property
    def name(self) -> str:
        return "~".join(self)


def default_batch(
    store: Store,
    contract: str,
    origin: Origin,
    when: str,
    source: Source | InMemory,
    locate: Locator,
    *,
    enforces: bool = True,
) -> str:
    """Ids of DAGs and tasks hold no slash, so no two tasks get the same id. ``when`` tells the task's runs apart."""
    task = f"{origin.dag_id}/{origin.task_id}"
    if origin.map_index < 0:
        return f"{task}/{when}"
    if isinstance(source, InMemory):
        return f"{task}[{origin.map_index}]/{when}"  # it has no name
    run, parts = _Run(store, contract, task, when), _parts(source, locate)
    if not enforces:
        return f"{task}[{_key(parts)}]/{when}"
    notes = run.notes()
    # A list that has changed keeps its id, which may be the one that this source would get.
    ids = (f"{task}[{_key(parts)}{'+' * extra}]/{when}" for extra in count())
    taken = {note.batch for note in notes}
    unused = next(batch for batch in ids if _digest(batch) not in taken)
    batch = (
        run.continued(parts, notes, _listing(source, locate))
        or run.of_format_1(parts, taken, origin.map_index)
        or unused
    )
    run.note(batch, parts, notes)
    return batch


def note_indexed_batch(store: Store, check: Report) -> None:
    if own := re.fullmatch(r"([^/]*/[^/]*)\[[0-9]+\]/(.*)", check.batch):
        layout.write_bytes(_Run(store, check.contract, own[1], own[2]).folder / _INDEXED, b"")


def is_named_by(source: Any, batch: str, store: Store, contract: str, origin: Origin, locate: Locator) -> bool:
    """Whether the id is the one that a mapped task gave this source."""
    if origin.map_index < 0 or isinstance(source, InMemory) or is_in_memory(source) or is_spark(source):
        return False
    task = f"{origin.dag_id}/{origin.task_id}"
    own = re.fullmatch(re.escape(task) + r"\[([^/]*)\]/(.*)", batch)
    if own is None:
        return False
    parts, notes = _parts(source, locate), _Run(store, contract, task, own[2]).notes()
    noted = {note.part for note in notes if note.batch == _digest(batch)}
    return noted == parts.keys() if noted else own[1] == _key(parts)


def _parts(source: Source, locate: Locator) -> dict[str, _Part]:
    """By a digest of all that chooses their rows."""
    parts = {}
    for part in parts_of(source):
        address = str(locate(part.path, part.conn_id)) if isinstance(part, File) else part.address
        details = [_account_of(part), part.sheet, _query_of(part)] if isinstance(part, File) else []
        if isinstance(part, Versioned) and part.table_options:
            details += [str(part.version), part.chosen_rows]
        parts[_digest(json.dumps([address, details]))] = _Part(address, _prefix(address, details))
    return parts


def _listing(source: Source, locate: Locator) -> Callable[[], set[str]]:
    """Gives the addresses of the files that the source has now. It lists them only if asked, and once."""

    @cache
    def addresses() -> set[str]:
        files = [part for part in parts_of(source) if isinstance(part, File)]
        if len(files) == 1 and (table := table_of(files[0], locate)):
            return {_identity(table.address + files[0].chosen_rows)}
        return {_identity(file.address) for file in find_files(files, locate)} if files else set()

    return addresses


def _identity(address: str) -> str:
    """The same whether or not a report masked the values in its folders' names."""
    return with_masked_folders(_plain(address))


def _plain(address: str) -> str:
    """In object storage a doubled slash is part of a name."""
    return address.rstrip("/") if "://" in address else posixpath.normpath(address).rstrip("/")


def _prefix(address: str, details: object) -> str:
    fixed_start = re.split(r"[*?\[]", _plain(address) + "/")[0]
    readable = re.sub(r"[^a-z0-9]", "-", fixed_start.lower())
    return _digest(json.dumps(details)) + readable[:_PREFIX_CHARACTERS]


def _account_of(file: File) -> list[str | None]:
    in_url = re.search(r"://([^/:@]*)[^/]*(@[^/]*)", str(file.path))
    return [file.conn_id or getattr(file.path, "conn_id", None), in_url[1] + in_url[2] if in_url else None]


def _query_of(file: File) -> list[tuple[str, str]]:
    """Without its signature, which changes each time that it is signed."""
    url = str(file.path)
    settings = parse_qsl(url.partition("?")[2], keep_blank_values=True) if url.startswith(("http:", "https:")) else []
    names = {name.lower() for name, _ in settings}
    if "sig" in names:
        settings = [setting for setting in settings if not _AZURE_SIGNATURE.fullmatch(setting[0])]
    if names & {"signature", "x-amz-signature", "x-goog-signature"}:
        settings = [setting for setting in settings if not _SIGNATURE.fullmatch(setting[0])]
    return sorted(settings)


def _key(parts: Mapping[str, _Part]) -> str:
    if len(parts) != 1:
        return f"{len(parts)}-files:{_digest(''.join(sorted(parts)))}"
    ((digest, part),) = parts.items()
    name = re.sub(r"[^\w.=-]+", "-", part.address.rstrip("/").rpartition("/")[2])
    return f"{name[-40:]}:{digest}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]


@dataclass(frozen=True)
class _Run:
    store: Store
    contract: str
    task: str
    when: str

    @property
    def folder(self) -> Location:
        return self.store.contract_folder(self.contract) / layout.MAPPED / folder_name(f"{self.task}/{self.when}")

    def notes(self) -> list[_Note]:
        """From one listing. Each note's file holds its batch's id."""
        return [_Note(*name.split("~")) for name in names_in(self.folder) if not name.startswith(".")]

    def note(self, batch: str, parts: Mapping[str, _Part], notes: Sequence[_Note]) -> None:
        own = _digest(batch)
        stored = json.dumps({"format": FORMAT, "batch": batch}).encode()
        for digest in parts.keys() - {note.part for note in notes}:
            layout.write_new(self.folder / _Note(digest, own, parts[digest].prefix).name, stored)
        with faults_as(StoreError, f"tidy {self.folder}"):
            for note in notes:
                if note.batch == own and note.part not in parts:
                    layout.delete(self.folder / note.name)

    def continued(
        self, parts: Mapping[str, _Part], notes: Sequence[_Note], listing: Callable[[], set[str]]
    ) -> str | None:
        """The batch that has had some of these files, under any name. A new id would load those twice.

        Only files that the source has now count. Sharing a batch with any other would replace that file's rows.
        """
        prefixes = tuple({part.prefix for part in parts.values()})
        named = self._batches([note for note in notes if note.part in parts])
        near = [n for n in notes if n.prefix.startswith(prefixes) or any(p.startswith(n.prefix) for p in prefixes)]
        sharing = {batch for batch in self._batches(near) - named if self._files(batch) & listing()}
        batches = sorted(named | sharing)
        if not batches:
            return None
        batch = batches[0]
        keeps_its_parts = all(note.part in parts for note in notes if note.batch == _digest(batch))
        loses_rows = not keeps_its_parts and self._has_published(batch) and not self._files(batch) <= listing()
        if len(batches) > 1 or loses_rows:
            raise self._refusal(parts, batches)
        return batch

    def _batches(self, notes: Sequence[_Note]) -> set[str]:
        one_for_each_batch = {note.batch: note for note in notes}
        stored = (layout.read_json(self.folder / note.name) for note in one_for_each_batch.values())
        return {note["batch"] for note in stored if note}

    def _files(self, batch: str) -> set[str]:
        """Those of its latest check, and of its latest one that published, whose rows a table may still hold."""
        checks = list(checks_in(self.store.batch_folder(self.contract, batch)))
        latest = [stored for stored in checks if stored.check.mode == "enforce"][:1]
        published = [stored for stored in checks if stored.published][:1]
        return {_identity(file) for stored in latest + published for file in stored.check.sources}

    def of_format_1(self, parts: Mapping[str, _Part], taken: set[str], index: int) -> str | None:
        """Such a batch has its index in its id, and is recognised by the files in its report."""
        folder = self.store.contract_folder(self.contract)
        if not names_in(folder / layout.HISTORY) and _INDEXED not in names_in(self.folder):
            return None
        folders = set(names_in(folder / layout.BATCHES))
        ids = (f"{self.task}[{number}]/{self.when}" for number in range(len(folders) + _USUAL_MAP_LENGTH))
        checks = filter(None, (self._latest(batch) for batch in ids if folder_name(batch) in folders))
        pattern = _covering(parts)
        sharing = [check for check in checks if any(map(pattern.match, check.sources))]
        free = [check for check in sharing if _digest(check.batch) not in taken]
        if not free:
            return None
        # Two batches of one file, such as two sheets, cannot be told apart.
        is_clear = len({check.sources for check in sharing}) == len(sharing)
        own = free if len(free) == 1 else [c for c in free if c.batch == f"{self.task}[{index}]/{self.when}"]
        if is_clear and own and (all(map(pattern.match, own[0].sources)) or not self._has_published(own[0].batch)):
            return own[0].batch
        raise self._refusal(parts, [check.batch for check in sharing])

    def _latest(self, batch: str) -> Report | None:
        current = find_batch(self.store, self.contract, batch)
        return current.check if current and current.check.mode == "enforce" else None

    def _has_published(self, batch: str) -> bool:
        return any(stored.published for stored in checks_in(self.store.batch_folder(self.contract, batch)))

    def _refusal(self, parts: Mapping[str, _Part], batches: Sequence[str]) -> UsageError:
        addresses = [part.address for part in parts.values()]
        return UsageError(
            f"This run has already checked {listed(addresses, 3)}, or some of it, as {listed(batches, 3)}. "
            "Which rows it should replace cannot be told, and a guess could lose or double rows. Give the task its "
            "earlier paths again, with no file in two of them, or name its batch with batch=."
        )


def _covering(parts: Mapping[str, _Part]) -> re.Pattern[str]:
    """Matches the addresses of the files that the parts may have stood for."""
    addresses = [part.address for part in parts.values()]
    globs = (glob_translate(a).removesuffix("\\Z") for a in addresses if re.search(r"[*?\[]", a))
    literal = (re.escape(address.rstrip("/")) for address in addresses)
    return re.compile(f"(?:{'|'.join([*literal, *globs])})(?:/|$)")
