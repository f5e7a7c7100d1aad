# No record vanishes, and no line becomes one that is none.

stray quotes around one line end: &stray
  contract: &notes "tolerance: 100%\ncolumns: {id: {type: string}, note: {type: string}}"
  csv: "id,note\na,\"Best of\nb,pipe 12\"\nc,x\n"
  verdict: failed
  failed: {readable: 1}
  says: [csv.quote, record 1]
stray quotes in tab-separated text: {<<: *stray, csv: "id\tnote\r\na\t\"Best, of\r\nb\tx\r\n\r\nc\t12\"\r\n"}
stray quotes around a ragged line and an empty quoted cell: {<<: *stray, csv: "id,note\na,\"x\nb,\"\"\nc\nd,y\ne,z\"\n"}
stray quotes beside real ones: {<<: *stray, csv: "id,note\n\"a,1\",\"x\nb,y\"\n"}
stray quotes with old Mac line ends: {<<: *stray, csv: "id,note\ra,\"x\rb,y\"\rc,z\r"}
stray quotes in one column: {<<: *stray, contract: "columns: {id: {type: string}}", csv: "id\n\"a\nb\nc\"\n"}

a cell that only looks like records can be declared one:
  contract: "csv: {quote: '\"'}\ncolumns: {id: {type: string}, note: {type: string}}"
  csv: "id,note\na,\"x\nb,y\"\n"
  verdict: passed
  values: {note: ["x\nb,y"]}

an address over two lines is one cell: &whole
  contract: *notes
  csv: "id,note\na,\"12 Main St\nSpringfield, IL\"\nb,x\n"
  verdict: passed
  rows: [2, 2, 0, 0]
words where the records have a number: {<<: *whole, csv: "id,note\n1,\"red\ngreen,blue\"\n2,x\n"}
indented JSON in a cell: {<<: *whole, csv: "id,note\na,\"{\"\"a\"\": 1\n,\"\"b\"\": 2\n,\"\"c\"\": 3}\"\nb,x\n"}
a greeting above a sentence: {<<: *whole, csv: "id,note\n\"Hi team,\nit is late\",1\nb,x\n"}
a path that ends in a backslash: {<<: *whole, csv: "id,note\na,\"C:\\temp\\\"\nb,D:\\new\\\n"}
escaped JSON in a properly quoted cell: {<<: *whole, csv: "id,note\na,\"[\"\"a \\\"\"b\\\"\"\"\"]\"\nb,x\n"}
paths in tab-separated text: {<<: *whole, csv: "id\tnote\na\tC:\\temp\nb\tx\n"}
JSON in tab-separated text: {<<: *whole, csv: "id\tnote\na\t{\"a\": \"x \\\"y\\\"\\n\"}\nb\tx\n"}

an escaped quote: &escaped
  contract: *notes
  csv: "id,note\na,\"say \\\"hi\\\", then go\"\n"
  verdict: failed
  failed: {readable: 1}
  says: [csv.escape]
an escaped quote that ends its cell: {<<: *escaped, csv: "id,note\na,\"12\\\"\"\nb,x\n"}
an escaped quote in no quotes: {<<: *escaped, csv: "id,note\na,12\\\" pipe\n"}
an escaped delimiter: {<<: *escaped, csv: "id,note\na,x\\,y\n"}
the escapes of a dump: {<<: *escaped, csv: "id\tnote\na\tone\\ntwo\n"}
the null of a dump: {<<: *escaped, csv: "id,note\na,\\N\n", failed: {note.type: 1}, says: [csv.null_values]}

a dump with its escapes declared:
  contract: "csv: {escape: '\\', quote: none}\ncolumns: {id: {type: string}, note: {type: string}}"
  csv: "id\tnote\na\tone\\ntwo\\\\n\nb\t\\N\nc\t\\\\N\nd\t\"x\\\ny\n"
  verdict: passed
  values: {note: ["one\ntwo\\n", null, "\\N", "\"x\ny"]}

a path as Spark writes it beside an escaped quote:
  contract: "csv: {escape: '\\'}\ncolumns: {id: {type: string}, note: {type: string}}"
  csv: "id,note\na,C:\\temp\nb,\"12\\\"\"\n"
  verdict: passed
  values: {note: ['C:\temp', '12"']}

