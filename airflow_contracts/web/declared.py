"""The contracts as their files have them today, which may not have judged a batch yet."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from airflow_contracts.base.errors import ContractError
from airflow_contracts.contract import Contract
from airflow_contracts.contract.sharing.files import extended_by
from airflow_contracts.interop.contract_files import SUFFIXES, contracts_in, load_contract
from airflow_contracts.store.layout import folder_name


def declared_contracts(folders: Sequence[Path]) -> dict[str, Contract]:
    """By the name of each one's folder in the store. As for a gate, the first folder that has a name wins."""
    found: dict[str, Contract] = {}
    for folder in filter(Path.is_dir, reversed(folders)):
        found |= _loaded(folder, _stamps(folder))
    return found


def _stamps(folder: Path) -> frozenset[tuple[Path, int, int]]:
    stamps = set()
    files = [file for file in folder.rglob("*") if file.suffix.lower() in SUFFIXES]
    # A shared file may lie outside the folder.
    shared = {base for file in files for base in extended_by(file)}
    for file in {*files, *shared}:
        with suppress(OSError):  # a deployment may be replacing it
            status = file.stat()
            stamps.add((file, status.st_mtime_ns, status.st_size))
    return frozenset(stamps)


@lru_cache(maxsize=4)
def _loaded(folder: Path, _stamps: object) -> Mapping[str, Contract]:
    """Loaded again only when a file has changed."""
    found = {}
    for path in contracts_in(folder):
        with suppress(ContractError):  # its gate, or lint, says what is wrong with it
            contract = load_contract(path)
            found[folder_name(contract.name)] = contract
    return found
