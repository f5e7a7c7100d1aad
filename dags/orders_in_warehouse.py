"""Write, audit, publish inside PostgreSQL: only counts and bad rows leave it. It needs the connection `postgres`."""

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG

from airflow_contracts import ContractGateOperator, ContractLoadOperator, QuarantineOperator, Table

DAY = {"day": "{{ dag_run.run_after | ds }}"}

# Stands in for the team's own transformation. One order has a negative total.
WRITE = """
CREATE SCHEMA IF NOT EXISTS staging;
CREATE SCHEMA IF NOT EXISTS audit;
CREATE SCHEMA IF NOT EXISTS sales;
CREATE TABLE IF NOT EXISTS staging.orders
  (order_id text, email text, total bigint, status text, created_at timestamptz);
DELETE FROM staging.orders WHERE CAST(created_at AT TIME ZONE 'UTC' AS date) = '{{ dag_run.run_after | ds }}';
INSERT INTO staging.orders
SELECT 'ORD-{{ dag_run.run_after | ds_nodash }}' || n, 'customer' || n || '@example.com',
       CASE WHEN n = 7 THEN -5000 ELSE n * 12500 END, 'paid', '{{ dag_run.run_after | ts }}'
FROM generate_series(1, 100) AS n;
"""
OF_THE_DAY = "CAST(created_at AS date) = :day"

with DAG("orders_in_warehouse", doc_md=__doc__):
    write = SQLExecuteQueryOperator(task_id="write", conn_id="postgres", sql=WRITE)
    staged = Table("staging.orders", "postgres", where=OF_THE_DAY, parameters=DAY, in_place=True, work_schema="audit")
    audit = ContractGateOperator(task_id="audit", contract="daily_orders", source=staged)
    publish = ContractLoadOperator(
        task_id="publish",
        report=audit.output,
        conn_id="postgres",
        table="sales.orders",
        replace_where=OF_THE_DAY,
        parameters=DAY,
    )
    write >> audit >> [publish, QuarantineOperator(task_id="quarantine")]
