"""A contract as a dbt model, read and built by dbt itself."""

import json
import os
import subprocess
from dataclasses import replace

import pytest
import yaml

from airflow_contracts import load_contract
from airflow_contracts.contract.rules.structure import OnColumn
from airflow_contracts.interop.dbt import export
from tests.kit import PROJECT, contract, program, write

JINJA = "{{ env_var('NOT_SET') }} {% endraw %} {# x #} {{{ y"
VALUES = ["it's", "x') or ('1'='1", JINJA, 'var("not_set")', "007"]
BODY = f"""
description: {json.dumps(JINJA)}
consumers: [{json.dumps(JINJA)}]
deprecated: 2999-01-01
timezone: Asia/Jakarta
primary_key: [order]
warn: [total.required]
columns:
  order: {{type: integer, unique: true}}
  Pay Kind: {{type: string, required: true, max_length: 60, allowed: {json.dumps(VALUES)}, pii: indirect}}
  'a"{{{{b}}}}': {{type: number, greater_than: 0, description: {json.dumps(JINJA)}}}
  total: {{type: decimal, precision: 12, scale: 2, required: true, allowed: [1.10, 2]}}
  made: {{type: timestamp, format: "%d/%m/%Y %H:%M", min: 02/01/2026 07:00}}
  items: {{type: array, items: {{type: object, columns: {{sku: {{type: string, required: true}}}}}}}}
checks:
  odd: |
    "Pay Kind" <> '{{{{ x }}}}' -- a comment
"""


def select(values=VALUES, made="2026-01-02 00:00", total="1.10"):
    rows = (
        f"""select {number}::bigint as "order", '{value.replace("'", "''").replace("{", "' || chr(123) || '")}'
        as "Pay Kind", 1::double as "a___b__", {total}::decimal(12,2) as total, '{made}'::timestamp as made,
        [struct_pack(sku := 'x')] as items"""
        for number, value in enumerate(values)
    )
    return " union all ".join(rows)


def dbt_build(folder):
    dbt = program(str(PROJECT / ".venv/dbt/bin/dbt"), "run make test")
    write(folder / "dbt_project.yml", "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n")
    settings = {"autoinstall_known_extensions": False}
    outputs = {"test": {"type": "duckdb", "path": ":memory:", "config_options": settings}}
    write(folder / "profiles.yml", json.dumps({"shop": {"target": "test", "outputs": outputs}}))
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "DO_NOT_TRACK": "1"}
    for command in (["parse", "--warn-error"], ["build"]):
        arguments = [dbt, *command, "--no-version-check"]
        run = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        assert run.returncode == 0 or (folder / "target/run_results.json").exists(), run.stdout + run.stderr
    return [json.loads((folder / "target" / name).read_text()) for name in ("manifest.json", "run_results.json")]


@pytest.mark.slow
def test_dbt_builds_the_model_enforces_its_rules_and_takes_text_for_text(tmp_path):
    models = {
        "good": select(),
        "early": select(made="2026-01-01 23:59"),
        "unlisted": select(["x"]),
        "without_total": select(total="null"),
    }
    for name, sql in models.items():
        write(tmp_path / f"models/{name}.sql", sql)
        write(tmp_path / f"models/{name}.yml", export(replace(contract(BODY), name=name)).text)
    manifest, run = dbt_build(tmp_path)
    troubles = {}
    for result in run["results"]:
        node = manifest["nodes"][result["unique_id"]]
        if result["status"] not in ("success", "pass", "skipped"):
            troubles[node.get("attached_node", node["unique_id"]).split(".")[-1]] = result["status"], result["message"]
    assert {name: status for name, (status, _) in troubles.items()} == {
        "early": "error",
        "unlisted": "fail",
        "without_total": "warn",
    }, troubles
    assert "CHECK constraint failed" in troubles["early"][1]
    good = manifest["nodes"]["model.shop.good"]
    assert good["contract"]["enforced"]
    assert good["description"] == good["columns"]["a___b__"]["description"] == JINJA
    assert good["config"]["meta"]["consumers"] == [JINJA]


def test_all_that_is_not_carried_is_told():
    exported = export(
        contract(r"""
tolerance: 1%
warn: [n.range]
freshness: {max_age: 1d}
csv: {delimiter: ";"}
columns:
  n: {type: integer, min: 0, deprecated: 2027-01-01}
  path: {type: string, pattern: x, allowed: ['a\']}
  loose: {type: any}
  tags: {type: array, min_items: 1, items: {type: string, required: true}}
not_enforced: {kind: Orders are real}
""")
    )
    lost = "\n".join(exported.lost)
    told = "n.range path.pattern path.allowed tags.length tags[].required freshness row_count extra_columns"
    for subject in (*told.split(), "not_enforced.kind", "1%", "csv", "deprecation of n", "loose is of any type"):
        assert subject in lost
    assert "constraints" not in yaml.safe_load(exported.text)["models"][0]


def test_a_new_kind_of_rule_is_told_by_default():
    class Prime(OnColumn):
        suffix = "prime"
        sentence = "n is prime"
        start = None

    plain = contract("columns: {n: {type: integer}}")
    (line,) = export(replace(plain, rules=(Prime(plain.columns["n"]),))).lost
    assert "n.prime" in line


def test_what_is_carried_comes_back(tmp_path):
    original = contract("""
consumers: [finance]
extra_columns: block
primary_key: [id, order]
warn: [kind.allowed]
columns:
  id: {type: integer, required: true}
  order: {type: date}
  kind: {type: string, allowed: ["it's", NO], pii: sensitive, description: What it is.}
  tax: {type: decimal, precision: 12, scale: 2, unique: true, allowed: ["1.10"]}
""")
    assert load_contract(write(tmp_path / "schema.yml", export(original).text)) == original


def test_a_tolerance_in_rows_is_a_threshold_and_the_clock_is_left_out():
    exported = export(
        contract(
            "tolerance: {a.required: {warn_above: 2, hold_above: 9}, a.unique: 1}\nwarn: [a.required]\n"
            "checks: {past: a <= CURRENT_DATE}\ncolumns: {a: {type: date, required: true, unique: true}}"
        )
    )
    (column,) = yaml.safe_load(exported.text)["models"][0]["columns"]
    assert column["data_tests"][0] == {"not_null": {"config": {"error_if": ">9", "warn_if": ">2"}}}
    lost = " ".join(exported.lost)
    assert "the tolerance of a.unique (" in lost
    assert "cannot depend on the time of the run" in lost
