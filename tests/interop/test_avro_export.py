"""A contract as an Avro schema."""

import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import fastavro

from tests.kit import HEAD, write

BODY = """
columns:
  id: {type: integer, required: true, min: 1}
  trace: {type: string, from: header}
  Full Name: {type: string, aliases: full_name, pii: direct}
  total: {type: decimal, precision: 9, scale: 2, required: true}
  day: {type: date}
  at: {type: timestamp}
  sent: {type: timestamp, format: epoch_ms}
  rest: {type: any}
  sample: {type: object, columns: {ok: {type: boolean}}}
  lines: {type: array, items: {type: object, required: true, columns: {weight: {type: number}}}}
"""


def test_what_is_written_by_the_schema_passes_the_contract(run_cli, gate, tmp_path):
    schema = json.loads(run_cli("export", write(tmp_path / "sample.yaml", HEAD + BODY), "--to", "avro"))
    assert [line.split(",")[0].split(" (")[0] for line in run_cli.said.splitlines()] == [
        "Left out: trace",
        "Left out: id.range",
        "Approximated: sent.type",
        "Approximated: rest.type",
        "Left out: row_count",
        "Left out: the aliases of Full Name",
    ]
    assert schema["fields"][1] == {"name": "full_name", "type": ["null", "string"], "x-pii": "direct", "default": None}
    at = datetime(2026, 10, 20, 8, tzinfo=UTC)
    row = {"id": 1, "full_name": "A", "total": Decimal("1.10"), "day": date(2026, 10, 20), "at": at, "sent": 1000}
    written = io.BytesIO()
    fastavro.writer(written, schema, [row | {"rest": "x", "sample": {"ok": True}, "lines": [{"weight": 0.5}]}])
    result = gate(
        BODY.replace("  trace: {type: string, from: header}\n", ""), write(tmp_path / "a.avro", written.getvalue())
    )
    assert result.report.verdict == "passed"
    assert result.values("total") == [Decimal("1.10")]
    assert result.values("at") == [at]
    assert result.values("Full Name") == ["A"]


def test_a_name_that_avro_cannot_have_asks_for_an_alias(run_cli, tmp_path):
    run_cli("export", write(tmp_path / "a.yaml", HEAD + "columns: {a b: {type: string}}"), "--to", "avro", status=2)
    assert "Give the column an alias" in run_cli.said
