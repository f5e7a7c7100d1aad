"""The program. Commands import what they need when they run, so that help is instant."""

import errno
import os
import sys
import traceback
from collections.abc import Sequence
from typing import Annotated

import typer

from airflow_contracts import __version__
from airflow_contracts.base.errors import GateError
from airflow_contracts.base.tuning import tuned_interpreter
from airflow_contracts.cli import (
    can_i_deploy,
    check,
    delivery,
    diff,
    exchange,
    freshness,
    init,
    lint,
    mute,
    quarantine,
    registry,
    replay,
    review,
    selftest,
    topics,
)
from airflow_contracts.cli.context import COULD_NOT_CHECK, Setup, tell

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

app = typer.Typer(
    help="Check data against its contract. Exit status: 0 passed or partial, 1 failed, 2 could not check.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    check.check,
    lint.lint,
    freshness.freshness,
    init.init,
    diff.diff,
    can_i_deploy.can_i_deploy,
    review.review,
    exchange.export,
    mute.mute,
    replay.replay,
    replay.release,
    delivery.status,
    delivery.load,
    topics.skip_lost,
    selftest.selftest,
):
    app.command()(command)
app.command("import")(exchange.import_)
app.add_typer(quarantine.app, name="quarantine")
app.add_typer(registry.app, name="registry")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"airflow-contracts {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None, setup: Setup | None = None, name: str | None = None) -> None:
    try:
        _run(arguments, setup, name or "airflow-contracts")
    except GateError as error:
        tell(str(error))
        raise SystemExit(COULD_NOT_CHECK) from None
    except Exception as error:  # noqa: BLE001 - Python's own status, 1, would say that the batch failed
        # The error's text is left out, since a library may have quoted a cell in it.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        tell(f"A fault of ours: {type(error).__name__} at {frame.filename}:{frame.lineno}. Please report it.")
        raise SystemExit(COULD_NOT_CHECK) from None


def _run(arguments: Sequence[str] | None, setup: Setup | None, name: str) -> None:
    try:
        try:
            with tuned_interpreter():
                app(arguments, prog_name=name, obj=setup)
        finally:
            sys.stdout.flush()
    except OSError as error:
        if error.errno not in _DISK_FULL:
            raise
        # Discard the remaining output, or Python would retry it on exit and change the exit status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise GateError(
            f"Could not write {error.filename or 'the output, so it is cut short'}: {error.strerror}. "
            "Free some space, and run it again."
        ) from None
