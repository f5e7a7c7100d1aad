"""How a contract's owner was last reached, for pages whose server cannot see ``teams.yaml``."""

from collections.abc import Sequence

from airflow_contracts.store import versioned
from airflow_contracts.store.layout import Store

_CONTACTS = "contacts"


def note_contacts(store: Store, contract: str, owner: str, routes: Sequence[tuple[str, str]]) -> None:
    """Each route is a channel, and an address or a connection's id."""
    noted = {"owner": owner, "routes": list(map(list, routes))}
    versioned.change(store.contract_folder(contract) / _CONTACTS, lambda _: (noted, None))


def noted_contacts(store: Store, contract: str, owner: str) -> list[tuple[str, str]]:
    noted = versioned.latest(store.contract_folder(contract) / _CONTACTS)
    return list(map(tuple, noted["routes"])) if noted.get("owner") == owner else []
