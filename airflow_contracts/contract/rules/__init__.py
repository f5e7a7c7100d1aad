"""The kinds of rule. The loader and the JSON Schema derive from these two tuples."""

from airflow_contracts.contract.rules.allowed import Allowed
from airflow_contracts.contract.rules.base import ColumnRule, ContractRule
from airflow_contracts.contract.rules.bounds import ItemCount, Length, Range
from airflow_contracts.contract.rules.check import Check
from airflow_contracts.contract.rules.expectation import NamedExpectation
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.rules.keys import PrimaryKey, Unique
from airflow_contracts.contract.rules.patterns import Format, Pattern
from airflow_contracts.contract.rules.references import References
from airflow_contracts.contract.rules.required import Required
from airflow_contracts.contract.rules.row_count import RowCount
from airflow_contracts.contract.rules.unenforced import Unenforced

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
