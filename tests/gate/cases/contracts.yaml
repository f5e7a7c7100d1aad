# Contracts that are refused, and the words that help. A name, version and owner take the first three lines.

nothing that is needed: {whole: true, contract: "description: x", error: ['"name"', '"version"', '"owner"', '"columns"'], problems: 4}
an empty file: {whole: true, contract: "# nothing\n", error: [empty]}
a list: {whole: true, contract: "- a", error: [mapping]}
two documents: {contract: "columns: {a: {type: string}}\n---\nname: b", error: ["contract.yaml:5", YAML]}
a tab: {contract: "columns:\n\ta: {type: string}", error: ["contract.yaml:5", spaces]}
both languages for one key: {contract: "pemilik: x\ncolumns: {a: {type: string}}", error: [pemilik, owner, same key]}
a version that is none: {whole: true, contract: "name: a\nversion: latest\nowner: b\ncolumns: {a: {type: string}}", error: [1.2.0]}
no columns: {contract: "columns: {}", error: [no columns]}
a column with no keys: {contract: "columns: {a: string}", error: ['column "a"', mapping]}
a misspelt type causes no other problem:
  contract: "primary_key: [a]\nwarn: [a.range]\nchecks: {c: a > 1}\ncolumns: {a: {type: interger, min: 1}}"
  error: ['Did you mean "integer"']
  problems: 1
columns that differ by case: {contract: "columns: {id: {type: string}, ID: {type: string}}", error: [same name]}
a rule on the wrong type: {contract: "columns: {a: {type: string, min: 1}, b: {type: integer, pattern: x, scale: 1}}", error: [does not apply], problems: 3}
a bound of the wrong type: {contract: "columns: {a: {type: integer, min: 1.5, allowed: [1, x]}}", error: ['"1.5"', '"x"'], problems: 2}
an empty range: {contract: "columns: {a: {type: number, greater_than: 1, max: 1}}", error: [no value can pass]}
a key with no value: {contract: "columns:\n  a:\n    type: integer\n    min:", error: ["contract.yaml:7", no value]}
a flag that is none: {contract: "columns: {a: {type: string, required: maybe}}", error: [true or false]}
a decimal with no scale: {contract: "columns: {a: {type: decimal}}", error: [scale]}
a scale above the precision: {contract: "columns: {a: {type: decimal, precision: 2, scale: 3}}", error: [precision]}
a tolerance that may be a share: {contract: "tolerance: 0.01\ncolumns: {a: {type: string}}", error: ["0.5%"]}
a tolerance above all rows: {contract: "tolerance: 101%\ncolumns: {a: {type: string}}", error: ["100%"]}
a misspelt zone: {contract: "timezone: Asia/Jakrta\ncolumns: {a: {type: string}}", error: [Asia/Jakarta]}
a month is no length of time: {contract: "freshness: {column: a, max_age: P1M}\ncolumns: {a: {type: date}}", error: [24h]}
a length of time needs a unit: {contract: "freshness: {column: a, max_age: 24}\ncolumns: {a: {type: date}}", error: [24h]}
freshness of a text: {contract: "freshness: {column: a, max_age: 1h}\ncolumns: {a: {type: string}}", error: [date or timestamp]}
hours with no timestamp: {contract: "sla_freshness_jam: 2\ncolumns: {a: {type: string}}", error: [timestamp column]}
a type cannot warn: {contract: "warn: [a.type]\ncolumns: {a: {type: string}}", error: [always blocks]}
a warning for a rule that is not there: {contract: "warn: [a.range]\ncolumns: {a: {type: integer}}", error: [a.range]}
a lookahead: {contract: "columns: {a: {type: string, pattern: '(?=a)a'}}", error: [RE2]}
a pattern that escapes its anchors: {contract: "columns: {a: {type: string, pattern: 'a)|(b'}}", error: [RE2]}
a format with no year: {contract: "columns: {a: {type: date, format: '%d/%m'}}", error: [year]}
a format with a zone's name: {contract: "columns: {a: {type: timestamp, format: '%Y-%m-%d %Z'}}", error: ["%Z"]}
csv settings that make no sense:
  contract: "csv: {delimiter: ab, encoding: zip, decimal: ',', thousands: ','}\ncolumns: {a: {type: string}}"
  error: [delimiter, encoding, same mark]
  problems: 3
two rules with one id:
  contract: "columns: {check: {type: string}}\nchecks: {type: '\"check\" IS NULL'}"
  error: [check.type]
an alias of itself: {contract: "columns: &a {x: *a}", error: [limit]}
aliases that multiply:
  contract: |
    a: &a [x, x, x, x, x, x, x, x, x, x]
    b: &b [*a, *a, *a, *a, *a, *a, *a, *a, *a, *a]
    c: &c [*b, *b, *b, *b, *b, *b, *b, *b, *b, *b]
    d: &d [*c, *c, *c, *c, *c, *c, *c, *c, *c, *c]
    e: &e [*d, *d, *d, *d, *d, *d, *d, *d, *d, *d]
    f: [*e, *e, *e, *e, *e, *e, *e, *e, *e, *e]
  error: [aliases, limit]

anchors and merges work:
  contract: "columns: {a: &id {type: integer, min: 1}, b: {<<: *id, min: 5, max: 50_000}}"
  csv: "a,b\n1,4\n"
  verdict: failed
  failed: {b.range: 1}

freshness that could never warn or fail:
  contract: |
    runbook: "javascript:alert(1)"
    freshness: {max_age: 1h, warn_after: 2h, skip_days: [mon, tue, wed, thu, fri, sat, sun], holidays: [25/12/2026]}
    columns: {a: {type: string}}
  error: [https, shorter than max_age, every day, 25/12/2026]
  problems: 4
