# yaml-language-server: $schema=../airflow_contracts/contract/contract.schema.json
name: order_events
version: 1.0.0
owner: checkout
consumers: [analytics]
description: One event for each order that is created.
tolerance: 5%
freshness: {max_lag: 15m}
primary_key: [event_id]
deduplicate: 7d
columns:
  event_id: {type: string, required: true, from: header}
  order_id: {type: string, required: true, pattern: "ORD-[0-9]+"}
  email:    {type: string, format: email, pii: direct}
  total:    {type: integer, required: true, min: 0}
