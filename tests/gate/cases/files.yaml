# Files as people and programs save them.

a byte-order mark and Windows line ends: &same
  contract: &orders "columns: {id: {type: string, required: true}, city: {type: string}, total: {type: integer, required: true}}"
  csv: "\ufeffid,city,total\r\na,İzmir,1\r\nb,Bogor,2\r\n"
  verdict: passed
  values: {id: [a, b], city: [İzmir, Bogor], total: ["1", "2"]}
old Mac line ends: {<<: *same, csv: "id,city,total\ra,İzmir,1\rb,Bogor,2"}
semicolons: {<<: *same, csv: "id;city;total\na;İzmir;1\nb;Bogor;2\n"}
tabs in UTF-16: {<<: *same, encoding: utf-16, csv: "id\tcity\ttotal\r\na\tİzmir\t1\r\nb\tBogor\t2\r\n"}
pipes and gzip: {<<: *same, gzip: true, csv: "id|city|total\na|İzmir|1\nb|Bogor|2\n"}
a title above the header: {<<: *same, csv: "Orders for October,,\n\nid,city,total\na,İzmir,1\nb,Bogor,2\n"}
a separator hint from Excel: {<<: *same, csv: "sep=;\nid;city;total\na;İzmir;1\nb;Bogor;2\n"}
names in another case and order: {<<: *same, csv: "TOTAL ,Id ,City \n1,a,İzmir\n2,b,Bogor\n"}
spaces after separators: {<<: *same, csv: "id, city, total\na, İzmir, 1\nb, Bogor, 2\n"}
blank lines and bare separators: {<<: *same, csv: "id,city,total\n\na,İzmir,1\n   \nb,Bogor,2\n,,\n\n"}
a separator ends each line: {<<: *same, csv: "id,city,total,\na,İzmir,1,\nb,Bogor,2,\n"}
a separator ends only the records: {<<: *same, csv: "id,city,total\na,İzmir,1,\nb,Bogor,2,\n"}

quotes and line breaks inside cells:
  contract: *orders
  csv: "id,city,total\na,\"one, \"\"two\"\"\nthree\",1\nb,5\" disk,2\nc,x,3\n"
  verdict: passed
  values: {city: ["one, \"two\"\nthree", "5\" disk", x]}

ragged rows are quarantined in their place:
  contract: "tolerance: 100%\ncolumns: {id: {type: string}, city: {type: string}, total: {type: integer}}"
  csv: "id,city,total\na,x,1\n\nb,x,y,2\nc,x\nd,x,no\ne,x,5\n"
  verdict: partial
  failed: {record: 2, total.type: 1}
  bad: {2: [record], 3: [record], 4: [total.type]}

an unclosed quote swallows nothing:
  contract: "tolerance: 100%\ncolumns: {id: {type: string}, note: {type: string}}"
  csv: "id,note\na,\"open\nb,x\nc,y\n"
  verdict: failed
  failed: {readable: 1}
  says: [quote]

a column named twice:
  contract: *orders
  csv: "id,city,total,total\na,x,1,-5\n"
  verdict: failed
  failed: {readable: 1}
  says: [total]

records above the header are not dropped:
  contract: *orders
  csv: "a,x,1\nid,city,total\nz,y,2\n"
  verdict: failed
  failed: {readable: 1}
  says: [header]

an undeclared code page is named as the cause:
  contract: *orders
  encoding: cp1254
  csv: "id,city,total\na,Muğla,1\n"
  verdict: failed
  failed: {readable: 1}
  says: [encoding]

a declared code page:
  contract: "csv: {encoding: cp1254}\ncolumns: {city: {type: string}}"
  encoding: cp1254
  csv: "city\nMuğla\n"
  verdict: passed
  values: {city: [Muğla]}

declared decimal commas and thousands points:
  contract: |
    csv: {decimal: ",", thousands: ".", null_values: ["-"]}
    tolerance: 1
    columns: {total: {type: integer}, rate: {type: number}}
  csv: "total;rate\n150.000;1,5\n1.299.000;-\n7;1.5\n"
  verdict: partial
  failed: {rate.type: 1}
  values: {total: ["150000", "1299000"], rate: ["1.5", null]}

undeclared thousands are named as the cause:
  contract: "columns: {id: {type: string}, total: {type: integer}}"
  csv: "id,total\na,\"1,299,000\"\n"
  verdict: failed
  failed: {total.type: 1}
  says: [thousands]

day and month are never guessed:
  contract: "columns: {day: {type: date}}"
  csv: "day\n03/10/2026\n19/10/2026\n"
  verdict: failed
  failed: {day.type: 2}
  says: [format]

