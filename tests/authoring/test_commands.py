"""diff, review and deprecation, as a user meets them."""

import shlex
from pathlib import Path

import pytest
import yaml

from tests.authoring.conftest import git
from tests.kit import PROJECT, checked, write

BASE = """\
name: {name}
version: {version}
owner: checkout
consumers: [finance]
{top}
columns: {{n: {{type: integer, min: {min}}}{more}}}
"""


def save(path, version="1.0.0", name="orders", top="", min=0, more=""):  # noqa: A002
    return str(write(Path(path), BASE.format(name=name, version=version, top=top, min=min, more=more)))


@pytest.mark.parametrize(
    ("new", "options", "status", "words"),
    [
        ({}, [], 0, "orders 1.0.0: no change"),
        ({"version": "0.9.0"}, [], 1, "went down"),
        ({"min": -1, "version": "1.0.1"}, [], 1, "need a minor version. Set it to 1.1.0"),
        ({"min": -1, "version": "1.1.0"}, [], 0, "Consumers affected: finance"),
        ({"min": -1, "version": "1.1.0"}, ["--require=forward"], 1, "Set the version to 2.0.0"),
        ({"min": -1, "version": "1.1.0"}, ["--require=full"], 1, "Set the version to 2.0.0"),
        ({"min": 1, "version": "1.0.1"}, [], 1, "with --against"),
        ({"min": 1, "version": "1.0.1"}, ["--require=none"], 0, "accepts all old data): no"),
        ({"min": 1, "version": "2.0.0"}, ["--require=full"], 0, "patch change"),
        ({"min": 1, "version": "1.0.1"}, ["--against=in.csv"], 0, "0 of 3 rows would be newly rejected"),
        ({"min": 1}, ["--against=in.csv"], 1, "need a patch version"),
        (
            {"min": 6, "version": "1.0.1"},
            ["--against=in.csv"],
            1,
            "1 of 3 rows would be newly rejected. Broken: n.range",
        ),
        ({"min": 1, "version": "1.0.1"}, ["--against=in.csv", "--against=zero.csv"], 1, "zero.csv: 1 of 1 row"),
        ({"min": 1, "version": "1.0.1"}, ["--against=empty.csv"], 1, "no row could be judged"),
        ({"top": "row_count: {max: 2}", "version": "1.0.1"}, ["--against=in.csv"], 1, "Broken: row_count"),
        ({"more": ", m: {type: date, required: true}", "version": "2.0.0"}, ["--against=in.csv"], 0, "2 of 3 rows"),
        ({"min": 1, "version": "1.0.1"}, ["--against=absent.csv"], 2, "does not exist"),
        ({"min": 1, "version": "1.0.1"}, ["--against=bad.csv"], 1, "That shows little"),
        ({"more": ", m: {type: date}", "version": "1.1.0"}, ["--against=wide.csv"], 1, "1 of 1 row would be newly"),
        ({"min": "x"}, [], 2, "new.yaml:6"),
    ],
)
def test_whether_a_change_goes_through(cli, new, options, status, words):
    for name, data in (("in", "-1\n5\n7\n"), ("zero", "0\n"), ("empty", ""), ("bad", "x\n")):
        write(Path(f"{name}.csv"), "n\n" + data)
    write(Path("wide.csv"), "n,m\n1,hello\n")
    code, said = cli("diff", save("old.yaml"), save("new.yaml", **new), *options)
    assert code == status, said
    assert words in said, said


def test_a_lowered_tolerance_is_not_met_by_a_batch_that_is_over_it(cli):
    write(Path("in.csv"), "n\n1\n-1\n")
    old = save("old.yaml", top="tolerance: 1")
    new = save("new.yaml", "1.0.1")
    assert cli("diff", old, new, "--against=in.csv", "--json")[1]["against"][0]["rules"] == ["tolerance"]


def test_json_and_markdown(cli):
    old = save("old.yaml")
    new = save("new.yaml", "1.1.0", more=", '<b>|@all': {type: date}")
    status, found = cli("diff", old, new, "--json")
    assert status == 0
    assert found["bump"] == "minor"
    assert found["backward"] is True
    assert found["forward"] is True
    assert found["consumers"] == ["finance"]
    assert [change["message"] for change in found["changes"]] == ['The optional column "<b>|@all" is added.']
    assert (
        '| minor | The optional column "\\<b\\>\\|@&#8203;all" is added. | yes | yes |'
        in cli("diff", old, new, "--markdown")[1]
    )


def test_a_folder_against_a_git_ref(cli):
    git("init", "-q")
    for name, top in (
        ("moved", ""),
        ("deleted", ""),
        ("retired", "deprecated: 2020-01-01"),
        ("tightened", ""),
        ("mended", "typo: 1"),
    ):
        save(f"data contracts/{name}.yaml", name=name, top=top)
    write(Path("data contracts/teams.yaml"), "default: {email: a@example.com}")
    git("add", ".")
    git("commit", "-qm", "start")
    assert cli("diff", "data contracts/moved.yaml", "--ref=HEAD") == (0, "No contract has changed.\n")
    for name in ("moved", "deleted", "retired"):
        git("rm", "-q", f"data contracts/{name}.yaml")
    for name, options in (
        ("below/moved", {}),
        ("new", {}),
        ("mended", {}),
        ("tightened", {"min": 1, "version": "1.0.1"}),
    ):
        save(f"data contracts/{name}.yaml", name=Path(name).name, **options)
    staged = git("status", "--short")
    write(Path("../in.csv"), "n\n1\n")
    status, found = cli("diff", "data contracts", "--ref=HEAD", "--against=tightened=../in.csv", "--json")
    assert status == 1
    assert git("status", "--short") == staged
    assert [(one["contract"], one["bump"], bool(one["problems"])) for one in found] == [
        ("deleted", "major", True),
        ("retired", "major", False),
        ("tightened", "patch", False),
        ("mended", "none", False),
        ("moved", "none", False),
        ("new", "none", False),
    ]
    for arguments, words in ((["data contracts", "--ref=--help"], "git knows no"), (["typo", "--ref=HEAD"], "typo")):
        status, said = cli("diff", *arguments)
        assert status == 2
        assert words in said


