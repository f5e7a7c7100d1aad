"""The stored record of where a batch's rows are to go, and where they have gone."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias
from urllib.parse import unquote_plus
from uuid import UUID

from pydantic import TypeAdapter

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.secrets import connection_name

if TYPE_CHECKING:
    from sqlalchemy import URL

Followers: TypeAlias = Literal["own task", "loader", "both", "by hand"]

WITHHELD = "***"
"""Stands in for a secret, as it does in SQLAlchemy's URLs."""
_LOADS_KEPT = 20
_SETTING = re.compile(r"(?<=[?&])([^=&]*)=[^&]*")
_HARMLESS_SETTINGS = frozenset(
    "application_name charset connect_timeout dbname driver host mode options port role schema service sslmode "
    "sslrootcert timeout unix_socket uri user warehouse".split()
)


@dataclass(frozen=True)
class Partition:
    """The rows of a table that a batch replaces."""

    where: str
    parameters: dict[str, Any] = field(default_factory=dict, repr=False)
    """They may be personal, so nothing shows them."""

    @classmethod
    def of(cls, where: str | None, parameters: Mapping[str, Any] | None) -> Self | None:
        """The parameters become what JSON makes of them, so that a later load from the store sends the same."""
        if where is None and parameters:
            raise UsageError("There are parameters and no replace_where. Add the condition, or remove them.")
        if where is None:
            return None
        try:
            return cls(where, json.loads(json.dumps(dict(parameters or {}), default=_as_text, allow_nan=False)))
        except (TypeError, ValueError):
            raise UsageError("parameters must map names to texts, numbers, dates, times or lists of them.") from None

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)


def _as_text(value: object) -> str:
    if not isinstance(value, date | time | Decimal | UUID):
        raise TypeError
    return str(value)


@dataclass(frozen=True)
class Destination:
    conn_id: str
    table: str
    upsert: bool = False
    fixed: bool = False
    """True if the gate sends every batch here. False if a template chose the table for this batch."""
    partition: Partition | None = None
    manage_schema: bool = True

    @classmethod
    def of(cls, conn_id: str, table: str, **options: Any) -> Self:
        """Where the connection is a URL, whatever in it may be secret is withheld."""
        return cls(_without_secrets(conn_id) if "://" in conn_id else conn_id, table, **options)

    @property
    def place(self) -> tuple[str, str]:
        """The connection and the table. Two destinations with the same place are the same table."""
        return self.conn_id.replace(f":{WITHHELD}@", "@"), self.table

    def __str__(self) -> str:
        return f"{connection_name(self.conn_id)}/{self.table}"


def _without_secrets(text: str) -> str:
    import sqlalchemy as sa  # noqa: PLC0415 - slow to import, and a connection's id does not need it

    try:
        url = sa.make_url(text)
    except (ValueError, sa.exc.ArgumentError):
        url = None
    if url is None or _is_misread(url):
        return f"{text.partition('://')[0]}://?url={WITHHELD}"
    is_file = url.get_backend_name() == "sqlite" and url.database and not url.database.startswith((":", "file:"))
    if is_file:
        url = url.set(database=os.path.abspath(str(url.database)))
    return _SETTING.sub(_setting_as_stored, str(url))


def _setting_as_stored(setting: re.Match[str]) -> str:
    """Withhold a URL's setting unless both its name and its value look harmless.

    Even a harmless setting can carry a whole connection string.
    """
    is_harmless = setting[1] in _HARMLESS_SETTINGS and not re.search(
        r"(?i)pwd|pass|secret|token|[;@]", unquote_plus(setting[0])
    )
    return setting[0] if is_harmless else f"{setting[1]}={WITHHELD}"


def _is_misread(url: "URL") -> bool:
    """Where a secret has an @ that is not escaped, the rest of it is taken for the host."""
    return bool(url.host) and bool("@" in f"{url.host}{url.database}" or _SETTING.search(url.password or ""))


@dataclass(frozen=True)
class Load:
    """One committed load."""

    destination: Destination
    at: datetime
    reports: list[str]
    """The attempt ids of the steps whose rows were in the table after this load."""
    written: int
    removed: int = 0
    notes: list[str] = field(default_factory=list)
    """What it removed or left alone, and why."""
    task: str | None = None
    is_copy: bool = False
    """A copy delivers nothing, and is not kept up to date."""


@dataclass(frozen=True)
class Handover:
    """Rows that a task gave to the tasks after it, or that a person has delivered by other means."""

    to: str
    at: datetime
    reports: list[str]
    followers: Followers

    @property
    def reached_own_task(self) -> bool:
        return self.followers != "loader"

    @property
    def bypassed_loader(self) -> bool:
        """Such rows may be in a table without our marks."""
        return self.followers in ("own task", "by hand")


@dataclass
class Deliveries:
    routes: dict[str, Destination | None] = field(default_factory=dict)
    """Each loader's table, by ``dag/task``. None while only the running loader can know it."""
    has_loader: bool = False
    has_own_task: bool = False
    """What follows the gate: our loader, a task of the team's own, or both."""
    has_own_outlets: bool = False
    """Whether the gate's consumers wait for assets that only its own DAG's tasks name."""
    loads: list[Load] = field(default_factory=list)
    handovers: list[Handover] = field(default_factory=list)
    late_rows_from: list[str] = field(default_factory=list)
    """The earlier batches of a topic whose late rows went on with this one's."""
    gave_late_rows: bool = False
    being_replaced: str | None = None
    """The attempt of the last check that a new one has begun to replace. No later run takes its rows."""

    def add_load(self, load: Load) -> None:
        same_table = [earlier for earlier in self.loads if earlier.destination.place == load.destination.place]
        dropped = [*same_table[: 1 - _LOADS_KEPT], load]
        self.loads = [*(earlier for earlier in self.loads if earlier not in dropped), load]


STORED_DELIVERIES = TypeAdapter(Deliveries)
