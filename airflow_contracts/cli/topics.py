"""``skip-lost``, and the options that name a topic."""

from typing import Annotated

import typer

from airflow_contracts.base.specs import Topic
from airflow_contracts.cli import context as shared

TopicOption = Annotated[str | None, typer.Option(metavar="NAME", help="A Kafka topic of --conn-id, in place of files.")]
RegistryOption = Annotated[
    str | None, typer.Option(metavar="ID", help="The topic's schema registry: an Airflow connection, or its URL.")
]
AvroSchemaOption = Annotated[str | None, typer.Option(metavar="FILE", help="For a topic of Avro with no framing.")]
GroupOption = Annotated[str | None, typer.Option(metavar="NAME", help="The topic's group, if it is not the default.")]


def skip_lost(
    context: typer.Context,
    contract: shared.ContractArgument,
    topic: Annotated[str, typer.Option(metavar="NAME", help="The Kafka topic.")],
    conn_id: Annotated[str, typer.Option(metavar="ID", help="An Airflow connection, or kafka://host:port.")],
    by: Annotated[str, typer.Option(metavar="NAME", help="Who decided, for the record.")],
    offsets: Annotated[
        str | None, typer.Option(metavar="P:FIRST-LAST", help="Give up these instead, which cannot be read.")
    ] = None,
    group: GroupOption = None,
    store: shared.StoreOption = None,
) -> None:
    """Give up the messages that a topic deleted before they were judged, so that its batches go on."""
    from airflow_contracts.gate import lost_messages

    setup = shared.setup_of(context)
    source = Topic(topic, conn_id, group=group)
    loaded = setup.contract(contract)
    typer.echo(lost_messages.skip_lost(loaded, source, setup.store(store), by, setup.runtime, offsets))