def test_other_formats_among_their_neighbours(cli):
    schema = '{"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "properties": {%s}}'
    write(Path("contracts/event.json"), schema % '"a": {"type": "string"}, "b": {"type": "string"}')
    write(
        Path("contracts/models.yml"),
        "version: 2\nmodels: [{name: a, columns: [{name: x}]}, {name: b, columns: [{name: x}]}]",
    )
    write(Path("contracts/macros.yml"), "version: 2\nmacros: [{name: cents}]")
    write(Path("contracts/sample.json"), '{"owner": "a"}\n{"owner": "b"}')
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "start")
    assert cli("lint", "--json")[1]["contracts"] == 3
    assert cli("diff", "contracts/models.yml#a", "--ref=HEAD") == (0, "No contract has changed.\n")
    assert cli("diff", "models#a", "contracts/models.yml#a")[0] == 0
    assert cli("diff", "b", "b") == (0, "b 1.0.0: no change\n")
    write(Path("contracts/event.json"), schema % '"a": {"type": "string"}')
    status, said = cli("diff", "contracts", "--ref=HEAD")
    assert status == 1
    assert 'The column "b" is removed' in said


def test_the_hooks_stop_a_broken_contract_and_a_breaking_change(cli):
    git("init", "-q")
    save("contracts/orders.yaml")
    git("add", ".")
    git("commit", "-qm", "start")
    git("update-ref", "refs/remotes/origin/HEAD", "HEAD")
    hooks = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    for minimum, statuses in ((0, [0, 0, 0]), (1, [0, 1, 0]), ("x", [1, 2, 2])):
        save("contracts/orders.yaml", min=minimum)
        assert [cli(*shlex.split(hook["entry"])[1:], *hook["args"])[0] for hook in hooks] == statuses


def test_review_ranks_what_contracts_lack(cli):
    sound = "primary_key: [n]\nfreshness: {max_age: 1d}\n"
    write(Path("contracts/teams.yaml"), "checkout: {email: a@example.com}")
    save("contracts/sound.yaml", top=sound, more=", email: {type: string, pii: direct}, product_name: {type: string}")
    assert cli("review") == (0, "1 contract, 0 findings.\n")
    write(Path("contracts/bare.yaml"), "name: bare\nversion: 1\nowner: nobody\ncolumns: {phoneNumber: {type: string}}")
    more = ", to: {type: string, format: email, deprecated: {sunset: 2026-10-19, note: Use sender}}"
    save(
        "contracts/old.yaml",
        top=sound + "deprecated: 2026-10-20\nnot_enforced: {a: Totals match the ledger}",
        more=more,
    )
    save("contracts/broken.yaml", min="x")
    status, found = cli("review", "--as-of=2026-10-20", "--json")
    assert status == 1
    assert [(f["rank"], Path(f["file"]).stem, f["kind"]) for f in found["findings"]] == [
        ("Critical", "bare", "owner"),
        ("Critical", "broken", "does_not_load"),
        ("High", "bare", "personal_data"),
        ("High", "old", "personal_data"),
        ("High", "old", "sunset"),
        ("Medium", "bare", "freshness"),
        ("Medium", "bare", "key"),
        ("Medium", "old", "not_enforced"),
        ("Low", "bare", "consumers"),
        ("Low", "old", "sunset"),
    ]
    assert found["findings"][4]["evidence"] == 'The column "to" is deprecated: its sunset was 2026-10-19. Use sender.'
    assert [cli("review", "old", *options)[0] for options in ([], ["--fail-on=High"])] == [0, 1]


def test_reports_and_lint_mention_what_is_deprecated_or_not_enforced(cli):
    body = "deprecated: 2027-01-31\nnot_enforced: {ledger: Totals match}\ncolumns: {n: {type: integer, required: true}}"
    for data, verdict in (("n\n1\n", "passed"), ("other\n1\n", "failed")):
        result = checked(body, data)
        rule = result.rule("not_enforced.ledger")
        assert result.report.verdict == verdict
        assert rule.status == "not_run"
        assert rule.message == "Not enforced: Totals match"
        assert result.report.notices == (
            "The contract is deprecated: its sunset is 2027-01-31.",
            "1 clause is not enforced: ledger.",
        )
    file = save("c.yaml", top="not_enforced: {ledger: Totals match}")
    assert "not enforced: Totals match" in cli("lint", file)[1]
    assert "1 clause is not enforced" in cli("check", file, str(write(Path("in.csv"), "n\n1\n")))[1]
