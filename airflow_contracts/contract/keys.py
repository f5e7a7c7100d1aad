"""The keys at the top of a contract."""

from typing import get_args

from airflow_contracts.contract.columns import COLUMN
from airflow_contracts.contract.deprecation import DEPRECATED
from airflow_contracts.contract.dialect import CSV_KEYS, JSON_KEYS
from airflow_contracts.contract.rules import CONTRACT_RULES
from airflow_contracts.contract.rules.structure import ExtraPolicy
from airflow_contracts.contract.tolerance import TOLERANCE
from airflow_contracts.contract.yaml import TEXT, Key, list_of, map_of, object_of

POLICIES: tuple[ExtraPolicy, ...] = get_args(ExtraPolicy)
_NAMES = {"anyOf": [TEXT, list_of(TEXT)]}
_ENVIRONMENT = {"$ref": "#/definitions/environment"}
CONTRACT_KEYS = (
    Key("extends", _NAMES, "The shared files whose keys and columns to start from."),
    Key("name", TEXT, "It names the data, such as daily_orders.", indonesian="nama", needed=True),
    Key("version", {"type": ["string", "number"]}, "It is a version such as 1.0.0.", indonesian="versi", needed=True),
    Key("owner", TEXT, "It is the team that produces the data.", indonesian="pemilik", needed=True),
    Key("consumers", _NAMES, "The teams that use the data.", indonesian="konsumen"),
    Key("description", TEXT, "What the data is.", indonesian="deskripsi"),
    Key("tags", _NAMES, "Words to find it by, such as finance."),
    Key("meta", {"type": "object"}, "Your own notes, by name. Nothing acts on them."),
    DEPRECATED,
    Key("runbook", TEXT, "The web address of what on-call should do. Alerts link to it."),
    TOLERANCE,
    Key("retention", TEXT, "How long a purge leaves stored rows, such as 90d (default 30d)."),
    Key("timezone", TEXT, "The zone of times that carry no offset (default UTC)."),
    Key("extra_columns", {"enum": list(POLICIES)}, "What to do with columns that the contract lacks."),
    Key("types", map_of(COLUMN), "Descriptions of columns, by name, for columns to use."),
    Key("columns", map_of(COLUMN), "It gives each column's type.", indonesian="kolom", needed=True),
    *(key for rule in CONTRACT_RULES for key in rule.keys),
    Key("warn", _NAMES, "The ids of the rules that only warn."),
    Key("csv", object_of(CSV_KEYS), "How delimited text is written."),
    Key("json", object_of(JSON_KEYS), "How JSON is written."),
    Key("environments", map_of(_ENVIRONMENT), "What differs in each environment, such as dev: {tolerance: 20%}."),
)
SHARING_KEYS = frozenset(("extends", "types", "environments"))
"""A contract that has none of these stands alone."""
_ABOUT_STRICTNESS = {"tolerance", "retention", "extra_columns", "columns", "warn"}
_OF_RULES = {key.name for rule in CONTRACT_RULES for key in rule.keys} - {"primary_key", "not_enforced"}
ENVIRONMENT_KEYS = tuple(key for key in CONTRACT_KEYS if key.name in _ABOUT_STRICTNESS | _OF_RULES)
