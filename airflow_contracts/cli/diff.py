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
    where, now = shared.surroundings(context), datetime.now(UTC)
    is_pair = not ref and not any(Path(path).is_dir() for path in paths)
    if is_pair:
        diffs = [compare(where.contract(paths[0]), where.contract(paths[1]))]
    else:
        old = _at_ref(Path(paths[0]), ref) if ref else _loaded(Path(paths[0]))
        diffs = compare_sets(old, _loaded(new) if _exists(new := Path(paths[-1])) or not old else [])
    for given in against or ():
        diffs = _tried(diffs, given, as_of, where)
    judged = [(one, one.problems(require.value, now)) for one in diffs]
    if as_json:
        plain = [one.to_dict(require.value, now) for one in diffs]
        shared.print_json(plain[0] if is_pair else plain)
    else:
        write = wording.as_markdown if markdown else wording.as_text
        shown = [write(one, problems) for one, problems in judged if is_pair or one.changes or problems]
        shared.print_file("\n\n".join(shown or ["No contract has changed."]) + "\n")
    raise typer.Exit(shared.FAILED if any(problems for _, problems in judged) else 0)


def _exists(place: Path) -> bool:
    from airflow_contracts.interop.contract_files import is_contract_file

    return place.is_dir() or is_contract_file(place)


def _loaded(place: Path) -> list["Contract"]:
    from airflow_contracts.interop.contract_files import contracts_in, load_contract

    by_name: dict[str, Contract] = {}
    for contract in map(load_contract, contracts_in(place)):
        if (first := by_name.setdefault(contract.name, contract)) is not contract:
            raise UsageError(f'{first.file} and {contract.file} are both named "{contract.name}". Rename one.')
    return list(by_name.values())


def _at_ref(place: Path, ref: str) -> list["Contract"]:
    from airflow_contracts.authoring.changes.git import checked_out
    from airflow_contracts.interop.contract_files import contracts_in, load_contract

    found = []
    with checked_out(place, ref) as copy:
        for file in contracts_in(copy) if _exists(copy) else ():
            try:
                found.append(load_contract(file))
            except ContractError:  # it promised nothing, and the change that mends it must get through
                shared.tell(f"{place / file.relative_to(copy)} does not load at {ref}, so it counts as new.")
    return found


def _tried(diffs: list["Diff"], given: str, as_of: str | None, where: shared.Surroundings) -> list["Diff"]:
    from airflow_contracts.authoring.changes.trial import try_change

    by_name = {one.name: one for one in diffs}
    name, _, data = given.partition("=")
    if name not in by_name:
        if len(diffs) != 1:
            raise UsageError(f"Say whose data it is, as in --against CONTRACT=DATA. {suggestion(name, by_name)}")
        name, data = diffs[0].name, given
    one = by_name[name]
    if one.old and one.new:
        trial = try_change(
            one.old,
            one.new,
            {c.subject for c in one.changes},
            File(data),
            as_of,
            runtime=where.runtime,
        )
        by_name[name] = replace(one, trials=[*one.trials, trial])
    return list(by_name.values())
