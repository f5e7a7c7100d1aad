# How text becomes a typed value, and what is refused.

integers at the edges of int64:
  contract: "tolerance: 100%\ncolumns: {n: {type: integer}}"
  csv: "n\n9223372036854775807\n-9223372036854775808\n9.223372036854775807e18\n+7\n1500.000\n0e999\n120e-1\n-9223372036854775809\n1e19\n1e-1\n.\ne5\n٣\n"
  verdict: partial
  failed: {n.type: 6}
  values: {n: ["9223372036854775807", "-9223372036854775808", "9223372036854775807", "7", "1500", "0", "12"]}

a declared decimal point ends the doubt about three zeros:
  contract: "csv: {decimal: .}\ncolumns: {n: {type: integer}}"
  csv: "n\n150.000\n"
  verdict: passed
  values: {n: ["150"]}

the doubt about three zeros names both settings:
  contract: "columns: {n: {type: integer}}"
  csv: "n\n150.000\n"
  verdict: failed
  failed: {n.type: 1}
  says: [csv.thousands, csv.decimal]

thousands marks must group properly:
  contract: "csv: {thousands: ','}\ntolerance: 100%\ncolumns: {n: {type: decimal, scale: 2}}"
  csv: "n\n1,234.5\n12,34,567\n1,23\n0,123\n1,2345\n"
  verdict: partial
  failed: {n.type: 3}
  values: {n: ["1234.50", "1234567.00"]}

one column with decimal commas is not split at them:
  contract: "csv: {decimal: ',', thousands: ' '}\ncolumns: {x: {type: number}}"
  csv: "x\n1,5\n1\u00a0200,25\n"
  verdict: passed
  values: {x: ["1.5", "1200.25"]}

numbers do not vanish or overflow:
  contract: "tolerance: 100%\ncolumns: {x: {type: number}}"
  csv: "x\n0.0\n0e5\n1e-999\n1e999\n"
  verdict: partial
  failed: {x.type: 2}

decimals of 38 digits keep exact bounds:
  contract: |
    tolerance: 100%
    columns: {d: {type: decimal, precision: 38, scale: 2, less_than: 100000000000000000000000000000000000.02}}
  csv: "d\n100000000000000000000000000000000000.01\n100000000000000000000000000000000000.02\n1.500\n25e-2\n1e36\n"
  verdict: partial
  failed: {d.range: 1, d.type: 1}
  values: {d: ["100000000000000000000000000000000000.01", "1.50", "0.25"]}

a decimal that would be rounded names scale:
  contract: "columns: {d: {type: decimal, precision: 5, scale: 2}}"
  csv: "d\n1.005\n"
  verdict: failed
  failed: {d.type: 1}
  says: [raise scale]

a null marker names its setting:
  contract: "columns: {n: {type: integer}}"
  csv: "n\nN/A\n"
  verdict: failed
  failed: {n.type: 1}
  says: [null_values]

allowed values of every type are exact:
  contract: |
    tolerance: 100%
    columns:
      n: {type: integer, allowed: [9007199254740993]}
      d: {type: decimal, scale: 2, allowed: [0.1]}
      x: {type: number, allowed: [0]}
      b: {type: boolean, allowed: [yes]}
      at: {type: timestamp, allowed: ["2026-01-01T07:00+07:00"]}
  csv: "n,d,x,b,at\n9007199254740993,0.10,-0.0,1,2026-01-01\n9007199254740992,0.11,1e-300,0,2026-01-01 00:00:00.000001\n"
  verdict: partial
  failed: {n.allowed: 1, d.allowed: 1, x.allowed: 1, b.allowed: 1, at.allowed: 1}
  rows: [2, 1, 1, 0]

times that no clock shows:
  contract: "tolerance: 100%\ncolumns: {at: {type: timestamp}}"
  csv: "at\n2026-01-01 00:00:60\n2026-01-01 24:00:00\n2026-02-29 00:00:00\n0000-01-01\n2026-01-01T00:00+25:00\n26-01-01\n2026-01-01T00:00:00.5-0330\n1969-12-31 23:59:59.25Z\n"
  verdict: partial
  failed: {at.type: 6}
  values: {at: ["2026-01-01T03:30:00.500000+00:00", "1969-12-31T23:59:59.250000+00:00"]}

