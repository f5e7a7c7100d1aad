# Arrays and objects.

an order with one bad line item is quarantined whole:
  contract: &orders |
    tolerance: 100%
    columns:
      id: {type: integer}
      items:
        type: array
        min_items: 1
        max_items: 3
        items:
          type: object
          required: true
          columns:
            sku: {type: string, required: true}
            qty: {type: integer, min: 1}
  jsonl: |
    {"id": 1, "items": [{"sku": "a", "qty": 1}, {"SKU": "b"}]}
    {"id": 2, "items": [{"sku": "a"}, {"qty": 1}, {"qty": 0}]}
    {"id": 3, "items": []}
    {"id": 4, "items": [{"sku": "a", "qty": "1"}, null, 7]}
    {"id": 5, "items": {"sku": "a"}}
    {"id": 6, "items": "[]"}
    {"id": 7}
    {"id": 8, "items": [{"sku": "a", "sku": "b"}]}
    not JSON
  verdict: partial
  failed: {items.sku.required: 1, items.qty.range: 1, items.length: 1, items.qty.type: 1, "items[].required": 1, "items[].type": 2, items.type: 2, record: 1}
  bad:
    2: [items.sku.required, items.qty.range]
    3: [items.length]
    4: [items.qty.type, "items[].required", "items[].type"]
    5: [items.type]
    6: [items.type]
    8: ["items[].type"]
    9: [record]
  values: {items: ["[{'sku': 'a', 'qty': 1}, {'sku': 'b', 'qty': None}]", null]}

nested values in a cell of text are JSON:
  contract: *orders
  csv: "id,items\n1,\"[{\"\"sku\"\": \"\"a\"\"}]\"\n2,a|b\n3,\n"
  verdict: partial
  failed: {items.type: 1}
  values: {items: ["[{'sku': 'a', 'qty': None}]", null]}

undeclared members are kept and not shown:
  contract: *orders
  jsonl: |
    {"id": 1, "items": [{"sku": "a"}]}
    {"id": 2, "items": [{"sku": "b", "note": "private"}]}
    {"id": 3, "items": [{"sku": "c"}, {"sku": "c"}, {"sku": "c"}, {"sku": "c", "note": "private"}]}
    {"id": {"note": "private"}}
  verdict: partial
  failed: {extra_columns: 1, items.length: 1, id.type: 1}
  says: [items.note]
  never: [private]
  values: {items: ["[{'sku': 'a', 'qty': None, 'note': None}]", "[{'sku': 'b', 'qty': None, 'note': 'private'}]"]}

undeclared members can block:
  contract: "extra_columns: block\ncolumns: {a: {type: object, columns: {b: {type: integer}}}}"
  jsonl: '{"a": {"b": 1, "c": 2}}'
  verdict: failed
  failed: {extra_columns: 1}

a member of an object is a column like any other:
  contract: |
    tolerance: 100%
    primary_key: [order.id]
    freshness: {column: order.at, max_age: 24h}
    checks: {paid: order.paid <= total}
    columns:
      total: {type: integer}
      order: {type: object, columns: {id: {type: integer, required: true}, paid: {type: integer}, at: {type: timestamp}}}
  jsonl: |
    {"total": 5, "order": {"id": 1, "paid": 5, "at": "2026-10-20"}}
    {"total": 5, "order": {"id": 1, "paid": 6}}
    {"total": 5, "order": null}
    {"total": 5, "order": 3}
    {"total": 5, "order": {}}
  verdict: partial
  failed: {primary_key: 3, check.paid: 1, order.type: 1, order.id.required: 1}
  bad: {2: [primary_key, check.paid], 3: [primary_key], 4: [order.type], 5: [primary_key, order.id.required]}

what is within personal data is personal:
  contract: "columns: {who: {type: array, pii: direct, items: {type: string, max_length: 2}}}"
  jsonl: '{"who": ["Budi"]}'
  verdict: failed
  failed: {"who[].length": 1}
  never: [Budi, Aaaa]

an absent array is published as nulls:
  contract: "columns: {id: {type: integer}, grid: {type: array, items: {type: array, items: {type: integer, required: true}}}}"
  csv: "id\n1\n"
  verdict: passed
  failed: {grid.present: 1}
  not_run: [grid.type, "grid[].type", "grid[][].type", "grid[][].required"]
  values: {grid: [null]}

nested columns that make no sense:
  contract: |
    primary_key: [c]
    columns:
      a: {type: array}
      b: {type: object}
      c: {type: array, allowed: [1], items: {type: string, unique: true}}
      d: {type: string, min_items: 1}
  error: ['no "items"', 'no "columns"', does not apply, about rows, not one value]
  problems: 6
