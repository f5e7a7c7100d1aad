# The tolerances of single rules, and expectations about a set of values.

a stricter limit holds the batch:
  contract: &two |
    tolerance: {default: 2, a.range: 1}
    columns: {a: {type: integer, min: 0}, b: {type: integer, min: 0}}
  csv: "a,b\n1,1\n-1,1\n-1,1\n"
  verdict: failed
  failed: {a.range: 2}

rows within a stricter limit still count towards the default:
  contract: *two
  csv: "a,b\n1,1\n-1,1\n1,-1\n1,-1\n"
  verdict: failed
  failed: {a.range: 1, b.range: 2}

a looser limit has room of its own:
  contract: &looser |
    tolerance: {default: 1, a.range: 50%, a.type: 2}
    columns: {a: {type: integer, min: 0}, b: {type: integer, min: 0}}
  csv: "a,b\n1,1\n-1,1\n-1,1\n-1,-1\nx,1\nx,1\n"
  verdict: partial
  failed: {a.range: 3, a.type: 2, b.range: 1}
  rows: [6, 1, 5, 0]

a looser limit excuses no other rule in the same row:
  contract: *looser
  csv: "a,b\n1,1\n1,1\n-1,-1\n-1,-1\n"
  verdict: failed
  failed: {a.range: 2, b.range: 2}

a warning passes up to its first limit:
  contract: &warning |
    tolerance: {a.range: {warn_above: 1, hold_above: 2}}
    warn: [a.range]
    columns: {a: {type: integer, min: 0}}
  csv: "a\n1\n-1\n"
  verdict: passed
  says: [within its tolerance of 1 row]
  values: {a: ["1", "-1"]}

a warning keeps its rows up to its second limit:
  contract: *warning
  csv: "a\n-1\n-1\n"
  verdict: passed
  failed: {a.range: 2}
  rows: [2, 2, 0, 0]

a warning beyond its limit holds the batch:
  contract: *warning
  csv: "a\n1\n-1\n-1\n-1\n"
  verdict: failed
  failed: {a.range: 3}
  rows: [4, 0, 0, 4]
  says: [first in row 2; its tolerance is 2 rows]

limits that cannot apply:
  contract: |
    tolerance: {a.rang: 1, row_count: 1, a.type: {warn_above: 1}, record: lots, a.range: {}}
    columns: {a: {type: integer, min: 0}}
  error: ['tolerance names "a.rang"', 'Did you mean "a.range"', judges the whole batch, List the rule in warn, is empty]
  problems: 5

what a set lacks is named, and texts from the data are not:
  contract: |
    columns: {s: {type: string}, n: {type: decimal, scale: 1}, p: {type: integer, pii: true}}
    expectations:
      has: {type: expect_column_distinct_values_to_contain_set, column: s, value_set: [eu, us, apac]}
      within: {type: expect_column_distinct_values_to_be_in_set, column: s, value_set: [eu, us]}
      same: {type: expect_column_distinct_values_to_equal_set, column: n, value_set: [1, 2]}
      kept: {type: expect_column_distinct_values_to_contain_set, column: n, value_set: [1]}
      secret: {type: expect_column_distinct_values_to_equal_set, column: p, value_set: [1, 2]}
  csv: "s,n,p\neu,1.0,1\nSiti,3.5,987654\n,,\n"
  verdict: failed
  failed: {expect.has: 1, expect.within: 1, expect.same: 1, expect.secret: 1}
  says:
    - "holds: us, apac are missing |"
    - "holds: 1 row has another value |"
    - "2 is missing; 1 row has another value |"
    - "1 value is missing; 1 row has another value"
  never: [Siti, "(987654", "(3.5"]

a maximum that slipped in from a personal column is not quoted:
  contract: |
    columns: {phone: {type: string, pii: true}, n: {type: integer}}
    expectations: {most: {type: expect_column_max_to_be_between, column: n, max_value: 3}}
  csv: "phone,n\n2,81234567890\n"
  verdict: failed
  failed: {expect.most: 1}
  never: ["81234567890"]

with no personal column that they could have slipped from, numbers outside a set are named:
  contract: |
    columns: {n: {type: decimal, scale: 1}}
    expectations: {same: {type: expect_column_distinct_values_to_equal_set, column: n, value_set: [1, 2]}}
  csv: "n\n1.0\n3.5\n"
  verdict: failed
  failed: {expect.same: 1}
  says: ["2 is missing; 1 row has another value (3.5)"]

a group check reads the clock, and has a limit of its own:
  contract: |
    tolerance: {group.recent: 2}
    group: {by: [o], checks: {recent: "max(CAST(at AS DATE)) = CURRENT_DATE AND bool_and(at <= now())"}}
    columns: {o: {type: string}, at: {type: timestamp}}
  csv: "o,at\nA,2026-10-20 08:00\nB,2026-10-19 08:00\nA,2026-10-01\nC,2026-10-20 09:01\n"
  verdict: partial
  failed: {group.recent: 2}
  values: {o: [A, A]}
