"""can-i-deploy, and what lint and diff say of needs, as a user meets them."""

import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from tests.authoring.conftest import git
from tests.kit import PROJECT, blocks, write

ORDERS = """\
name: orders
version: 1.0.0
owner: checkout
consumers: [finance]
tolerance: 1%
columns:
  id: {type: string}
  total: {type: integer, required: true, min: 0}
  note: {type: string}
"""
NEEDS = """\
consumer: finance
needs:
  orders:
    columns:
      total: {type: integer, min: 0}
"""
CONTRACT = Path("contracts/orders.yaml")
FINANCE = Path("contracts/needs/finance.yaml")
TOTAL = "  total: {type: integer, required: true, min: 0}\n"
NOTE = "  note: {type: string}\n"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def commit():
    git("add", "-A")
    git("commit", "-qm", "next")


@pytest.fixture
def deploy(cli):
    write(CONTRACT, ORDERS)
    write(FINANCE, NEEDS)
    write(Path("contracts/teams.yaml"), "default: {email: a@example.com}")
    git("init", "-q")
    commit()
    return lambda *options: cli("can-i-deploy", "--ref=HEAD", *options)


def test_a_broken_need_names_the_team_the_need_and_the_change_whatever_the_version(deploy):
    assert deploy() == (0, "Yes: of 4 needs, 4 met.\n")
    edit(CONTRACT, "required: true, min: 0", "min: -5")
    edit(CONTRACT, "1.0.0", "9.0.0")
    status, said = deploy()
    assert status == 1
    assert said.splitlines() == [
        "Broken: what finance needs of orders",
        "  Need: total is at least 0 (contracts/needs/finance.yaml:5)",
        "  Change: The promise was that total is at least 0, and is now that total is at least -5.",
        "  Why: It does not follow from the promise that total is at least -5.",
        "",
        "No: of 4 needs, 1 broken, 3 met.",
    ]
    found = deploy("--json")[1]
    assert found["can_deploy"] is False
    assert [need["status"] for need in found["needs"]] == ["met", "met", "met", "broken"]


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        (NOTE, "", 0, "Yes"),
        ("required: true, ", "", 0, "Yes"),
        ("min: 0", "min: 1", 0, "Yes"),
        (TOTAL, "", 1, 'Change: The column "total" is removed'),
        ("total: {", "amount: {aliases: total, ", 1, 'is renamed to "amount"'),
        ("integer", "number", 1, "was an integer, and is now a number"),
        ("tolerance: 1%", "warn: [total.range]", 1, "Change: total.range now only warns"),
        ("name: orders", "name: sales", 1, "Change: The contract is deleted"),
        ("min: 0", "min: low", 2, "contracts/orders.yaml:8"),
        ("tolerance: 1%", "tolerance: 5%", 0, "For finance, of orders: tolerance was 1%, and is now 5%"),
        ("[finance]", "[]", 0, "For finance, of orders: finance is dropped from consumers"),
    ],
)
def test_it_fails_exactly_when_a_need_is_broken(deploy, cli, old, new, status, words):
    edit(CONTRACT, old, new)
    code, said = deploy()
    assert code == status
    assert words in said
    assert cli("can-i-deploy")[0] == status


def test_deleting_a_contract_breaks_its_needs_even_after_its_sunset(deploy):
    edit(CONTRACT, "tolerance: 1%", "deprecated: 2020-01-01")
    commit()
    CONTRACT.unlink()
    assert deploy()[0] == 1
    assert deploy(str(CONTRACT))[0] == 1
    shutil.rmtree("contracts")
    assert deploy()[0] == 1


def test_a_pending_need_fails_no_build_and_hides_no_other(deploy, cli):
    edit(FINANCE, "min: 0}", "min: 0, max: 9}\n      tax: {type: integer}\n  refunds: {}")
    status, said = deploy()
    assert status == 0
    assert said.count("Pending: what finance needs") == 3
    assert cli("can-i-deploy")[0] == 1
    status, found = cli("lint", "--json")
    assert status == 0
    assert found["needs_files"] == 1
    assert [warning.partition(". ")[2] for warning in found["warnings"]] == [
        "It does not follow from the promise that total is at least 0.",
        'The contract has no column "tax".',
        'There is no contract "refunds".',
    ]
    commit()
    edit(CONTRACT, "min: 0", "min: -1")
    assert [need["need"] for need in deploy("--json")[1]["needs"] if need["status"] == "broken"] == [
        "total is at least 0"
    ]


