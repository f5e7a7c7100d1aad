"""The contracts and the needs at one place, as they are or as they were at a git ref."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from airflow_contracts.authoring.changes.git import checked_out
from airflow_contracts.base.errors import ContractError, UsageError
from airflow_contracts.contract import Contract
from airflow_contracts.contract.needs.files import (
    folder_around,
    is_needs_file,
    load_needs,
    names,
    needs_files_above,
    needs_files_in,
    needs_files_near,
)
from airflow_contracts.contract.needs.model import NeedsFile
from airflow_contracts.contract.sharing.files import extended_by
from airflow_contracts.contract.yaml.folders import text_of, visible_files
from airflow_contracts.interop.contract_files import (
    contracts_in,
    files_in,
    identity_of,
    is_contract_file,
    load_contract,
)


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


def read_change(place: Path, ref: str, further_needs: Sequence[Path] = ()) -> tuple[Folder, Folder]:
    """The contracts that are at a place or were there, as they are and as they were, wherever they have moved.

    The place may also be the name of a deleted contract. Files are named as in the working tree.
    """
    around = folder_around(place)
    new = read_folder(place, further_needs)
    with checked_out(around or place, ref) as copy:

        def shown(path: Path) -> Path:
            return _moved(path, copy, around or place)

        _add_untracked_bases(copy, shown)
        old = _read(copy / os.path.relpath(place, around or place), around and copy, shown)
        wanted = new.names - old.names
        if not is_there(copy) or not (new.names or old.names):
            wanted |= {str(place), *(need.contract for file in new.needs for need in file.needs)}
        old = _with_found(old, wanted, _gone_since(copy, shown) if wanted else [], shown)
    if around and (left := old.names - new.names):
        new = _with_found(new, left, files_in(around), Path)
    old = _with_needs(old, [_needs_at_ref(path, ref, place) for path in further_needs])
    return _without_displaced(new, old), old


def _without_displaced(new: Folder, old: Folder) -> Folder:
    """A gate finds its contract by the file. Once another contract has that file, a copy elsewhere is not what runs."""
    names_now = {contract.file: contract.name for contract in new.loaded}
    displaced = {one.name for one in old.loaded if names_now.get(one.file, one.name) != one.name}
    return replace(new, loaded=[contract for contract in new.loaded if contract.name not in displaced])


def _gone_since(copy: Path, shown: Callable[[Path], Path]) -> list[Path]:
    """The files in the whole checkout that the working tree no longer has."""
    top = next(folder for folder in (copy, *copy.parents) if (folder / ".git").exists())
    return [file for file in visible_files(top) if not shown(file).exists()]


def _with_found(folder: Folder, wanted: set[str], files: Sequence[Path], shown: Callable[[Path], Path]) -> Folder:
    """Adds the contracts of those names, and the needs of them, that are in the files."""
    loaded = list(folder.loaded)
    broken = list(folder.broken)
    needs = {one.file: one for one in folder.needs}
    for file in files:
        text = text_of(file)
        if is_needs_file(file):
            if any(names(text, name) for name in wanted):
                needs.setdefault(str(shown(file)), load_needs(file, shown(file)))
        elif any(names(text, name) or file.name.startswith(f"{name}.") for name in wanted):
            found = read_contracts(file, shown)
            known = {contract.name for contract in loaded}
            loaded += [contract for contract in found.loaded if contract.name in wanted - known]
            broken += [contract for contract in found.broken if identity_of(file)[0] in wanted - known]
    return Folder(loaded, broken, list(needs.values()))


def _add_untracked_bases(copy: Path, shown: Callable[[Path], Path]) -> None:
    """A shared file in a submodule or an ignored folder has no past here, so today's stands in for it."""
    top = next(folder for folder in (copy, *copy.parents) if (folder / ".git").exists())
    waiting = files_in(copy)
    while waiting:
        for base in extended_by(waiting.pop()):
            if not base.exists() and base.resolve().is_relative_to(top.resolve()) and shown(base).is_file():
                base.parent.mkdir(parents=True, exist_ok=True)
                waiting.append(Path(shutil.copy(shown(base), base)))


def _needs_at_ref(path: Path, ref: str, place: Path) -> list[NeedsFile]:
    """The needs of another repository have no past here, and are today's."""
    if _repository_of(path) == _repository_of(place):
        with checked_out(path, ref) as copy:
            if copy.exists():
                return [load_needs(file, _moved(file, copy, path)) for file in needs_files_in(copy)]
    return _needs_at(path)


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
    folder = read_contracts(place, shown)
    own = needs_files_in(around or place) if around or place.is_dir() else needs_files_near(place)
    needs = [load_needs(file, shown(file)) for file in own]
    if place.is_dir() and not around:
        above = (load_needs(file, shown(file)) for file in needs_files_above(place) if file not in own)
        needs += needs_of(above, folder.names.__contains__, folder.names)
    return replace(folder, needs=needs)


def needs_of(files: Iterable[NeedsFile], is_asked: Callable[[str], bool], here: set[str]) -> list[NeedsFile]:
    """A file that does not load is kept if it names a contract that is here."""
    return [
        replace(file, needs=tuple(need for need in file.needs if is_asked(need.contract)))
        for file in files
        if not file.problems or any(names(file.text, name) for name in here)
    ]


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
