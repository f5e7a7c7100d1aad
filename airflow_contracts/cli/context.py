"""What the commands share: where they run, and how they print and fail."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from airflow_contracts.errors import UsageError
from airflow_contracts.source import File

if TYPE_CHECKING:
    from airflow_contracts.contract import Contract
    from airflow_contracts.locations import Location, Locator
    from airflow_contracts.store.layout import Store

FAILED, COULD_NOT_CHECK = 1, 2

ContractArgument = Annotated[str, typer.Argument(metavar="CONTRACT", help="A contract's file, or its name.")]
SourceArguments = Annotated[list[str], typer.Argument(metavar="SOURCE...", help="Paths, URLs or globs: one batch.")]
AsOfOption = Annotated[str | None, typer.Option(metavar="TIME", help="Judge freshness as of this time, not now.")]
FormatOption = Annotated[
    str | None, typer.Option("--format", metavar="FORMAT", help="The source's format, if its name does not tell.")
]
SheetOption = Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")]
ConnectionOption = Annotated[
    str | None, typer.Option(metavar="ID", help="The source's Airflow connection (with `airflow contracts`).")
]
StoreOption = Annotated[
    str | None, typer.Option("--store", metavar="DIR", help="The store. `airflow contracts` uses Airflow's by default.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@dataclass(frozen=True)
class Surroundings:
    """Under `airflow contracts`, these come from Airflow's configuration and connections."""

    folders: tuple[Path, ...] = (Path("contracts"),)
    locator: "Locator | None" = None
    default_store: "Callable[[], Location] | None" = None

    @property
    def locate(self) -> "Locator":
        from airflow_contracts.locations import locate

        return self.locator or locate

    def store(self, given: str | None) -> "Store":
        from airflow_contracts.store.layout import Store

        if given:
            return Store(self.locate(given, None))
        if self.default_store:
            return Store(self.default_store())
        raise UsageError("Name the store with --store, or run this as `airflow contracts`, which knows it.")

    def contract(self, name: str) -> "Contract":
        from airflow_contracts.contract import find_contract, load_contract

        return load_contract(find_contract(name, self.folders))


def surroundings(context: typer.Context) -> Surroundings:
    return context.ensure_object(Surroundings)


def files(paths: list[str], conn_id: str | None, file_format: str | None, sheet: str | None) -> list[File]:
    return [File(path, conn_id=conn_id, format=file_format, sheet=sheet) for path in paths]


def print_json(data: Any) -> None:
    sys.stdout.write(json.dumps(data, indent=2) + "\n")


def tell(text: str) -> None:
    """Whatever is not the result goes to standard error."""
    sys.stderr.write(text + "\n")
