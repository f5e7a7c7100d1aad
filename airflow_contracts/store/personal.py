"""Every path that a contract has ever marked as personal, so that its earlier batches are masked too."""

import hashlib
import json
from collections.abc import Iterable

from airflow_contracts.base.report import FORMAT
from airflow_contracts.contract import Contract
from airflow_contracts.store.layout import Store, children, read_json, write_bytes

_PERSONAL = "personal"


def note_personal(store: Store, contract: Contract) -> None:
    if contract.personal:
        data = json.dumps({"format": FORMAT, "paths": sorted(contract.personal)}).encode()
        file = store.contract_folder(contract.name) / _PERSONAL / f"{hashlib.sha256(data).hexdigest()}.json"
        if not read_json(file):
            write_bytes(file, data)


def personal_paths(store: Store, name: str, current: Iterable[Contract] = ()) -> frozenset[str]:
    """``current`` has the contract as it is in its file now, which may not have judged a batch yet."""
    files = children(store.contract_folder(name) / _PERSONAL)
    noted = (stored["paths"] for stored in map(read_json, files) if stored)
    return frozenset().union(*noted, *(contract.personal for contract in current))
