"""Writing MySQL."""

from airflow_contracts.connectors.sql.databases.writing import Writing


class MySqlWriting(Writing):
    pass


ADAPTER = MySqlWriting
