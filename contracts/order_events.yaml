# yaml-language-server: $schema=../airflow_contracts/contract/contract.schema.json
extends: shared/checkout.yaml
name: order_events
version: 1.1.0
consumers: [analytics]
description: One event for each order that is created.
tags: [streaming]
tolerance: 5%
freshness: {max_lag: 15m}
primary_key: [event_id]
deduplicate: 7d
columns:
  event_id: {type: string, required: true, from: header}
  order_id: {use: order_id, required: true}
  email:    {use: email}
  total:    {use: money, required: true}