a declared date format:
  contract: "columns: {day: {type: date, format: '%d/%m/%Y'}}"
  csv: "day\n03/10/2026\n9/1/2026\n"
  verdict: passed
  values: {day: ["2026-10-03", "2026-01-09"]}


a stray quote in the last line, with no line end:
  contract: "columns: {id: {type: integer}, item: {type: string}}"
  csv: "id,item\n1,3\" nail\n2,bolt\n3,5\" disk"
  verdict: passed
  values: {item: ['3" nail', bolt, '5" disk']}

a file cut short inside a quote:
  contract: "columns: {id: {type: integer}, item: {type: string}}"
  csv: "id,item\n1,\"a\"\n\n2,\"b\"\n3,\"cut sho"
  verdict: failed
  failed: {readable: 1}
  says: [record 3]

two unclosed quotes do not close each other:
  contract: "columns: {id: {type: integer}, item: {type: string}}"
  csv: "id,item\n1,\"a\n2,b\n3,\"c\n"
  verdict: failed
  failed: {readable: 1}
  says: [record 1]

a JSON array as people save it:
  contract: "tolerance: 2\ncolumns: {id: {type: string}, total: {type: integer}}"
  json: "\ufeff [\r\n  {\r\n    \"id\": \"a ]\",\r\n    \"total\": 1\r\n  },\r\n  12345.678e2,\r\n  {\"total\":\n\"x\"}, {}\r\n]\r\n"
  verdict: partial
  failed: {record: 1, total.type: 1}
  data: {2: "12345.678e2", 3: {total: x}}
  values: {id: ["a ]", null]}

a JSON array that is cut short: &cut
  contract: "columns: {n: {type: integer}}"
  json: '[{"n": 1}, {"n": 2}'
  verdict: failed
  failed: {readable: 1}
  says: [cut short]
a JSON array cut after a comma: {<<: *cut, json: '[{"n": 1},'}
a JSON array with a comma too many: {<<: *cut, json: '[{"n": 1},]'}
two JSON arrays: {<<: *cut, json: '[{"n": 1}] [{"n": 2}]', says: [follows]}

an empty JSON array has no records:
  contract: "row_count: {min: 0}\ncolumns: {n: {type: integer}}"
  json: "[ ]"
  verdict: passed
  rows: [0, 0, 0, 0]

JSON Lines that are called .json:
  contract: "tolerance: 1\ncolumns: {n: {type: integer}}"
  json: "{\"n\": 1}\n{\"n\": \n{\"n\": 3}\n"
  verdict: partial
  failed: {record: 1}

one JSON object over several lines:
  contract: "columns: {n: {type: integer}}"
  json: "{\n \"n\": 1\n}\n"
  verdict: passed
  values: {n: ["1"]}

a nameless first column is undeclared:
  contract: "columns: {id: {type: string}}"
  csv: ",id\n0,a\n"
  verdict: passed
  failed: {extra_columns: 1}
  values: {column_1: ["0"]}

a cell under a nameless last column is not dropped:
  contract: "tolerance: 1\ncolumns: {id: {type: string}, n: {type: integer}}"
  csv: "id,n,\na,1,\nb,2,stray\n"
  verdict: partial
  failed: {record: 1}

a blank line, like a quoted empty cell, is a null where there is one column:
  contract: "columns: {id: {type: string}}"
  csv: "id\na\n\"\"\n\nb\n"
  verdict: passed
  values: {id: [a, null, null, b]}

cells that begin like compressed data or a byte-order mark:
  contract: "csv: {trim: false}\ncolumns: {id: {type: string}, n: {type: integer}}"
  csv: "id,n\nx^abcdefg,1\n\ufeffa,2\n"
  verdict: passed
  values: {id: [x^abcdefg, "\ufeffa"]}

a name may span lines:
  contract: "columns: {\"Total\\n(USD)\": {type: integer}, id: {type: string}}"
  csv: "id,\"Total\n(USD)\"\na,1\n"
  verdict: passed
  rows: [1, 1, 0, 0]

UTF-16 with no byte-order mark names the setting:
  contract: "columns: {id: {type: string}}"
  encoding: utf-16-le
  csv: "id\na\n"
  verdict: failed
  failed: {readable: 1}
  says: [csv.encoding]

a short block that is valid zlib data:
  contract: "columns: {a: {type: string}}"
  csv: "a\nx^3\nabc\n"
  verdict: passed
  values: {a: [x^3, abc]}

a first record that names one of two columns shows no personal value:
  contract: "columns: {a: {type: string, pii: direct}, b: {type: string}}"
  csv: "Budi,b\nSiti,y\n"
  verdict: failed
  failed: {a.present: 1, extra_columns: 1}
  never: [Budi]
