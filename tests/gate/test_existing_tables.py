"""A team's own table: a batch replaces a partition of it, or is loaded exactly once with no marks."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import pytest
import sqlalchemy as sa

from airflow_contracts import GateError, UsageError, load, replay
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.store.deliveries import Destination, Partition
from airflow_contracts.store.handover import Taker, hand_on
from airflow_contracts.store.layout import Store
from airflow_contracts.store.purge import removals, remove
from tests.kit import AS_OF, HEAD, Database, contract, write

KEYLESS = """
tolerance: 9
row_count: {min: 0}
columns: {id: {type: integer, min: %d}, day: {type: date}, note: {type: string}}
"""
KEYED = "primary_key: [id]" + KEYLESS
TABLE = "CREATE TABLE t (id bigint, day date, note text)"
AS_IT_IS = {"manage_schema": False}
with_and_without_marks = pytest.mark.parametrize("marks", [True, False], ids=["marks", "no marks"])


def day(number):
    return {"replace_where": "day = :day", "parameters": {"day": f"2026-10-0{number}"}}


class Team:
    """A row is an id and the number of a day. Those with an id below zero are quarantined."""

    def __init__(self, database, gate, store):
        self.database = database
        self.gate = gate
        self.store = store
        self.body = KEYLESS
        self.options = {}

    def check(self, batch, *rows, **more):
        lines = "".join(f"{key},{f'2026-10-0{number}' if number else ''},\n" for key, number in rows)
        return self.check_text(batch, "id,day,note\n" + lines, **more)

    def check_text(self, batch, text, **more):
        return self.gate(self.body % 0, write(self.store.with_name("in.csv"), text), batch, **more).report

    def replay(self, batch):
        return replay(contract(self.body % -9), store=self.store, batch=batch)

    def load(self, report, **options):
        return load(report, store=self.store, conn_id=self.database.url, table="t", **self.options | options)

    def purge(self):
        later = datetime.now(UTC) + timedelta(days=99)
        remove(removals(Store(locate(self.store)), contract(self.body % 0), later), later)

    @property
    def ids(self):
        return [key for (key,) in self.database.run("SELECT id FROM t ORDER BY id")]


@pytest.fixture
def team(any_database, gate, store):
    any_database.run(TABLE)
    return Team(any_database, gate, store)


@pytest.fixture
def sqlite_team(sqlite, gate, store):
    """For what no database does in a way of its own."""
    sqlite.run(TABLE)
    return Team(sqlite, gate, store)


@with_and_without_marks
def test_a_partition_has_the_batch_that_was_checked_last(team, marks, caplog):
    team.options = {"manage_schema": marks}
    team.database.run("INSERT INTO t VALUES (90, '2026-10-01', ''), (91, '2026-10-02', ''), (92, NULL, '')")
    first = team.check("first", (1, 1), (2, 1), (-3, 1))
    assert team.load(first, **day(1)) == 2
    assert team.ids == [1, 2, 91, 92]
    second = team.check("second", (1, 1), (4, 1), as_of=AS_OF - timedelta(days=1))
    for _ in range(2):
        team.load(second, **day(1))
        assert team.ids == [1, 4, 91, 92]
    assert "Removed 2 rows that the partition had" in caplog.text

    assert team.load(first, **day(1)) == 0
    assert team.load(team.replay("first")) == 0
    assert "Left out 3 rows, since a later load has replaced" in caplog.text
    assert team.ids == [1, 4, 91, 92]

    team.load(team.check("first", (5, 1), (-6, 1)), **day(1))
    assert team.ids == [5, 91, 92]
    team.load(team.check("empty"), **day(1))
    team.load(team.replay("first"), **day(1))
    assert team.ids == [91, 92]


@with_and_without_marks
def test_a_late_replay_reaches_only_the_days_that_are_still_its_own(team, marks):
    def window(first, last):
        days = {"first": date(2026, 10, first), "last": date(2026, 10, last)}
        return {"replace_where": "t.day BETWEEN :first AND :last", "parameters": days, "manage_schema": marks}

    team.load(team.check("a", (1, 1), (2, 2), (-1, 1), (-2, 2), (-3, 3)), **window(1, 3))
    team.load(team.check("b", (20, 2)), **window(2, 2))
    team.load(team.check("c", (30, 3)), **window(3, 4))
    team.load(team.replay("a"), **window(1, 3))
    assert team.ids == [-1, 1, 20, 30]


@with_and_without_marks
def test_rows_outside_the_partition_are_refused_and_nothing_changes(team, marks):
    team.options = {"manage_schema": marks}
    team.database.run("INSERT INTO t VALUES (90, '2026-10-01', '')")
    with pytest.raises(UsageError, match="false or null for 2 rows") as caught:
        team.load(team.check("a", (1, 1), (2, 2), (3, None)), **day(1))
    assert "2026-10" not in str(caught.value)
    assert team.ids == [90]


def test_a_condition_sees_the_defaults_of_the_table(team):
    team.database.run("DROP TABLE t", "CREATE TABLE t (id bigint, day date, note text, shop varchar(9) DEFAULT 'web')")
    report = team.check("a", (1, 1))
    with pytest.raises(UsageError, match="false or null for 1 row"):
        team.load(report, replace_where="shop IS NULL")
    team.load(report, replace_where="shop IN :shops", parameters={"shops": ("web", "app")})
    team.load(team.check("b", (2, 1)), replace_where="shop = 'web' OR note LIKE 'a%'")
    with suppress(UsageError):  # it is left out where the staging table has the defaults, and else refused
        team.load(report)
    assert team.ids == [2]


def test_no_error_quotes_a_parameter(team):
    report = team.check("a", (1, 1))
    for condition in ("day = :who", "id = :who", "note = = :who", "note :who", "nothing = :who"):
        with pytest.raises(GateError) as caught:
            team.load(report, replace_where=condition, parameters={"who": "budi@example.com"})
        assert "budi" not in str(caught.value)


@with_and_without_marks
def test_a_replay_spares_what_was_added_to_its_partition(sqlite_team, marks):
    team = sqlite_team
    team.options = {"manage_schema": marks}
    team.load(team.check("a", (1, 1), (-1, 1)), **day(1))
    team.load(team.check("added", (2, 1)))
    replayed = team.replay("a")
    assert [team.load(replayed), team.load(replayed)] == [1, 0]
    assert team.ids == [-1, 1, 2]
    team.database.run("DELETE FROM t")
    assert team.load(replayed) == 2


def test_a_replay_leaves_a_partition_that_the_team_has_written_anew(sqlite_team):
    team = sqlite_team
    team.load(team.check("a", (1, 1), (-1, 1)), **day(1))
    team.database.run("DELETE FROM t", "INSERT INTO t (id, day) VALUES (7, '2026-10-01')")
    assert team.load(team.replay("a")) == 0
    assert team.ids == [7]


@with_and_without_marks
@pytest.mark.parametrize("upsert", [False, True])
def test_a_batch_from_before_replace_where_was_used_does_not_come_back(sqlite_team, marks, upsert):
    team = sqlite_team
    team.body = KEYED
    team.options = {"manage_schema": marks}
    team.load(team.check("a", (1, 1), (2, 2), (-1, 1), (-2, 2)), upsert=upsert)
    team.load(team.check("b", (3, 1)), **day(1))
    team.load(team.replay("a"), upsert=upsert)
    assert team.ids == [-2, 2, 3]


@with_and_without_marks
def test_a_batch_that_is_checked_again_leaves_its_earlier_partition(sqlite_team, marks):
    team = sqlite_team
    team.options = {"manage_schema": marks}
    for rows, options in (([(1, 1), (2, 2)], {}), ([(3, 2)], day(2)), ([(4, 3)], day(3)), ([(5, 4)], {})):
        team.load(team.check("a", *rows), **options)
        assert team.ids == [key for key, _ in rows]


def test_what_cannot_be_a_replacement_is_refused(sqlite_team):
    report = sqlite_team.check("a", (1, 1))
    for options, words in (
        (day(1) | {"upsert": True}, "Use one of the two"),
        ({"parameters": {"day": 1}}, "no replace_where"),
        ({"replace_where": " "}, "empty"),
        ({"replace_where": "day = :day", "parameters": {"day": object()}}, "must map names"),
        ({"replace_where": "day = :day", "parameters": {"dya": 1}}, "no :dya"),
    ):
        with pytest.raises(UsageError, match=words):
            sqlite_team.load(report, **options)


def test_the_commands_load_as_the_gates_loader_would(sqlite_team, run_cli, store, tmp_path):
    team = sqlite_team

    def cli(*arguments, lowest=0, **options):
        file = write(tmp_path / "sample.yaml", HEAD + KEYLESS % lowest)
        return run_cli(*arguments, file, f"--store={store}", "--batch=a", **options)

    team.database.run("INSERT INTO t VALUES (90, '2026-10-01', 'budi')")
    origin = Origin("orders", "gate", "run")
    partition = Partition.of("day = :day OR note = :who", {"day": "2026-10-01", "who": "budi"})
    route = Destination.of(team.database.url, "t", partition=partition, manage_schema=False)
    report = team.check("a", (1, 1), (-1, 1), origin=origin)
    hand_on(Store(locate(store)), report, Taker(origin, {"orders/load": route}, has_loader=True))
    said = cli("replay", lowest=-1)
    assert team.database.run("SELECT * FROM t ORDER BY id") == [(-1, "2026-10-01", None), (1, "2026-10-01", None)]
    assert "budi" not in said + cli("status") + json.dumps(cli("status", "--json")) + repr(route)

    team.database.run(TABLE.replace(" t ", " u "), "INSERT INTO u VALUES (90, '2026-10-01', '')")
    assert "Removed" not in cli("load", "--table=u")
    other = ("load", "--table=u", "--replace-where=day = :d", "--no-manage-schema")
    cli(*other, "--parameter=2026-10-01", status=2)
    cli(*other, "--parameter=d=2026-10-01")
    assert team.database.run("SELECT * FROM u") == team.database.run("SELECT * FROM t")


def test_with_no_marks_a_batch_is_there_once_whatever_is_run_again(team):
    team.options = AS_IT_IS
    team.load(team.check("other", (1, 1), (9, 1)))
    first = team.check("a", (1, 1), (2, None), (2, None), (-3, 1))
    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(team.load, [first] * 3)) == [0, 0, 3]
    replayed = team.replay("a")
    assert [team.load(replayed), team.load(replayed)] == [1, 0]
    assert team.ids == [-3, 1, 1, 2, 2, 9]
    again = team.check("a", (2, None), (4, 1))
    team.load(again)
    assert team.ids == [1, 2, 4, 9]

    team.database.run("DROP TABLE t", TABLE)
    team.load(team.check("after", (7, 1)))
    team.load(again)
    assert team.ids == [2, 4, 7]
    assert team.database.run("SELECT * FROM t WHERE id = 2") == [(2, None, None)]


def test_rows_are_told_apart_by_every_digit_and_letter(team):
    team.options = AS_IT_IS
    team.body = KEYLESS.replace("day: {type: date}", "x: {type: number}") + "csv: {trim: false}"
    single = "float" if "mysql" in team.database.url else "real"
    folding = "COLLATE nocase" if re.match("sqlite|duckdb", team.database.url) else ""
    team.database.run("DROP TABLE t", f"CREATE TABLE t (id bigint, x {single}, note text {folding}, own text)")
    team.load(team.check_text("other", 'id,x,note\n1,1234568,a\n1,1234567,A\n1,1234567,"a "\n1,,a\n'))
    team.load(team.check_text("a", "id,x,note\n1,1234567,a\n"))
    team.load(team.check_text("a", "id,x,note\n2,,\n"))
    assert team.ids == [1, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("UPDATE t SET note = 'sent' WHERE id = 1", "some have been changed"),
        ("INSERT INTO t VALUES (1, '2026-10-01', NULL, 'theirs')", "other rows with the same values"),
        (None, "purged"),
    ],
)
def test_earlier_rows_that_cannot_be_told_are_refused_until_the_advice_is_followed(sqlite_team, change, words):
    team = sqlite_team
    team.options = AS_IT_IS
    team.database.run("ALTER TABLE t ADD own text", "INSERT INTO t (id, own) VALUES (9, 'theirs')")
    team.load(team.check("a", (1, 1), (2, 1)))
    if change:
        team.database.run(change)
    else:
        team.purge()
    before = team.ids
    again = team.check("a", (3, 1))
    with pytest.raises(UsageError, match=words) as caught:
        team.load(again)
    assert team.ids == before
    team.database.run("DELETE FROM t WHERE id < 9", str(caught.value).splitlines()[-1])
    team.load(again)
    assert team.ids == [3, 9]


def test_a_key_tells_deleted_rows_from_changed_ones(team, caplog):
    team.options = AS_IT_IS
    team.body = KEYED
    report = team.check("a", (1, 1), (2, 1))
    team.load(report)
    team.database.run("DELETE FROM t WHERE id = 1")
    assert team.load(report) == 1
    team.database.run("UPDATE t SET note = 'sent' WHERE id = 1")
    assert team.load(report) == 0
    assert "have been changed or deleted" in caplog.text
    team.database.run("UPDATE t SET note = 'sent'")
    with pytest.raises(UsageError, match="could double them"):
        team.load(report)
    assert team.ids == [1, 2]


def test_with_no_marks_an_upsert_undoes_no_later_batch(team):
    team.options = AS_IT_IS | {"upsert": True}
    team.body = KEYED
    first = team.check_text("a", "id,day,note\n1,,a\n2,,a\n-1,,a\n")
    team.load(first)
    team.load(team.check_text("b", "id,note\n1,b\n", as_of=AS_OF + timedelta(hours=1)))
    assert team.load(first) == 1
    assert team.load(team.replay("a")) == 1
    backfill = team.check_text("old", "id,note\n2,old\n3,old\n", as_of=AS_OF - timedelta(days=1))
    team.load(backfill)
    assert team.database.run("SELECT id, note FROM t ORDER BY id") == [(-1, "a"), (1, "b"), (2, "a"), (3, "old")]
    team.purge()
    with pytest.raises(UsageError, match="could undo it"):
        team.load(team.check_text("older", "id,note\n1,older\n", as_of=AS_OF - timedelta(days=2)))


def test_a_table_may_lose_its_marks_or_gain_them(sqlite_team):
    team = sqlite_team
    first = team.check("a", (1, 1), (-1, 1))
    team.load(first)
    team.load(first, **AS_IT_IS)
    assert team.database.run("SELECT name FROM sqlite_master WHERE type = 'table'") == [("t",)]
    team.load(team.check("b", (2, 1)))
    team.database.run("CREATE TABLE u AS SELECT id, day, note FROM t", "DROP TABLE t", "ALTER TABLE u RENAME TO t")
    team.load(team.check("b", (3, 1)), **AS_IT_IS)
    assert team.ids == [1, 3]
    team.load(team.replay("b"))
    team.load(team.check("b", (4, 1)))
    assert team.ids == [1, 4]


def test_a_table_that_is_missing_or_lacks_a_column_is_refused_by_name(team):
    report = team.check("a", (1, 1))
    team.database.run("ALTER TABLE t DROP COLUMN note")
    with pytest.raises(UsageError, match="t lacks note"):
        team.load(report, **AS_IT_IS)
    team.database.run("DROP TABLE t")
    with pytest.raises(UsageError, match="There is no table t"):
        team.load(report, **AS_IT_IS)


def test_a_loader_that_may_create_nothing_is_given_the_ledgers_ddl(postgres, gate, store):
    url = sa.make_url(postgres.url)
    role = url.database
    postgres.run(TABLE, f"CREATE ROLE {role} LOGIN PASSWORD 'secret'", f"GRANT SELECT, INSERT, DELETE ON t TO {role}")
    postgres.run("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    limited = Database(url.set(username=role, password="secret").render_as_string(hide_password=False))
    team = Team(limited, gate, store)
    report = team.check("a", (1, 1))
    with pytest.raises(UsageError, match="could not create") as caught:
        team.load(report, **AS_IT_IS)
    postgres.run(str(caught.value).splitlines()[-1], f"GRANT SELECT, INSERT, DELETE ON _contract_loads_t TO {role}")
    assert [team.load(report, **AS_IT_IS), team.load(report, **AS_IT_IS)] == [1, 0]


class TestAfterTheTeamHasChangedThePartition:
    @pytest.fixture
    def keyed(self, any_database, gate, store):
        any_database.run(TABLE)
        team = Team(any_database, gate, store)
        team.body = KEYED
        team.options = AS_IT_IS
        return team

    def ids(self, team, table="t"):
        return sorted(key for (key,) in team.database.run(f"SELECT id FROM {table}"))

    def test_a_replay_deletes_no_other_batchs_row(self, keyed):
        keyed.load(keyed.check("a", (1, 1), (-2, 1), (4, 1), (5, 1)), **day(1))
        keyed.load(keyed.check("c", (3, 1)))
        keyed.database.run("DELETE FROM t WHERE id > 3")
        keyed.load(keyed.replay("a"))
        assert self.ids(keyed) == [-2, 1, 3, 4, 5]

    @with_and_without_marks
    def test_a_row_that_was_moved_out_is_not_doubled(self, keyed, marks):
        keyed.options = {"manage_schema": marks}
        keyed.load(keyed.check("a", (1, 1), (-2, 1), (4, 1)), **day(1))
        keyed.database.run("UPDATE t SET day = '2026-10-02' WHERE id = 4")
        keyed.load(keyed.replay("a"))
        assert self.ids(keyed) == [-2, 1, 4]

    def test_other_codes_rows_are_not_taken_for_the_batchs(self, keyed, caplog):
        keyed.load(keyed.check("a", (1, 1), (-2, 1), (4, 1)), **day(1))
        keyed.database.run("UPDATE t SET id = id + 7")
        keyed.load(keyed.replay("a"))
        assert self.ids(keyed) == [8, 11]
        assert "Left out 3 rows" in caplog.text

    def test_a_renamed_table_is_not_given_its_rows_again(self, keyed):
        keyed.load(keyed.check("a", (1, 1), (-2, 1)))
        keyed.database.run("ALTER TABLE t RENAME TO renamed")
        load(keyed.replay("a"), store=keyed.store, conn_id=keyed.database.url, table="renamed", **AS_IT_IS)
        assert self.ids(keyed, "renamed") == [-2, 1]


@pytest.mark.parametrize(
    "where", ["day IN (SELECT day FROM s)", "day = current_date - 1", "day = date('now')", "day < now()"]
)
def test_a_condition_whose_meaning_changes_is_refused(sqlite, gate, store, where):
    team = Team(sqlite, gate, store)
    report = team.check("a", (1, 1))
    with pytest.raises(UsageError, match="Give the values in parameters"):
        team.load(report, replace_where=where)
    assert team.load(report, replace_where="note IS NULL OR note = 'select now()'") == 1