digits beyond the microsecond:
  contract: |
    tolerance: 1
    columns: {us: {type: timestamp}, cut: {type: timestamp, truncate: true}, ns: {type: timestamp, unit: ns}}
  csv: "us,cut,ns\n2026-01-01T00:00:00.1234560000,2026-01-01T00:00:00.1234569,2026-01-01T00:00:00.123456789\n2026-01-01T00:00:00.1234561,,2300-01-01\n"
  verdict: partial
  failed: {us.type: 1, ns.type: 1}
  says: ["unit: ns"]
  values: {cut: ["2026-01-01T00:00:00.123456+00:00"], ns: ["2026-01-01T00:00:00.123456789+00:00"]}

repeated and skipped hours can be chosen:
  contract: |
    timezone: America/New_York
    columns: {a: {type: timestamp, ambiguous: earliest}, b: {type: timestamp, ambiguous: latest}}
  csv: "a,b\n2025-11-02 01:30:00,2025-11-02 01:30:00\n2025-03-09 02:30,2025-03-09 02:30\n2150-07-01 00:00,\n"
  verdict: passed
  values:
    a: ["2025-11-02T05:30:00+00:00", "2025-03-09T06:30:00+00:00", "2150-07-01T04:00:00+00:00"]
    b: ["2025-11-02T06:30:00+00:00", "2025-03-09T07:30:00+00:00", null]

a declared format is strict, and ISO 8601 still reads:
  contract: "tolerance: 100%\ncolumns: {at: {type: timestamp, format: '%d %b %Y %I:%M:%S.%f %p'}}"
  csv: "at\n3 Oct 2026 12:05:00.5 AM\n03 OCTOBER 2026 12:05:00.25 pm\n2026-10-03\n3 Oct 26 1:05:00.0 AM\n3 Oct 2026 13:05:00.0 PM\n"
  verdict: partial
  failed: {at.type: 2}
  values: {at: ["2026-10-03T00:05:00.500000+00:00", "2026-10-03T12:05:00.250000+00:00", "2026-10-03T00:00:00+00:00"]}

a format that looks like ISO 8601 wins:
  contract: "tolerance: 1\ncolumns: {day: {type: date, format: '%Y-%d-%m'}}"
  csv: "day\n2026-02-01\n2026-01-13\n"
  verdict: partial
  failed: {day.type: 1}
  values: {day: ["2026-01-02"]}

digits with nothing between them need their zeros:
  contract: "tolerance: 1\ncolumns: {day: {type: date, format: '%Y%m%d'}}"
  csv: "day\n20260111\n2026111\n"
  verdict: partial
  failed: {day.type: 1}
  values: {day: ["2026-01-11"]}

a date may be written as midnight:
  contract: "tolerance: 1\ncolumns: {day: {type: date}}"
  csv: "day\n2026-01-11 00:00:00\n2026-01-11 08:00:00\n"
  verdict: partial
  failed: {day.type: 1}
  says: ["type: timestamp"]

time bounds are in the zone of the contract:
  contract: "tolerance: 1\ntimezone: Asia/Jakarta\ncolumns: {at: {type: timestamp, min: 2026-01-01, max: 9999-01-01}}"
  csv: "at\n2025-12-31T17:00:00Z\n2025-12-31T16:59:59.999999Z\n"
  verdict: partial
  failed: {at.range: 1}
  bad: {2: [at.range]}

white space can be kept:
  contract: "csv: {trim: false}\ncolumns: {s: {type: string}, n: {type: integer}}"
  csv: "s,n\n a , 1 \n"
  verdict: passed
  values: {s: [" a "], n: ["1"]}

patterns are RE2 whatever else is in the chunk:
  contract: |
    tolerance: 100%
    columns: {word: {type: string, pattern: '\w+'}, letters: {type: string, pattern: '\p{L}+'}, a: {type: string, pattern: '(a+\s*)+'}}
  csv: "word,letters,a\nabc,é,aa\né,é,aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab\n"
  verdict: partial
  failed: {word.pattern: 1, a.pattern: 1}

