"""``check``: judge a batch."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.specs import Query, Table
from airflow_contracts.cli import context as shared
from airflow_contracts.cli import topics
from airflow_contracts.cli.sources import source_of, topic_of

if TYPE_CHECKING:
    from airflow_contracts.store.batches import StoredBatch


def check(
    context: typer.Context,
    contract: shared.ContractArgument,
    sources: shared.OptionalSources = None,
    store: Annotated[str | None, typer.Option(metavar="DIR", help="Write the rows and the report here.")] = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="The batch's id in the store.")] = None,
    as_of: shared.AsOfOption = None,
    file_format: shared.FormatOption = None,
    sheet: shared.SheetOption = None,
    table: shared.TableOption = None,
    query: shared.QueryOption = None,
    conn_id: shared.ConnectionOption = None,
    table_version: shared.TableVersionOption = None,
    where: shared.WhereOption = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Have the database judge and keep the rows.")] = False,
    work_schema: Annotated[str | None, typer.Option(metavar="NAME", help="Where --in-place makes its tables.")] = None,
    topic: topics.TopicOption = None,
    registry_conn_id: topics.RegistryOption = None,
    avro_schema: topics.AvroSchemaOption = None,
    group: topics.GroupOption = None,
    dead_letter: Annotated[bool, typer.Option("--dead-letter", help="Also send a topic's bad messages on.")] = False,
    max_messages: Annotated[int | None, typer.Option(metavar="N", help="The most to take of a topic.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the result as one web page.")] = None,
    environment: shared.EnvironmentOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Check a batch against its contract. Without --store, nothing is written."""
    from airflow_contracts.cli.terminal import progress_bar
    from airflow_contracts.gate import check as gate

    setup = shared.setup_of(context)
    loaded_contract = setup.deployed(contract, environment)
    topic_spec = topic_of(
        topic,
        conn_id,
        registry_conn_id=registry_conn_id,
        avro_schema=avro_schema,
        group=group,
        dead_letter=dead_letter,
        max_messages=max_messages,
    )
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
    if in_place or work_schema:
        if not isinstance(source, Table | Query):
            raise UsageError("--in-place and --work-schema are for a --table or a --query.")
        if html and not store:
            raise UsageError("With --in-place, --html needs a --store, which keeps track of the work tables.")
        source = replace(source, in_place=in_place, work_schema=work_schema)
    if topic and not store and (html or dead_letter):
        raise UsageError("With a --topic, --html and --dead-letter need a --store, which keeps its offsets.")
    if html and not (html.suffix.lower() in (".html", ".htm") and html.parent.is_dir()):
        raise UsageError(f"--html is {html}. Give a name that ends in .html, in a folder that exists.")
    # The page shows quarantined rows, so without --store they go to a temporary one.
    with TemporaryDirectory() if html and not store else nullcontext(store) as store_path:
        with progress_bar(loaded_contract.name) as progress:
            report = gate.check(
                loaded_contract,
                source,
                store=store_path,
                batch=batch,
                as_of=as_of,
                runtime=replace(setup.runtime, progress=progress),
            )
        if html:
            _write_page(html, setup.batch(contract, report.batch, store_path), contract, store)
    if not store:
        report = replace(report, accepted=None, quarantine=None, held_source=None, gx_result=None)
    shared.finish(report, as_json)


def _write_page(file: Path, stored: "StoredBatch", contract: str, store: str | None) -> None:
    from airflow_contracts.base.secrets import without_secrets
    from airflow_contracts.web.batch import batch_file

    page = batch_file(stored, contract, store and without_secrets(store))
    with shared.write_atomically(file) as out:
        out.write(page.encode(errors="replace"))
