"""What the commands share: where they run, and how they print and fail."""

import gc
import json
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from airflow_contracts.base.errors import UsageError

if TYPE_CHECKING:
    from airflow_contracts.base.locations import Location
    from airflow_contracts.base.report import Report
    from airflow_contracts.base.runtime import Runtime
    from airflow_contracts.contract import Contract
    from airflow_contracts.store.batches import StoredBatch
    from airflow_contracts.store.layout import Store

FAILED = 1
COULD_NOT_CHECK = 2

ContractArgument = Annotated[str, typer.Argument(metavar="CONTRACT", help="A contract's file, or its name.")]
PathArguments = Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", help="Files, folders or names.")]
AsOfOption = Annotated[str | None, typer.Option(metavar="TIME", help="Judge freshness as of this time, not now.")]
FormatOption = Annotated[
    str | None, typer.Option("--format", metavar="FORMAT", help="The source's format, if its name does not tell.")
]
OptionalSources = Annotated[
    list[str] | None, typer.Argument(metavar="[SOURCE]...", help="Paths, URLs or globs: one batch.")
]
TableOption = Annotated[str | None, typer.Option(metavar="NAME", help="A table of --conn-id, in place of files.")]
QueryOption = Annotated[str | None, typer.Option(metavar="SQL", help="A query on --conn-id, in place of files.")]
SheetOption = Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")]
TableVersionOption = Annotated[
    str | None, typer.Option(metavar="VERSION", help="A Delta table's version, or an Iceberg snapshot, branch or tag.")
]
WhereOption = Annotated[
    str | None, typer.Option(metavar="CONDITION", help="Which rows of a table, as in day = '2026-10-20'.")
]
ConnectionOption = Annotated[
    str | None, typer.Option(metavar="ID", help="The source's Airflow connection, or a database's URL.")
]
StoreOption = Annotated[
    str | None, typer.Option("--store", metavar="DIR", help="The store. `airflow contracts` uses Airflow's by default.")
]
BatchOption = Annotated[str, typer.Option(metavar="ID", help="The batch's id, as `quarantine list` shows it.")]
EnvironmentOption = Annotated[
    str | None,
    typer.Option("--environment", metavar="NAME", help="The contract's environment. By default, the setting's."),
]
BatchEnvironmentOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="By default, the setting's environment, or else the batch's own.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@dataclass(frozen=True)
class Setup:
    """Where the commands find contracts, the store and connections.

    Under `airflow contracts`, these come from Airflow's configuration.
    """

    folders: tuple[Path, ...] = (Path("contracts"),)
    airflow_runtime: "Runtime | None" = None
    default_store: "Callable[[], Location] | None" = None
    further_folders: Callable[[], Iterable[Path]] = tuple
    """Searched only for a contract that is in none of the others."""
    default_environment: str | None = field(default_factory=lambda: os.environ.get("AIRFLOW__CONTRACTS__ENVIRONMENT"))

    @property
    def runtime(self) -> "Runtime":
        from airflow_contracts.base.runtime import Runtime

        return self.airflow_runtime or Runtime()

    def store(self, given: str | None) -> "Store":
        from airflow_contracts.store.layout import Store

        if given:
            return Store(self.runtime.locate(given, None))
        if self.default_store:
            return Store(self.default_store())
        raise UsageError("Name the store with --store, or run this as `airflow contracts`, which knows it.")

    def name_of(self, contract: str, store: "Store") -> str:
        """The name under which a contract's results are stored, even if its file is broken or missing."""
        from airflow_contracts.interop.contract_files import find_contract, identity_of
        from airflow_contracts.store.layout import BATCHES, names_in

        try:
            path = find_contract(contract, self.folders)
        except UsageError:
            return contract
        name = identity_of(path)[0] or path.stem
        # The argument may be one contract's name and another's file name. Prefer the one with stored batches.
        return contract if name != contract and BATCHES in names_in(store.contract_folder(contract)) else name

    def places(self, paths: list[str]) -> list[Path]:
        """The files and folders that the paths or names mean. By default, the contracts folder."""
        from airflow_contracts.interop.contract_files import find_contract

        places = [Path(path) if Path(path).exists() else find_contract(path, self.folders) for path in paths]
        return places or [folder for folder in self.folders if folder.is_dir()][:1]

    def files(self, paths: list[str]) -> list[Path]:
        """The contract files and teams files at the paths. By default, those in the contracts folder."""
        places = self.places(paths)
        if found := [file for place in places for file in self._files_at(place)]:
            return list({file.resolve(): file for file in found}.values())
        looked = ", ".join(map(str, places or self.folders))
        raise UsageError(f"There is no contract in {looked}. Name a file or a folder.")

    def _files_at(self, place: Path) -> list[Path]:
        from airflow_contracts.interop.contract_files import files_in

        return self._standing_for(place) or files_in(place)

    def compared(self, place: Path) -> Path:
        """For shared files, the folder that has the contracts which extend them."""
        contracts = self._standing_for(place)
        return (
            Path(os.path.relpath(os.path.commonpath([file.parent.absolute() for file in contracts])))
            if contracts
            else place
        )

    def _standing_for(self, place: Path) -> list[Path]:
        """A shared file is only a part of a contract, so the contracts that extend it stand for it."""
        from airflow_contracts.interop.contract_files import extending, files_in, identity_of

        if place.is_dir():
            return [] if files_in(place) else extending(place, self.folders)
        is_nameless = identity_of(place)[0] is None
        return extending(place, [*self.folders, place.parent]) if is_nameless else []

    def batch(self, contract: str, batch: str, store: str | None) -> "StoredBatch":
        from airflow_contracts.store.batches import open_batch

        results = self.store(store)
        return open_batch(results, self.name_of(contract, results), batch)

    def contract(self, name: str) -> "Contract":
        """As it is, in no environment."""
        from airflow_contracts.interop.contract_files import load_contract

        return load_contract(self.file_of(name))

    def deployed(self, name: str, chosen: str | None = None) -> "Contract":
        """In the chosen environment, or else in the setting's."""
        return self.contract(name).in_environment(chosen or self.default_environment or None)

    def contract_for(self, given: str, stored: "StoredBatch", chosen: str | None = None) -> "Contract":
        """The current contract for a stored batch.

        If the name finds a file with another contract or version, look the contract up by the batch's own contract
        name.
        """
        from airflow_contracts.interop.contract_files import SUFFIXES, load_contract, split_choice

        loaded = self.contract(given)
        check = stored.check
        is_path = split_choice(given)[0].suffix.lower() in SUFFIXES
        if not is_path and (loaded.name, loaded.version) != (check.contract, check.version):
            loaded = load_contract(self.file_of(check.contract, by_file=False))
        return loaded.in_environment(chosen or self.default_environment or check.environment)

    def file_of(self, name: str, *, by_file: bool = True) -> Path:
        """Find a contract by its file name, or else by the name inside it, which alerts and pages use."""
        from airflow_contracts.interop.contract_files import find_contract

        for folders in chain([self.folders], ((folder,) for folder in self.further_folders())):
            if by_file:
                with suppress(UsageError):
                    return find_contract(name, folders)
            if found := _file_declaring_name(name, folders):
                return found
        find_contract(name, self.folders)  # for its error, which suggests a name
        raise UsageError(f'No contract is named "{name}". Give the path of its file.')


