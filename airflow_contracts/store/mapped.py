"""Which batch a mapped task's source belongs to. Its index says nothing, since a cleared run may find other files.

Each file, folder, glob or table that a run's task has named leaves a note of its batch.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from urllib.parse import parse_qsl

from fsspec.utils import glob_translate

from airflow_contracts.connecting import address_of
from airflow_contracts.errors import StoreError, UsageError
from airflow_contracts.locations import Location, Locator, faults_as
from airflow_contracts.report import FORMAT, Origin, Report
from airflow_contracts.source import File, InMemory, Relation, Source, parts_of
from airflow_contracts.store import layout
from airflow_contracts.store.batches import checks_in, find_batch
from airflow_contracts.store.layout import Store, folder_name, names_in
from airflow_contracts.wording import listed

_USUAL_MAP_LENGTH = 1024
_SIGNATURE = re.compile(r"(?i)x-amz-.*|x-goog-.*|signature|awsaccesskeyid|googleaccessid|key-pair-id|policy|expires")
_AZURE_SIGNATURE = re.compile(r"sig|s[etpvris]|srt|sip|spr|sk(oid|tid|[tesv])")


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
    unused = next(batch for batch in ids if _digest(batch) not in notes.values())
    batch = run.continued(parts, notes) or run.of_format_1(parts, notes, origin.map_index) or unused
    run.note(batch, parts, notes)
    return batch


def is_named_by(source: Source, batch: str, store: Store, contract: str, origin: Origin, locate: Locator) -> bool:
    task = f"{origin.dag_id}/{origin.task_id}"
    own = re.fullmatch(re.escape(task) + r"\[([^/]*)\]/(.*)", batch)
    if own is None:
        return False
    parts, notes = _parts(source, locate), _Run(store, contract, task, own[2]).notes()
    noted = {part for part, other in notes.items() if other == _digest(batch)}
    return noted == parts.keys() if noted else own[1] == _key(parts)


def _parts(source: Source, locate: Locator) -> dict[str, str]:
    """Their addresses, by a digest of all that chooses their rows."""
    parts = {}
    for part in parts_of(source):
        address = address_of(part) if isinstance(part, Relation) else str(locate(part.path, part.conn_id))
        details = [] if isinstance(part, Relation) else [_account_of(part), part.sheet, _query_of(part)]
        parts[_digest(json.dumps([address, details]))] = address
    return parts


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


def _key(parts: Mapping[str, str]) -> str:
    if len(parts) != 1:
        return f"{len(parts)}-files:{_digest(''.join(sorted(parts)))}"
    ((digest, address),) = parts.items()
    name = re.sub(r"[^\w.=-]+", "-", address.rstrip("/").rpartition("/")[2])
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
    def _folder(self) -> Location:
        return self.store.contract_folder(self.contract) / layout.MAPPED / folder_name(f"{self.task}/{self.when}")

    def notes(self) -> dict[str, str]:
        """The digest of each part's batch. A note is named by both, and holds the batch's id."""
        names = (name.partition("~") for name in names_in(self._folder) if not name.startswith("."))
        return {part: batch for part, _, batch in names}

    def note(self, batch: str, parts: Mapping[str, str], notes: Mapping[str, str]) -> None:
        own = _digest(batch)
        for part in parts.keys() - notes.keys():
            layout.write_new(self._folder / f"{part}~{own}", json.dumps({"format": FORMAT, "batch": batch}).encode())
        with faults_as(StoreError, f"tidy {self._folder}"):
            for part in {part for part, other in notes.items() if other == own} - parts.keys():
                layout.delete(self._folder / f"{part}~{own}")

    def continued(self, parts: Mapping[str, str], notes: Mapping[str, str]) -> str | None:
        """The batch that has had some of these parts. A new id would load those twice."""
        earlier = {notes[part]: part for part in parts if part in notes}
        stored = (layout.read_json(self._folder / f"{part}~{batch}") for batch, part in earlier.items())
        batches = [note["batch"] for note in stored if note]
        if not batches:
            return None
        dropped = {part for part, batch in notes.items() if batch in earlier} - parts.keys()
        if len(batches) > 1 or (dropped and self._has_published(batches[0])):
            raise self._refusal(parts, batches)
        return str(batches[0])

    def of_format_1(self, parts: Mapping[str, str], notes: Mapping[str, str], index: int) -> str | None:
        """Such a batch has its index in its id, and is recognised by the files in its report."""
        folders = set(names_in(self.store.contract_folder(self.contract) / layout.BATCHES))
        ids = (f"{self.task}[{number}]/{self.when}" for number in range(len(folders) + _USUAL_MAP_LENGTH))
        checks = filter(None, (self._latest(batch) for batch in ids if folder_name(batch) in folders))
        pattern = _covering(parts)
        sharing = [check for check in checks if any(map(pattern.match, check.sources))]
        free = [check for check in sharing if _digest(check.batch) not in notes.values()]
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

    def _refusal(self, parts: Mapping[str, str], batches: Sequence[str]) -> UsageError:
        return UsageError(
            f"This run has already checked {listed(list(parts.values()), 3)}, or some of it, as {listed(batches, 3)}. "
            "Which rows it should replace cannot be told, and a guess could lose or double rows. Give the task its "
            "earlier lists of files again, or name its batch with batch=."
        )


def _covering(parts: Mapping[str, str]) -> re.Pattern[str]:
    """Matches the addresses of the files that the parts may have stood for."""
    globs = (glob_translate(a).removesuffix("\\Z") for a in parts.values() if re.search(r"[*?\[]", a))
    literal = (re.escape(address.rstrip("/")) for address in parts.values())
    return re.compile(f"(?:{'|'.join([*literal, *globs])})(?:/|$)")