def test_a_column_whose_type_is_pending_must_still_exist(deploy):
    edit(FINANCE, "integer, min: 0", "string")
    commit()
    assert deploy()[0] == 0
    edit(CONTRACT, TOTAL, "")
    assert deploy()[0] == 1


@pytest.mark.parametrize("needs", [None, NEEDS.replace("0}", "-9}"), NEEDS.replace("finance", "other")])
def test_a_need_cannot_be_withdrawn_in_the_change_that_breaks_it(deploy, needs):
    def withdraw():
        edit(CONTRACT, "[finance]", "[]")
        FINANCE.unlink() if needs is None else FINANCE.write_text(needs)

    withdraw()
    status, said = deploy()
    assert status == 0
    assert "Withdrawn: what finance needs" in said
    edit(CONTRACT, "min: 0", "min: -1")
    status, said = deploy()
    assert status == 1
    assert "Need: total is at least 0 (contracts/needs/finance.yaml:5)" in said
    assert "Let finance do that first" in said


def test_a_need_that_was_withdrawn_earlier_binds_no_more(deploy):
    edit(FINANCE, ", min: 0", "")
    commit()
    edit(CONTRACT, "min: 0", "min: -1")
    assert deploy()[0] == 0


def test_a_needs_file_that_does_not_load(deploy, cli):
    edit(FINANCE, "min: 0}", "min: 0")
    status, said = deploy()
    assert status == 2
    assert "contracts/needs/finance.yaml:6: not valid YAML" in said
    status, found = cli("lint", "--json")
    assert status == 1
    assert (found["contracts"], len(found["problems"])) == (1, 1)
    assert cli("diff", "contracts", "--ref=HEAD")[0] == 0
    commit()
    assert deploy()[0] == 0
    edit(CONTRACT, NOTE, "")
    assert deploy()[0] == 2
    FINANCE.write_text(NEEDS)
    status, said = deploy()
    assert status == 1
    assert "uses every column" in said


def test_a_contract_that_did_not_load_leaves_no_need_pending(deploy):
    CONTRACT.write_text("{" + ORDERS)
    commit()
    CONTRACT.write_text(ORDERS)
    assert deploy()[0] == 0
    edit(CONTRACT, TOTAL, "")
    status, said = deploy()
    assert status == 1
    assert "cannot be shown to be pending" in said


@pytest.mark.parametrize(
    ("at_ref", "now", "status"),
    [
        (NOTE, "", 1),
        (NOTE, NOTE.replace("string", "date"), 1),
        (NOTE, NOTE.replace("}", ", max_length: 5}"), 0),
        (NOTE.replace("}", ", deprecated: 2999-01-01}"), "", 1),
        (NOTE.replace("}", ", deprecated: 2020-01-01}"), "", 0),
    ],
)
def test_a_listed_team_with_no_needs_uses_everything(deploy, at_ref, now, status):
    edit(CONTRACT, "[finance]", "[finance, analytics]")
    edit(CONTRACT, NOTE, at_ref)
    commit()
    edit(CONTRACT, at_ref, now)
    assert deploy()[0] == status
    # Neither dropping the team nor writing its needs for it is a way round.
    edit(CONTRACT, ", analytics", "")
    write(Path("contracts/analytics.yaml"), NEEDS.replace("finance", "analytics"))
    code, said = deploy()
    assert code == status
    assert ("Broken: what analytics needs" in said) == bool(status)


