# Rules that look at a row's group, or at its copies in the same batch.

one bad line takes its order:
  contract: &orders "tolerance: 100%\ngroup: {by: [order]}\ncolumns: {order: {type: string}, qty: {type: integer, min: 1}}"
  csv: "order,qty\nA,1\nB,1\nA,0\nA,2\n"
  verdict: partial
  failed: {qty.range: 1, group: 2}
  bad: {1: [group], 3: [qty.range], 4: [group]}
  values: {order: [B]}

rows with no key are in no group:
  contract: *orders
  csv: "order,qty\n,0\n,1\nA,1\n"
  verdict: partial
  failed: {qty.range: 1}
  values: {order: [null, A]}

a ragged line takes the order that it names:
  contract: *orders
  csv: "order,qty\nA,1\nB,1\n\"A\",big, red,2\nAB,1\n"
  verdict: partial
  failed: {record: 1, group: 1}
  values: {order: [B, AB]}

a line of JSON that is cut short takes the group that it names:
  contract: "tolerance: 100%\ngroup: {by: [shop, order]}\ncolumns: {shop: {type: string}, order: {type: integer}}"
  jsonl: |
    {"shop": "x", "order": 7}
    {"shop": "y", "order": 7}
    {"shop": "x", "order": 8}
    {"shop": "x", "order": 7, "qt
    {"shop": "y", "order": 8}
  verdict: partial
  failed: {record: 1, group: 1}
  bad: {1: [group], 4: [record]}

keys are compared as typed:
  contract: "tolerance: 100%\ngroup: {by: [n, day]}\ncolumns: {n: {type: number}, day: {type: date}, ok: {type: boolean, allowed: [true]}}"
  csv: "n,day,ok\n0,2026-01-01,no\n-0.0,2026-01-01 00:00,yes\n0,2026-01-02,yes\n"
  verdict: partial
  failed: {ok.allowed: 1, group: 1}
  bad: {1: [ok.allowed], 2: [group]}

a warning takes no group:
  contract: "group: {by: order}\nwarn: [qty.range]\ncolumns: {order: {type: string}, qty: {type: integer, min: 1}}"
  csv: "order,qty\nA,1\nA,0\n"
  verdict: passed
  failed: {qty.range: 1}

the rows of a group count against the tolerance:
  contract: "tolerance: 1\ngroup: {by: order}\ncolumns: {order: {type: string}, qty: {type: integer, min: 1}}"
  csv: "order,qty\nA,1\nA,0\nB,1\n"
  verdict: failed
  failed: {qty.range: 1, group: 1}
  rows: [3, 0, 2, 1]

a bad item of an array takes the group:
  contract: "tolerance: 100%\ngroup: {by: o}\ncolumns: {o: {type: integer}, sizes: {type: array, items: {type: integer, min: 1}}}"
  jsonl: |
    {"o": 1, "sizes": [1, 1, 1]}
    {"o": 2, "sizes": [1, 0]}
    {"o": 2, "sizes": []}
  verdict: partial
  failed: {"sizes[].range": 1, group: 1}
  values: {o: ["1"]}

an order's lines add up:
  contract: &sums "tolerance: 100%\ngroup: {by: [o], checks: {adds_up: sum(part) = max(total)}}\ncolumns: {o: {type: string}, part: {type: integer}, total: {type: integer}}"
  csv: "o,part,total\nA,1,3\nB,1,5\nA,2,3\nB,2,5\nC,,1\n"
  verdict: partial
  failed: {group.adds_up: 2}
  values: {o: [A, A, C]}

a sum does not wrap around:
  contract: *sums
  csv: "o,part,total\nA,9223372036854775807,-2\nA,9223372036854775807,-2\nB,1,1\n"
  verdict: partial
  failed: {group.adds_up: 2}

a group with a mistyped cell is not added up:
  contract: *sums
  csv: "o,part,total\nA,x,3\nA,2,3\nB,1,1\n"
  verdict: partial
  failed: {part.type: 1, group: 1}

numbers add up as they are written:
  contract: "group: {by: o, checks: {adds_up: sum(part) = max(total)}}\ncolumns: {o: {type: string}, part: {type: number}, total: {type: number}}"
  csv: "o,part,total\nA,0.1,0.3\nB,12345.67,12345.68\nA,0.2,0.3\nB,0.01,12345.68\nC,1e30,2e30\nC,1e30,2e30\nD,1e-30,1e-30\nE,1e-7,1e-7\n"
  verdict: passed

every aggregate:
  contract: |
    tolerance: 100%
    group:
      by: o
      checks:
        few: count(*) <= 2
        filled: count(price) = count(*)
        one_currency: count(DISTINCT currency) = 1
        mean: avg(price) <> 1.25
        brief: max(at) - min(at) < INTERVAL '1 hour'
        has_head: bool_or(n = 1)
        positive: bool_and(n > 0)
        worth: o = 'free' OR sum(round(price * n / 3, 2)) > 0
    columns: {o: {type: string}, n: {type: integer}, price: {type: decimal, scale: 2}, currency: {type: string}, at: {type: timestamp}}
  csv: |
    o,n,price,currency,at
    A,1,1.00,EUR,2026-01-01 10:00
    B,1,1.00,EUR,2026-01-01 10:00
    free,1,0,EUR,2026-01-01 10:00
    C,0,,,2026-01-01 10:00
    A,2,1.50,USD,2026-01-01 11:00
    B,2,1.00,EUR,2026-01-01 10:59
    D,1,0,EUR,
    D,1,0,EUR,
    D,1,0,EUR,
  verdict: partial
  failed: {group.few: 3, group.filled: 1, group.one_currency: 3, group.mean: 2, group.brief: 2, group.has_head: 1, group.positive: 1, group.worth: 3}
  values: {o: [B, free, B]}

a personal key of a group is not shown:
  contract: "tolerance: 100%\ngroup: {by: who, checks: {one: count(*) = 1}}\ncolumns: {who: {type: string, pii: direct}, n: {type: integer, min: 1}}"
  csv: "who,n\nSample Person,1\nSample Person,0\nOther,1\n"
  verdict: partial
  failed: {n.range: 1, group: 1, group.one: 2}
  never: [Sample Person]

a group needs its columns:
  contract: "group: {checks: {few: count(*) < 3}}\ncolumns: {o: {type: string}}"
  error: [by]

a column outside an aggregate:
  contract: "group: {by: o, checks: {adds_up: sum(part) = total}}\ncolumns: {o: {type: string}, part: {type: integer}, total: {type: integer}}"
  error: [adds_up, max(total)]

an aggregate that we do not have:
  contract: "group: {by: o, checks: {even: stddev(n) < 1}}\ncolumns: {o: {type: string}, n: {type: integer}}"
  error: [stddev, bool_or]

an aggregate in an aggregate:
  contract: "group: {by: o, checks: {odd: sum(max(n)) < 1}}\ncolumns: {o: {type: string}, n: {type: integer}}"
  error: [max(n)]

a sum of divisions:
  contract: "group: {by: o, checks: {odd: sum(1 / n) < 1}}\ncolumns: {o: {type: string}, n: {type: integer}}"
  error: [round()]

a sum of text:
  contract: "group: {by: o, checks: {odd: sum(o) < 1}}\ncolumns: {o: {type: string}}"
  error: [type string]

an exact copy is skipped, and another row with its key is not:
  contract: &keyed "tolerance: 100%\ndeduplicate: 1d\nprimary_key: [id]\ncolumns: {id: {type: integer}, n: {type: integer, min: 0}, code: {type: string, unique: true}}"
  csv: "id,n,code\n1,10,a\n1.0,1e1,a\n1,11,b\n1,11,b\n2,10,c\n"
  verdict: partial
  failed: {primary_key: 1}
  skipped: 2
  bad: {3: [primary_key]}
  values: {id: ["1", "2"]}

rows that could not be read are no copies of each other:
  contract: *keyed
  csv: "id,n,code\n1,,\n1,x,\n,1,\n,1,\n2\n2\n"
  verdict: partial
  failed: {primary_key: 3, n.type: 1, record: 2}

an undeclared column tells rows apart:
  contract: *keyed
  csv: "id,n,code,note\n1,1,,a\n1,1,,b\n1,1,,a\n"
  verdict: partial
  failed: {primary_key: 1, extra_columns: 1}
  skipped: 1

without a key, equal rows of one batch are all published:
  contract: "deduplicate: 1d\ncolumns: {fare: {type: number}}"
  csv: "fare\n1.5\n1.5\n"
  verdict: passed
  rows: [2, 2, 0, 0]

a copy of a line is added up once:
  contract: "deduplicate: 1d\nprimary_key: [id]\ngroup: {by: o, checks: {adds_up: sum(part) = 3}}\ncolumns: {id: {type: integer}, o: {type: string}, part: {type: integer}}"
  csv: "id,o,part\n1,A,1\n2,A,2\n1,A,1\n"
  verdict: passed
  skipped: 1

a span is needed:
  contract: "deduplicate: true\ncolumns: {n: {type: integer}}"
  error: [deduplicate, 24h]