named formats:
  contract: |
    tolerance: 100%
    columns: {u: {type: string, format: uuid}, e: {type: string, format: email}, l: {type: string, format: uri}}
  csv: |
    u,e,l
    123E4567-e89b-12d3-a456-426614174000,o'neil+x@bücher.example,urn:isbn:0451450523
    123e4567e89b12d3a456426614174000,a..b@example.com,example.com/a
    ,a@localhost,https://example.com/a b
  verdict: partial
  failed: {u.format: 1, e.format: 2, l.format: 2}

a cell of the wrong type is judged by nothing else:
  contract: |
    tolerance: 100%
    primary_key: [n]
    columns: {n: {type: integer, required: true}, s: {type: string, min_length: 2}}
    checks: {known: n IS NOT NULL}
  csv: "n,s\n1,ab\nx,a\n3\n"
  verdict: partial
  failed: {n.type: 1, s.length: 1, record: 1}
  bad: {2: [n.type, s.length], 3: [record]}
  data: {3: "3"}

JSON numbers never pass through a float:
  contract: "tolerance: 100%\ncolumns: {n: {type: integer}, d: {type: decimal, scale: 20}}"
  jsonl: |
    {"n": 9007199254740993.0, "d": 0.12345678901234567891}
    {"N": 150.000, " d ": "1.5"}
    {"n": 1, "n": 2}
    {"n": NaN}
    {"n": 1, "x": "\ud800"}
    {}
  verdict: partial
  failed: {record: 3}
  not_run: [n.present, d.present]
  data: {3: '{"n": 1, "n": 2}'}
  values: {n: ["9007199254740993", "150", null], d: ["0.12345678901234567891", "1.50000000000000000000", null]}

a JSON key that comes late is kept:
  contract: "columns: {id: {type: integer}}"
  jsonl: |
    {"id": 1}
    {"id": 2, "late": {"a": [1.10, null]}}
    {"id": 3, "late": "x"}
  verdict: passed
  failed: {extra_columns: 1}
  values: {late: [null, '{"a": [1.10, null]}', x]}

a JSON key that comes late can block:
  contract: "extra_columns: block\ntolerance: 100%\ncolumns: {id: {type: integer}}"
  jsonl: "{\"id\": true}\n{\"id\": 2, \"late\": 1}\n"
  verdict: failed
  failed: {extra_columns: 1}
  rows: null

rules on an absent column say that they did not run:
  contract: "columns: {id: {type: string}, n: {type: integer, min: 0}}"
  csv: "id\na\n"
  verdict: passed
  failed: {n.present: 1}
  not_run: [n.type, n.range]

a stopped check says which rules did not run:
  contract: "columns: {id: {type: string}, n: {type: integer, required: true}}"
  csv: "id\na\n"
  verdict: failed
  failed: {n.present: 1}
  not_run: [readable, record, id.type, n.type, n.required, row_count]

a suspected rename can be waved through:
  contract: "warn: [n.present]\nextra_columns: drop\ncolumns: {id: {type: string}, n: {type: integer}}"
  csv: "id,other\na,1\n"
  verdict: passed
  failed: {n.present: 1, extra_columns: 1}

too many records, as a warning:
  contract: "row_count: {max: 1}\nwarn: [row_count]\ncolumns: {id: {type: string}}"
  csv: "id\na\nb\n"
  verdict: passed
  failed: {row_count: 1}

a file with no header shows none of its cells:
  contract: "columns: {name: {type: string, required: true, pii: direct}, city: {type: string}}"
  csv: "Budi,Bogor\nSiti,Depok\n"
  verdict: failed
  failed: {name.present: 1, city.present: 1, extra_columns: 1}
  says: [header]
  never: [Budi, Bogor]

keys that are personal data are not listed:
  contract: "columns: {id: {type: integer}}"
  jsonl: '{"id": 1, "budi@example.com": 1, "+62 812 3456 7890": 2}'
  verdict: passed
  failed: {extra_columns: 1}
  never: [budi@, "3456"]

a row that slipped shows only shapes:
  contract: "columns: {email: {type: string, format: email, pii: direct}, status: {type: string, allowed: [new]}}"
  csv: "email,status\nnew,slipped@example.com\n"
  verdict: failed
  failed: {email.format: 1, status.allowed: 1}
  never: [slipped]

