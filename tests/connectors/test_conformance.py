"""One contract means the same for a file, a database's table, a lakehouse table and Spark."""

import json
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import fastavro
import polars as pl
import pyarrow.parquet as pq

from airflow_contracts import Query
from tests.connectors.kafka.test_messages import avro
from tests.connectors.lakehouse.tables import Delta, Iceberg
from tests.kit import write

BODY = """
tolerance: {default: 35%%, primary_key: 60%%}
freshness: {column: at, max_age: 24h, per: status}
primary_key: [shop, id]
columns:
  line:   {type: integer, required: true}
  shop:   {type: string, required: true, references: {file: '%s'}}
  id:     {type: integer, max: 9007199254742000}
  code:   {type: string, unique: true, pattern: "C-[0-9]+"}
  amount: {type: decimal, precision: 22, scale: 2, min: 0.10}
  weight: {type: number, less_than: 99.5}
  paid:   {type: boolean, required: true}
  status: {type: string, allowed: [new, done]}
  day:    {type: date}
  at:     {type: timestamp, required: true}
checks:
  in_order: at >= day
  recent: at > now() - INTERVAL '10 hours' AND CAST(at AS DATE) >= CURRENT_DATE - 1
expectations:
  mostly_new: {type: expect_column_values_to_be_in_set, column: status, value_set: [new], mostly: 0.9}
  total: {type: expect_column_sum_to_be_between, column: amount, min_value: 1}
  mean: {type: expect_column_mean_to_be_between, column: line, max_value: 1500.5, strict_max: true}
  least: {type: expect_column_min_to_be_between, column: at, min_value: 2026-10-20}
  most: {type: expect_column_max_to_be_between, column: id, max_value: 9007199254742000}
  shops: {type: expect_column_unique_value_count_to_be_between, column: shop, max_value: 4}
  filled: {type: expect_column_proportion_of_non_null_values_to_be_between, column: id, min_value: 0.999}
  varied: {type: expect_column_proportion_of_unique_values_to_be_between, column: code, min_value: 0.5}
  rows: {type: expect_table_row_count_to_equal, value: 3000}
  states: {type: expect_column_distinct_values_to_equal_set, column: status, value_set: [new, done, paid]}
warn: [expect.states, status.allowed, expect.mostly_new, expect.mean, expect.least, expect.most, expect.filled]
"""
TYPES = """line bigint, shop text, id bigint, code text, amount {}, weight double precision, paid boolean, status text,
    day date, "at" timestamptz"""


def dirty_rows():
    chance = random.Random(9)

    def rarely(usual, *odd):
        return chance.choice(odd) if chance.random() < 0.03 else usual

    rows = [
        {
            "line": line,
            "shop": rarely(chance.choice(["Solo", "solo", "Bogor é"]), None, "Nowhere"),
            "id": rarely(2**53 + chance.randrange(1020), None) if line % 3 == 0 else line,
            "code": rarely(f"C-{line}", f"C-{3001 - line}", "x", None),
            "amount": rarely(
                Decimal("12345678901234567.890"), Decimal("0.090"), Decimal("0.100"), Decimal("1.005"), None
            ),
            "weight": rarely(0.1 + line / 1e4, 99.5, float("inf")),
            "paid": rarely(line % 2 == 0, None),
            "status": rarely(chance.choice(["new", "done"]), "lost"),
            "day": rarely(date(2026, 10, 18), date(2026, 10, 21), None),
            "at": rarely(datetime(2026, 10, 20, 8, tzinfo=UTC) - timedelta(seconds=line * 11, microseconds=line), None),
        }
        for line in range(1, 3001)
    ]
    return pl.DataFrame(rows, schema_overrides={"amount": pl.Decimal(30, 3)})


def as_avro(path, rows):
    amount = {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 3}
    times = [{"type": "int", "logicalType": "date"}, {"type": "long", "logicalType": "timestamp-micros"}]
    kinds = ["long", "string", "long", "string", amount, "double", "boolean", "string", *times]
    fields = [{"name": name, "type": ["null", kind]} for name, kind in zip(rows.columns, kinds, strict=True)]
    with path.open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "Order", "fields": fields}, rows.to_dicts(), "deflate")
    return path


def as_table(database, rows, amount):
    is_mysql = "mysql" in database.url

    def literal(value):
        if value == float("inf") and "sqlite" in database.url:
            return "9e999"
        if isinstance(value, datetime) and is_mysql:
            return f"'{value:%F %T.%f}'"
        return "NULL" if value is None else str(value) if isinstance(value, bool) else f"'{value}'"

    values = ", ".join(
        f"({', '.join(map(literal, row))})" for row in rows.sample(fraction=1, shuffle=True, seed=1).rows()
    )
    create = f"CREATE TABLE orders ({TYPES.format(amount)})"
    if is_mysql:
        create = create.replace('"at" timestamptz', "at timestamp(6) NULL")
    database.run(*["SET time_zone = '+00:00'"] * is_mysql, create, f"INSERT INTO orders VALUES {values}")
    return Query("SELECT * FROM orders ORDER BY line", database.url)


