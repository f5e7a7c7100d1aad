"""extends, types and environments: what they mean, and where their errors point."""

import json
import pickle
import random
from pathlib import Path

import pytest

from airflow_contracts import ContractError, UsageError, load_contract
from airflow_contracts.contract import parse_contract
from tests.kit import HEAD, PROJECT, blocks, contract, write

EXTENDS = HEAD + "extends: ../shared/base.yaml\n"
N = "columns: {n: {type: integer, min: 0}}\n"
EMAIL = "columns: {email: {type: string, pii: direct}}\n"
MONEY = "types: {money: {type: decimal, scale: 2, min: 0}}\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(base, own, environment=None, head=EXTENDS):
    write(Path("shared/base.yaml"), base)
    return load_contract(write(Path("contracts/c.yaml"), head + own), environment)


def problems(base, own):
    with pytest.raises(ContractError) as caught:
        loaded(base, own)
    return list(caught.value.problems)


MERGES = {
    "inherited columns come first": (
        "columns: {b: {type: string}, a: {type: integer, min: 0}}",
        "columns: {c: {type: date}, a: {max: 9}, b: {required: true}}",
        "columns: {b: {type: string, required: true}, a: {type: integer, min: 0, max: 9}, c: {type: date}}",
    ),
    "Indonesian under English": (
        "konsumen: [a]\nrow_count: {maks: 5}\nkolom: {n: {tipe: integer, maks: 5, wajib: ya, nilai_diizinkan: [1]}}",
        "consumers: [b]\nrow_count: {max: 9}\ncolumns: {n: {type: number, max: 9, allowed: [2]}}",
        "consumers: [b]\nrow_count: {max: 9}\ncolumns: {n: {type: number, max: 9, required: true, allowed: [2]}}",
    ),
    "English under Indonesian": (
        "freshness: {column: t, max_age: 1h}\ncolumns: {t: {type: timestamp}, s: {type: string, allowed: [a]}}",
        "sla_freshness_jam: 24\nkolom: {s: {nilai_diizinkan: [b]}}",
        "sla_freshness_jam: 24\ncolumns: {t: {type: timestamp}, s: {type: string, nilai_diizinkan: [b]}}",
    ),
    "anchors": (
        "columns: {a: &a {type: integer, min: 0}, b: {<<: *a, max: 5}}",
        "columns: {a: &r {required: true}, b: {<<: *r, min: 1}}",
        "columns: {a: {type: integer, min: 0, required: true}, b: {type: integer, min: 1, max: 5, required: true}}",
    ),
    "lists": (
        "tags: [a, b]\nwarn: [n.range]\n" + N,
        "tags: [c, a]\nwarn: []",
        "tags: [a, b, c]\n" + N,
    ),
    "a tolerance over a mapping": (
        "tolerance: {default: 1%, n.range: 0}\n" + N,
        "tolerance: 5%",
        "tolerance: {default: 5%, n.range: 0}\n" + N,
    ),
    "a mapping over a tolerance": (
        "tolerance: 1%\n" + N,
        "tolerance: {n.range: 0}",
        "tolerance: {default: 1%, n.range: 0}\n" + N,
    ),
    "a rule's limit": (
        "tolerance: {n.range: 9}\n" + N,
        "warn: n.range\ntolerance: {n.range: {warn_above: 2}}",
        "warn: n.range\ntolerance: {n.range: {warn_above: 2, hold_above: 9}}\n" + N,
    ),
    "bounds": (N, "columns: {n: {greater_than: 3}}", "columns: {n: {type: integer, greater_than: 3}}"),
    "null": (
        "checks: {a: n > 1, b: n > 2}\ncolumns: {n: {type: integer, min: 0}, m: {type: date}}",
        "checks: {a: ~}\ncolumns: {n: {min: null}, m: null}",
        "checks: {b: n > 2}\ncolumns: {n: {type: integer}}",
    ),
    "types in members, items and types": (
        "types: {line: {type: object, kolom: {price: {use: price}}}, price: {use: money, required: true}, "
        "money: {type: decimal, scale: 2, min: 0}}",
        "columns: {lines: {type: array, items: {use: line, columns: {price: {max: 9}, tax: {use: money}}}}}",
        "columns: {lines: {type: array, items: {type: object, columns: {price: {type: decimal, scale: 2, min: 0, "
        "max: 9, required: true}, tax: {type: decimal, scale: 2, min: 0}}}}}",
    ),
    "a type over an inherited column": (
        MONEY + "columns: {n: {type: integer, min: 5, max: 9, required: true}}",
        "columns: {n: {use: money, max: null}}",
        "columns: {n: {type: decimal, scale: 2, min: 0, required: true}}",
    ),
    "a changed type reaches inherited columns": (
        MONEY + "columns: {n: {use: money}}",
        "types: {money: {scale: 4}}",
        "columns: {n: {type: decimal, scale: 4, min: 0}}",
    ),
    "another type keeps the mark": (
        "types: {mail: {type: string, pii: direct}, text: {type: string}}\ncolumns: {e: {use: mail}}",
        "columns: {e: {use: text}}",
        "columns: {e: {type: string, pii: direct}}",
    ),
    "texts": (
        "meta: {a: 1.10, b: [NO]}\ncolumns: {s: {type: string, allowed: [NO, 1.10, 007, 12:30, ~, 'a, b', ' ']}}",
        "meta: {c: 'null'}",
        "meta: {a: 1.10, b: [NO], c: 'null'}\n"
        "columns: {s: {type: string, allowed: [NO, 1.10, 007, 12:30, ~, 'a, b', ' ']}}",
    ),
}


