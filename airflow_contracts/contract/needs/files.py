"""Finds needs files, and reads them. A file that does not load is returned with its problems, and never raises."""

import os
import re
from pathlib import Path

from airflow_contracts.base.errors import ContractError
from airflow_contracts.contract.needs.loader import parse_needs, team_in
from airflow_contracts.contract.needs.model import NeedsFile
from airflow_contracts.contract.yaml import read_text
from airflow_contracts.contract.yaml.folders import DOCUMENT_SUFFIXES, NEEDS_FOLDER, text_of, visible_files
from airflow_contracts.contract.yaml.plain import read_plain

_CONTRACTS_FOLDER = "contracts"
_LEVELS_ABOVE = 4
_OWN_KEYS = {"consumer", "needs"}
_OWN_KEY = re.compile(r"(?i)\b(?:consumer|needs?)[\"']?\s*:")
_TOP_KEY = re.compile(r"(?m)^[\"']?([\w$]+)[\"']?\s*:")
_KEYS_OF_CONTRACTS = {"columns", "kolom", "name", "nama", "extends", "$schema", "properties"}


def is_needs_file(path: Path) -> bool:
    """One of its two keys is enough, so that a typo in the other is reported."""
    text = text_of(path) if path.suffix.lower() in DOCUMENT_SUFFIXES else ""
    if not _OWN_KEY.search(text):
        return False
    try:
        document = read_plain(path)
        keys = set(document) if isinstance(document, dict) else set()
    except ContractError:
        keys = set(_TOP_KEY.findall(text))
    keys = {"needs" if key.lower() == "need" else key.lower() for key in keys}
    return keys >= _OWN_KEYS or bool(keys & _OWN_KEYS and not keys & _KEYS_OF_CONTRACTS)


def needs_files_in(place: Path) -> list[Path]:
    """A file itself, or those in a folder and below it, except hidden ones."""
    return sorted(filter(is_needs_file, visible_files(place) if place.is_dir() else [place]))


def folder_around(place: Path) -> Path | None:
    """The nearest folder in its repository that is called ``contracts``, and is this place or has it."""
    whole = Path(os.path.abspath(place))
    for folder in (whole, *whole.parents):
        if folder.name == _CONTRACTS_FOLDER:
            return folder if place.is_absolute() else Path(os.path.relpath(folder))
        if os.path.exists(folder / ".git"):
            break
    return None


def needs_files_near(contract_file: Path) -> list[Path]:
    """Outside ``contracts``, only the file's folder and those called ``needs`` are searched: the rest may be huge."""
    folder = contract_file.parent
    if around := folder_around(folder):
        return needs_files_in(around)
    return [*sorted(filter(is_needs_file, folder.glob("[!.]*"))), *needs_files_above(folder)]


def needs_files_above(folder: Path) -> list[Path]:
    """Those in a folder called ``needs``, in this one or a few levels above it in its repository."""
    found = []
    for _ in range(1 + _LEVELS_ABOVE):
        found += needs_files_in(folder / NEEDS_FOLDER)
        if os.path.exists(folder / ".git"):
            break
        folder = Path(os.path.normpath(folder / os.pardir))
    return list(dict.fromkeys(found))


def load_needs(path: Path, shown_as: Path | None = None) -> NeedsFile:
    file = str(shown_as or path)
    try:
        text = read_text(path)
        needs = parse_needs(text, file)
    except ContractError as error:
        text = text_of(path)
        return NeedsFile(file, text, team_in(text), problems=error.problems)
    return NeedsFile(file, text, needs[0].team, needs)


def names(text: str, contract: str) -> bool:
    """Whether the text of a needs file, which may not load, could be about this contract."""
    return bool(re.search(rf"(?<![\w.-]){re.escape(contract)}(?![\w.-])", text))
