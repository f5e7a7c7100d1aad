"""Reads the ``quality`` of a whole file, which before 1.1 held another tool's specification."""

import re
from contextlib import suppress

from airflow_contracts.base.errors import ContractError
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.yaml import parse_document
from airflow_contracts.contract.yaml.plain import as_plain
from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.datacontract.definitions import Definitions, by_name
from airflow_contracts.interop.datacontract.quality import add_expectation, read_quality
from airflow_contracts.interop.datacontract.soda import read_check
from airflow_contracts.interop.draft import InexactError
from airflow_contracts.interop.extensions import NO_EQUIVALENT
from airflow_contracts.interop.odcs.table_draft import TableDraft
from airflow_contracts.interop.place import Place

_SODA_HEADING = re.compile(r"""checks for ["']?([^"'\[]+?)["']?( \[.*\])?""")


def embedded(place: Place, definitions: Definitions) -> Place:
    """A specification may be written in place, as text, or in another file."""
    if "$ref" in place:
        return definitions.target(place)
    if isinstance(place.value, str):
        with suppress(ContractError):
            return place.with_value(as_plain(parse_document(str(place.value), str(place.file), "the specification")))
        raise InexactError("it is not valid YAML or JSON")
    return place


def read_file_quality(draft: TableDraft, root: Place, definitions: Definitions) -> None:
    quality = root["quality"]
    if "specification" not in quality:
        read_quality(draft, root, None)
        return
    kind = (quality.text("type") or "").lower()
    try:
        if kind not in ("sodacl", "great-expectations"):
            raise InexactError("it is for another engine")
        sections = embedded(quality["specification"], definitions)
        if not isinstance(sections.value, dict):
            raise InexactError("it does not say which model it is about")
    except InexactError as reason:
        draft.not_enforced("quality", f"quality: {quality.clause(*quality.mapping)}", str(reason))
        return
    for key in quality.keys_except(("type", "specification", "description")):
        draft.not_enforced(f"quality_{key}", f"quality has {quality.clause(key)}", NO_EQUIVALENT)
    _read_sections(draft, sections, kind, set(map(folded, by_name(root, "models"))), definitions)


def _read_sections(draft: TableDraft, sections: Place, kind: str, models: set[str], definitions: Definitions) -> None:
    """Each is about one model."""
    for heading, section in sections.entries().items():
        soda = _SODA_HEADING.fullmatch(heading)
        model = folded(soda[1] if soda else heading)
        is_own = model == folded(draft.document["name"])
        if model in models and not is_own:
            continue
        try:
            if not is_own or bool(soda) != (kind == "sodacl"):
                raise InexactError("it names no model of the file")
            if soda and soda[2]:
                raise InexactError("it judges only the rows of a filter")
            _read_section(draft, embedded(section, definitions), is_soda=bool(soda))
        except InexactError as reason:
            draft.not_enforced("quality", sections.clause(heading), str(reason))


def _read_section(draft: TableDraft, section: Place, *, is_soda: bool) -> None:
    items = section["expectations"] if section.get("expectations") else section
    if not isinstance(items.value, list):
        raise InexactError(NO_EQUIVALENT)
    for item in items.nested():
        if is_soda:
            read_check(draft, item)
            continue
        try:
            add_expectation(draft, item, None)
        except InexactError as reason:
            draft.not_enforced("expectation", on_one_line(item.value), str(reason))
