"""The files of a contracts folder."""

import os
from contextlib import suppress
from pathlib import Path

from airflow_contracts.base.errors import ContractError
from airflow_contracts.contract.yaml.parse import MAX_BYTES, read_text

DOCUMENT_SUFFIXES = (".yaml", ".yml", ".json")
NEEDS_FOLDER = "needs"


def visible_files(folder: Path) -> list[Path]:
    """In a folder and below it. A link to a folder may lead to much data, so it is followed only for needs."""
    found: list[Path] = []
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(parent))
        inner = (Path(parent, name) for name in folders if not name.startswith("."))
        folders[:] = [one.name for one in inner if not one.is_symlink() or _is_new_place_of_needs(one, seen)]
        found += (Path(parent, name) for name in files if not name.startswith("."))
    return sorted(filter(os.path.isfile, found))


def _is_new_place_of_needs(link: Path, seen: set[str]) -> bool:
    return NEEDS_FOLDER in (link.name, link.parent.name) and os.path.realpath(link) not in seen


def text_of(path: Path) -> str:
    """As much as can be read."""
    if not os.path.isfile(path):
        return ""
    with suppress(ContractError):
        return read_text(path)
    with suppress(OSError), path.open("rb") as file:
        return file.read(MAX_BYTES).decode(errors="replace")
    return ""