def test_needs_from_other_repositories(deploy, cli, tmp_path_factory):
    theirs, more = (tmp_path_factory.mktemp(name) for name in ("theirs", "more"))
    write(theirs / "ml.yml", "consumer: ml\nneeds: {orders: {columns: {note: {type: any}}}, clicks: {}}")
    write(more / "risk.json", '{"consumer": "risk", "needs": {"orders": {"tolerance": "1%"}}}')
    options = [f"--needs={theirs}", f"--needs={more / 'risk.json'}"]
    status, said = cli("lint", str(theirs))
    assert status == 0
    assert said.endswith("to hold the needs against: clicks, orders.\n0 contracts, 1 needs file, 0 problems.\n")
    assert "Name the producer's folder" in cli("can-i-deploy", str(theirs))[1]
    assert deploy(*options)[0] == 0
    edit(CONTRACT, NOTE, "")
    edit(CONTRACT, "1%", "2%")
    broken = {need["consumer"] for need in deploy(*options, "--json")[1]["needs"] if need["status"] == "broken"}
    assert broken == {"ml", "risk"}
    assert "removed. Used by ml." in cli("diff", "contracts", "--ref=HEAD", *options)[1]
    assert "There is no needs file in typo" in deploy("--needs=typo")[1]


def test_further_needs_in_the_same_repository_have_a_past(deploy):
    git("mv", "contracts/needs", "theirs")
    commit()
    edit(CONTRACT, "min: 0", "min: -1")
    edit(Path("theirs/finance.yaml"), "min: 0", "min: -1")
    assert "(theirs/finance.yaml:5)" in deploy("--needs=theirs")[1]
    assert deploy("--needs=theirs")[0] == 1


def test_a_part_of_the_folder_is_held_to_its_own_needs(deploy, cli, monkeypatch):
    write(Path("contracts/web/clicks.yaml"), ORDERS.replace("orders", "clicks"))
    edit(FINANCE, "needs:\n", "needs:\n  clicks: {columns: {id: {type: string}}}\n")
    commit()
    edit(CONTRACT, TOTAL, "")
    assert [deploy(place)[0] for place in ("contracts/web", "clicks", "orders", str(CONTRACT))] == [0, 0, 1, 1]
    edit(Path("contracts/web/clicks.yaml"), "id:", "key:")
    monkeypatch.chdir("contracts/web")
    assert "(../needs/finance.yaml:3)" in deploy(".")[1]


def test_contracts_in_other_formats_can_be_needed(deploy):
    model = (
        "models: [{name: a, columns: [{name: x, data_type: int, tests: [not_null]}]}, {name: b, columns: [{name: x}]}]"
    )
    write(Path("contracts/models.yml"), model)
    edit(FINANCE, "needs:\n", "needs:\n  a: {columns: {x: {type: integer, required: true}}}\n")
    commit()
    assert deploy() == (0, "Yes: of 8 needs, 8 met.\n")
    edit(Path("contracts/models.yml"), ", tests: [not_null]", "")
    assert deploy()[0] == 1


def test_markdown_keeps_users_text_as_text(deploy):
    edit(FINANCE, "finance", '"@all <b>"')
    edit(FINANCE, "total:", '"[a](http://x)\\n# |":')
    said = deploy("--markdown")[1]
    assert said.startswith("### ✅ Can I deploy? Yes")
    assert "**Pending: what @&#8203;all \\<b\\> needs of orders**" in said
    assert "- Need: the column \\[a\\](http:&#8203;//x)\\\\n#&#8203; \\| exists" in said


@pytest.mark.parametrize(
    "text", ["consumer: a\nneed: {}", "needs: {orders: {}}", NEEDS + "owner: a", "consumer: a\nneeds: {}"]
)
def test_a_slip_in_a_needs_file_does_not_hide_it(deploy, cli, text):
    FINANCE.write_text(text)
    status, said = cli("lint")
    assert status == 1
    assert "1 contract, 1 needs file" in said


def test_diff_says_who_uses_the_columns_and_dropping_a_team_is_no_patch(deploy, cli):
    def diff():
        return cli("diff", "contracts", "--ref=HEAD", "--json")[1][0]

    edit(CONTRACT, "[finance]", "[analytics]")
    commit()
    edit(CONTRACT, NOTE, "")
    assert diff()["consumers"] == ["analytics"]
    edit(CONTRACT, "min: 0", "min: -1")
    assert [change["used_by"] for change in diff()["changes"]] == [["analytics"], ["analytics", "finance"]]
    CONTRACT.write_text(ORDERS.replace("[finance]", "[]").replace("1.0.0", "1.0.1"))
    found = diff()
    assert found["problems"] == ["These changes need a minor version. Set it to 1.1.0."]
    assert found["consumers"] == ["analytics", "finance"]


