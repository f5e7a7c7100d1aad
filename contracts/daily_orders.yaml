# yaml-language-server: $schema=../airflow_contracts/contract/contract.schema.json
name: daily_orders
version: 1.0.0
owner: checkout
consumers: [analytics, finance]
description: One row per order.
runbook: https://wiki.example.com/checkout/daily-orders
tolerance: 5%
freshness: {column: created_at, max_age: 24h}
primary_key: [order_id]
columns:
  order_id:   {type: string, required: true, pattern: "ORD-[0-9]+"}
  email:      {type: string, format: email, pii: direct}
  total:      {type: integer, required: true, min: 0, max: 50000000}
  status:     {type: string, required: true, allowed: [new, paid, shipped, done]}
  created_at: {type: timestamp, required: true}
warn: [status.allowed]
