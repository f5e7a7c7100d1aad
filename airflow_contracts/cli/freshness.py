"""``freshness``: look once, as the sensor does."""

from typing import Annotated

import typer

from airflow_contracts.cli import context as shared
from airflow_contracts.cli import topics
from airflow_contracts.cli.sources import source_of, topic_of


def freshness(
    context: typer.Context,
    contract: shared.ContractArgument,
    sources: shared.OptionalSources = None,
    as_of: shared.AsOfOption = None,
    file_format: shared.FormatOption = None,
    sheet: shared.SheetOption = None,
    table: shared.TableOption = None,
    query: shared.QueryOption = None,
    conn_id: shared.ConnectionOption = None,
    table_version: shared.TableVersionOption = None,
    where: shared.WhereOption = None,
    topic: topics.TopicOption = None,
    registry_conn_id: topics.RegistryOption = None,
    avro_schema: topics.AvroSchemaOption = None,
    group: topics.GroupOption = None,
    store: Annotated[str | None, typer.Option(metavar="DIR", help="The store, for a topic's lag.")] = None,
    environment: shared.EnvironmentOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Tell whether a source is as fresh as its contract promises. One that does not exist is stale."""
    from airflow_contracts.base.clock import judging_time
    from airflow_contracts.cli.terminal import print_heading
    from airflow_contracts.gate.freshness import look

    setup = shared.setup_of(context)
    loaded = setup.deployed(contract, environment)
    time = judging_time(as_of, loaded.timezone)
    topic_spec = topic_of(topic, conn_id, registry_conn_id=registry_conn_id, avro_schema=avro_schema, group=group)
    source = source_of(
        sources,
        conn_id,
        table=table,
        query=query,
        file_format=file_format,
        sheet=sheet,
        version=table_version,
        where=where,
        topic=topic_spec,
    )
    reading = look(
        loaded,
        source,
        time,
        runtime=setup.runtime,
        store=setup.store(store) if topic and (store or setup.default_store) else None,
    )
    if as_json:
        identity = {
            "contract": loaded.name,
            "version": loaded.version,
            "environment": loaded.environment,
            "owner": loaded.owner,
            "as_of": time.isoformat(),
        }
        shared.print_json(identity | {"fresh": reading.fresh, "state": reading.state, "message": reading.message})
    else:
        print_heading(
            reading.state,
            loaded.name,
            loaded.version,
            loaded.owner,
            f"{reading.message}.",
            environment=loaded.environment,
        )
    raise typer.Exit(0 if reading.fresh else shared.FAILED)