def test_the_hook_and_the_recipe_stop_a_broken_need(deploy, cli):
    hook = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())[-1]
    step = yaml.safe_load(blocks("docs/changes.md", "yaml")[-1])["jobs"]["contracts"]["steps"][-1]
    git("update-ref", "refs/remotes/origin/HEAD", "HEAD")
    edit(CONTRACT, TOTAL, "")
    commit()
    assert cli(*shlex.split(hook["entry"])[1:], *hook["args"])[0] == 1
    assert cli(*shlex.split(step["run"].partition(">>")[0])[1:])[0] == 1


def test_the_manual_shows_the_example_and_its_real_output(cli):
    shutil.copytree(PROJECT / "contracts", "contracts")
    assert blocks("docs/needs.md", "yaml")[0] == FINANCE.read_text()
    git("init", "-q")
    commit()
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    edit(Path("contracts/daily_orders.yaml"), "warn: [", "warn: [total.range, ")
    command, output = blocks("docs/needs.md", "console")[0].split("\n", 1)
    assert cli(*shlex.split(command)[2:]) == (1, output)


def test_a_change_to_a_shared_file_breaks_the_needs_of_contracts_that_use_it(deploy):
    base = write(Path("shared/base.yaml"), "types: {money: {type: integer, min: 0}}")
    edit(CONTRACT, TOTAL, "  total: {use: money}\n")
    edit(CONTRACT, "tolerance: 1%", "extends: ../shared/base.yaml")
    commit()
    assert deploy()[0] == 0
    edit(base, "min: 0", "min: -1")
    assert deploy()[0] == 1


@pytest.mark.parametrize(("name", "status"), [("prod", 1), ("eu", 1), ("dev", 0), ("staging-2", 0)])
def test_a_need_binds_every_environment_that_is_not_for_trying(name, status, deploy):
    write(CONTRACT, ORDERS + f"environments: {{{name}: {{warn: [total.range]}}}}")
    assert deploy()[0] == status
    only_there, printed = deploy(f"--environment={name}")
    assert only_there == 1
    assert f"Why: In {name}: total.range only warns" in printed
    assert deploy("--environment=other")[0] == 0


def test_a_need_that_is_pending_in_one_environment_can_be_broken_in_another(deploy):
    write(CONTRACT, ORDERS + "environments: {eu: {warn: [total.range]}}")
    commit()
    assert deploy()[0] == 0
    edit(CONTRACT, "min: 0", "min: -1")
    assert deploy()[0] == 1


def move(old, new):
    Path(new).parent.mkdir(exist_ok=True)
    Path(old).rename(new)


@pytest.mark.parametrize("has_needs", [True, False])
@pytest.mark.parametrize(
    ("old", "new", "asked"),
    [
        ("contracts", "dags/contracts", "dags/contracts"),
        ("contracts", "schemas", "schemas"),
        (CONTRACT, "contracts/sales/orders.yaml", "contracts/sales"),
        (CONTRACT, "contracts/sales/orders.yaml", "contracts/sales/orders.yaml"),
        (CONTRACT, "contracts/sales/orders.yaml", str(CONTRACT)),
        (CONTRACT, "contracts/orders.yml", "orders"),
    ],
)
def test_a_move_breaks_nothing_and_excuses_nothing(old, new, asked, has_needs, deploy, cli):
    if not has_needs:
        FINANCE.unlink()
        commit()
    move(old, new)
    assert deploy(asked)[0] == 0
    edit(next(Path().rglob("orders.y*ml")), TOTAL, "")
    assert deploy(asked)[0] == 1
    assert asked == "orders" or "is removed" in cli("diff", asked, "--ref=HEAD")[1]


def test_a_deleted_contract_breaks_its_needs_however_it_is_asked_about(deploy, cli):
    write(Path("contracts/shared/base.yaml"), "owner: checkout\ncolumns: {at: {type: date}}")
    edit(CONTRACT, "name:", "extends: shared/base.yaml\nname:")
    commit()
    CONTRACT.unlink()
    for status, said in (deploy(), deploy("orders"), cli("can-i-deploy")):
        assert status == 1
        assert "Broken: what finance needs of orders" in said
    assert "no contract here to hold the needs against: orders" in cli("lint")[1]


