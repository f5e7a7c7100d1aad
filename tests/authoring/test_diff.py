"""Each change has its bump and its two directions, and the directions are true."""

import random
from functools import cache

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from airflow_contracts import ContractError
from airflow_contracts.authoring.changes.diff import compare
from airflow_contracts.authoring.review import review_files
from airflow_contracts.contract import parse_contract
from airflow_contracts.contract.writer import write_contract
from tests.kit import AS_OF, HEAD, PROJECT, checked, contract, write


def limited(tolerance, warn="", least=0):
    return one(f"type: integer, min: {least}", f"tolerance: {tolerance}\nwarn: [{warn}]")


def one(column, top=""):
    """A contract with the column x, beside two others."""
    x = f"  x: {{{column}}}\n" if column else ""
    return f"{top}\ncolumns:\n  id: {{type: integer}}\n  at: {{type: timestamp}}\n{x}"


INT = "type: integer"
TEXT = "type: string"
OBJECT = "type: array, items: {type: object, columns: {a: {type: string}%s}}"
FRESH = "freshness: {column: at, max_age: %s}"
BOTH = (True, True)
BACKWARD = (True, False)
FORWARD = (False, True)
NEITHER = (False, False)
# Old, new, the bump, the compatible directions, and the bump of the reverse change.
CHANGES = [
    (one(INT), one(INT) + "# a comment", "none", BOTH, "none"),
    (one(""), one(INT), "minor", BOTH, "major"),
    (one("", "extra_columns: block"), one(INT, "extra_columns: block"), "minor", BACKWARD, "major"),
    (one(""), one(f"{INT}, required: true"), "major", FORWARD, "major"),
    (one(INT), one(INT).replace("x:", "y:"), "major", NEITHER, "major"),
    (one(INT), one(INT).replace("x:", "X:"), "major", NEITHER, "major"),
    (one(INT), one(TEXT).replace("x:", "y:"), "major", NEITHER, "major"),
    (one(INT), one("type: number"), "major", NEITHER, "major"),
    (one(TEXT), one("type: any"), "major", NEITHER, "major"),
    (one(f"{INT}, min: 1"), one("type: date, min: 2020-01-01"), "major", NEITHER, "major"),
    (
        one("type: decimal, scale: 2, precision: 9, max: 5"),
        one("type: decimal, scale: 3, precision: 12, max: 5"),
        "major",
        BACKWARD,
        "major",
    ),
    (one("type: date"), one("type: date, format: '%d/%m/%Y'"), "major", NEITHER, "major"),
    (one(INT), one(f"{INT}, required: true"), "patch", FORWARD, "major"),
    (one(INT), one(f"{INT}, unique: true"), "patch", FORWARD, "major"),
    (one(INT), one(INT, "primary_key: [id]"), "patch", FORWARD, "major"),
    (one(INT, "primary_key: [id]"), one(INT, "primary_key: [id, x]"), "major", NEITHER, "major"),
    (one(INT, "primary_key: [x, id]"), one(INT, "primary_key: [id, x]"), "patch", BOTH, "patch"),
    (one(INT), one(f"{INT}, min: 0"), "patch", FORWARD, "minor"),
    (one(f"{INT}, min: 0"), one(f"{INT}, greater_than: 0"), "patch", FORWARD, "minor"),
    (one(f"{INT}, min: 0, max: 5"), one(f"{INT}, min: 1, max: 6"), "minor", NEITHER, "minor"),
    (one(f"{INT}, max: 9007199254740993"), one(f"{INT}, max: 9007199254740992"), "patch", FORWARD, "minor"),
    (one(f"{TEXT}, max_length: 5"), one(f"{TEXT}, max_length: 0"), "patch", FORWARD, "minor"),
    (one(f"{TEXT}, allowed: [a]"), one(f"{TEXT}, allowed: [b, a]"), "minor", BACKWARD, "patch"),
    (one(f"{TEXT}, allowed: [a]"), one(f"{TEXT}, allowed: [b]"), "minor", NEITHER, "minor"),
    (one(f"{TEXT}, nilai_diizinkan: [a]"), one(f"{TEXT}, nilai_diizinkan: [a, b]"), "minor", BOTH, "patch"),
    (one(TEXT), one(f"{TEXT}, pattern: a+"), "patch", FORWARD, "major"),
    (one(f"{TEXT}, pattern: a*"), one(f"{TEXT}, pattern: a+"), "major", NEITHER, "major"),
    (one(f"{TEXT}, format: uri"), one(f"{TEXT}, format: email"), "major", NEITHER, "major"),
    (one(f"{INT}, unique: true", "warn: [x.unique]"), one(f"{INT}, unique: true"), "patch", FORWARD, "major"),
    (one(INT), one(f"{INT}, required: true", "warn: [x.required]"), "patch", FORWARD, "major"),
    (one(INT), one(f"{INT}, min: 0", "warn: [x.range]"), "patch", BOTH, "minor"),
    (one(OBJECT % ""), one(OBJECT % ", b: {type: date}"), "minor", BOTH, "major"),
    (one(OBJECT % ""), one(OBJECT % ", b: {type: date, required: true}"), "major", FORWARD, "major"),
    (limited("2%"), limited("{default: 2%}"), "none", BOTH, "none"),
    (limited("2%"), limited("{default: 2%, x.range: 0}"), "patch", FORWARD, "minor"),
    (limited("0"), limited("{x.range: 5%}"), "minor", BACKWARD, "patch"),
    (limited("2%"), limited("{default: 2%, x.range: 5}"), "major", NEITHER, "major"),
    (limited("{default: 1, x.range: 9}"), limited("{default: 2, x.range: 9}"), "minor", BACKWARD, "patch"),
    (limited("{default: 8, x.range: 9}"), limited("{default: 9, x.range: 9}"), "major", NEITHER, "major"),
    (limited("0", "x.range"), limited("{x.range: 5}", "x.range"), "patch", FORWARD, "major"),
    (limited("0", "x.range"), limited("{x.range: {warn_above: 5}}", "x.range"), "patch", BOTH, "patch"),
    (limited("{x.range: 5}", "x.range"), limited("{x.range: 5}", "x.range", least=1), "patch", FORWARD, "minor"),
    (one(INT), one(INT, FRESH % "1d"), "patch", FORWARD, "major"),
    (one(INT, FRESH % "1d"), one(INT, FRESH % "1d, per: x"), "patch", FORWARD, "major"),
    (one(INT, FRESH % "1d, per: id"), one(INT, FRESH % "1d, per: x"), "major", NEITHER, "major"),
    (one(INT, FRESH % "1d"), one(INT, FRESH % "25h"), "major", BACKWARD, "patch"),
    (one(INT, FRESH % "1d"), one(INT, FRESH % "24h, skip_days: [sun]"), "major", BACKWARD, "patch"),
    (one(INT, FRESH % "1d"), one(INT, FRESH % "24h, warn_after: 1h"), "patch", BOTH, "patch"),
    (one(INT, FRESH % "1d"), one(INT, "freshness: {max_age: 1d}"), "major", NEITHER, "major"),
    (one(INT), one(INT, "timezone: Asia/Jakarta"), "major", NEITHER, "major"),
    (one(INT), one(INT, "csv: {trim: false}"), "major", NEITHER, "major"),
    (one(INT), one(INT, "csv: {quote: none}"), "major", NEITHER, "major"),
    (one(INT), one(INT, "csv: {escape: none}"), "major", NEITHER, "major"),
    (one(INT), one(INT, "csv: {footer: 1}"), "major", NEITHER, "major"),
    (one(INT), one(INT, "json: {records: data}"), "major", NEITHER, "major"),
    (one(INT), one(f"{INT}, aliases: [y]"), "minor", BACKWARD, "major"),
    (one(f"{INT}, aliases: [y]"), one(f"{INT}, aliases: [z]"), "major", NEITHER, "major"),
    (one(f"{INT}, aliases: [y, z]"), one(f"{INT}, aliases: [Z, y]"), "none", BOTH, "none"),
    (one(OBJECT % ", b: {type: date}"), one(OBJECT % ", b: {type: date, aliases: c}"), "minor", BACKWARD, "major"),
    (one(INT), one(f"{INT}, symbol: $"), "minor", BACKWARD, "major"),
    (one(f"{INT}, symbol: Rp"), one(f"{INT}, symbol: $"), "major", NEITHER, "major"),
    (one(INT), one(f"{INT}, pii: pseudo"), "patch", BOTH, "major"),
    (one(INT), one(INT, "tolerance: 1%"), "minor", BACKWARD, "patch"),
    (one(INT, "tolerance: 1"), one(INT, "tolerance: 1%"), "major", NEITHER, "major"),
    (one(INT), one(INT, "row_count: {max: 5}"), "patch", FORWARD, "minor"),
    (one(INT), one(INT, "extra_columns: block"), "patch", FORWARD, "minor"),
    (one(INT), one(INT, "extra_columns: drop"), "major", BOTH, "minor"),
    (one(INT), one(INT, "checks: {a: x > id}"), "patch", FORWARD, "major"),
    (one(INT, "checks: {a: x > id}"), one(INT, "checks: {a: x >= id}"), "major", NEITHER, "major"),
    (one(INT, "checks: {a: x > id or x = 0}"), one(INT, "checks: {a: x>id OR x=0}"), "patch", BOTH, "patch"),
    (one(INT, "checks: {a: x > id}"), one(INT, "checks: {b: x > id}"), "patch", BOTH, "patch"),
    (one(f"{INT}, min: 0"), one(f"{INT}, min: 0, description: Grams"), "patch", BOTH, "patch"),
    (one(INT), one(f"{INT}, pii: direct"), "patch", BOTH, "major"),
    (one(INT), one(f"{INT}, deprecated: 2027-01-01"), "patch", BOTH, "patch"),
    (one(INT), one(INT, "consumers: [finance]\ndescription: Numbers."), "patch", BOTH, "minor"),
    (one(INT), one(INT, "not_enforced: {a: b}"), "patch", BOTH, "minor"),
    (one(INT, "not_enforced: {a: b}"), one(INT, "not_enforced: {a: c}"), "major", BOTH, "major"),
    (
        one(INT, "not_enforced: {absent_or_null: b}"),
        one(INT, "not_enforced: {absent_or_null: c}"),
        "patch",
        BOTH,
        "patch",
    ),
]