backslashes declared to be text:
  contract: "csv: {escape: none}\ncolumns: {id: {type: string}, note: {type: string}}"
  csv: "id\tnote\na\tCORP\\tom\nb\t\\N\n"
  verdict: passed
  values: {note: ['CORP\tom', '\N']}

blank lines in one column: &nulls
  contract: "columns: {n: {type: integer}}"
  csv: "n\n\n1\n  \n\n2\n\n \n"
  verdict: passed
  values: {n: [null, "1", null, null, "2"]}
blank lines in one column from Windows: {<<: *nulls, csv: "n\r\n\r\n1\r\n\r\n\r\n2\r\n\r\n"}
blank lines in one column with doubled returns: {<<: *nulls, csv: "n\r\r\n\r\r\n1\r\r\n\r\r\n\r\r\n2\r\r\n"}
blank lines in one column from an old Mac: {<<: *nulls, csv: "n\r\r1\r\r\r2"}

a header that comes again: &joined
  contract: &places "columns: {code: {type: string}, city: {type: string}}"
  csv: "code,city\ncode,city\nA,Oslo\nCODE, City\ncode,Rome\n"
  verdict: passed
  values: {code: [A, code]}
a header that comes again with its byte-order mark: {<<: *joined, csv: "\ufeff\"code\",\"city\"\nA,Oslo\n\ufeff\"code\",\"city\"\ncode,Rome\n"}
a header that comes again after a nameless column:
  {<<: *joined, csv: ",code,city\n0,A,Oslo\n,code,city\n0,code,Rome\n", failed: {extra_columns: 1}}

a header that comes again in another order:
  contract: *places
  csv: "code,city\nA,Oslo\ncity,code\nRome,B\n"
  verdict: failed
  failed: {readable: 1}
  says: [another order]

a total that breaks no rule is not published: &total
  contract: &sums "tolerance: 1\ncolumns: {shop: {type: string}, amount: {type: integer}}"
  csv: "shop,amount\nA,1\nB,2\nGrand Total,3\n"
  verdict: failed
  failed: {readable: 1}
  says: [csv.footer, row 3]
a total above a closing remark: {<<: *total, csv: "shop,amount\nA,1\nB,2\nTOTAL:,3\nMade by the shop's till\n"}
a count of rows: {<<: *total, contract: "columns: {shop: {type: string}}", csv: "shop\nA\nB\n(2 rows)\n"}

a shop that is called Total:
  contract: "csv: {footer: 0}\ncolumns: {shop: {type: string}, amount: {type: integer}}"
  csv: "shop,amount\nA,1\nTotal,3\n"
  verdict: passed
  rows: [2, 2, 0, 0]

a closing remark names the setting:
  contract: *sums
  csv: "shop,amount\nA,1\nMade by the shop's till\n"
  verdict: partial
  failed: {record: 1}
  says: [csv.footer]

a last record that is merely wrong names no footer:
  contract: *sums
  csv: "shop,amount\nA,1\nB,two\n"
  verdict: partial
  failed: {amount.type: 1}
  never: [footer]

a footer counts the blank lines within it and not those after it:
  contract: "csv: {footer: 3}\ncolumns: {shop: {type: string}, amount: {type: integer}}"
  csv: "shop,amount\r\nA,1\r\nB,\r\n\r\nTotal,1\r\nSee \"terms\r\n,\r\n\r\n"
  verdict: passed
  values: {shop: [A, B]}