@pytest.mark.parametrize("asked", ["shared", "shared/base.yaml"])
def test_a_shared_file_stands_for_the_contracts_that_extend_it(asked, deploy, cli):
    shared = write(Path("shared/base.yaml"), f"columns:\n{TOTAL}")
    write(CONTRACT, "extends: ../shared/base.yaml\n" + ORDERS.replace(TOTAL, ""))
    commit()
    edit(shared, "min: 0", "min: -1")
    assert deploy(asked)[0] == 1
    assert "orders" in cli("diff", asked, "--ref=HEAD")[1]


def test_a_shared_file_that_git_does_not_have_excuses_nothing(deploy):
    write(Path(".gitignore"), "shared\n")
    write(Path("shared/base.yaml"), "tags: [sales]\n")
    FINANCE.unlink()
    edit(CONTRACT, "name:", "extends: ../shared/base.yaml\nname:")
    commit()
    edit(CONTRACT, TOTAL, "")
    assert deploy()[0] == 1


@pytest.mark.parametrize("is_linked", [True, False])
def test_needs_are_found_behind_a_link_and_above_a_folder_of_any_name(is_linked, deploy):
    edit(CONTRACT, "consumers: [finance]\n", "")
    move("contracts", "schemas")
    move("schemas/orders.yaml", "schemas/sales/orders.yaml")
    if is_linked:
        move("schemas/needs", "finance/wishes")
        Path("schemas/needs").symlink_to("../finance/wishes")
    commit()
    edit(Path("schemas/sales/orders.yaml"), TOTAL, "")
    assert [deploy(asked)[0] for asked in ("schemas", "schemas/sales", "schemas/sales/orders.yaml")] == [1, 1, 1]


@pytest.mark.parametrize(
    "text",
    [
        NEEDS.title(),
        "version: 1\n" + NEEDS.replace("consumer", "team"),
        NEEDS.replace("r:", "rs:").replace("needs", "need"),
    ],
)
def test_a_needs_file_with_mistyped_keys_is_a_problem(text, deploy, cli):
    write(FINANCE, text)
    assert cli("lint")[0] == 1
    assert deploy()[0] == 2


def test_a_pending_part_of_a_check_hides_no_other(deploy):
    write(FINANCE, NEEDS.replace(", min: 0", "") + "    checks: {sane: total >= 0 AND total < 1000}\n")
    commit()
    assert deploy()[0] == 0
    edit(CONTRACT, ", min: 0", "")
    assert deploy()[0] == 1


def test_a_column_needs_no_type_and_a_needs_file_is_no_contract(deploy, cli):
    write(FINANCE, "consumer: finance\nneeds: {orders: {columns: {id: {}, total: {required: true}}}}")
    assert cli("can-i-deploy") == (0, "Yes: of 4 needs, 4 met.\n")
    assert "it is a consumer's needs" in cli("check", str(FINANCE), "in.csv")[1]
    write(FINANCE, "consumer: finance\nneeds: {orders: {primary_key: id}}")
    assert "List it, with its type, under this need's columns" in cli("lint")[1]


def test_a_new_sunset_is_shown_to_those_who_use_the_column(deploy):
    edit(CONTRACT, "min: 0", "min: 0, deprecated: 2020-01-01")
    edit(CONTRACT, "note: {type: string", "note: {type: string, deprecated: 2999-01-01")
    status, said = deploy()
    assert status == 0
    assert 'For finance, of orders: The column "total" is deprecated, with a sunset of 2020-01-01. That day has' in said
    assert '"note"' not in said


@pytest.mark.parametrize("place", [(), ("contracts",), ("contracts/orders.yaml",)])
def test_a_contract_whose_file_another_has_taken_is_not_kept_by_a_copy_elsewhere(deploy, place):
    write(Path("contracts/archive/orders.yaml"), ORDERS)
    write(CONTRACT, ORDERS.replace("name: orders", "name: new_orders").replace(TOTAL, ""))
    status, said = deploy(*place)
    assert status == 1
    assert "Broken: what finance needs of orders" in said
