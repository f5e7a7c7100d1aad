"""Shared files and environments through a batch's life, and in each command."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from airflow_contracts import check, load_contract, replay
from airflow_contracts.interop.contract_files import contracts_in, identity_of
from demo.local_registry import Registry, serving
from tests.authoring.test_commands import git
from tests.kit import HEAD, Database, write

BASE = """\
owner: checkout
tags: [finance]
tolerance: 50%
types: {count: {type: integer, min: 0}}
environments:
  dev: {tolerance: 90%, columns: {n: {min: -1}}}
  prod: {columns: {n: {min: 1}}}
"""
OWN = "extends: ../shared/base.yaml\nname: sample\nversion: 1.0.0\nmeta: {ticket: 1.10}\ncolumns: {n: {use: count}}\n"
SHARED = Path("shared/base.yaml")
FILE = Path("contracts/sample.yaml")
BATCH = ("sample", "--store=store", "--batch=b")


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(SHARED, BASE)
    write(FILE, OWN)
    write(Path("in.csv"), "n\n-2\n-1\n0\n1\n2\n3\n4\n")


@pytest.fixture
def checked(run_cli):
    return lambda *options, **ending: run_cli("check", *BATCH, "in.csv", "--json", *options, **ending)


def test_the_option_comes_before_the_setting_and_the_report_names_it(checked, run_cli, monkeypatch):
    assert checked()["environment"] is None
    monkeypatch.setenv("AIRFLOW__CONTRACTS__ENVIRONMENT", "prod")
    assert checked()["rows"]["quarantined"] == 3
    report = checked("--environment=dev", "--batch=c")
    assert report["environment"] == "dev"
    assert report["rows"]["quarantined"] == 1
    assert run_cli("check", "sample", "in.csv").startswith("PARTIAL sample 1.0.0 in prod, owned by checkout")
    assert 'no entry for the environment "live"' in checked("--environment=live", "--batch=d")["notices"][0]
    run_cli("check", "sample", "in.csv", "--environment=prdo", status=2)
    assert 'has an entry for "prod"' in run_cli.said


def test_a_batch_stays_in_its_environment(checked, run_cli, monkeypatch):
    checked("--environment=prod")
    assert run_cli("replay", *BATCH, "--json", status=1)["environment"] == "prod"
    assert replay(load_contract(FILE), store="store", batch="b").rows.accepted == 0
    assert "0 released" in run_cli("replay", "sample", "--store=store", "--all", status=1)
    monkeypatch.setenv("AIRFLOW__CONTRACTS__ENVIRONMENT", "dev")
    for command, *more in (("check", "in.csv"), ("replay",), ("load", "--conn-id=sqlite:///w.db", "--table=t")):
        run_cli(command, *BATCH, *more, status=2)
        assert 'belongs to the environment "prod", and this is "dev"' in run_cli.said


def test_a_batch_of_no_environment_may_be_replayed_in_one(checked, run_cli):
    checked()
    report = run_cli("replay", *BATCH, "--environment=dev", "--json")
    assert report["rows"]["accepted"] == 1
    assert 'The batch was checked in no environment, and replayed in "dev".' in report["notices"]


@pytest.mark.parametrize(
    ("first", "second", "skipped"),
    [("dev", "prod", 0), ("dev", "", 0), ("", "dev", 0), ("prod", "prod", 4), ("", "prod", 5)],
)
def test_rows_are_copies_only_of_what_their_own_environment_published(first, second, skipped, checked):
    write(FILE, OWN + "deduplicate: 1d")
    checked(f"--environment={first}")
    assert checked(f"--environment={second}", "--batch=c")["rows"]["skipped"] == skipped


def test_a_replay_sees_an_edit_of_the_shared_file(checked, run_cli):
    checked("--environment=dev")
    write(SHARED, BASE.replace("min: -1", "min: -2"))
    assert run_cli("replay", *BATCH, "--json")["rows"]["accepted"] == 1


def test_a_batch_is_released_and_loaded_after_its_shared_file_is_gone(checked, run_cli, tmp_path):
    write(SHARED, BASE.replace("50%", "0"))
    checked("--environment=prod", status=1)
    SHARED.unlink()
    run_cli("replay", *BATCH, status=2)
    assert "shared/base.yaml, and there is no such file" in run_cli.said
    report = run_cli("release", *BATCH, "--by=Ani", "--reason=Needed", "--json")
    assert report["environment"] == "prod"
    warehouse = Database(f"sqlite:///{tmp_path}/warehouse.db")
    run_cli("load", *BATCH, f"--conn-id={warehouse.url}", "--table=t")
    assert warehouse.run("SELECT n FROM t ORDER BY n") == [(1,), (2,), (3,), (4,)]


def test_a_reference_is_found_beside_the_shared_file(checked):
    write(SHARED, BASE.replace("min: 0", "references: {file: known.csv}"))
    write(Path("shared/known.csv"), "n\n1\n2\n3\n4\n")
    write(Path("contracts/known.csv"), "n\n1\n")
    assert checked()["rows"]["accepted"] == 4


def test_a_base_is_no_broken_contract_and_one_that_forgot_its_name_is(run_cli):
    write(Path("contracts/shared/used.yaml"), "version: 1\nowner: a\ncolumns: {n: {type: integer}}")
    write(Path("contracts/shared/unused.yaml"), "columns: {n: {type: integer}}")
    child = write(Path("contracts/child.yaml"), "name: child\nextends: shared/used.yaml")
    assert contracts_in(Path("contracts")) == [child, FILE]
    for place in ("contracts/shared/used.yaml", "shared", "shared/base.yaml"):
        assert "1 contract, 0 problems" in run_cli("lint", place)
    assert "does_not_load" not in json.dumps(run_cli("review", "--json", status=1))
    assert run_cli("diff", "contracts", "contracts") == "No contract has changed.\n"
    write(Path("contracts/a.yaml"), "version: 1\nowner: a\ncolumns: {n: {type: integer}}")
    write(Path("contracts/b.yaml"), "extends: shared/used.yaml\ncolumns: {m: {type: integer}}")
    found = run_cli("lint", "--json", status=1)
    assert [problem.partition(" Add")[0] for problem in found["problems"]] == [
        'contracts/a.yaml:1: the contract has no "name".'
    ]
    assert (
        'contracts/b.yaml: not read: it has columns but no "name", and no contract here extends it.'
        in found["warnings"]
    )


def test_a_broken_contract_still_has_its_inherited_owner():
    assert identity_of(write(FILE, OWN + "typo: 1")) == ("sample", "checkout")


def test_lint_reads_every_environment_and_warns_of_names_that_are_alike(run_cli):
    other = HEAD.replace("sample", "other") + "columns: {n: {type: date}}\nenvironments: {prdo: {}}"
    write(Path("contracts/other.yaml"), other)
    assert 'other.yaml: it has the environment "prdo", and contracts/sample.yaml has "prod"' in run_cli("lint")
    write(SHARED, BASE.replace("min: 1", "min: one"))
    assert 'shared/base.yaml:7: in the environment "prod"' in run_cli("lint", status=1)


@pytest.fixture
def changes(run_cli):
    write(Path("contracts/twin.yaml"), OWN.replace("sample", "twin").replace("../shared", "link"))
    Path("contracts/link").symlink_to("../shared")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "start")

    def after(old, new, place="contracts"):
        write(SHARED, BASE.replace(old, new))
        found = run_cli("diff", place, "--ref=HEAD", "--json", status=1)
        return {one["contract"]: [(change["bump"], change["message"]) for change in one["changes"]] for one in found}

    return after


def test_diff_sees_a_shared_file_in_every_contract_that_uses_it(changes):
    found = changes("min: 0", "min: 0, required: true")
    assert found["sample"] == found["twin"]
    assert [message for _, message in found["sample"]] == ["It is now promised that n always has a value."]
    assert changes("min: 0", "min: 0, required: true", FILE) == {"sample": found["sample"]}


def test_diff_sees_one_environment_and_tags(changes, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CONTRACTS__ENVIRONMENT", "dev")
    loosened = changes("prod: {", "prod: {tolerance: 60%, ")["sample"]
    assert loosened == [("minor", "In prod: tolerance was 50%, and is now 60%.")]
    assert [bump for bump, _ in changes("  prod: {columns: {n: {min: 1}}}", "")["sample"]] == ["minor", "patch"]
    assert changes("[finance]", "[sales]\nmeta: {a: b}")["sample"] == [
        ("patch", "tags was [finance], and is now [sales]."),
        ("patch", "meta.a changed."),
    ]


def test_diff_tries_data_in_the_environment_that_is_tightened(run_cli):
    write(Path("contracts/new.yaml"), OWN.replace("1.0.0", "1.0.1") + "environments: {prod: {columns: {n: {max: 3}}}}")
    said = run_cli("diff", FILE, "contracts/new.yaml", "--against=in.csv", status=1)
    assert "in.csv, in prod: 1 of 7 rows would be newly rejected" in said


@pytest.mark.parametrize("options", [["--to=odcs"], ["--to=gx", "--exact"]])
def test_an_export_comes_back_as_the_contract_in_its_environment(run_cli, options):
    write(SHARED, BASE.replace("[finance]", "[finance, gdpr, 1.10]"))
    exported = write(Path("exported.yaml"), run_cli("export", "sample", "--environment=prod", *options))
    assert "Left out: the overrides for dev" in run_cli.said
    original = load_contract(FILE, "prod")
    SHARED.unlink()
    assert load_contract(exported) == original


@pytest.mark.parametrize("target", ["odcs", "gx", "dbt", "backstage", "jsonschema", "asyncapi", "avro"])
def test_an_export_carries_tags_and_meta_or_lists_them(run_cli, target):
    exported = json.dumps(yaml.safe_load(run_cli("export", "sample", f"--to={target}")))
    assert ("finance" in exported) != ("tags" in run_cli.said)
    assert ("ticket" in exported) != ("meta" in run_cli.said)


def test_a_push_is_of_the_chosen_environment(run_cli):
    with serving(Registry()) as url:
        run_cli("registry", "push", "sample", "s", f"--conn-id={url}", "--environment=prod")
        assert "Left out: the overrides for dev" in run_cli.said
        assert "min: 1" in run_cli("registry", "pull", "s", f"--conn-id={url}")


def test_a_purge_goes_by_the_environments_retention(run_cli):
    write(FILE, OWN + "environments: {dev: {retention: 1d}}")
    check(load_contract(FILE, "dev"), [{"n": 1}], store="store")
    later = f"--as-of={(datetime.now(UTC) + timedelta(days=2)).isoformat()}"
    purge = ("quarantine", "purge", "sample", "--store=store", "--dry-run", "--json", later)
    assert run_cli(*purge) == []
    assert len(run_cli(*purge, "--environment=dev")) == 1