@pytest.mark.parametrize("case", MERGES)
def test_it_means_what_one_file_would_and_its_text_stands_alone(case):
    base, own, whole = MERGES[case]
    merged = loaded(base, own)
    assert merged == contract(whole)
    assert list(merged.columns) == list(contract(whole).columns)
    Path("shared/base.yaml").unlink()
    assert parse_contract(merged.text, "copy.yaml") == merged


def test_any_text_survives_being_written_out():
    chance = random.Random(1)
    pieces = [*"a1.-:#,[]{}&*!|>'\"%@`\\ \t\n~?=é", "\x85", "\u2028", "\ufeff", "\U0001f600", "null", "<<", "---"]
    texts = ["".join(chance.choices(pieces, k=chance.randint(1, 4))) for _ in range(500)]
    quoted = [json.dumps(text, ensure_ascii=text.isascii() or "\U0001f600" not in text) for text in texts]
    plain = ["1.10", "NO", "-1", "12:30", "a, b", "a[0]", "1e3", "=", "é", "x#y", "it's", ""]
    items = "".join(f"    - {text}\n" for text in [*quoted, *plain])
    body = f"{N}expectations:\n  e:\n    type: ours\n    custom: row\n    column: n\n    values:\n{items}"
    assert parse_contract(loaded(body, "").text, "copy.yaml") == contract(body)


def test_a_plain_contract_keeps_its_text_in_any_environment():
    text = f"# a remark\n{HEAD}tags:   [a]\nmeta: {{b: c}}\n{N}"
    plain = load_contract(write(Path("c.yaml"), text), "prod")
    assert plain.text == text
    assert plain.environment == "prod"


def test_several_files_apply_in_order_and_each_once():
    write(Path("shared/deep/root.yaml"), "tolerance: 1\nretention: 1d\n" + N)
    write(Path("shared/other.yaml"), "extends: deep/root.yaml\nretention: 3d")
    head = HEAD + "extends: [../shared/base.yaml, ../shared/other.yaml]\n"
    merged = loaded("extends: deep/root.yaml\ntolerance: 2\nretention: 2d", "", head=head)
    assert merged == contract("tolerance: 2\nretention: 3d\n" + N)


def test_a_name_is_not_inherited():
    with pytest.raises(ContractError, match=r'contracts/c.yaml:1: the contract has no "name"'):
        loaded(HEAD + N, "", head="extends: ../shared/base.yaml\n")


@pytest.mark.parametrize(
    ("written", "meant"),
    [("lists/*.csv", "../shared/lists/*.csv"), ("/a.csv", "/a.csv"), ("s3://b/a", "s3://b/a"), ("~/a", "~/a")],
)
def test_a_path_keeps_its_meaning(written, meant):
    base = f"types: {{a: {{type: string, references: {{file: '{written}'}}}}, b: {{use: a}}}}"
    merged = loaded(base, "columns: {x: {use: b}, y: {use: b, references: {file: own.csv}}}")
    assert [rule.file for rule in merged.rules if rule.id.endswith("references")] == [meant, "own.csv"]


