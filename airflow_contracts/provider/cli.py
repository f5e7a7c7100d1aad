"""``airflow contracts ...``: the same commands, with Airflow's settings, connections and DAG bundles."""

import argparse
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import airflow
from airflow.cli.cli_config import ActionCommand, Arg, CLICommand

HAS_DAGS_CLEAR = not airflow.__version__.startswith("3.2.")


def commands() -> list[CLICommand]:
    command = Arg(("contracts_command",), metavar="COMMAND", nargs="?", help="Leave it out to list the commands")
    # Airflow logs to standard output, unless a command has an argument called "output".
    rest = Arg(("output",), metavar="...", nargs=argparse.REMAINDER, help="See COMMAND --help")
    version = Arg(("--version",), action="store_true", help="Print the version of airflow-contracts")
    about = "Check data against its contracts"
    return [ActionCommand(name="contracts", help=about, func=_run, args=(version, command, rest))]


def _run(parsed: argparse.Namespace) -> None:
    # Lets connections be read from the metadata database. Airflow's own `connections` command sets it too.
    os.environ.setdefault("_AIRFLOW_PROCESS_CONTEXT", "server")
    warnings.filterwarnings("ignore", "ProvidersManager", module="airflow")  # Airflow's warning to itself
    from airflow_contracts.cli.app import app, main
    from airflow_contracts.cli.context import Setup
    from airflow_contracts.provider.settings import (
        airflow_runtime,
        chosen_environment,
        contract_folders,
        dags_folder,
        store_location,
    )

    if airflow_runtime().expectation_modules:
        sys.path.append(str(dags_folder()))  # as in a task, where a team's module is often found
    if not HAS_DAGS_CLEAR:
        app.command()(clear)
    arguments = ["--version"] if parsed.version else [parsed.contracts_command or "--help", *parsed.output]
    setup = Setup(contract_folders(), airflow_runtime(), store_location, folders_in_bundles, chosen_environment())
    main(arguments, setup, "airflow contracts")


def folders_in_bundles() -> Iterator[Path]:
    """A generator, so that a remote bundle such as Git's is fetched only if the search reaches it."""
    from airflow.dag_processing.bundles.manager import DagBundlesManager

    from airflow_contracts.cli.context import tell
    from airflow_contracts.provider.settings import contract_folders

    for bundle in DagBundlesManager().get_all_dag_bundles():
        try:
            bundle.initialize()
            bundle.refresh()
        except Exception as error:  # noqa: BLE001 - each kind has classes of its own, and may quote a token
            tell(f"The DAG bundle {bundle.name} could not be fetched ({type(error).__name__}), so it is not searched.")
            continue
        yield contract_folders(bundle.path)[0]
        yield bundle.path  # a gate may name its contract by a path


def clear(dag_id: str, run_id: str = "", yes: bool = False) -> None:
    """Clear one run of a DAG, as `airflow dags clear` does from Airflow 3.3 on."""
    from airflow.models.serialized_dag import SerializedDagModel

    from airflow_contracts.base.errors import UsageError
    from airflow_contracts.cli.context import tell

    if not (run_id and yes):
        raise UsageError("Name the run with --run-id, and confirm with --yes.")
    dag = SerializedDagModel.get_dag(dag_id)
    count = 0 if dag is None else dag.clear(run_id=run_id)
    if not count:
        raise UsageError(f'The DAG "{dag_id}" has no run "{run_id}". See `airflow dags list-runs`.')
    tell(f"Cleared {count} task instances.")
