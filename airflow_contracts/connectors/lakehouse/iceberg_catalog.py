"""Asks a catalog for an Iceberg table, and for the credentials to its files."""

import re
from collections.abc import Mapping
from contextvars import ContextVar
from urllib.parse import urlparse

from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.io.fsspec import FsspecFileIO
from pyiceberg.table import Table as IcebergTable

from airflow_contracts.base.connecting import IcebergCatalog
from airflow_contracts.base.errors import GateError, MissingSourceError, SourceError, UsageError
from airflow_contracts.base.locations import Location, Locator, faults_as
from airflow_contracts.base.secrets import without_secrets
from airflow_contracts.base.specs import Table
from airflow_contracts.connectors.lakehouse.iceberg import IcebergVersion, ReadOnlyFiles

_SECRET = re.compile(r"credential|secret|token|password|key$")
_STORAGE_LOGINS = {
    ("s3", "s3a", "s3n"): r"(s3|client)\.(access-key-id|profile-name)|s3\.(signer|anonymous)",
    ("gs", "gcs"): r"gcs\.oauth2\.token",
    ("abfs", "abfss", "wasb", "wasbs"): r"adls\.(account-key|sas-token.*|connection-string|client-secret|token)",
}
"""The properties by which a catalog opens each kind of storage."""
_ASKED: ContextVar[tuple[IcebergCatalog, Locator]] = ContextVar("catalog")
"""For MetadataFiles, which pyiceberg makes by its name."""


class MetadataFiles(ReadOnlyFiles):
    """Most catalogs only point to a metadata file, which pyiceberg would open with the machine's credentials."""

    def locate(self, uri: str) -> Location:
        return _locate(uri, self.properties, *_ASKED.get())


def version_in(catalog: IcebergCatalog, spec: Table, locate: Locator) -> IcebergVersion:
    table = load_table(catalog, spec, locate)
    with faults_as(SourceError, f"read {spec.address}"):
        folder = _locate(table.location(), table.io.properties, catalog, locate)
        return IcebergVersion(table.metadata, folder, spec.version)


def load_table(catalog: IcebergCatalog, spec: Table, locate: Locator) -> IcebergTable:
    if "." not in spec.name:
        raise UsageError(f'The Iceberg table "{spec.name}" has no namespace. Write it as namespace.table.')
    read_only = {"py-io-impl": f"{__name__}.{MetadataFiles.__name__}", "init_catalog_tables": "false"}
    asked = _ASKED.set((catalog, locate))
    try:
        with load_catalog(catalog.name, **{**catalog.properties, **read_only}) as opened:
            return opened.load_table(spec.name)
    except GateError:
        raise
    except (NoSuchTableError, NoSuchNamespaceError):
        raise MissingSourceError(f"The table {spec.address} does not exist. Check its name, or wait for it.") from None
    except Exception as error:  # noqa: BLE001 - each catalog has classes of its own, and may quote what it was sent
        message = without_secrets(str(error))
        for key, value in catalog.properties.items():
            if _SECRET.search(key) and (secret := value.rpartition(":")[2]):
                message = message.replace(secret, "***")
        raise SourceError(f"Could not find {spec.address}: {message or type(error).__name__}") from None
    finally:
        _ASKED.reset(asked)


def _locate(url: str, properties: Mapping[str, str], catalog: IcebergCatalog, locate: Locator) -> Location:
    address = urlparse(url)
    if address.scheme in ("", "file"):
        return locate(re.sub(r"^file:/+", "/", url), None)
    if catalog.storage_conn_id:
        return locate(url, catalog.storage_conn_id)
    logins = [login for schemes, login in _STORAGE_LOGINS.items() if address.scheme in schemes]
    if any(re.fullmatch(login, key) for login in logins for key in properties) or catalog.may_use_environment:
        fs = FsspecFileIO(dict(properties)).get_fs(address.scheme)
        return Location(fs, fs._strip_protocol(re.sub(r"^s3n:", "s3:", url)))
    raise UsageError(
        f'The catalog "{catalog.name}" gives no credentials for {without_secrets(url)}. '
        'Name the connection that opens it in the extra of the catalog\'s own: {"storage_conn_id": "..."}.'
    )
