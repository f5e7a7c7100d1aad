"""``export``: a contract in another tool's format."""

from enum import StrEnum
from typing import Annotated

import typer

from airflow_contracts.cli import context as shared


class Target(StrEnum):
    GX = "gx"


def export(
    context: typer.Context,
    contract: shared.ContractArgument,
    to: Annotated[Target, typer.Option(help="The format to write.")],
) -> None:
    """Print a contract as a Great Expectations suite, and list what stock GX can only approximate."""
    loaded = shared.surroundings(context).contract(contract)

    from airflow_contracts.engine.suite import export_suite
    from airflow_contracts.wording import listed, printable

    exported = export_suite(loaded)
    shared.print_json(exported.suite)
    for heading, reasons in (("Approximated", exported.approximated), ("Left out", exported.left_out)):
        for reason in dict.fromkeys(reasons.values()):
            rules = [rule for rule, own in reasons.items() if own == reason]
            shared.tell(printable(f"{heading}: {listed(rules, len(rules))} ({reason})"))
