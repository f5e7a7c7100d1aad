"""A contract as a Backstage API entity, whose definition is the AsyncAPI export."""

import re
from textwrap import indent

from airflow_contracts.contract import Contract
from airflow_contracts.contract.yaml.write import as_yaml
from airflow_contracts.interop import asyncapi
from airflow_contracts.interop.draft import Exported
from airflow_contracts.interop.jsonschema.exporter import without_none

_NAME_CHARACTERS = 63


def export(contract: Contract) -> Exported:
    definition = asyncapi.export(contract, carried_elsewhere=("runbook", "deprecated", "tags"))
    name = _entity_name(contract.name)
    owner = _entity_name(contract.owner)
    tags = {tag: _tag(tag) for tag in contract.tags}
    metadata = {
        "name": name,
        "title": contract.name,
        "description": contract.description,
        "tags": list(dict.fromkeys(["data-contract", *(["pii"] if contract.has_pii else []), *tags.values()])),
        "links": [{"url": contract.runbook, "title": "Runbook"}] if contract.runbook else None,
    }
    spec = {"type": "asyncapi", "lifecycle": "deprecated" if contract.deprecated else "production", "owner": owner}
    entity = as_yaml(
        {"apiVersion": "backstage.io/v1alpha1", "kind": "API", "metadata": without_none(metadata), "spec": spec}
    )
    lost = [
        f'Approximated: "{ours}" becomes "{theirs}" (Backstage limits the characters of a name)'
        for ours, theirs in ((contract.name, name), (contract.owner, owner), *tags.items())
        if ours != theirs
    ]
    if contract.deprecated:
        lost.append("Approximated: deprecated (a lifecycle has no sunset or note)")
    # As a block, the definition stays readable in a review.
    return Exported(f"{entity}  definition: |\n{indent(definition.text, '    ')}", definition.lost + lost)


def _tag(tag: str) -> str:
    return re.sub(r"[^a-z0-9:+#]+", "-", tag.lower())[:_NAME_CHARACTERS].strip("-") or "unnamed"


def _entity_name(name: str) -> str:
    joined = re.sub(r"[^A-Za-z0-9]{2,}|[^A-Za-z0-9._-]", "-", name).strip("._-")
    return joined[:_NAME_CHARACTERS].rstrip("._-") or "unnamed"
