"""What ``can-i-deploy`` is asked about: the contracts at a place and the needs of them, now and at a ref."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from airflow_contracts.authoring.folder import Folder, needs_of, read_change, read_contracts, read_folder
from airflow_contracts.base.errors import UsageError
from airflow_contracts.contract.needs.files import folder_around, is_needs_file


def read_sides(place: Path, ref: str | None, further_needs: Sequence[Path]) -> tuple[Folder, Folder | None]:
    """As they are, and as they were."""
    if is_needs_file(place):
        raise UsageError(f"{place} is a needs file. Name the contracts, as in: can-i-deploy contracts --needs {place}")
    new, old = read_change(place, ref, further_needs) if ref else (read_folder(place, further_needs), None)
    new.require_sound_contracts()
    here = new.names | (old.names if old else set())
    if not here and not (new.needs and place == folder_around(place)):
        raise UsageError(f"There is no contract in {place}. Name the producer's folder, and give yours with --needs.")
    around = folder_around(place)
    if place.is_dir() and (around is None or around.samefile(place)):
        return new, old
    # For a part of the contracts folder, the needs of the other parts are left out.
    elsewhere = read_contracts(around).names - here if around and place.is_dir() else None

    def is_asked(contract: str) -> bool:
        return contract in here if elsewhere is None else contract not in elsewhere

    def narrowed(folder: Folder) -> Folder:
        return replace(folder, needs=needs_of(folder.needs, is_asked, here))

    return narrowed(new), old and narrowed(old)
