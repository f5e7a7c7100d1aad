"""The kinds of rule. The loader and the JSON Schema derive from these two tuples."""

from airflow_contracts.rules.allowed import Allowed
from airflow_contracts.rules.base import ColumnRule, ContractRule
from airflow_contracts.rules.bounds import ItemCount, Length, Range
from airflow_contracts.rules.check import Check
from airflow_contracts.rules.expectation import NamedExpectation
from airflow_contracts.rules.freshness import Freshness
from airflow_contracts.rules.keys import PrimaryKey, Unique
from airflow_contracts.rules.patterns import Format, Pattern
from airflow_contracts.rules.references import References
from airflow_contracts.rules.required import Required
from airflow_contracts.rules.row_count import RowCount
from airflow_contracts.rules.unenforced import Unenforced

COLUMN_RULES: tuple[type[ColumnRule], ...] = (
    Required,
    Unique,
    Range,
    Length,
    ItemCount,
    Allowed,
    Pattern,
    Format,
    References,
)
CONTRACT_RULES: tuple[type[ContractRule], ...] = (RowCount, Freshness, PrimaryKey, Check, NamedExpectation, Unenforced)
