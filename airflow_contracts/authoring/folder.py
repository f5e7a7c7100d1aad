"""The contracts and the needs at one place, as they are or as they were at a git ref."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from airflow_contracts.authoring.changes.git import checked_out
from airflow_contracts.base.errors import ContractError, UsageError
from airflow_contracts.contract import Contract
from airflow_contracts.contract.needs.files import folder_around, load_needs, needs_files_in, needs_files_near
from airflow_contracts.contract.needs.model import NeedsFile
from airflow_contracts.interop.contract_files import contracts_in, identity_of, is_contract_file, load_contract


@dataclass(frozen=True)
class BrokenContract:
    name: str
    """As far as it can be read, or else its file's."""
    file: Path
    problems: Sequence[str]


@dataclass(frozen=True)
class Folder:
    loaded: Sequence[Contract] = ()
    broken: Sequence[BrokenContract] = ()
    needs: Sequence[NeedsFile] = ()
    """Those at the place, and around it in its contracts folder."""

    @property
    def names(self) -> set[str]:
        """Of its contracts, broken ones too."""
        return {*self.contracts, *(contract.name for contract in self.broken)}

    @property
    def contracts(self) -> Mapping[str, Contract]:
        return {contract.name: contract for contract in self.loaded}

    def require_sound_contracts(self) -> None:
        if self.broken:
            raise ContractError(*(problem for contract in self.broken for problem in contract.problems))
        by_name: dict[str, Contract] = {}
        for contract in self.loaded:
            first = by_name.setdefault(contract.name, contract)
            if first is not contract:
                raise UsageError(f'{first.file} and {contract.file} are both named "{contract.name}". Rename one.')


def is_there(place: Path) -> bool:
    return place.is_dir() or is_contract_file(place)


def read_folder(place: Path, further_needs: Sequence[Path] = ()) -> Folder:
    return _with_needs(_read(place, folder_around(place)), [_needs_at(path) for path in further_needs])


def read_folder_at(place: Path, ref: str, further_needs: Sequence[Path] = ()) -> Folder:
    """Files are named as in the working tree. The needs of another repository have no past here, and are today's."""
    around = folder_around(place)
    with checked_out(around or place, ref) as copy:
        within = copy / os.path.relpath(place, around or place)
        folder = _read(within, around and copy, lambda path: _moved(path, copy, around or place))
    further = []
    for path in further_needs:
        needs = None
        if _repository_of(path) == _repository_of(place):
            with checked_out(path, ref) as copy:
                if copy.exists():
                    needs = [load_needs(file, _moved(file, copy, path)) for file in needs_files_in(copy)]
        further.append(_needs_at(path) if needs is None else needs)
    return _with_needs(folder, further)


def read_contracts(place: Path, shown: Callable[[Path], Path] = Path) -> Folder:
    """``shown`` gives the name by which a file is known."""
    loaded = []
    broken = []
    files = contracts_in(place) if is_there(place) else []
    for file in files:
        try:
            loaded.append(replace(load_contract(file), file=str(shown(file))))
        except ContractError as error:
            broken.append(BrokenContract(identity_of(file)[0] or file.stem, shown(file), error.problems))
    return Folder(loaded, broken)


def _read(place: Path, around: Path | None, shown: Callable[[Path], Path] = Path) -> Folder:
    needs = needs_files_in(around or place) if around or place.is_dir() else needs_files_near(place)
    return replace(read_contracts(place, shown), needs=[load_needs(file, shown(file)) for file in needs])


def _needs_at(place: Path) -> list[NeedsFile]:
    if files := needs_files_in(place):
        return list(map(load_needs, files))
    raise UsageError(f"There is no needs file in {place}. Check the path, or leave out --needs.")


def _with_needs(folder: Folder, further: Sequence[Sequence[NeedsFile]]) -> Folder:
    by_file = {Path(needs.file).resolve(): needs for found in (*further, folder.needs) for needs in found}
    return replace(folder, needs=sorted(by_file.values(), key=lambda needs: needs.file))


def _moved(file: Path, copy: Path, place: Path) -> Path:
    """The name in the working tree of a file that lies in or near the copy of a place."""
    return Path(os.path.normpath(place / os.path.relpath(file, copy)))


def _repository_of(place: Path) -> Path | None:
    place = place.resolve()
    return next((folder for folder in (place, *place.parents) if (folder / ".git").exists()), None)
