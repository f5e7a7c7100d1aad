"""``airflow contracts ...``: the same commands, with Airflow's settings and connections."""

import argparse
import os

from airflow.cli.cli_config import ActionCommand, Arg, CLICommand


def commands() -> list[CLICommand]:
    command = Arg(("contracts_command",), metavar="COMMAND", nargs="?", help="Leave it out to list the commands")
    # Airflow logs to standard output, unless a command has an argument called "output".
    rest = Arg(("output",), metavar="...", nargs=argparse.REMAINDER, help="See COMMAND --help")
    return [ActionCommand(name="contracts", help="Check data against its contracts", func=_run, args=(command, rest))]


def _run(parsed: argparse.Namespace) -> None:
    # Without this, as Airflow's own `connections` command sets it, the metadata database's connections are not seen.
    os.environ.setdefault("_AIRFLOW_PROCESS_CONTEXT", "server")
    from airflow_contracts.cli.app import main
    from airflow_contracts.cli.context import Surroundings
    from airflow_contracts.provider.connections import connect, locate
    from airflow_contracts.provider.settings import contract_folders, store_location

    arguments = [parsed.contracts_command or "--help", *parsed.output]
    main(arguments, Surroundings(contract_folders(), locate, store_location, connect), "airflow contracts")
