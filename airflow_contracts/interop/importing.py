"""From a file in another format to the text of a contract."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from airflow_contracts.base.errors import ContractError
from airflow_contracts.base.wording import listed, suggestion
from airflow_contracts.contract import Contract, parse_contract
from airflow_contracts.contract.writer import write_contract
from airflow_contracts.interop import asyncapi, datacontract, dbt, gx, jsonschema, odcs, pandera
from airflow_contracts.interop.avro import importer as avro
from airflow_contracts.interop.draft import Draft, Importer

NO_OWNER = "default"
"""The fallback team for alerts."""
_IMPORTERS: tuple[Importer, ...] = (datacontract, odcs, asyncapi, avro, dbt, gx, jsonschema)


@dataclass(frozen=True)
class Imported:
    contract: Contract
    notes: list[str]


def objects_in(document: Any, file: Path) -> Mapping[str, Callable[[], Draft]] | None:
    """The tables, models or messages in a document, or None if no importer recognises it."""
    if file.suffix.lower() == avro.SUFFIX:
        return avro.objects(document, file)
    if not isinstance(document, dict):
        return None
    # A schema may have keywords of its own, such as "columns" or "sources", by which another format is known.
    if {"$schema", "properties"} <= document.keys():
        return jsonschema.objects(document, file)
    if pandera.recognises(document):
        return pandera.objects(document, file)
    if document.keys() & {"columns", "kolom"}:
        return None
    importer = next((importer for importer in _IMPORTERS if importer.recognises(document)), None)
    return importer.objects(document, file) if importer else None


def imported(
    objects: Mapping[str, Callable[[], Draft]], file: Path, name: str | None, owner: str | None = None
) -> Imported:
    if not objects:
        raise ContractError(f"{file}: it describes no table, model or message, so there is nothing to check.")
    if name is None and len(objects) > 1:
        first = next(iter(objects))
        raise ContractError(
            f"{file}: it describes {len(objects)} objects: {listed(list(objects), 25)}. "
            f"Choose one, as in {file.name}#{first}."
        )
    if name is not None and name not in objects:
        raise ContractError(f'{file}: it does not describe "{name}". {suggestion(name, objects)}')
    draft = objects[next(iter(objects)) if name is None else name]()
    if draft.text is not None:
        if owner:
            raise ContractError(f"{file}: it holds a whole contract. Leave out --owner, and edit the owner afterwards.")
        return Imported(parse_contract(draft.text, f"{file}, as imported"), draft.notes)
    document = draft.document
    if not (owner or document.get("owner")):
        draft.notes.append(f'It names no owner, so the team "{NO_OWNER}" is told of trouble. Name one with --owner.')
    document |= {"owner": owner or document.get("owner") or NO_OWNER, "version": document.get("version") or "1.0.0"}
    return Imported(parse_contract(write_contract(document), f"{file}, as imported"), draft.notes)
