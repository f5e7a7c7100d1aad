"""``diff``: what a change of contracts means, and whether it may go through."""

from dataclasses import replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.specs import File
from airflow_contracts.base.wording import suggestion
from airflow_contracts.cli import context as shared
from airflow_contracts.cli.can_i_deploy import NeedsOption

if TYPE_CHECKING:
    from airflow_contracts.authoring.changes.diff import Diff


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
    needs: NeedsOption = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")] = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Compare two versions. Exits 1 if the version was not raised enough, or the change breaks compatibility."""
    from airflow_contracts.authoring.changes import wording

    if len(paths) != (1 if ref else 2):
        raise UsageError("Name two files or two folders, or one with --ref, as in: diff contracts --ref origin/main")
    setup = shared.setup_of(context)
    now = datetime.now(UTC)
    is_pair = not ref and not any(Path(path).is_dir() for path in paths)
    diffs = [_compare_files(paths, needs or [], setup)] if is_pair else _compare_folders(paths, ref, needs or [], setup)
    for given in against or ():
        diffs = _with_trial(diffs, given, as_of, setup)
    judged = [(result, result.problems(require.value, now)) for result in diffs]
    if as_json:
        plain = [result.to_dict(require.value, now) for result in diffs]
        shared.print_json(plain[0] if is_pair else plain)
    else:
        write = wording.as_markdown if markdown else wording.as_text
        shown = [write(result, problems) for result, problems in judged if is_pair or result.changes or problems]
        shared.print_file("\n\n".join(shown or ["No contract has changed."]) + "\n")
    raise typer.Exit(shared.FAILED if any(problems for _, problems in judged) else 0)


def _compare_files(paths: list[str], needs: list[Path], setup: shared.Setup) -> "Diff":
    from airflow_contracts.authoring.changes.diff import compare
    from airflow_contracts.authoring.folder import read_folder

    old, new = map(setup.contract, paths)
    return compare(old, new).with_needs(*(read_folder(Path(side.file), needs).needs for side in (old, new)))


def _compare_folders(paths: list[str], ref: str | None, needs: list[Path], setup: shared.Setup) -> list["Diff"]:
    from airflow_contracts.authoring.changes.diff import compare_sets
    from airflow_contracts.authoring.folder import is_there, read_change, read_folder

    places = [setup.compared(Path(path)) if ref else Path(path) for path in paths]
    if ref:
        new, old = read_change(places[0], ref, needs)
    else:
        old, new = (read_folder(place, needs) for place in places)
        old.require_sound_contracts()
    for broken in old.broken:  # a broken contract must not block the change that fixes it
        shared.tell(f"{broken.file} does not load at {ref}, so it counts as new.")
    for place in places:
        if not old.loaded and not is_there(place):
            raise UsageError(f"{place}: there is no such file or folder. Check the path.")
    new.require_sound_contracts()
    return [result.with_needs(old.needs, new.needs) for result in compare_sets(old.loaded, new.loaded)]


def _with_trial(diffs: list["Diff"], given: str, as_of: str | None, setup: shared.Setup) -> list["Diff"]:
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
            runtime=setup.runtime,
        )
        by_name[name] = replace(result, trials=[*result.trials, *trials])
    return list(by_name.values())