rules that read personal data show none of it:
  contract: |
    freshness: {column: born, max_age: 1d}
    columns: {born: {type: date, pii: indirect}, pay: {type: integer, pii: sensitive}, n: {type: integer}}
    checks: {modest: pay < n}
    expectations: {top: {type: expect_column_max_to_be_between, column: pay, max_value: 5}}
  csv: "born,pay,n\n1987-06-05,777777777,1\n"
  verdict: failed
  failed: {freshness: 1, check.modest: 1, expect.top: 1}
  never: ["1987-", "777777777"]

today is fresh in the zone of the contract:
  contract: "timezone: Pacific/Kiritimati\nfreshness: {column: day, max_age: 1m}\ncolumns: {day: {type: date}}"
  csv: "day\n2026-10-20\n9999-12-31\n"
  verdict: passed
  says: [future]

no time at all is stale:
  contract: "freshness: {column: at, max_age: PT1H}\ncolumns: {id: {type: string}, at: {type: timestamp, unit: ns}}"
  csv: "id,at\na,\n"
  verdict: failed
  failed: {freshness: 1}

a record that happens to hold a column's name is no header to show:
  contract: "columns: {name: {type: string}, email: {type: string}, channel: {type: string}}"
  csv: "Budi Santoso,none,email\n"
  verdict: failed
  failed: {name.present: 1, channel.present: 1, extra_columns: 1}
  never: [Budi]

a sample that looks personal shows only its shape:
  contract: "columns: {email: {type: string, pii: direct}, note: {type: string, max_length: 3}}"
  csv: "email,note\n,budi@example.com\n,\"Siti\nDewi\"\n"
  verdict: failed
  failed: {note.length: 2}
  never: [budi, Siti]

sums beyond a float's digits are exact:
  contract: |
    tolerance: 1
    columns: {a: {type: integer}, b: {type: integer}}
    expectations:
      across: {type: expect_multicolumn_sum_to_equal, column_list: [a, b], sum_total: 1}
      down: {type: expect_column_sum_to_be_between, column: a, max_value: 9007199254740992}
  csv: "a,b\n9007199254740993,-9007199254740992\n0,2\n,\n0,1\n"
  verdict: failed
  failed: {expect.across: 1, expect.down: 1}
  bad: {2: [expect.across]}
  says: [found 9007199254740993]

what spreadsheets do to numbers and dates is read or named:
  contract: "tolerance: 3\ncolumns: {n: {type: integer}, x: {type: number}, day: {type: date}}"
  csv: "n,x,day\n\u22125,\u22120.5,\n(5),,\n,#DIV/0!,\n,,46298\n"
  verdict: partial
  failed: {n.type: 1, x.type: 1, day.type: 1}
  values: {n: ["-5"], x: ["-0.5"]}
  says: [brackets, formula, day number]

a symbol stands on either side, and the sign on either side of it:
  contract: "csv: {thousands: ','}\ncolumns: {d: {type: decimal, scale: 2, symbol: $}}"
  csv: "d\n$1\n$ 2\n3$\n4\u00a0$\n5\n+$6\n$.50\n-$1\n$-2\n- $ 3\n\u22124 $\n($5)\n$ (6)\n(7) $\n(8$)\n(9)\n$10-\n11- $\n12 $-\n13-\n $14 \n($1,300.00)\n"
  verdict: passed
  values:
    d: ["1.00", "2.00", "3.00", "4.00", "5.00", "6.00", "0.50", "-1.00", "-2.00", "-3.00", "-4.00", "-5.00", "-6.00",
        "-7.00", "-8.00", "-9.00", "-10.00", "-11.00", "-12.00", "-13.00", "14.00", "-1300.00"]

a doubled sign or symbol, or another symbol, is mistyped:
  contract: "tolerance: 100%\ncolumns: {x: {type: number, symbol: $}}"
  csv: "x\n$1\n-$-1\n(-1)\n-($1)\n($1)-\n-1-\n+1-\n((1))\n(1\n1)\n$$1\n$1$\n1$2\n\u20ac1\nUS$1\n$\n$-\n()\n$1 2\n$nan\n1+\n"
  verdict: partial
  failed: {x.type: 20}
  values: {x: ["1.0"]}
  says: ['at most one sign and one "$"']

