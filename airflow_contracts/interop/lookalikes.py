"""Finds the files that look like contracts and were not read, and says why."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import printable
from airflow_contracts.contract.keys import CONTRACT_KEYS
from airflow_contracts.contract.sharing.files import extended_by
from airflow_contracts.contract.yaml.folders import DOCUMENT_SUFFIXES, text_of, visible_files
from airflow_contracts.contract.yaml.parse import MAX_BYTES
from airflow_contracts.contract.yaml.plain import read_plain
from airflow_contracts.interop.jsonschema import is_fragment
from airflow_contracts.interop.warehouse_types import contract_type

_BY_SUFFIX = {".proto": "Protocol Buffers", ".xsd": "an XML Schema", ".avdl": "Avro IDL", ".thrift": "Thrift"}
_BY_KEY = {
    "openapi": "OpenAPI",
    "swagger": "OpenAPI",
    "tableSchema": "CSV on the Web",
    "data_vars": "a Pandera schema for xarray",
}
_SECOND_SUFFIX = re.compile(r"(?i)\.(ya?ml|json|avsc)(\.\w+|~| +)$")
_COPIES_AND_DATA = re.compile(r"(?i)(~|\.(bak|orig|old|swp|tmp|gz|bz2|zst|xz|zip|crc|md5|sha256))$")
_SIGNS = re.compile(
    r"""(?m)^(columns|kolom|dataContractSpecification|schema_type|apiVersion|asyncapi|models|needs) *:"""
    r"""|"(\$schema|properties|columns|expectations|fields|apiVersion|asyncapi|dataContractSpecification)" *:"""
)
_REFERRED = re.compile(r"""\$ref["']? *:\s*["']?([^"'#\s,}]+)""")
_OUR_KEYS = [spelling for key in CONTRACT_KEYS for spelling in key.spellings]
_TYPES = {"type", "tipe", "use"}


@dataclass(frozen=True)
class Unread:
    file: Path
    reason: str
    is_mistake: bool = False
    """Whether it was plainly meant to be read, unlike a file that is kept for another tool."""

    def __str__(self) -> str:
        return printable(f"{self.file}: not read: {self.reason}")


def unread_in(folder: Path, read: Collection[Path]) -> list[Unread]:
    """Among the visible files in a folder and below it, other than those that were read or that a file refers to."""
    visible = visible_files(folder)
    known = {path.resolve() for path in read}
    unread = [one for path in visible if path.resolve() not in known and (one := lookalike(path))]
    referring = [path for path in visible if path.suffix.lower() in DOCUMENT_SUFFIXES] if unread else []
    referred = {target for path in referring for target in _referred_to(path)}
    return [one for one in unread if one.file.name not in referred]


def lookalike(file: Path) -> Unread | None:
    """For a file that a folder's listing passed over. None if it does not look like a contract."""
    suffix = file.suffix.lower()
    if suffix in _BY_SUFFIX:
        return _other_format(file, _BY_SUFFIX[suffix])
    if suffix not in DOCUMENT_SUFFIXES:
        return _misnamed(file)
    try:
        document = read_plain(file)
    except ContractError as error:
        return _broken(file, error)
    if _are_named_types(document) and all(_is_bigquery_type(item.get("type")) for item in document):
        return _other_format(file, "a BigQuery schema")
    if not isinstance(document, dict):
        return None
    if name := _format_of(document):
        return _other_format(file, name)
    return _nearly_ours(file, document) or _without_a_table(file, document)


def _other_format(file: Path, name: str) -> Unread:
    return Unread(file, f"it looks like {name}, which is not a format that we read. Draft a contract with init.")


def _misnamed(file: Path) -> Unread | None:
    is_near = _SECOND_SUFFIX.search(file.name) or file.suffix.lower() in (".yam", ".yal", ".ymal", ".yamll", ".jsn")
    if not is_near or _COPIES_AND_DATA.search(file.name) or not _SIGNS.search(text_of(file)):
        return None
    reason = "its name does not end in .yaml, .yml, .json or .avsc. Rename it."
    return Unread(file, reason, is_mistake=file.suffix.lower() not in (".j2", ".jinja", ".tpl", ".example", ".sample"))


def _broken(file: Path, error: ContractError) -> Unread | None:
    """JSON Lines, and a file that is too large to be a contract, are data."""
    text = text_of(file)
    if not text.strip() or file.stat().st_size > MAX_BYTES or re.match(r"\s*\{.*\}\s*\n\s*\{", text):
        return None
    problem = error.problems[0].removeprefix(f"{file}:")
    return Unread(file, f"line {problem}", is_mistake=bool(_SIGNS.search(text)))


def _format_of(document: Mapping[str, Any]) -> str | None:
    if name := next((name for key, name in _BY_KEY.items() if key in document), None):
        return name
    if any(key.startswith(("checks for ", "for each dataset")) for key in document):
        return "Soda's checks"
    if "dataset" in document and isinstance(document.get("columns"), list):
        return "a contract of Soda's"
    resources = document.get("resources")
    if isinstance(resources, list) and any(isinstance(one, dict) and "schema" in one for one in resources):
        return "a Frictionless data package"
    schema = document["schema"] if isinstance(document.get("schema"), dict) else document
    if _are_named_types(schema.get("fields")):
        return "a Spark schema" if schema.get("type") == "struct" else "a Frictionless table schema"
    return None


def _are_named_types(items: Any) -> bool:
    if not isinstance(items, list) or not all(isinstance(item, dict) and "name" in item for item in items):
        return False
    return any("type" in item for item in items)


def _is_bigquery_type(name: Any) -> bool:
    return isinstance(name, str) and name.isupper() and contract_type(name.lower()) is not None


def _nearly_ours(file: Path, document: Mapping[str, Any]) -> Unread | None:
    described = [key for key, value in document.items() if _describes_columns(value)]
    if file.suffix.lower() == ".json" and {"columns", "kolom"} & {*described}:
        return Unread(file, "in a folder, a contract of ours is read only from YAML. Rename it to .yaml.", True)
    if {"columns", "kolom"} & {*described} or {"columns", "owner"} <= document.keys():
        return Unread(file, 'it has columns but no "name", and no contract here extends it.')
    meant = {key: get_close_matches(key.lower(), _OUR_KEYS, n=1, cutoff=0.7) for key in document}
    ours = {match for matches in meant.values() for match in matches}
    is_named = bool(ours & {"name", "nama"})
    for key, matches in meant.items():
        if matches in (["columns"], ["kolom"]) and key not in matches and (key in described or is_named):
            return Unread(file, f'it has no "{matches[0]}". Did you mean that by "{key}"?', is_mistake=True)
    if is_named and ours & {"version", "versi", "owner", "pemilik"} and (others := {*described} - {"types", "vars"}):
        return Unread(file, f'it has no "columns". Did you mean that by "{min(others)}"?', is_mistake=True)
    return None


def _describes_columns(value: Any) -> bool:
    if not isinstance(value, dict) or not value:
        return False
    return all(isinstance(column, dict) and column.keys() & _TYPES for column in value.values())


def _without_a_table(file: Path, document: Mapping[str, Any]) -> Unread | None:
    if "dataContractSpecification" in document or document.get("kind") == "DataContract" or "asyncapi" in document:
        return Unread(file, "it describes no table, model or message, so there is nothing to check.")
    models = document.get("models")
    has_fields = isinstance(models, dict) and any(isinstance(one, dict) and "fields" in one for one in models.values())
    if has_fields or "datacontract" in file.name.lower().split("."):
        return Unread(file, 'it has no "dataContractSpecification". Add that, with its version, such as 1.1.0.', True)
    # Data often has "items" too, as a list.
    if is_fragment(document) and not isinstance(document.get("items"), list):
        return Unread(file, 'it looks like a part of a JSON Schema, and no file refers to it. Add "$schema" to use it.')
    return None


def _referred_to(file: Path) -> set[str]:
    """Only names, since a reference may go by an ``$id`` and not by a path."""
    names = {unquote(address).rpartition("/")[2] for address in _REFERRED.findall(text_of(file))}
    return names | {base.name for base in extended_by(file)}
