"""``import`` and ``export``: contracts in other tools' formats."""

from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import listed, printable
from airflow_contracts.cli import context as shared

if TYPE_CHECKING:
    from airflow_contracts.contract import Contract
    from airflow_contracts.interop.importing import Imported


class Target(StrEnum):
    GX = "gx"
    ODCS = "odcs"
    JSONSCHEMA = "jsonschema"
    ASYNCAPI = "asyncapi"
    AVRO = "avro"
    DBT = "dbt"
    BACKSTAGE = "backstage"


def import_(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="ODCS, datacontract.yaml, Pandera, JSON Schema, AsyncAPI, Avro, dbt or GX."
        ),
    ],
    name: Annotated[str | None, typer.Option(metavar="OBJECT", help="Which table, model or message.")] = None,
    owner: Annotated[str | None, typer.Option(metavar="TEAM", help="The owner, in place of the file's.")] = None,
    conn_id: Annotated[
        str | None, typer.Option(metavar="ID", help="For dbt: the connection that its relationships use.")
    ] = None,
    schema: Annotated[
        str | None, typer.Option(metavar="NAME", help="For dbt: its target's schema. By default, the connection's.")
    ] = None,
) -> None:
    """Print another format's file as a contract, and list each clause that will not be enforced."""
    from airflow_contracts.interop.contract_files import import_contract
    from airflow_contracts.interop.dbt import Warehouse

    if schema and not conn_id:
        raise UsageError("--schema goes only with --conn-id. Name the connection too.")
    print_imported(import_contract(file, name, owner, Warehouse(conn_id, schema) if conn_id else None))


def print_imported(result: "Imported") -> None:
    from airflow_contracts.contract.rules.unenforced import Unenforced

    shared.print_file(result.contract.text)
    for line in (*result.notes, *(f"Not enforced: {rule.sentence}" for rule in result.contract.rules_of(Unenforced))):
        shared.tell(printable(line))


def export(
    context: typer.Context,
    contract: shared.ContractArgument,
    to: Annotated[Target, typer.Option(help="The format to write.")],
    exact: Annotated[
        bool, typer.Option("--exact", help="For gx: the gate's own suite, with our expectations.")
    ] = False,
    environment: shared.EnvironmentOption = None,
) -> None:
    """Print a contract in another format, and list what that could not carry."""
    loaded = shared.setup_of(context).deployed(contract, environment)
    tell_of_environments(loaded)
    if to == Target.GX:
        return _export_suite(loaded, exact=exact)
    if exact:
        raise UsageError("--exact goes only with --to gx. Leave it out.")
    exported = import_module(f"airflow_contracts.interop.{to}").export(loaded)
    shared.print_file(exported.text)
    for line in exported.lost:
        shared.tell(printable(line))


def tell_of_environments(contract: "Contract") -> None:
    if others := [name for name in contract.environments if name != contract.environment]:
        shared.tell(f"Left out: the overrides for {listed(others, len(others))} (choose one with --environment)")


def _export_suite(contract: "Contract", *, exact: bool) -> None:
    from airflow_contracts.engine.gx.suite import export_suite

    exported = export_suite(contract, exact=exact)
    shared.print_json(exported.suite)
    for heading, reasons in (("Approximated", exported.approximated), ("Left out", exported.left_out)):
        for reason in dict.fromkeys(reasons.values()):
            rules = [rule for rule, rule_reason in reasons.items() if rule_reason == reason]
            shared.tell(printable(f"{heading}: {listed(rules, len(rules))} ({reason})"))