a symbol scales nothing, and bounds may have it or not:
  contract: "tolerance: 2\ncolumns: {x: {type: number, symbol: '%', min: -5, max: 100%}, n: {type: integer, symbol: k, allowed: [2k, 3]}}"
  csv: "x,n\n1.234%,2k\n1e-2,3 k\n101%,2\n(6%),2\n"
  verdict: partial
  failed: {x.range: 2}
  values: {x: ["1.234", "0.01"], n: ["2", "3"]}

the point after an abbreviation is no decimal mark, and the dash for no cents is no minus:
  contract: "tolerance: 3\ncolumns: {a: {type: number, symbol: Rs}, b: {type: number, symbol: Rs.}}"
  csv: "a,b\nRs 500,Rs.500\nRs.500,\nRs 500.-,\n,Rs500\n"
  verdict: partial
  failed: {a.type: 2, b.type: 1}
  values: {a: ["500.0"], b: ["500.0"]}

a symbol with decimal commas:
  contract: "tolerance: 1\ncsv: {delimiter: ;, thousands: .}\ncolumns: {d: {type: decimal, scale: 2, symbol: \u20ac}}"
  csv: "d\n1.234,50 \u20ac\n150.000\u20ac\n12,5-\n12,- \u20ac\n"
  verdict: partial
  failed: {d.type: 1}
  values: {d: ["1234.50", "150000.00", "-12.50"]}

money whose point may group thousands is not guessed at:
  contract: &rupiah "columns: {d: {type: decimal, scale: 2, symbol: Rp}}"
  csv: "d\nRp 150.000\n"
  verdict: failed
  failed: {d.type: 1}
  says: [csv.thousands]

a large scale gives thousandths to dollars, and not to rupiah:
  contract: "tolerance: 1\ncolumns: {d: {type: decimal, scale: 4, symbol: Rp}, e: {type: decimal, scale: 4, symbol: $}}"
  csv: "d,e\nRp 150.000,$1\nRp 500,$3.459\n"
  verdict: partial
  failed: {d.type: 1}
  values: {d: ["500.0000"], e: ["3.4590"]}
  says: [csv.thousands]

nor is money guessed at in JSON:
  contract: *rupiah
  jsonl: "{\"d\": \"Rp 150.000\"}\n{\"d\": \"Rp 1,500\"}\n{\"d\": 150.000}\n"
  verdict: failed
  failed: {d.type: 2}
  says: [marks are in doubt]

with a symbol, JSON may give a number or text:
  contract: "tolerance: 1\ncolumns: {n: {type: integer, symbol: kg}, a: {type: array, items: {type: number, symbol: $}}}"
  jsonl: "{\"n\": 1, \"a\": [1e-2, \"($1,300.50)\"]}\n{\"n\": \"2 kg\", \"a\": [\"3\"]}\n{\"n\": true}\n"
  verdict: partial
  failed: {n.type: 1}
  values: {n: ["1", "2"], a: ["[0.01, -1300.5]", "[3.0]"]}

money names the settings that read it:
  contract: "columns: {a: {type: decimal, scale: 2}, b: {type: integer}}"
  csv: "a,b\n\"($1,300.00)\",15%\n"
  verdict: failed
  failed: {a.type: 1, b.type: 1}
  says: ['set symbol: "$", and set csv.thousands: ","', '(set symbol: "%")']

money in JSON names its setting:
  contract: "columns: {x: {type: number}}"
  jsonl: "{\"x\": \"12.50 EUR\"}\n{\"x\": \"12.50\"}\n"
  verdict: failed
  failed: {x.type: 2}
  says: ['set symbol: "EUR"; it arrived as text']

a symbol that would not help is not suggested:
  contract: "columns: {n: {type: integer}}"
  csv: "n\n$1.25\n$1$\nRp 5 each\n"
  verdict: failed
  failed: {n.type: 3}
  never: [symbol]

a hint quotes nothing of a personal cell:
  contract: "columns: {n: {type: integer, pii: direct}}"
  csv: "n\nBudi 17\n900 IDR\n"
  verdict: failed
  failed: {n.type: 2}
  says: [symbol]
  never: [Budi, IDR]

a hint quotes no word that is not a known symbol:
  contract: "columns: {n: {type: integer}}"
  csv: "n\n1 x\n2 x\n3 x\n4 x\n5 x\n6 x\n7 x\n8 x\n9 x\n10 x\nBudi 17\n"
  verdict: failed
  failed: {n.type: 11}
  says: [symbol]
  never: [Budi]