def in_lakehouse(table_format, folder, rows):
    """Each third of the rows gets there in another way. A file that is rewritten becomes the newest."""
    first, second, third = rows.iter_slices(1000)
    strays = rows.head(10).with_columns(line=-pl.col("line"))
    # In one piece, since deltalake writes several in any order.
    table = table_format(folder, pl.concat([strays, first], rechunk=True).to_arrow())
    table.delete("line < 0")
    table.append(second.with_columns(status=pl.lit("draft")).to_arrow())
    table.overwrite(second.to_arrow(), "line > 1000")
    table.append(pl.concat([strays, third], rechunk=True).to_arrow())
    table.mark_deleted(range(10))
    return table.path


def judgement(result):
    report = result.report
    rules = {r.id: (r.status, r.count, [s.row for s in r.samples]) for r in report.rules}
    aggregates = [rule.message for rule in report.rules if rule.id.startswith("expect.") and "total" not in rule.id]
    lines = [int(record["data"]["line"]) for record in result.quarantined]
    accepted = result.accepted.to_pydict()
    return report.verdict, report.rows, report.newest, rules, aggregates, result.bad, lines, accepted


def test_mysql_gets_the_judgement_of_a_file(gate, tmp_path, mysql):
    """Apart from the others, since it cannot hold an infinity."""
    rows = dirty_rows().with_columns(pl.col("weight").clip(upper_bound=1e308))
    body = BODY % write(tmp_path / "shops.csv", "shop\nSolo\nsolo\nBogor é\n")
    rows.write_csv(tmp_path / "in.csv")
    result = gate(body, as_table(mysql, rows, "decimal(30, 3)"), "MySQL")
    for own, theirs in zip(judgement(result), judgement(gate(body, tmp_path / "in.csv")), strict=True):
        assert own == theirs


def test_a_topic_gets_the_judgement_of_a_file(gate, tmp_path, topic):
    """Apart from the others, since one process has the broker and another has Spark."""
    rows = dirty_rows()
    body = BODY % write(tmp_path / "shops.csv", "shop\nSolo\nsolo\nBogor é\n")
    rows.write_csv(tmp_path / "in.csv")
    with as_avro(tmp_path / "in.avro", rows).open("rb") as file:
        schema = json.loads(fastavro.reader(file).metadata["avro.schema"])
    for partition, some in enumerate(rows.iter_slices(1500)):
        topic.send(*(avro(schema, row) for row in some.to_dicts()), partition=partition)
    result = gate(body, topic.source(avro_schema=str(write(tmp_path / "in.avsc", json.dumps(schema)))), "Kafka")
    expected = judgement(gate(body, tmp_path / "in.csv"))
    # Messages have no header row, as JSON Lines have none.
    expected[3].update({f"{name}.present": ("not_run", 0, []) for name in rows.columns})
    for own, theirs in zip(judgement(result), expected, strict=True):
        assert own == theirs


def test_the_same_rows_get_the_same_judgement_everywhere(gate, tmp_path, sqlite, duckdb, postgres, spark):
    rows = dirty_rows()
    body = BODY % write(tmp_path / "shops.csv", "shop\nSolo\nsolo\nBogor é\n")
    rows.write_csv(tmp_path / "in.csv")
    pq.write_table(rows.to_arrow(), tmp_path / "in.parquet")
    in_partitions = spark.createDataFrame(rows.to_arrow()).repartitionByRange(4, "line").sortWithinPartitions("line")
    sources = {
        "CSV": tmp_path / "in.csv",
        "Parquet": tmp_path / "in.parquet",
        "Avro": as_avro(tmp_path / "in.avro", rows),
        "SQLite": as_table(sqlite, rows, "text"),
        "DuckDB": as_table(duckdb, rows, "decimal(30, 3)"),
        "PostgreSQL": as_table(postgres, rows, "numeric"),
        "Delta": in_lakehouse(Delta, tmp_path / "delta", rows),
        "Iceberg": in_lakehouse(Iceberg, tmp_path / "iceberg", rows),
        "Spark": in_partitions,
    }
    results = {name: gate(body, source, name) for name, source in sources.items()}

    expected = results["CSV"]
    for name, result in results.items():
        for own, theirs in zip(judgement(result), judgement(expected), strict=True):
            assert own == theirs, name
    assert expected.report.verdict == "partial"
    assert expected.report.rows.quarantined > 500
    assert {
        "primary_key",
        "code.unique",
        "shop.references",
        "amount.type",
        "weight.type",
        "id.range",
        "check.in_order",
    } < expected.failed.keys()
    by_spark = {rule.id for rule in results["Spark"].report.rules if rule.judged_by == "spark"}
    assert {"primary_key", "code.unique"} < by_spark
    assert results["Spark"].rule("shop.references").judged_by == "expect_column_values_to_exist_in"
    # The first and the last of four partitions share codes, and only the later row is quarantined.
    repeats = [row for row, broken in expected.bad.items() if "code.unique" in broken and rows["code"][row - 1] != "x"]
    assert min(repeats) > 1500
    assert max(repeats) > 2250