BASE = "shared/base.yaml"
OWN = "contracts/c.yaml"
ERRORS = [
    ("\ncolumns: {n: {type: integer, requierd: true}}", "", f"{BASE}:2", 'Did you mean "required"'),
    ("\ncolumns: {n: [", "", f"{BASE}:3", "not valid YAML"),
    ("- a", N, f"{BASE}:1", "must be a mapping"),
    ("\nextends: gone.yaml", "columns: {n: {use: money}}", f"{BASE}:2", "shared/gone.yaml, and there is no such"),
    ("extends: /etc/base.yaml", N, f"{BASE}:1", "from this file's folder"),
    ("extends: ../contracts/c.yaml", N, f"{BASE}:1", f"{OWN} -> {BASE} -> {OWN}"),
    ("types:\n  a: {type: decimal}", "columns: {x: {use: a}, y: {use: a}}", f"{BASE}:2", 'type "a" is a decimal'),
    ("types:\n  unused: {type: integer, min: x}", N, f"{BASE}:2", '"min" in type "unused"'),
    ("types: {a: {use: b}, b: {type: array, items: {use: a}}}", N, f"{BASE}:1", "use each other: a -> b -> a"),
    (MONEY, "columns:\n  n: {use: mony}", f"{OWN}:6", 'Did you mean "money"'),
    (MONEY, "columns:\n  n: {use: money, max: -1}", f"{OWN}:6", "no value can pass"),
    (N, "columns: {m: null}", f"{OWN}:5", "there is none of that name"),
    (N, "columns: {n: {min: }}", f"{OWN}:5", "has no value"),
    (N, "columns: {n: {max: 1, maks: 2}}", f"{OWN}:5", "Keep one"),
    ("sla_freshness_jam: 1\ncolumns: {t: {type: timestamp}}", "freshness: {max_age: 2h}", f"{OWN}:5", "its column"),
    (EMAIL, "columns: {email: {pii: false}}", f"{OWN}:5", f"would remove the pii mark at {BASE}:1"),
    (EMAIL, "columns: {email: null, Email: {type: string}}", f"{OWN}:5", "Give it pii too"),
    (EMAIL, "columns: {email: null, mail: {type: string, aliases: email}}", f"{OWN}:5", "Give it pii too"),
    (EMAIL, "columns: {email: {pii: null}}", f"{OWN}:5", "would remove the pii mark"),
    (EMAIL, "types: {t: {type: string, pii: no}}\ncolumns: {email: {use: t}}", f"{OWN}:5", "remove the pii mark"),
    (
        "columns: {a: {type: array, items: {type: string, pii: true}}}",
        "columns: {a: {type: string, items: null}}",
        f"{OWN}:5",
        "would remove the pii mark",
    ),
    (N + "environments:\n  dev: {}\n  prod: {tolerance: lots}", "", f"{BASE}:4", 'in the environment "prod", "toler'),
    (N, "tolerance: lots\nenvironments: {dev: {}, prod: {}}", f"{OWN}:5", ':5: "tolerance" in the contract'),
    (N, "environments: {dev: {tolerence: 1}}", f"{OWN}:5", 'Did you mean "tolerance"'),
    (N, "environments: {dev: {columns: {m: {min: 1}}}}", f"{OWN}:5", 'cannot add the column "m"'),
    (N, "environments: {dev: {columns: {n: null}}}", f"{OWN}:5", 'cannot remove the column "n"'),
    (N, "environments: {'a b': {}}", f"{OWN}:5", "no name for an environment"),
    (N, "environments: {dev: 5}", f"{OWN}:5", "must be a mapping"),
    *(
        (EMAIL, f"environments:\n  dev: {{{override}}}", f"{OWN}:6", "is the same in every environment")
        for override in (
            "name: other",
            "versi: 2",
            "owner: me",
            "primary_key: email",
            "timezone: Asia/Jakarta",
            "csv: {trim: false}",
            "types: {}",
            "extends: other.yaml",
            "columns: {email: {pii: false}}",
            "kolom: {email: {tipe: any}}",
            "columns: {email: {use: text}}",
        )
    ),
]


