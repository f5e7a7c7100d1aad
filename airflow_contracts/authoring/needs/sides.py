"""What ``can-i-deploy`` is asked about: the contracts at a place and the needs of them, now and at a ref."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from airflow_contracts.authoring.folder import Folder, read_contracts, read_folder, read_folder_at
from airflow_contracts.base.errors import UsageError
from airflow_contracts.contract.needs.files import folder_around, is_needs_file, names


def read_sides(place: Path, ref: str | None, further_needs: Sequence[Path]) -> tuple[Folder, Folder | None]:
    """As they are, and as they were."""
    if is_needs_file(place):
        raise UsageError(f"{place} is a needs file. Name the contracts, as in: can-i-deploy contracts --needs {place}")
    new = read_folder(place, further_needs)
    new.require_sound_contracts()
    old = read_folder_at(place, ref, further_needs) if ref else None
    here = new.names | (old.names if old else set())
    if not here:
        raise UsageError(f"There is no contract in {place}. Name the producer's folder, and give yours with --needs.")
    around = folder_around(place)
    if place.is_dir() and (around is None or around.samefile(place)):
        return new, old
    # For a part of the contracts folder, the needs of the other parts are left out.
    elsewhere = read_contracts(around).names - here if around and place.is_dir() else None

    def is_asked(contract: str) -> bool:
        return contract in here if elsewhere is None else contract not in elsewhere

    return _only(new, is_asked, here), old and _only(old, is_asked, here)


def _only(folder: Folder, is_asked: Callable[[str], bool], here: set[str]) -> Folder:
    files = [
        replace(file, needs=tuple(need for need in file.needs if is_asked(need.contract)))
        for file in folder.needs
        if not file.problems or any(names(file.text, name) for name in here)
    ]
    return replace(folder, needs=files)
