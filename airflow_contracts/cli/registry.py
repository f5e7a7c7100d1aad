"""``registry``: a contract and its subject in a schema registry."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import printable
from airflow_contracts.cli import context as shared

if TYPE_CHECKING:
    from airflow_contracts.authoring.registry.schemas import Proposal
    from airflow_contracts.connectors.kafka.registry import Kind, SchemaRegistry, SubjectVersion

app = typer.Typer(help="Check, push and pull a subject's schema.", no_args_is_help=True)


class Format(StrEnum):
    JSONSCHEMA = "jsonschema"
    AVRO = "avro"


_KINDS: "dict[Format | None, Kind]" = {Format.JSONSCHEMA: "JSON", Format.AVRO: "AVRO"}

SubjectArgument = Annotated[str, typer.Argument(metavar="SUBJECT", help="For a topic's values, usually TOPIC-value.")]
RegistryOption = Annotated[
    str,
    typer.Option(
        metavar="ID", envvar="SCHEMA_REGISTRY_URL", help="The registry's URL, or its Airflow HTTP connection."
    ),
]
AsOption = Annotated[Format | None, typer.Option("--as", help="By default, the subject's format, or else jsonschema.")]


@app.command()
def check(
    context: typer.Context,
    contract: shared.ContractArgument,
    subject: SubjectArgument,
    conn_id: RegistryOption,
    schema_format: AsOption = None,
    environment: shared.EnvironmentOption = None,
) -> None:
    """Ask whether the subject would take the contract's schema. Exits 1 if it would not."""
    from airflow_contracts.authoring.registry.disagreement import explanation
    from airflow_contracts.authoring.registry.schemas import proposal_for

    loaded = shared.setup_of(context).deployed(contract, environment)
    registry = _open(context, conn_id)
    latest = registry.version(subject)
    proposal = proposal_for(loaded, subject, latest, _KINDS.get(schema_format))
    if latest is None:
        return _print(f'The subject "{subject}" does not exist yet, so a push would create it.')
    if objections := registry.objections(subject, proposal.kind, proposal.text):
        _refuse(subject, latest, proposal, objections)
    _print(
        f'The subject "{subject}" would take it, after version {latest.number}.',
        *explanation(subject, latest, proposal, is_refused=False),
    )


@app.command()
def push(
    context: typer.Context,
    contract: shared.ContractArgument,
    subject: SubjectArgument,
    conn_id: RegistryOption,
    schema_format: AsOption = None,
    environment: shared.EnvironmentOption = None,
) -> None:
    """Register the contract's schema, and list what that could not carry. Exits 1 if it is incompatible."""
    from airflow_contracts.authoring.registry.schemas import proposal_for
    from airflow_contracts.cli.exchange import tell_of_environments
    from airflow_contracts.connectors.kafka.registry import IncompatibleSchemaError

    loaded = shared.setup_of(context).deployed(contract, environment)
    registry = _open(context, conn_id)
    latest = registry.version(subject)
    proposal = proposal_for(loaded, subject, latest, _KINDS.get(schema_format))
    try:
        schema_id = registry.register(subject, proposal.kind, proposal.text)
    except IncompatibleSchemaError as error:
        _refuse(subject, latest, proposal, [str(error)])
    _print(f'The subject "{subject}" has it, as the schema with the id {schema_id}.')
    tell_of_environments(loaded)
    for line in proposal.lost:
        shared.tell(printable(line))


@app.command()
def pull(
    context: typer.Context,
    subject: SubjectArgument,
    conn_id: RegistryOption,
    version: Annotated[int | None, typer.Option(metavar="N", min=1, help="By default, the latest.")] = None,
    name: Annotated[str | None, typer.Option(metavar="OBJECT", help="Which record, if it has several.")] = None,
    owner: Annotated[str | None, typer.Option(metavar="TEAM", help="The owner, in place of the schema's.")] = None,
) -> None:
    """Print a subject's schema as a contract, and list each clause that will not be enforced."""
    from airflow_contracts.authoring.registry.schemas import drafted
    from airflow_contracts.cli.exchange import print_imported

    found = _open(context, conn_id).version(subject, version)
    if found is None:
        missing = f"version {version} of the subject" if version else "subject"
        raise UsageError(f'The registry has no {missing} "{subject}". A topic\'s is usually named TOPIC-value.')
    print_imported(drafted(subject, found, name, owner))


def _open(context: typer.Context, conn_id: str) -> "SchemaRegistry":
    from airflow_contracts.connectors.kafka.registry import SchemaRegistry

    return SchemaRegistry.open(conn_id, shared.setup_of(context).runtime)


def _refuse(subject: str, latest: "SubjectVersion | None", proposal: "Proposal", reasons: list[str]) -> NoReturn:
    from airflow_contracts.authoring.registry.disagreement import explanation

    _print(f'The subject "{subject}" does not take it. The registry says:', *(f"  {reason}" for reason in reasons))
    if latest:
        _print(*explanation(subject, latest, proposal, is_refused=True))
    raise typer.Exit(shared.FAILED)


def _print(*lines: str) -> None:
    shared.print_file("".join(f"{printable(line)}\n" for line in lines))