@pytest.mark.parametrize(("base", "own", "place", "words"), ERRORS)
def test_an_error_has_the_line_at_fault_and_the_contract_that_led_there(base, own, place, words):
    (problem,) = problems(base, own)
    assert problem.startswith(f"{place}: ")
    assert words in problem
    assert problem.endswith(f"(Extended by {OWN}.)") == place.startswith(BASE)


def test_use_with_no_types_says_so():
    with pytest.raises(ContractError, match="names a type, and there are none"):
        contract("columns: {n: {use: money}}")


@pytest.mark.parametrize(
    ("step", "count"),
    [("{type: object, columns: {a: {use: tN}, b: {use: tN}}}", 28), ("{type: array, items: {use: tN}}", 99)],
)
def test_types_cannot_grow_without_limit(step, count):
    steps = "".join(f"  t{n + 1}: {step.replace('N', str(n))}\n" for n in range(count))
    (problem,) = problems(f"types:\n  t0: {{type: string, description: {'a' * 5000}}}\n{steps}", N)
    assert "over the limit of 2 MiB or 64 levels" in problem


def test_files_cannot_extend_without_limit():
    for number in range(40):
        write(Path(f"shared/{number}.yaml"), f"extends: {number + 1}.yaml")
    (problem,) = problems("extends: 0.yaml", N)
    assert "limit of 32 files" in problem


def test_an_environment_is_applied_after_every_file():
    base = N + "environments: {dev: {tolerance: 20%}, old: {}}"
    own = "tolerance: 1%\nenvironments: {dev: {columns: {n: {min: -5}}}, prod: {tolerance: 0}, old: null}"
    dev = loaded(base, own, "dev")
    assert dev.environments == ("dev", "prod")
    assert dev == contract("tolerance: 20%\ncolumns: {n: {type: integer, min: -5}}")
    assert parse_contract(dev.text, "copy.yaml") == dev
    assert "environments" not in dev.text
    assert dev.in_environment("prod") == contract(N)
    assert dev.in_environment("staging") == contract("tolerance: 1%\n" + N)
    assert pickle.loads(pickle.dumps(dev)) == dev


@pytest.mark.parametrize("name", ["prdo", "Prod", "prd", "prood", "prud", "production", "pro"])
def test_a_name_that_is_nearly_an_entry_is_refused_unless_it_has_its_own(name):
    with pytest.raises(UsageError, match=f'is "{name}", and the contract has an entry for "prod"'):
        loaded(N, "environments: {prod: {}}", name)
    assert loaded(N, f"environments: {{prod: {{}}, {name}: {{}}}}", name).environment == name


@pytest.mark.parametrize("name", ["dev", "preprod", "qa"])
def test_another_name_is_not(name):
    assert loaded(N, "environments: {prod: {tolerance: 1}}", name) == contract(N)


def test_the_examples_load():
    base, own = blocks("docs/sharing.md", "yaml")
    refunds = loaded(base, own, "dev", head="")
    assert refunds.tags == ("finance", "support")
    assert refunds.meta == {"ticket": "DATA-142"}
    assert str(refunds.tolerance) == "20%"
    assert load_contract(PROJECT / "contracts/order_events.yaml").personal == {"email"}


@pytest.mark.parametrize(
    ("middle", "own"),
    [
        ("tags: []", "columns: {email: null, mail: {type: string}}"),
        ("tags: []", "columns: {email: null, contact: {type: string, aliases: [mail]}}"),
        ("columns: null", "columns: {email: {type: string}}"),
        ("types: {address: null}", "types: {address: {type: string}}"),
    ],
)
def test_a_mark_is_not_lost_through_an_alias_or_a_file_in_between(middle, own):
    base = "types: {address: {type: string, pii: direct}}\ncolumns: {email: {use: address, aliases: [mail]}}"
    write(Path("shared/middle.yaml"), middle)
    with pytest.raises(ContractError, match=r"Give it pii too|a type cannot be removed"):
        loaded(base, own, head=HEAD + "extends: [../shared/base.yaml, ../shared/middle.yaml]\n")


def test_an_expectation_of_another_type_inherits_no_argument():
    base = N + "expectations: {e: {type: expect_column_values_to_not_be_null, column: n, mostly: 0.5}}"
    own = "expectations: {e: {type: expect_column_values_to_be_between, column: n, min_value: 0}}"
    assert "mostly" not in loaded(base, own).text
    assert "expect_column_values_to_not_be_null" in loaded(base, "expectations: {e: {mostly: 0.9}}").text
