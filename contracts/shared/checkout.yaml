# yaml-language-server: $schema=../../airflow_contracts/contract/contract.schema.json
# What checkout's contracts can start from. It has no name, so it is no contract itself.
owner: checkout
tags: [orders]
types:
  order_id: {type: string, pattern: "ORD-[0-9]+"}
  email:    {type: string, format: email, pii: direct}
  money:    {type: integer, min: 0}
environments:
  dev: {tolerance: 20%}