error bodies in JSON Lines: &no_records
  contract: &people "columns: {id: {type: integer}, name: {type: string}, city: {type: string}}"
  jsonl: "{\"error\": \"busy\"}\n{\"error\": \"busy\"}\n"
  verdict: failed
  failed: {readable: 1}
  says: [any of the contract's columns, json.records]
empty objects: {<<: *no_records, jsonl: "{}\n"}
an envelope: {<<: *no_records, jsonl: '{"data": {"items": [{"id": 1}]}}', says: ["json.records: data.items"]}
an envelope that shares a key with its records:
  {<<: *no_records, jsonl: '{"id": 7, "results": [{"id": 1, "name": "a"}]}', says: ["json.records: results"]}
an envelope whose keys are people: {<<: *no_records, jsonl: '{"dewi": [{"id": 1}]}', says: [json.records], never: [dewi]}

pages of an API: &pages
  contract: &paged "json: {records: data.items}\ncolumns: {id: {type: integer}}"
  json: '[{"meta": {"items": [{"id": 0}]}, "Data": {"items": [{"id": 1}], "next": 2}}, {"data": {"items": [{"id": 2}]}}]'
  verdict: passed
  values: {id: ["1", "2"]}
pages of an API, one on each line:
  contract: *paged
  jsonl: "{\"data\": {\"items\": [{\"id\": 1}]}}\n{\"data\": {\"items\": []}}\n{\"data\": {\"items\": {\"id\": 2}}}\n"
  verdict: passed
  values: {id: ["1", "2"]}
a key with a point in it: {<<: *pages, json: '{"data.items": [{"id": 1}, {"id": 2}]}'}

a page that is an error: &bad_page
  contract: *paged
  json: '{"data": {"items": [{"id": 1}]}} {"error": "busy"}'
  verdict: failed
  failed: {readable: 1}
  says: [json.records]
a page with null for its records: {<<: *bad_page, json: '{"data": {"items": null}}'}
a page with its records twice: {<<: *bad_page, json: '{"data": {"items": [{"id": 1}], "items": [{"id": 2}]}}'}
a page that is cut short: {<<: *bad_page, json: '{"data": {"items": [{"id": 1}]', says: [cut short]}

an alias in a header: &aliased
  contract: &prices |
    tolerance: 1
    columns:
      price: {type: integer, max: 10, aliases: [unit_prc, amount]}
      item: {type: object, columns: {sku: {type: string, aliases: code, required: true}}}
  csv: "UNIT_PRC,item\n5,\"{\"\"code\"\": \"\"a\"\"}\"\n700,\n6,\n"
  verdict: partial
  failed: {price.range: 1}
  values: {price: ["5", "6"], item: ["{'sku': 'a'}", null]}

aliases that differ from record to record:
  contract: *prices
  jsonl: "{\"price\": 5, \"item\": {\"code\": \"a\"}}\n{\"amount\": 700, \"item\": {\"sku\": \"b\"}}\n{\"price\": 6, \"amount\": 6}\n"
  verdict: partial
  failed: {price.range: 1}
  values: {price: ["5", "6"], item: ["{'sku': 'a'}", null]}

a name and its alias in one header:
  contract: *prices
  csv: "price,amount,item\n5,700,\n"
  verdict: failed
  failed: {readable: 1}
  says: ['both named "price"']

a name and its alias with two values:
  contract: *prices
  jsonl: '{"price": 5, "amount": 700}'
  verdict: failed
  failed: {readable: 1}
  says: [two values]

an alias that is another column's name:
  contract: "columns: {a: {type: string}, b: {type: string, aliases: [A]}}"
  error: [alias]

a new field is named once it recurs, and a person is not:
  contract: "columns: {id: {type: integer}, email: {type: string, pii: pseudo}}"
  jsonl: "{\"id\": 1, \"coupon\": 1, \"Siti\": 1, \"budi\": 1}\n{\"id\": 2, \"coupon\": 1, \"Siti\": 1}\n"
  verdict: passed
  failed: {extra_columns: 1}
  says: [coupon]
  never: [Siti, budi]

a personal column that is spelled anew is named:
  contract: "columns: {id: {type: integer}, email: {type: string, pii: direct}}"
  csv: "id,e_mail\n1,a@example.com\n"
  verdict: failed
  failed: {email.present: 1, extra_columns: 1}
  says: [e_mail]

stray quotes around a doubled one: {<<: *stray, csv: "id,note\na,\"x\nb,say \"\"hi\nc,y\nd,z\"\n"}
a stray quote before a delimiter: {<<: *stray, csv: "id,note\na,\"x,y\nb,z\"\n"}
a dump with a colon before an escape: {<<: *escaped, csv: "id\tnote\na\tNotes:\\nthanks\n"}
a total above a remark that is well formed: {<<: *total, csv: "shop,amount\nA,1\nTotal,1\nThank you,\n", says: [csv.footer]}
a total with its currency:
  <<: *total
  contract: "columns: {shop: {type: string}, unit: {type: string}, amount: {type: integer}}"
  csv: "shop,unit,amount\nA,USD,1\nB,USD,2\nTotal,USD,3\n"

files that were joined with their footers:
  contract: "csv: {footer: 1}\ncolumns: {shop: {type: string}, amount: {type: integer}}"
  csv: "shop,amount\nA,1\nSumme,1\nshop,amount\nB,2\nSumme,2\n"
  verdict: failed
  failed: {readable: 1}
  says: [below a footer]

a header that comes again in aliases and another order:
  contract: "columns: {code: {type: string, aliases: id}, city: {type: string}}"
  csv: "code,city\nA,Oslo\ncity,id\nRome,B\n"
  verdict: failed
  failed: {readable: 1}
  says: [another order]

a last cell that ends in a line break above a footer:
  contract: "csv: {footer: 1, trim: false}\ncolumns: {id: {type: integer}, note: {type: string}}"
  csv: "id,note\n1,\"a\n\"\nThe end\n"
  verdict: passed
  values: {note: ["a\n"]}

stray quotes below a quoted header: {<<: *stray, csv: "\"id\",\"note\"\n1,\"a\n2,b\n3,c\"\n"}
stray quotes with spaces after delimiters: {<<: *stray, csv: "id, note\n1,\"a\n2, b\n3, c\"\n"}
a dump between pipes: {<<: *escaped, csv: "id|note\na|one\\ntwo\\f\n"}
a total with a word after it: {<<: *total, csv: "shop,amount\nA,1\nB,2\nTotal sales,3\n"}

an address with commas in a middle column:
  contract: "columns: {name: {type: string}, address: {type: string}, country: {type: string}}"
  csv: "name,address,country\nAnn,\"12 Main St, Apt 4\nSpringfield, IL 62701\",US\n"
  verdict: passed
  rows: [1, 1, 0, 0]

a value that equals the only header is neither dropped nor published:
  contract: "tolerance: 1\ncolumns: {tag: {type: string}}"
  csv: "tag\na\ntag\nTag\n\ufefftag\nb\n"
  verdict: partial
  failed: {record: 1}
  says: [repeats the header]
  values: {tag: [a, Tag, b]}

an envelope that shares most keys with its records:
  {<<: *no_records, jsonl: '{"id": 7, "name": "p", "data": [{"id": 1, "name": "a", "city": "b"}]}', says: ["json.records: data"]}

a record with a fuller one of its kind inside:
  contract: *people
  jsonl: '{"id": 1, "manager": {"id": 2, "name": "b", "city": "c"}}'
  verdict: passed
  failed: {extra_columns: 1}

a first record is not shown though nothing is marked personal:
  contract: "columns: {first: {type: string}, city: {type: string}}"
  csv: "Zelda,Paris\nBob,Rome\n"
  verdict: failed
  failed: {first.present: 1, city.present: 1, extra_columns: 1}
  never: [Zelda]

a recurring key in Pascal case is named:
  contract: "columns: {id: {type: integer}}"
  jsonl: "{\"id\": 1, \"OrderDate\": 1}\n{\"id\": 2, \"OrderDate\": 1}\n"
  verdict: passed
  failed: {extra_columns: 1}
  says: [OrderDate]

a point in an amount is not guessed at for a number either:
  contract: "columns: {n: {type: number, symbol: Rp}}"
  csv: "n\nRp 150.000\n"
  verdict: failed
  failed: {n.type: 1}

a total with no label: &bare_total {<<: *total, csv: "shop,amount\nA,120\nB,205\n,325\n"}
a total with no label above a remark: {<<: *bare_total, csv: "shop,amount\nA,120\nB,205\n,325\nThank you,\n"}
a round total with no label of many records: {<<: *bare_total, csv: "shop,amount\nA,1\nB,2\nC,3\nD,4\n,10\n", says: [row 5]}
a total with no label below a cell that cannot be read:
  {<<: *bare_total, csv: "shop,amount\nA,1\nB,2\nC,two\nD,3\nE,4\n,12\n", says: [row 6]}
a total with no label beside a count:
  <<: *bare_total
  contract: "columns: {shop: {type: string}, n: {type: integer}, amount: {type: integer}}"
  csv: "shop,n,amount\nA,7,120\nB,8,205\n,2,325\n"
totals with no label in a spreadsheet's notation:
  <<: *bare_total
  contract: "csv: {decimal: ','}\ncolumns: {n: {type: number, aliases: qty}, sum: {type: decimal, scale: 2, symbol: EUR}, id: {type: integer}}"
  csv: "qty;sum;id\n0,1;(1,50) EUR;7\n0,2;4,00 EUR;8\n0,4;1,00 EUR;9\n0,7;3,50 EUR;\n"
  says: [row 4]

a last record with no label that is no sum: &no_total
  contract: *sums
  csv: "shop,amount\nA,1\nB,2\n,4\n"
  verdict: passed
  rows: [3, 3, 0, 0]
a last record with no label that adds up by chance: {<<: *no_total, csv: "shop,amount\nA,1\nB,2\n,3\n"}
a round amount that adds up by chance: {<<: *no_total, csv: "shop,amount\nA,50\nB,50\n,100\n"}
a quantity that adds up by chance beside a code: {<<: *no_total, csv: "amount,shop\n1,A\n2,B\n3,C\n6,\n", rows: [4, 4, 0, 0]}
a large last record below a cell that cannot be read:
  contract: "tolerance: 1\ncolumns: {shop: {type: string}, amount: {type: integer}}"
  csv: "shop,amount\nA,10\nB,20\nC,x\n,5000\n"
  verdict: partial
  failed: {amount.type: 1}
a last record with no label that repeats the only amount: {<<: *no_total, csv: "shop,amount\nA,0\nB,2\n,2\n"}
a last record with no label among zeros: {<<: *no_total, csv: "shop,amount\nA,0\nB,0\n,0\n"}
a sum by chance where no record has a label: {<<: *no_total, csv: "shop,amount\n,1\n,2\n,3\n"}
an id that is a sum by chance: {<<: *no_total, csv: "amount,shop\n1,A\n2,B\n3,\n"}
a sum that is declared a record:
  {<<: *no_total, contract: "csv: {footer: 0}\ncolumns: {shop: {type: string}, amount: {type: integer}}", csv: "shop,amount\nA,120\nB,205\n,325\n"}

a footer that is left out takes no record with it: &no_footer
  contract: &footed "csv: {footer: 1}\ncolumns: {shop: {type: string}, amount: {type: integer}}"
  csv: "shop,amount\nOslo,10\nRome,20\nJakarta,7\n"
  verdict: failed
  failed: {readable: 1}
  says: [csv.footer, record 3]
  never: [Jakarta]
a record in the footer's place that adds up by chance: {<<: *no_footer, csv: "shop,amount\nA,1\nB,2\nC,3\n"}
a quoted record in the footer's place: {<<: *no_footer, csv: "shop,amount\r\nA,1\r\nB,2\r\n\"Rome, EUR\",9\r\n\r\n"}
the only record in the footer's place: {<<: *no_footer, csv: "shop,amount\nOslo,10\n", says: [record 1]}
a footer that is a line short:
  <<: *no_footer
  contract: "csv: {footer: 2}\ncolumns: {id: {type: integer}, note: {type: string}}"
  csv: "id,note\n1,a\n2,b\n3,\n(3 rows)\n"
a record in the footer's place in one column: {<<: *no_footer, contract: "csv: {footer: 1}\ncolumns: {n: {type: integer}}", csv: "n\n1\n2\n3\n"}
a mistyped record in the footer's place: &flawed_last
  <<: *no_footer
  contract: &ledger "csv: {footer: 1}\ncolumns: {id: {type: integer}, day: {type: date}, n: {type: integer, required: true}}"
  csv: "id,day,n\n71,2026-01-01,10\n35,2026-01-02,20\n48,2026-13-01,7\n"
a record with a value missing in the footer's place: {<<: *flawed_last, csv: "id,day,n\n71,2026-01-01,10\n35,2026-01-02,20\n48,2026-01-03,\n"}
a record that is cut short in the footer's place: {<<: *flawed_last, csv: "id,day,n\n71,2026-01-01,10\n35,2026-01-02,20\n48,2026-0"}
a record with a cell too many in the footer's place: {<<: *flawed_last, csv: "id,day,n\n71,2026-01-01,10\n35,2026-01-02,20\n48,2026-01-03,7,5\n"}
the next id in the footer's place, in nines: {<<: *flawed_last, csv: "id,day,n\n9997,2026-01-01,10\n9998,2026-01-02,20\n9999,2026-01-03,7\n"}
the next id in the footer's place, beside the word total: {<<: *no_footer, csv: "amount,shop\n7,Shell\n8,Esso\n9,Total\n"}
a quantity that adds up by chance in the footer's place:
  {<<: *no_footer, csv: "shop,amount\nA1,1\nA7,1\nA3,1\nA5,3\n", says: [record 4]}

a footer that counts and sums: &control
  contract: *ledger
  csv: "id,day,n\n71,2026-01-01,10\n35,2026-01-02,20\n2,2026-01-02,30\n"
  verdict: passed
  values: {id: ["71", "35"]}
a footer that is like a record names its setting: {<<: *flawed_last, csv: &hash "id,day,n\n71,2026-01-01,10\n35,2026-01-02,20\n0,2026-01-02,991\n", says: [csv.check_footer]}
a footer that is like a record, and is not checked:
  {<<: *control, contract: "csv: {footer: 1, check_footer: false}\ncolumns: {id: {type: integer}, day: {type: date}, n: {type: integer}}", csv: *hash}
a footer that only counts: {<<: *control, csv: "id,day,n\n71,2026-01-01,10\n35,2026-01-02,20\n2\n"}
a footer with a date and a count: {<<: *control, csv: "day,id,n\n2026-01-01,71,10\n2026-01-02,35,20\n2026-01-03,0002\n"}
a footer with only a date: {<<: *control, csv: "day,id,n\n2026-01-01,71,10\n2026-01-02,35,20\n2026-01-03\n"}
a footer to the right of the columns: {<<: *control, csv: "id,day,n\n71,2026-01-01,10\n35,2026-01-02,20\n,,,Page 1\n"}
a total that is numbered with the records: {<<: *control, contract: *footed, csv: "no,shop,amount\n7,A,10\n8,B,20\n9,Total,30\n", values: {shop: [A, B]}, failed: {extra_columns: 1}}
a count below one column of ids:
  {<<: *control, contract: "csv: {footer: 1}\ncolumns: {id: {type: integer}}", csv: "id\n71\n35\n2\n"}

a well-typed footer in another language: &typed_footer
  contract: *footed
  csv: "shop,amount\nOslo,10\nRome,20\nRazem,30\n"
  verdict: passed
  values: {shop: [Oslo, Rome]}
a well-typed footer that counts: {<<: *typed_footer, csv: "shop,amount\nOslo,10\nRome,20\nZeilen,2\n"}
a well-typed footer with a balance: {<<: *typed_footer, csv: "shop,amount\nOslo,10\nRome,20\nClosing balance,900\n"}
a well-typed footer with no label: {<<: *typed_footer, csv: "shop,amount\nOslo,10\nRome,20\n,900\n"}
a well-typed footer whose first cell is its sum: {<<: *typed_footer, csv: "amount,shop\n10,Oslo\n20,Rome\n5,Bern\n35,\n", values: {shop: [Oslo, Rome, Bern]}}
a trailer with a code of its own: {<<: *typed_footer, csv: "shop,amount\n1,10\n1,20\n9,77\n", values: {amount: ["10", "20"]}}
a footer below no records:
  {<<: *typed_footer, contract: "csv: {footer: 1}\nrow_count: {min: 0}\ncolumns: {shop: {type: string}, amount: {type: integer}}", csv: "shop,amount\nRazem,0\n", values: {}}
a footer that only the list of shops tells from a record:
  <<: *typed_footer
  contract: "csv: {footer: 1}\ncolumns: {shop: {type: string, allowed: [Oslo, Rome]}, amount: {type: integer}}"
  csv: &balance "shop,amount\nOslo,10\nRome,20\nStand,900\n"
a footer that only a pattern tells from a record:
  <<: *typed_footer
  contract: "csv: {footer: 1}\ncolumns: {shop: {type: string, pattern: '.{4}'}, amount: {type: integer}}"
  csv: *balance

stray quotes around what reads like prose: {<<: *stray, csv: "id,note\n1,\"Best of\n2, the pipe 12\"\n3,x\n"}
stray quotes around dated prose:
  <<: *stray
  contract: &dated "columns: {day: {type: date}, who: {type: string}, note: {type: string}}"
  csv: "day,who,note\n2026-01-02, Ann,\"as agreed\n2026-01-09, Bob, a pipe of 12\"\n"
short stray quotes among many real ones: &among_many
  <<: *stray
  csv: "id,note\n7,\"Best of\n12,pipe 12\"\n\
    1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n\
    1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n1,\"a\"\n"
short stray quotes among many real ones, in words alone:
  <<: *stray
  contract: "columns: {a: {type: string}, b: {type: string}, c: {type: string}}"
  csv: "a,b,c\nAnn,Oslo,\"Best of\nBudi,Jakarta,a pipe\"\n\
    \"a\",\"b\",\"c\"\n\"a\",\"b\",\"c\"\n\"a\",\"b\",\"c\"\n\"a\",\"b\",\"c\"\n\
    \"a\",\"b\",\"c\"\n\"a\",\"b\",\"c\"\n\"a\",\"b\",\"c\"\n\"a\",\"b\",\"c\"\n"
an address that starts with a house's number: {<<: *whole, csv: "id,note\n1,\"Mme Roy\n14, rue de la Paix\"\n2,x\n"}

an escaped line break in prose: {<<: *escaped, csv: "id,note\na,First line\\nsecond line\nb,x\n"}
an escaped line break after a sentence, in quotes: {<<: *escaped, csv: "id,note\na,\"Hi, Ann.\\nthanks\"\n"}
an escaped line break from Windows: {<<: *escaped, csv: "id,note\na,one\\r\\ntwo\n"}
an escaped line break beside a dump's null: {<<: *escaped, csv: "id,note\n\\N,one\\ntwo\n"}
a path whose backslashes were doubled: {<<: *escaped, csv: "id,note\na,C:\\\\Users\\\\ann\n"}
an n after every backslash: {<<: *escaped, csv: "id,note\na,a\\nb\\nc\\nd\\ne\\nf\n", says: [csv.escape]}
a domain's users: {<<: *whole, csv: "id,note\na,CORP\\nancy\nb,CORP\\tom\n"}
relative and shared paths: {<<: *whole, csv: "id,note\na,New folder\\notes.txt\nb,\\\\nas\\new\n"}
line breaks in a cell's JSON: {<<: *whole, csv: "id,note\na,\"{\"\"a\"\": \"\"Hi.\\nBye now\"\"}\"\nb,x\n"}

an escaped line break in quotes, declared:
  contract: &with_escapes "csv: {escape: '\\'}\ncolumns: {id: {type: string}, note: {type: string}}"
  csv: "id,note\na,\"Hi, Ann.\\nC:\\\\new\"\n"
  verdict: passed
  values: {note: ["Hi, Ann.\nC:\\new"]}
an escaped line break in no quotes, declared:
  {<<: *stray, contract: *with_escapes, csv: "id,note\na,Hi.\\nBye\n", says: ["csv.quote: none"]}
an escaped line break in a file with no quoting:
  contract: "csv: {escape: '\\', quote: none}\ncolumns: {id: {type: string}, note: {type: string}}"
  csv: "id,note\na,Hi.\\nBye\n"
  verdict: passed
  values: {note: ["Hi.\nBye"]}

an error among records: &one_error
  contract: "tolerance: 2\nextra_columns: block\ncolumns: {id: {type: integer}, name: {type: string}}"
  jsonl: "{\"id\": 1}\n{\"error\": \"busy\"}\n[]\n{\"id\": null}\n{}\n"
  verdict: partial
  failed: {record: 2}
  bad: {2: [record], 3: [record]}
  data: {2: {error: busy}}
  values: {id: ["1", null, null]}
  says: [none of the contract's columns]
  never: [busy]
an error among the records of an envelope:
  contract: "tolerance: 1\njson: {records: data}\ncolumns: {id: {type: integer, required: true}}"
  json: '{"data": [{"error": null}, {"id": 1}]}'
  verdict: partial
  failed: {record: 1}