def _file_declaring_name(name: str, folders: tuple[Path, ...]) -> Path | None:
    from airflow_contracts.interop.contract_files import contracts_in, identity_of

    for folder in filter(Path.is_dir, folders):
        files = [file for file in contracts_in(folder) if identity_of(file)[0] == name]
        if len(files) > 1:
            raise UsageError(f'Several contracts are named "{name}": {", ".join(map(str, files))}. Give one\'s path.')
        if files:
            return files[0]
    return None


def setup_of(context: typer.Context) -> Setup:
    return context.ensure_object(Setup)


def finish(report: "Report", as_json: bool, then: Callable[[], list[str]] = list) -> NoReturn:
    """Print the report, run ``then`` and print the lines that it returns, and exit with the verdict's status."""
    from airflow_contracts.cli.terminal import print_report

    # Spares the interpreter a last walk over all of GX's objects as it exits.
    gc.freeze()
    if as_json:
        print_json(report.to_dict())
    else:
        print_report(report)
    for line in then():
        typer.echo(line, err=as_json)
    raise typer.Exit(FAILED if report.verdict == "failed" else 0)


def print_json(data: Any) -> None:
    sys.stdout.write(json.dumps(data, indent=2) + "\n")


def print_file(text: str) -> None:
    """Print in UTF-8 whatever the terminal's encoding, since the text is meant to be redirected to a file."""
    typer.echo(text.encode(errors="backslashreplace"), nl=False)


@contextmanager
def write_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Write a file atomically: to a temporary name, which is renamed once it is complete."""
    path = Path(os.path.realpath(path))
    temporary = path.with_name(f"{path.name[:50]}.{secrets.token_hex(4)}.partial")
    try:
        with temporary.open("xb") as out:
            with suppress(FileNotFoundError):
                shutil.copymode(path, temporary)
            yield out
        temporary.replace(path)
    except OSError as error:
        raise UsageError(f"Could not write {path}: {error.strerror}. Mend that, or choose another place.") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def tell(text: str) -> None:
    """Print to standard error, which takes everything but the result."""
    sys.stderr.write(text + "\n")