@pytest.mark.parametrize(("old", "new", "bump", "directions", "undoing"), CHANGES)
def test_a_change_and_its_undoing(old, new, bump, directions, undoing):
    change = compare(contract(old), contract(new))
    assert str(change.bump) == bump
    assert (change.backward, change.forward) == directions
    back = compare(contract(new), contract(old))
    assert str(back.bump) == undoing
    assert (back.forward, back.backward) == directions


def test_one_change_is_said_once():
    old = contract(one(f"{TEXT}, allowed: [a, b, c, d, e, f, g, h, i, j, k]", FRESH % "2d, warn_after: 1h"))
    new = contract(
        one(f"{TEXT}, required: true, allowed: [a, b, c, d, e, f, g, h, i, j, l]", FRESH % "1d, warn_after: 1h")
    )
    assert [change.sentence for change in compare(old, new).changes] == [
        "x may also be l, and may no longer be k.",
        "It is now promised that x always has a value.",
        "The promise was that the newest at is at most 48 hours old, "
        "and is now that the newest at is at most 24 hours old.",
    ]


def test_how_a_source_is_read_is_named_by_its_key():
    new = one(f"{INT}, aliases: [y], symbol: $", "json: {records: data.items}\ncsv: {quote: '\"'}")
    assert [change.sentence for change in compare(contract(one(INT)), contract(new)).changes] == [
        "csv.quote was not set, and is now a double quote.",
        "json.records was not set, and is now data.items.",
        'The source may also call the column "x" "y".',
        'The symbol of "x" was not set, and is now "$".',
    ]


