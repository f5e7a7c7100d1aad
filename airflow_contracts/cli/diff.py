"""``diff``: what a change of contracts means, and whether it may go through."""

from dataclasses import replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from airflow_contracts.base.errors import ContractError, UsageError
from airflow_contracts.base.specs import File
from airflow_contracts.base.wording import suggestion
from airflow_contracts.cli import context as shared

if TYPE_CHECKING:
    from airflow_contracts.authoring.changes.diff import Diff
    from airflow_contracts.contract import Contract


class Require(StrEnum):
    BACKWARD = "backward"
    FORWARD = "forward"
    FULL = "full"
    NONE = "none"


def diff(
    context: typer.Context,
    paths: Annotated[list[str], typer.Argument(metavar="[OLD] NEW", help="Two files or folders, or one with --ref.")],
    ref: Annotated[str | None, typer.Option("--ref", metavar="REF", help="Compare with this git ref.")] = None,
    require: Annotated[Require, typer.Option(help="The compatibility to keep, short of a major.")] = Require.BACKWARD,
    against: Annotated[
        list[str] | None, typer.Option(metavar="DATA", help="A real batch to try. For a folder, CONTRACT=DATA.")
    ] = None,
    as_of: shared.AsOfOption = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")] = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Compare two versions. Exits 1 if the version was not raised enough, or the change breaks compatibility."""
    from airflow_contracts.authoring.changes import wording
    from airflow_contracts.authoring.changes.diff import compare, compare_sets

    if len(paths) != (1 if ref else 2):
        raise UsageError("Name two files or two folders, or one with --ref, as in: diff contracts --ref origin/main")
    environment = shared.environment_of(context)
    now = datetime.now(UTC)
    is_pair = not ref and not any(Path(path).is_dir() for path in paths)
    if is_pair:
        diffs = [compare(environment.contract(paths[0]), environment.contract(paths[1]))]
    else:
        old = _load_contracts_at_ref(Path(paths[0]), ref) if ref else _load_contracts(Path(paths[0]))
        new_path = Path(paths[-1])
        was_deleted = bool(old) and not _is_folder_or_contract(new_path)
        diffs = compare_sets(old, [] if was_deleted else _load_contracts(new_path))
    for given in against or ():
        diffs = _with_trial(diffs, given, as_of, environment)
    judged = [(result, result.problems(require.value, now)) for result in diffs]
    if as_json:
        plain = [result.to_dict(require.value, now) for result in diffs]
        shared.print_json(plain[0] if is_pair else plain)
    else:
        write = wording.as_markdown if markdown else wording.as_text
        shown = [write(result, problems) for result, problems in judged if is_pair or result.changes or problems]
        shared.print_file("\n\n".join(shown or ["No contract has changed."]) + "\n")
    raise typer.Exit(shared.FAILED if any(problems for _, problems in judged) else 0)


def _is_folder_or_contract(place: Path) -> bool:
    from airflow_contracts.interop.contract_files import is_contract_file

    return place.is_dir() or is_contract_file(place)


def _load_contracts(place: Path) -> list["Contract"]:
    from airflow_contracts.interop.contract_files import contracts_in, load_contract

    by_name: dict[str, Contract] = {}
    for contract in map(load_contract, contracts_in(place)):
        first = by_name.setdefault(contract.name, contract)
        if first is not contract:
            raise UsageError(f'{first.file} and {contract.file} are both named "{contract.name}". Rename one.')
    return list(by_name.values())


def _load_contracts_at_ref(place: Path, ref: str) -> list["Contract"]:
    from airflow_contracts.authoring.changes.git import checked_out
    from airflow_contracts.interop.contract_files import contracts_in, load_contract

    found = []
    with checked_out(place, ref) as copy:
        if _is_folder_or_contract(copy):
            for file in contracts_in(copy):
                try:
                    found.append(load_contract(file))
                except ContractError:  # a broken contract must not block the change that fixes it
                    shared.tell(f"{place / file.relative_to(copy)} does not load at {ref}, so it counts as new.")
    return found


def _with_trial(diffs: list["Diff"], given: str, as_of: str | None, environment: shared.CliEnvironment) -> list["Diff"]:
    from airflow_contracts.authoring.changes.environments import try_everywhere

    by_name = {result.name: result for result in diffs}
    name, _, data = given.partition("=")
    if name not in by_name:
        if len(diffs) != 1:
            raise UsageError(f"Say whose data it is, as in --against CONTRACT=DATA. {suggestion(name, by_name)}")
        name = diffs[0].name
        data = given
    result = by_name[name]
    if result.old and result.new:
        trials = try_everywhere(
            result.old,
            result.new,
            {change.subject for change in result.changes},
            File(data),
            as_of,
            runtime=environment.runtime,
        )
        by_name[name] = replace(result, trials=[*result.trials, *trials])
    return list(by_name.values())
