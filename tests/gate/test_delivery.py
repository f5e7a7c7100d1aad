"""After any load, a table holds exactly what its batch has published, and the store knows."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

from airflow_contracts import Table, UsageError, check, load, release, replay
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.sql.databases.writing import Writing
from airflow_contracts.store import layout
from airflow_contracts.store.deliveries import Destination
from airflow_contracts.store.handover import Taker, hand_on
from airflow_contracts.store.layout import Store
from airflow_contracts.store.mapped import default_batch
from airflow_contracts.store.purge import removals, remove
from tests.kit import AS_OF, HEAD, PROJECT, Checked, contract, write

BODY = (
    "tolerance: 3\nprimary_key: [id]\ncolumns: {id: {type: integer}, n: {type: integer, min: %d}, note: {type: string}}"
)
DATA = "id,n,note\n1,1,a\n2,-1,b\n3,-2,c\n"
GATE = Origin("orders", "gate", "run")
LATER = datetime.now(UTC) + timedelta(days=99)


@pytest.fixture
def database(any_database):
    return any_database


@pytest.fixture
def checked(gate, tmp_path):
    return lambda data=DATA, batch="b", name="in.csv", **more: (
        gate(BODY % 0, write(tmp_path / name, data), batch, **more).report
    )


@pytest.fixture
def replayed(store):
    return lambda lowest, batch="b", **more: replay(contract(BODY % lowest), store=store, batch=batch, **more)


@pytest.fixture
def cli(run_cli, store, tmp_path):
    def run(*arguments, lowest=0, batch="b", **options):
        file = write(tmp_path / "sample.yaml", HEAD + BODY % lowest)
        of_batch = [f"--batch={batch}"] if batch else []
        return run_cli(*arguments, file, f"--store={store}", *of_batch, **options)

    return run


def ids_in(database, table="t"):
    return [key for (key,) in database.run(f"SELECT id FROM {table} ORDER BY id")]


def put(report, store, database, **options):
    return load(report, store=store, conn_id=database.url, table="t", **options)


def handed(store, report, task="gate", run="run", **followers):
    return hand_on(Store(locate(store)), report, Taker(Origin("orders", task, run), **followers))


def test_a_load_brings_what_other_steps_published_and_says_what_it_removed(checked, replayed, store, database, caplog):
    put(checked("id,n,note\n8,8,\n9,9,\n", name="old.csv"), store, database)
    checked()
    assert put(replayed(-1), store, database) == 2
    assert ids_in(database) == [1, 2]
    assert "Removed 2 rows of an earlier check" in caplog.text
    assert "in.csv in place of" in caplog.text

    database.run("DELETE FROM t WHERE id = 1")
    assert put(replayed(-1), store, database) == 1
    assert ids_in(database) == [1, 2]


@pytest.mark.parametrize("level", ["read committed", "repeatable read", "serializable"])
@pytest.mark.parametrize("upsert", [False, True])
def test_two_loads_at_once_leave_one_copy_at_every_isolation_level(
    checked, store, postgres, monkeypatch, level, upsert
):
    postgres.run(f"ALTER DATABASE {sa.make_url(postgres.url).database} SET default_transaction_isolation = '{level}'")
    put(checked("id,n,note\n9,9,\n", "other"), store, postgres)
    report = checked()
    send = Writing.send
    sent = []

    def once_the_other_waits(*given):
        while not sent and not postgres.run("SELECT 1 FROM pg_locks WHERE NOT granted"):
            time.sleep(0.02)
        sent.append(send(*given))

    monkeypatch.setattr(Writing, "send", once_the_other_waits)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: put(report, store, postgres, upsert=upsert), range(2)))
    assert ids_in(postgres) == [1, 9]


def test_a_late_replay_is_upserted_as_if_its_rows_had_passed_at_once(checked, replayed, store, database):
    put(checked("id,n,note\n5,5,kept\n", "oldest"), store, database, upsert=True)
    lines = '{"id": 1, "n": 1, "note": "a"}\n{"id": 2, "n": -1}\n{"id": 5, "n": -1}'
    put(checked(lines, name="in.jsonl"), store, database, upsert=True)
    put(checked("id,n,note\n2,20,newer\n", "as of the same time"), store, database, upsert=True)
    put(replayed(-1), store, database, upsert=True)
    assert database.run("SELECT id, n, note FROM t ORDER BY id") == [(1, 1, "a"), (2, 20, "newer"), (5, -1, None)]


def test_a_batch_that_is_checked_again_as_of_an_earlier_time_still_replaces_its_own_rows(checked, store, database):
    put(checked("id,n,note\n1,1,\n"), store, database, upsert=True)
    put(checked("id,n,note\n1,2,\n", as_of=AS_OF - timedelta(days=1)), store, database, upsert=True)
    assert database.run("SELECT n FROM t") == [(2,)]


NEW_YORK = "timezone: America/New_York\ncolumns: {at: {type: timestamp}}\n"


def test_times_with_no_zone_are_copied_as_they_are(gate, store, postgres):
    times = ["2026-10-19 23:42", "2026-01-01 00:00:00.000001", "2150-07-01 12:00", "9999-12-31 00:00", "1800-01-01"]
    values = ", ".join(f"('{one}')" for one in times)
    postgres.run(
        "CREATE TABLE s (at timestamp)", "CREATE TABLE t (at timestamp)", f"INSERT INTO s VALUES {values}, (NULL)"
    )
    put(gate(NEW_YORK, Table("s", postgres.url)).report, store, postgres)
    assert postgres.run("SELECT at FROM t ORDER BY at") == postgres.run("SELECT at FROM s ORDER BY at")


def test_a_time_that_would_read_back_as_another_instant_is_refused(gate, store, postgres, tmp_path):
    postgres.run("CREATE TABLE t (at timestamp)")
    body = NEW_YORK.replace("timestamp}", "timestamp, ambiguous: earliest}")
    assert put(gate(body, write(tmp_path / "in.csv", "at\n2026-11-01 01:30\n")).report, store, postgres) == 1
    with pytest.raises(UsageError, match="daylight saving"):
        put(gate(body, write(tmp_path / "in.csv", "at\n2026-11-01 01:30-05:00\n")).report, store, postgres)


def test_the_commands_deliver_and_account_for_every_row(checked, cli, store, sqlite, run_cli):
    put(checked(), store, sqlite)
    assert "Loaded 1 row into" in cli("replay", lowest=-1)
    assert "Not delivered: 1 row" in cli("replay", "--no-load", lowest=-2)
    assert ids_in(sqlite) == [1, 2]
    status = cli("status", "--json")
    assert [status[key] for key in ("published", "waiting", "discarded", "skipped", "undelivered")] == [3, 0, 0, 0, 1]
    assert [(step["kind"], step["delivered"]) for step in status["steps"]] == [
        ("check", True),
        ("replay", True),
        ("replay", False),
    ]
    assert [(one["table"], one["rows"]) for one in status["deliveries"]] == [("t", 1), ("t", 1)]
    assert "3 published (1 not delivered)" in cli("status")
    assert [batch["undelivered"] for batch in cli("quarantine", "list", "--json", batch=None)] == [1]

    assert cli("load", "--json")["undelivered"] == 0
    assert "already has the batch's 3 rows" in cli("load")
    assert ids_in(sqlite) == [1, 2, 3]
    assert cli("quarantine", "list", "--json", batch=None) == []


def test_a_command_loads_as_the_gates_loader_does_and_keeps_the_rows_when_that_fails(
    checked, cli, store, sqlite, run_cli
):
    sqlite.run("CREATE TABLE t (id bigint, n bigint CHECK (n > 1))", "INSERT INTO t VALUES (1, 7)")
    routes = {"orders/load": Destination.of(sqlite.url, "t", upsert=True)}
    handed(store, checked(DATA + "4,-1,\n5,-1,\n", origin=GATE), routes=routes, has_loader=True)
    cli("load", status=2)
    assert "is held" in run_cli.said
    cli("release", "--by=on-call", "--reason=known", status=2)
    assert "The released rows are kept" in run_cli.said
    sqlite.run("DROP TABLE t", "CREATE TABLE t (id bigint, n bigint)", "INSERT INTO t VALUES (1, 7)")
    cli("load")
    assert sqlite.run("SELECT id, n FROM t") == [(1, 1)]


def test_a_passed_batch_whose_load_never_came_is_listed_and_not_purged(checked, cli, store, sqlite):
    routes = {"orders/load": Destination.of(sqlite.url, "t", upsert=False)}
    report = handed(store, checked("id,n,note\n1,1,\n", origin=GATE), routes=routes, has_loader=True)
    assert "1 row not delivered" in cli("quarantine", "list", batch=None)
    assert removals(Store(locate(store)), contract(BODY % 0), LATER, unresolved=True) == []
    put(report, store, sqlite)
    assert "Nothing is waiting" in cli("quarantine", "list", batch=None)
    assert len(removals(Store(locate(store)), contract(BODY % 0), LATER)) == 1


def test_no_password_is_stored_and_the_driver_may_find_it(checked, cli, store, postgres, monkeypatch):
    password = sa.make_url(postgres.url).password
    put(checked(), store, postgres)
    assert "No secret is stored" in cli("replay", lowest=-1)
    cli("load", f"--conn-id={postgres.url}")
    monkeypatch.setenv("PGPASSWORD", password)
    cli("replay", lowest=-2)
    assert ids_in(postgres) == [1, 2, 3]
    assert [file for file in store.rglob("*") if file.is_file() and password.encode() in file.read_bytes()] == []


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("postgresql://me:se/c:r?et@host:1/db", "postgresql://me:***@host:1/db"),
        ("postgresql://me:se@cret@host/db", "postgresql://?url=***"),
        (
            "postgresql://me@host:1/db?password=secret&sslmode=require",
            "postgresql://me@host:1/db?password=***&sslmode=require",
        ),
        ("postgresql://me@host:1/db?password=se@cret", "postgresql://?url=***"),
        ("mssql://h/d?driver=x%3BPWD%3Dsecret", "mssql://h/d?driver=***"),
        ("mssql:///?odbc_connect=PWD%3Dsecret", "mssql:///?odbc_connect=***"),
        ("mysql://me:123/4@host/db", "mysql://me:***@host/db"),
        ("sqlite:///here.db", f"sqlite:///{Path.cwd()}/here.db"),
    ],
)
def test_what_is_stored_of_a_url(url, stored):
    assert Destination.of(url, "t", upsert=False).conn_id == stored


def test_rows_go_to_one_task_in_one_folder_and_to_its_retry_again(checked, replayed, store):
    own = {"has_own_task": True}
    handed(store, checked(origin=GATE), **own)
    replayed(-1)
    replay(contract((BODY % -2).replace("id: {type: integer", "id: {type: string")), store=store, batch="b")
    nothing_new = replayed(-9)
    for _ in range(2):
        result = Checked.of(handed(store, nothing_new, "replay", **own))
        assert result.values("id") == ["2", "3"]
        assert result.values("n") == [-1, -2]
        assert result.report.rows.accepted == 2
    assert Checked.of(handed(store, replayed(-9), "replay", "next run", **own)).values("id") == []


def test_a_table_that_a_teams_own_task_fills_is_not_doubled_and_a_copy_takes_nothing_from_it(
    checked, replayed, cli, store, sqlite
):
    handed(store, checked(origin=GATE), has_own_task=True)
    sqlite.run("CREATE TABLE t (id bigint)", "INSERT INTO t VALUES (1)")
    replayed(-1)
    assert "No task has taken them" in cli("load", f"--conn-id={sqlite.url}", "--table=copy", "--copy")
    assert "Left out 1 row" in cli("load", f"--conn-id={sqlite.url}", "--table=t")
    assert ids_in(sqlite) == [1, 2]
    assert ids_in(sqlite, "copy") == [1, 2]
    assert Checked.of(handed(store, replayed(-2), "replay", has_own_task=True)).values("id") == [3]


def test_a_teams_task_that_calls_load_gets_all_that_it_was_handed(checked, replayed, store, sqlite):
    sqlite.run("CREATE TABLE t (id bigint)", "INSERT INTO t VALUES (99)")
    put(handed(store, checked(origin=GATE), has_own_task=True).to_dict(), store, sqlite)
    replayed(-1)
    put(handed(store, replayed(-2), "replay", has_own_task=True).to_dict(), store, sqlite)
    assert ids_in(sqlite) == [1, 2, 3, 99]


def test_what_was_delivered_by_hand_is_not_loaded_beside_itself(checked, replayed, cli, sqlite):
    checked(), replayed(-1)
    sqlite.run("CREATE TABLE t (id bigint)", "INSERT INTO t VALUES (1), (2)")
    cli("load", "--delivered-by=a script")
    replayed(-2)
    cli("load", f"--conn-id={sqlite.url}", "--table=t")
    assert ids_in(sqlite) == [1, 2, 3]


@pytest.mark.parametrize("routes", [{}, {"orders/load": None}], ids=["after a branch", "to a table from an XCom"])
def test_rows_are_not_delivered_by_a_loader_that_never_ran(checked, cli, store, routes):
    handed(store, checked(origin=GATE), routes=routes, has_loader=True)
    assert "Only the gate's loader can tell its table" in cli("status")
    assert removals(Store(locate(store)), contract(BODY % 0), LATER, unresolved=True) == []


def test_a_gate_that_feeds_both_is_delivered_once_both_have_the_rows(checked, replayed, cli, store, sqlite):
    loader = {"routes": {"orders/load": Destination.of(sqlite.url, "t", upsert=False)}, "has_loader": True}
    put(handed(store, checked(origin=GATE), has_own_task=True, **loader), store, sqlite)
    assert "A task of your own also takes" in cli("replay", lowest=-1)
    put(handed(store, replayed(-1), "only loads", **loader), store, sqlite)
    assert cli("status", "--json")["undelivered"] == 1
    assert Checked.of(handed(store, replayed(-1), "replay", has_own_task=True)).values("id") == [2]
    assert cli("status", "--json")["undelivered"] == 0


def test_what_a_command_loaded_for_a_gate_with_only_our_loader_goes_to_no_other_task(
    checked, replayed, cli, store, sqlite
):
    routes = {"orders/load": Destination.of(sqlite.url, "t", upsert=False)}
    put(handed(store, checked(origin=GATE), routes=routes, has_loader=True), store, sqlite)
    cli("replay", lowest=-1)
    assert Checked.of(handed(store, replayed(-2), "replay", has_own_task=True)).values("id") == [3]


def test_a_purge_leaves_a_batch_that_a_loader_has_begun_on_since_it_was_planned(checked, store, sqlite):
    report = checked()
    plan = removals(Store(locate(store)), contract(BODY % 0), LATER, unresolved=True)
    handed(store, report, routes={"orders/load": Destination.of(sqlite.url, "t", upsert=False)}, has_loader=True)
    assert bool(plan)
    assert remove(plan, LATER) == []


def test_a_late_row_fills_the_columns_that_no_later_batch_had(checked, replayed, store, database):
    put(checked("id,n,note\n1,1,\n2,-1,b\n3,-1,c\n"), store, database, upsert=True)
    put(checked("id,n\n2,20\n", "second"), store, database, upsert=True)
    put(checked("id,n,note\n3,30,\n", "third"), store, database, upsert=True)
    put(checked("id,n\n3,40\n", "fourth"), store, database, upsert=True)
    put(replayed(-1), store, database, upsert=True)
    assert database.run("SELECT id, n, note FROM t WHERE id > 1 ORDER BY id") == [(2, 20, "b"), (3, 40, None)]


def test_upserting_a_replay_does_not_write_its_check_again(checked, replayed, store, sqlite):
    put(checked(DATA + "4,4,\n"), store, sqlite, upsert=True)
    put(checked("id,n,note\n1,10,\n", "newer"), store, sqlite, upsert=True)
    sqlite.run("UPDATE t SET note = 'by hand' WHERE id = 4")
    assert put(replayed(-1), store, sqlite, upsert=True) == 1
    assert sqlite.run("SELECT note FROM t WHERE id = 4") == [("by hand",)]


@pytest.mark.parametrize(
    ("first", "then"), [("number", "integer"), ("decimal, scale: 1", "integer"), ("string", "date")]
)
def test_a_new_table_takes_every_step_whatever_its_contract(gate, store, database, tmp_path, first, then):
    body = "tolerance: 1\ncolumns: {id: {type: integer, min: %d}, v: {type: %s}}"
    gate(body % (0, first), write(tmp_path / "in.csv", "id,v\n1,1.5\n-1,\n"))
    report = replay(contract("primary_key: [id]\n" + body % (-1, then)), store=store, batch="b")
    put(report, store, database, upsert=True)
    assert [str(v) for (v,) in database.run("SELECT v FROM t ORDER BY id")] == ["None", "1.5"]


def test_a_purge_looks_again_and_a_replay_that_comes_second_is_refused(
    checked, replayed, store, sqlite, cli, monkeypatch
):
    def planned():
        return removals(Store(locate(store)), contract(BODY % 0), LATER, unresolved=True)

    put(checked(), store, sqlite)
    plan = planned()
    report = replayed(-1)
    assert plan
    assert remove(plan, LATER) == planned() == []
    put(report, store, sqlite)
    assert ids_in(sqlite) == [1, 2]

    def purging_first(file, data):
        monkeypatch.undo()
        remove(planned(), LATER)
        return layout.write_new(file, data)

    monkeypatch.setattr(layout, "write_new", purging_first)
    with pytest.raises(UsageError, match="purged"):
        replayed(-2)
    status = cli("status", "--json")
    assert status["state"] == "purged"
    assert status["published"] == 2
    assert status["discarded"] == 1
    assert status["waiting"] == 0


def test_observing_changes_nothing_that_was_enforced(checked, replayed, store, sqlite, cli):
    report = checked(origin=GATE)
    for origin in (GATE, None):
        checked("id,n,note\n7,-7,\n", mode="observe", origin=origin)
    assert [batch["quarantined"] for batch in cli("quarantine", "list", "--json", batch=None)] == [2]
    assert put(report, store, sqlite) == 1
    assert Checked.of(replayed(-1)).values("id") == [2]
    checked(batch="tried first", mode="observe", origin=Origin("orders", "trial", "run"))
    assert checked(batch="tried first", origin=GATE).verdict == "partial"


class TestAStoreAndATableOfFormat1:
    """Three mapped batches: a.csv passed; b.csv was replayed by a task, and then by a command; c.csv is held."""

    SAMPLE = PROJECT / "tests/store/store-1-loaded"
    BODY = BODY.replace("note: {type: string}", "at: {type: timestamp}")
    TYPED = "columns: {n: {type: integer}, day: {type: date}, note: {type: string}, due: {type: date}}"

    @pytest.fixture(autouse=True)
    def _copied(self, store):
        shutil.copytree(self.SAMPLE / "store", store)

    def table_in(self, database):
        database.run(*(self.SAMPLE / "table.sql").read_text().split(";"))

    def check_again(self, store, name, index, data):
        source = locate(f"memory:///inbox/{name}")
        origin = Origin("inbox", "gate", "run", index)
        source.fs.pipe(source.path, data.encode())
        batch = default_batch(Store(locate(store)), "sample", origin, "run", str(source), locate)
        return check(
            contract(self.BODY % 0), str(source), store=store, batch=batch, as_of=AS_OF, runtime=Runtime(origin=origin)
        )

    @pytest.mark.parametrize("upsert", [False, True])
    @pytest.mark.parametrize("server", ["sqlite", "postgres"])
    def test_no_row_is_lost_or_doubled(self, request, store, server, cli, upsert):
        database = request.getfixturevalue(server)
        self.table_in(database)
        if "postgres" in database.url:
            database.run("ALTER TABLE t ALTER at TYPE timestamptz USING at AT TIME ZONE 'UTC'")
        listed = cli("quarantine", "list", "--json", batch=None)
        assert {one["batch"]: one["undelivered"] for one in listed if one["undelivered"]} == {"inbox/gate[1]/run": 1}
        said = cli("load", f"--conn-id={database.url}", "--table=t", *["--upsert"] * upsert, batch="inbox/gate[1]/run")
        assert "Removed" not in said
        assert ids_in(database) == [1, 2, 3, 4, 5]

        put(self.check_again(store, "new.csv", 0, "id,n\n20,1\n"), store, database, upsert=upsert)
        put(self.check_again(store, "a.csv", 1, "id,n\n1,1\n2,2\n"), store, database, upsert=upsert)
        report = release(contract(self.BODY % 0), store=store, batch="inbox/gate[2]/run", by="a", reason="b")
        put(report, store, database, upsert=upsert)
        assert ids_in(database) == [1, 2, 3, 4, 5, 7, 20]

    def test_its_rows_are_not_written_again_with_a_replay(self, store, sqlite):
        self.table_in(sqlite)
        sqlite.run("UPDATE t SET n = 333 WHERE id = 3")
        assert put(replay(contract(self.BODY % -3), store=store, batch="inbox/gate[1]/run"), store, sqlite) == 2
        assert sqlite.run("SELECT n FROM t WHERE id = 3") == [(333,)]

    def test_a_held_batch_goes_where_its_gate_now_sends_all_others(self, store, sqlite, cli):
        self.table_in(sqlite)
        report = self.check_again(store, "new.csv", 3, "id,n\n20,1\n")
        routes = {"inbox/load": Destination.of(sqlite.url, "t", upsert=False, fixed=True)}
        hand_on(Store(locate(store)), report, Taker(report.origin, routes, has_loader=True))
        cli("release", "--by=on-call", "--reason=known", batch="inbox/gate[2]/run")
        assert ids_in(sqlite) == [1, 2, 3, 4, 7]

    def test_only_what_no_task_had_is_handed_on(self, store):
        report = replay(contract(self.BODY % -2), store=store, batch="inbox/gate[1]/run")
        assert pq.read_table(handed(store, report, "replay").accepted)["id"].to_pylist() == [5]

    @pytest.mark.parametrize("advice", ["UPDATE", "ALTER"])
    def test_local_times_are_not_mixed_with_its_utc_until_the_advice_is_followed(
        self, store, postgres, gate, tmp_path, advice
    ):
        self.table_in(postgres)
        postgres.run("ALTER TABLE t ADD paid timestamp", "UPDATE t SET paid = at")
        # The statement must cover "at", which this contract does not have.
        other = gate(
            NEW_YORK.replace("{at:", "{paid:"), write(tmp_path / "in.csv", "paid\n2026-10-19 23:42\n"), "other"
        )
        report = gate(NEW_YORK, write(tmp_path / "in.csv", "at\n2026-10-19 23:42\n")).report
        with pytest.raises(UsageError, match="wrote in UTC") as caught:
            put(other.report, store, postgres)
        postgres.run(next(line for line in str(caught.value).splitlines() if line.startswith(advice)))
        put(report, store, postgres)
        assert postgres.run("SELECT count(DISTINCT at), count(at) FROM t") == [(1, 2)]

    def test_typed_rows_that_were_refused_stay_so(self, store):
        with pytest.raises(UsageError, match="could be taken for a month"):
            replay(contract(self.TYPED.replace("date}}", 'date, format: "%Y-%d-%m"}}')), store=store, batch="typed")
        result = Checked.of(replay(contract(self.TYPED), store=store, batch="typed"))
        assert result.values("n") == [-4]
        assert result.bad == {2: ["day.type"], 3: ["note.type"]}