def test_review_finds_personal_data_by_an_alias(tmp_path):
    file = write(tmp_path / "sample.yaml", HEAD + one(f"{TEXT}, aliases: [email]"))
    (found,) = (weakness for weakness in review_files([file], AS_OF)[file] if weakness.kind == "personal_data")
    assert found.evidence.startswith('By its alias "email", "x" is personal data')


def test_the_two_key_languages_say_the_same():
    indonesian = (PROJECT / "contracts/pesanan_harian.yaml").read_text()
    english = indonesian.replace("wajib", "required").replace(
        "sla_freshness_jam: 24", "freshness: {column: dibuat_pada, max_age: 1d}"
    )
    assert compare(parse_contract(indonesian, "a"), parse_contract(english, "b")).changes == []


NUMBER_KEYS = {
    "required": [True],
    "unique": [True],
    "min": [-1, 0, 1],
    "less_than": [2, 3],
    "allowed": [[0, 1], [1], [1, 2]],
}
TEXT_KEYS = {
    "required": [True],
    "min_length": [1, 2],
    "max_length": [2, 3],
    "pattern": ["a+", "a*b?"],
    "allowed": [["a"], ["a", "aa"]],
}
TOP_KEYS = {
    "primary_key": [["n"], ["s"], ["n", "s"]],
    "extra_columns": ["block", "drop"],
    "checks": [{"c": "n > 0"}, {"c": "n > 1"}, {"d": "n > 0"}],
}
EDITS = [
    *((("n", key), value) for key, values in NUMBER_KEYS.items() for value in [*values, None]),
    *((("s", key), value) for key, values in TEXT_KEYS.items() for value in [*values, None]),
    *(((key,), value) for key, values in TOP_KEYS.items() for value in [*values, None]),
    *((("warn",), [rule]) for rule in ("n.range", "n.required", "s.allowed", "n.unique", "primary_key", "check.c")),
    *((("n", "type"), kind) for kind in ("integer", "number")),
    *((("o",), value) for value in (None, {"type": "integer"}, {"type": "integer", "required": True})),
    (("p",), {"type": "string"}),
]
CELLS = {"n": ["1", "", "-2", "-1", "0", "2", "3", "1.5"], "s": ["a", "", "aa", "aab", "aaaa", "b"]}


