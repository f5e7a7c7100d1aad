"""Opens a table by its path or its catalog. Each format is an extra, and is imported only when it is met."""

# ruff: noqa: PLC0415

import glob
from collections.abc import Iterator
from contextlib import contextmanager

from airflow_contracts.base.connecting import IcebergCatalog
from airflow_contracts.base.errors import GateError, MissingSourceError, SourceError, UsageError
from airflow_contracts.base.locations import Location, faults_as
from airflow_contracts.base.specs import File, Files, Table, as_files
from airflow_contracts.connectors.lakehouse.folders import FoundTable, table_of
from airflow_contracts.connectors.snapshot import Request, Snapshot


def open_if_table(source: Files, request: Request) -> Snapshot | None:
    """None if the source is plain files."""
    specs = as_files(source)
    for spec in specs:
        # In a list, a table is found by its files, which spares a look at each item.
        is_worth_a_look = len(specs) == 1 or spec.table_options
        table = table_of(spec, request.runtime.locate) if is_worth_a_look else None
        if table and len(specs) > 1:
            raise UsageError(f"{table.address} is a table, and so a batch of its own. Take it out of the list.")
        if table:
            return _open(table, spec, request)
        if spec.table_options:
            raise _no_table(request.runtime.locate(spec.path, spec.conn_id), spec.table_options[0])
    return None


def _no_table(place: Location, option: str) -> GateError:
    with faults_as(SourceError, f"look for {place}"):
        if not glob.has_magic(place.path) and not place.fs.exists(place.path):
            return MissingSourceError(f"The source {place} does not exist. Check the path, or wait for it.")
    return UsageError(f"{place} is no Delta or Iceberg table, and so takes no {option}. Leave that out.")


def _open(table: FoundTable, spec: File, request: Request) -> Snapshot:
    is_other_format = (spec.format or "parquet").lower() not in ("parquet", table.format.lower())
    for option, is_given in (("format", is_other_format), ("sheet", spec.sheet), ("ready", spec.ready)):
        if is_given:
            raise UsageError(f"The {table.format} table {table.address} takes no {option}. Leave that out.")
    from airflow_contracts.connectors.lakehouse.snapshot import TableSnapshot

    address = table.address + spec.chosen_rows
    with _needing_extra(table.format, table.address):
        if table.format == "Delta":
            from airflow_contracts.connectors.lakehouse.delta import DeltaVersion

            return TableSnapshot(DeltaVersion(table.place, spec.version), address, spec, request)
        from airflow_contracts.connectors.lakehouse.iceberg import version_at

        return TableSnapshot(version_at(table.place, spec.version), address, spec, request)


def open_in_catalog(catalog: IcebergCatalog, spec: object, request: Request) -> Snapshot:
    if not isinstance(spec, Table):
        raise UsageError("An Iceberg catalog runs no queries. Use Table(name, conn_id, where=...), or --table.")
    from airflow_contracts.connectors.lakehouse.snapshot import TableSnapshot

    with _needing_extra("Iceberg", spec.address):
        from airflow_contracts.connectors.lakehouse.iceberg_catalog import version_in

    return TableSnapshot(version_in(catalog, spec, request.runtime.locate), spec.address, spec, request)


@contextmanager
def _needing_extra(table_format: str, address: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise UsageError(
            f"{address} is a table in the {table_format} format, which needs an extra: "
            f'pip install "airflow-contracts[{table_format.lower()}]"'
        ) from None