counts since 1970 are instants, whatever the timezone:
  contract: |
    timezone: Asia/Jakarta
    columns:
      s: {type: timestamp, format: epoch_s}
      ms: {type: timestamp, format: epoch_ms}
      us: {type: timestamp, format: epoch_us}
  csv: "s,ms,us\n1709632800,1709632800001,1709632800000001\n-0.25,-1.5,-1\n1.7096328e9,0,253402300799999999\n2024-03-05 17:00,,\n"
  verdict: passed
  values:
    s: ["2024-03-05T10:00:00+00:00", "1969-12-31T23:59:59.750000+00:00", "2024-03-05T10:00:00+00:00", "2024-03-05T10:00:00+00:00"]
    ms: ["2024-03-05T10:00:00.001000+00:00", "1969-12-31T23:59:59.998500+00:00", "1970-01-01T00:00:00+00:00", null]
    us: ["2024-03-05T10:00:00.000001+00:00", "1969-12-31T23:59:59.999999+00:00", "9999-12-31T23:59:59.999999+00:00", null]

a count is never rounded or wrapped:
  contract: "tolerance: 100%\ncolumns: {at: {type: timestamp, format: epoch_s}, fine: {type: timestamp, format: epoch_s, unit: ns}}"
  csv: "at,fine\n1.0000001,\n253402300800,\n-62135596801,\n18446744073710,\n9223372036854775807,\n-9223372036854775808,\n18446744073709551617,\n1e30,\nnan,\n,9223372037\n,0.0000000001\n0,\n"
  verdict: partial
  failed: {at.type: 9, fine.type: 2}
  says: [finer than a microsecond]

a count loses digits only by truncate:
  contract: "csv: {delimiter: ;, decimal: ','}\ncolumns: {at: {type: timestamp, format: epoch_s, truncate: true}}"
  csv: "at\n1,9999999999\n-0,0000001\n"
  verdict: passed
  values: {at: ["1970-01-01T00:00:01.999999+00:00", "1969-12-31T23:59:59.999999+00:00"]}

a count is a date only at midnight in UTC:
  contract: "timezone: America/New_York\ntolerance: 1\ncolumns: {day: {type: date, format: epoch_ms}}"
  jsonl: "{\"day\": 1709596800000}\n{\"day\": \"-86400000\"}\n{\"day\": 1709614800000}\n"
  verdict: partial
  failed: {day.type: 1}
  values: {day: ["2024-03-05", "1969-12-31"]}
  says: ["use type: timestamp"]

bounds and freshness of counts:
  contract: |
    tolerance: 2
    freshness: {column: at, max_age: 1h}
    checks: {this_year: "at > '2026-01-01'"}
    columns: {at: {type: timestamp, format: epoch_s, min: 2026-10-20, max: 1792486800}}
  jsonl: "{\"at\": 1792486800}\n{\"at\": 1792486800.5}\n{\"at\": 1792454400}\n{\"at\": 1792454399}\n"
  verdict: partial
  failed: {at.range: 2}
  bad: {2: [at.range], 4: [at.range]}

a count names the format that makes it a time of this century:
  contract: "columns: {a: {type: timestamp}, b: {type: timestamp, format: epoch_s}, c: {type: date}}"
  csv: "a,b,c\n1709632800,1709632800000,1709632800000000\n"
  verdict: failed
  failed: {a.type: 1, b.type: 1, c.type: 1}
  says: ["set format: epoch_s", "set format: epoch_ms", "set type: timestamp and format: epoch_us"]

a count in JSON names its format, and another number does not:
  contract: "columns: {at: {type: timestamp}}"
  jsonl: "{\"at\": 1709632800000}\n{\"at\": 20240305}\n"
  verdict: failed
  failed: {at.type: 2}
  says: ["set format: epoch_ms; it arrived as a number"]

an unknown format names the epoch formats:
  contract: "columns: {at: {type: timestamp, format: unix}}"
  error: [epoch_s, epoch_ms, epoch_us]

a bound may have several underscores:
  contract: "columns: {n: {type: integer, max: 1_000_000}}"
  csv: "n\n1000000\n1000001\n"
  verdict: failed
  failed: {n.range: 1}