def edited(*edits):
    columns = {"n": {"type": "integer"}, "s": {"type": "string"}}
    top = {}
    for path, value in edits:
        if len(path) == 2:
            target = columns[path[0]]
        elif path[0] in ("o", "p"):
            target = columns
        else:
            target = top
        if value is None:
            target.pop(path[-1], None)
        else:
            target[path[-1]] = value
    document = {"name": "sample", "version": "1", "owner": "checkout", "tolerance": "100%", "columns": columns, **top}
    try:
        return parse_contract(write_contract(document), "c.yaml")
    except ContractError:
        return None


def as_csv(header, rows):
    return "\n".join([",".join(header), *(",".join(row[name] for name in header) for row in rows)])


@cache
def accepted_rows(contract_text, batch):
    """The numbers of the accepted rows, or None if the batch fails as a whole."""
    result = checked(parse_contract(contract_text, "c.yaml"), batch)
    if result.report.verdict == "failed":
        return None
    return set(range(1, result.report.rows.total + 1)) - result.bad.keys()


def assert_accepts_what_the_old_one_does(old, new, header, rows):
    batch = as_csv(header, rows)
    by_old = accepted_rows(old.text, batch)
    if by_old is None:
        return
    # Checks are slow, so both contracts judge the same batch, whose results are shared by many pairs.
    if by_old <= (accepted_rows(new.text, batch) or set()):
        return
    # A row that only the new contract accepts may have taken another row's key, so try without such rows.
    valid = as_csv(header, [row for number, row in enumerate(rows, 1) if number in by_old])
    assert checked(new, valid).report.verdict == "passed", (old.text, new.text, valid)


@pytest.mark.slow
@settings(max_examples=2)
@given(st.lists(st.sampled_from(EDITS), min_size=2, max_size=6))
@example([(("extra_columns",), "block"), (("n", "min"), 0), (("warn",), ["n.range"])])
def test_rows_that_the_old_contract_accepts_pass_a_backward_compatible_one(start):
    rows = [{"n": n, "s": s, "o": "1", "p": "x"} for n in CELLS["n"] for s in CELLS["s"] if n or s]
    random.Random(str(start)).shuffle(rows)
    base = edited(*start)
    for edit in EDITS:
        changed = edited(*start, edit)
        if base is None or changed is None or base == changed:
            continue
        for old, new in ((base, changed), (changed, base)):
            if compare(old, new).backward:
                assert compare(new, old).forward
                assert_accepts_what_the_old_one_does(old, new, list(old.columns), rows)
                assert_accepts_what_the_old_one_does(old, new, ["s"], [row for row in rows if row["s"]])
