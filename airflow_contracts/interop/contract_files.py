"""Finds and loads a contract's file, in our format or another. ``file#name`` chooses among the objects of one file."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import suggestion
from airflow_contracts.contract import Contract, parse_contract
from airflow_contracts.contract.loader import identity_in
from airflow_contracts.contract.needs.files import is_needs_file
from airflow_contracts.contract.sharing.files import extended_by
from airflow_contracts.contract.yaml import read_text
from airflow_contracts.contract.yaml.folders import visible_files
from airflow_contracts.contract.yaml.plain import JSON_SUFFIXES, read_plain
from airflow_contracts.interop import dbt
from airflow_contracts.interop.draft import Draft
from airflow_contracts.interop.importing import Imported, imported, objects_in
from airflow_contracts.interop.jsonschema import is_fragment

TEAMS_FILES = ("teams.yaml", "teams.yml")
SUFFIXES = (".yaml", ".yml", *JSON_SUFFIXES)
_DATA_CONTRACTS = ("datacontract.yaml", "datacontract.yml")
_FILE_ENDINGS = (
    *(".yaml", ".yml", ".odcs.yaml", ".schema.json", ".odcs.json", *JSON_SUFFIXES, ".pandera.yaml", ".pandera.json"),
    *(f"{mark}{name}" for mark in "./" for name in _DATA_CONTRACTS),
)
_OUR_KEYS = {"columns", "kolom", "owner", "pemilik"}
_NAME_KEYS = {"name", "nama"}
_VERSION_KEYS = {"version", "versi"}
_CHOICE = re.compile(r"(?is)(.*?\.(?:ya?ml|json|avsc))#(.+)")


def load_contract(path: str | os.PathLike[str], environment: str | None = None) -> Contract:
    """Load a contract, or a file in any format that can be imported. A ContractError lists every problem.

    :param environment: The entry of ``environments`` to apply. A contract that has no such entry is used as it is.
    """
    return _load(path).in_environment(environment or None)


def _load(path: str | os.PathLike[str]) -> Contract:
    file, name = split_choice(path)
    if (objects := _objects(file)) is not None:
        return replace(imported(objects, file, name).contract, file=os.fspath(path))
    if is_needs_file(file):
        raise ContractError(f"{file}: it is a consumer's needs, and no contract. Name the contract that it needs.")
    contract = parse_contract(read_text(file), os.fspath(file if name else path))
    if name is not None:
        raise ContractError(f'{file}: it is one contract, so there is nothing to choose. Leave out "#{name}".')
    return contract


def import_contract(
    path: Path, name: str | None, owner: str | None, warehouse: dbt.Warehouse | None = None
) -> Imported:
    file, choice = split_choice(path)
    document = read_plain(file)
    if (objects := objects_in(document, file)) is None:
        raise ContractError(
            f"{file}: only ODCS, the Data Contract Specification, Pandera, JSON Schema, AsyncAPI, Avro, dbt and "
            "GX suites are imported, and it is none of them."
        )
    if warehouse:
        if not dbt.recognises(document):
            raise ContractError(f"{file}: it is not a file of dbt's, so it needs no connection. Leave out --conn-id.")
        objects = dbt.objects(document, file, warehouse)
    return imported(objects, file, name or choice, owner)


def split_choice(path: str | os.PathLike[str]) -> tuple[Path, str | None]:
    chosen = None if os.path.exists(path) else _CHOICE.fullmatch(os.fspath(path))
    return (Path(chosen[1]), chosen[2]) if chosen else (Path(path), None)


def is_contract_file(path: Path) -> bool:
    return split_choice(path)[0].is_file()


def find_contract(name: str, folders: Sequence[Path]) -> Path:
    """The file that a path or a name means. A name is a file in the first of the folders that has it."""
    has_suffix = split_choice(name)[0].suffix.lower() in SUFFIXES
    stem, mark, choice = name.partition("#")
    spellings = [name] if has_suffix else [f"{stem}{ending}{mark}{choice}" for ending in _FILE_ENDINGS]
    candidates = [folder / spelling for folder in folders for spelling in spellings]
    candidates = [Path(name), *candidates] if has_suffix else [*candidates, Path(name)]
    for path in candidates:
        if is_contract_file(path):
            return _model_named(name, path) or path
    for path in (folder / file for folder in folders for file in _DATA_CONTRACTS):
        if model := _model_named(name, path):
            return model
    files = (path for folder in folders for path in folder.glob("*.y*ml") if not _is_about_teams(path))
    known = sorted({_without_ending(path.name) for path in files})
    looked = f" Looked in {', '.join(map(str, folders))}." if folders and not os.path.isabs(name) else ""
    fix = suggestion(Path(name).stem, known) if known else "Give the path of its file, or set [contracts] folder."
    raise ContractError(f'There is no contract "{name}".{looked} {fix}')


def _without_ending(file_name: str) -> str:
    return min((file_name.removesuffix(ending) for ending in _FILE_ENDINGS), key=len)


def _model_named(name: str, file: Path) -> Path | None:
    """A file of the Data Contract Specification is often not named after its models."""
    if file.name.endswith(_DATA_CONTRACTS):
        with suppress(ContractError):
            if name in (objects := _objects(file) or {}):
                return Path(f"{file}#{name}") if len(objects) > 1 else file
    return None


def loadable(name: str, folders: Sequence[Path]) -> list[Contract]:
    """A list of the one contract, or an empty list if its file is missing or invalid."""
    with suppress(ContractError):
        return [load_contract(find_contract(name, folders))]
    return []


def files_in(place: Path) -> list[Path]:
    """A file itself, or the contracts, needs and teams files in and below a folder, except hidden and shared ones."""
    if not place.is_dir():
        return [place]
    visible = [path for path in visible_files(place) if path.suffix.lower() in SUFFIXES]
    extended = {base for path in visible for base in extended_by(path)}
    shared = {path for path in visible if Path(os.path.abspath(path)) in extended and identity_of(path)[0] is None}
    return sorted(path for path in visible if _is_about_teams(path) or not (path in shared or _is_not_a_contract(path)))


def extending(place: Path, folders: Iterable[Path]) -> list[Path]:
    """The contracts in the folders that extend a file, or a file in a folder."""
    shared = Path(os.path.abspath(place))
    files = (file for folder in folders if folder.is_dir() for file in files_in(folder))
    return [file for file in files if any(base.is_relative_to(shared) for base in extended_by(file))]


def contracts_in(place: Path) -> list[Path]:
    """Paths for load_contract: one for each file, or for each object in a file that has several."""
    return [one for file in files_in(place) if not _is_about_teams(file) for one in _each_object(file)]


def identity_of(path: Path) -> tuple[str | None, str | None]:
    """The name and the owner of a contract that may not load, as far as they can be read."""
    with suppress(ContractError):
        contract = load_contract(path)
        return contract.name, contract.owner
    file, choice = split_choice(path)
    with suppress(ContractError):
        return (choice, None) if choice else identity_in(read_text(file), str(file))
    return None, None


def _is_about_teams(file: Path) -> bool:
    return file.name in TEAMS_FILES or is_needs_file(file)


def _is_not_a_contract(file: Path) -> bool:
    """Such as dbt's macros, a fragment that a schema refers to, or JSON data. A broken file may be a contract."""
    is_any_json = file.suffix.lower() == ".json" and not file.name.lower().endswith((".schema.json", ".odcs.json"))
    try:
        document = read_plain(file)
    except ContractError:
        return is_any_json
    if not isinstance(document, dict):
        return is_any_json
    if is_fragment(document):
        return True
    try:
        objects = objects_in(document, file)
    except ContractError:
        return False
    return (is_any_json or not _is_meant_as_contract(set(document))) if objects is None else not objects


def _is_meant_as_contract(keys: set[str]) -> bool:
    """One with neither a name nor a version is a base, even if nothing extends it now."""
    return bool(keys & (_NAME_KEYS | _VERSION_KEYS) and keys & {*_OUR_KEYS, "extends"})


def _each_object(file: Path) -> list[Path]:
    with suppress(ContractError):
        if len(objects := _objects(file) or {}) > 1:
            return [Path(f"{file}#{name}") for name in objects]
    return [file]


def _objects(file: Path) -> Mapping[str, Callable[[], Draft]] | None:
    try:
        document = read_plain(file)
    except ContractError:
        if file.suffix.lower() in JSON_SUFFIXES:
            raise
        return None  # the contract loader will report the same error
    return objects_in(document, file)
