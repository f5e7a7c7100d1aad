"""Batches that are judged by those before them, through real checks into a real store."""

import json
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

from airflow_contracts import ContractError, Table, check, release, replay
from airflow_contracts.base.locations import locate
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.store.layout import Store
from airflow_contracts.store.purge import removals, remove
from tests.kit import AS_OF, contract

COLUMNS = """
tolerance: 5%
columns:
  email:  {type: string, pii: true, format: email}
  fare:   {type: number, min: 0}
  note:   {type: string}
  status: {type: string}
  vendor: {type: integer}
"""
OFF = contract(COLUMNS)
WARNS = contract("anomalies: {per: vendor}" + COLUMNS)
BLOCKS = contract("anomalies: {per: vendor, block: true}" + COLUMNS)
DAYS = 16


def trips(count=400):
    row = pl.int_range(count)
    return pl.select(
        email=pl.format("rider{}@example.com", row),
        fare=10.0 + row % 7,
        note=pl.when(row % 20 > 0).then(pl.format("note {}", row)),
        status=pl.when(row % 3 > 0).then(pl.lit("paid")).otherwise(pl.lit("open")),
        vendor=(row % 10 == 1).cast(pl.Int64) + 1,
    )


@dataclass
class Feed:
    store: Path

    def check(self, rows, day=0, terms=WARNS, batch=None, **options):
        as_of = AS_OF + timedelta(days=day)
        return check(terms, rows, store=self.store, batch=batch or f"day{day}", as_of=as_of, **options)

    def profile(self, report):
        return json.loads((Path(report.gx_result).parent / "profile.json").read_text())


def said(report):
    return {rule.id: rule.message for rule in report.failures}


def rule(report, rule_id="row_count.unusual"):
    return next(one for one in report.rules if one.id == rule_id)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Sixteen days up to a Monday, with quiet weekends."""
    feed = Feed(tmp_path_factory.mktemp("history"))
    for day in range(-DAYS, 0):
        is_weekend = (AS_OF + timedelta(days=day)).weekday() > 4
        assert not feed.check(trips(200 if is_weekend else 400), day).failures
    return feed.store


@pytest.fixture
def feed(history, tmp_path):
    return Feed(shutil.copytree(history, tmp_path / "store"))


@pytest.mark.parametrize(
    ("rows", "found"),
    [
        (trips(), {}),
        (
            trips(200),
            {
                "row_count.unusual": "200 rows; Tuesdays have 339 to 466",
                "vendor.unusual": "vendor 1 has 180 rows; Tuesdays have at least 240",
            },
        ),
        (
            trips().with_columns(email=pl.when(pl.int_range(400) < 40).then("email")),
            {"email.unusual": "email is null in 90% of rows; Tuesdays have 0% to 3.9%"},
        ),
        (
            trips().with_columns(pl.col("fare") * 100),
            {"fare.unusual": "fare is typically 1,300; Tuesdays have 10 to 16.9"},
        ),
        (
            trips().with_columns(fare=0.0),
            {"fare.unusual": "fare is zero in 100% of its values; Tuesdays have 0% to 3.9%"},
        ),
        (
            trips().with_columns(status=pl.col("status").replace("open", "OPEN")),
            {"status.unusual": "status is open in 0% of its values; Tuesdays have 16.4% to 53.2%"},
        ),
    ],
    ids=["usual", "half", "nulls", "size", "zeros", "mix"],
)
def test_an_unusual_batch_is_published_with_a_warning_that_says_what_was_expected(feed, rows, found):
    report = feed.check(rows)
    assert said(report) == found
    assert report.published_rows == len(rows)
    assert all(one.tells_owner and one.judged_by == "history" for one in report.failures)


def test_a_missing_segment_is_named(feed):
    message = said(feed.check(trips().with_columns(vendor=1)))["vendor.unusual"]
    assert message == "vendor 2 is missing; it was in all of the last 16 batches"


def test_each_weekday_has_its_own_band_which_the_report_keeps(feed):
    report = feed.check(trips(200), day=4)
    (rows,) = rule(report).measures
    assert not report.failures
    assert (rows.kind, rows.value, rows.low, rows.high) == ("rows", 200, 158, 247)
    assert "row_count.unusual" in said(feed.check(trips(400), day=4))


def test_the_warm_up_says_what_is_left_and_a_backfill_sees_only_earlier_batches(feed):
    result = rule(feed.check(trips(5), day=-DAYS + 10))
    assert (result.status, result.message) == ("not_run", "Warming up: it needs 4 more days")
    assert "no store" in rule(check(WARNS, trips())).message


def test_history_is_there_when_it_is_turned_on_and_per_warms_up_alone_if_it_has_many_values(tmp_path):
    feed = Feed(tmp_path)
    for day in range(-16, 0, 2):
        feed.check(trips(), day, OFF)
    report = feed.check(trips().with_columns(pl.col("fare") * 100))
    assert list(said(report)) == ["fare.unusual"]
    assert rule(report, "vendor.unusual").message == "vendor is as usual"
    missing = said(feed.check(trips().with_columns(vendor=1)))["vendor.unusual"]
    assert missing.startswith("vendor 2 is missing; it was in all of the last 8 batches")
    assert "typically" not in missing
    by_note = feed.check(trips(), terms=contract("anomalies: {per: note}" + COLUMNS))
    assert "segments are warming up" in rule(by_note, "note.unusual").message


def alarms(tmp_path, columns, rows_of_day, days):
    """The rules that the last of these days breaks."""
    feed = Feed(tmp_path)
    return [said(feed.check(rows_of_day(day), day, contract(columns))) for day in days][-1]


def test_a_column_that_repeats_the_date_changes_with_it(tmp_path):
    def rows(day):
        dated = AS_OF + timedelta(days=day - 1)
        version = "old" if dated.month == AS_OF.month else "new"
        return [{"month": dated.month, "name": f"{dated:%b}", "day": dated.day, "version": version}] * 9

    columns = "{month: {type: integer}, name: {type: string}, day: {type: integer}, version: {type: string}}"
    found = alarms(tmp_path, f"anomalies: true\ncolumns: {columns}", rows, range(-3, 14, 2))
    assert list(found) == ["version.unusual"]


def test_a_value_that_only_just_missed_the_commonest_ten_was_not_absent(tmp_path):
    def rows(day):
        left_out = 0 if day % 7 == 0 and day else 10
        return [{"hour": hour} for hour in range(11) for _ in range(49 if hour == left_out else 50)]

    assert alarms(tmp_path, "anomalies: true\ncolumns: {hour: {type: integer}}", rows, range(-14, 1)) == {}


@pytest.mark.parametrize(("others_come_and_go", "found"), [(False, ["shop.unusual"]), (True, [])])
def test_a_tiny_segment_may_be_missing_only_where_others_come_and_go(tmp_path, others_come_and_go, found):
    def rows(day):
        is_open = not (others_come_and_go and day in (-24, -12, -8))
        return [{"shop": shop} for shop in [1] * 200 + [2] * (day < 0) + [3] * is_open]

    columns = "anomalies: {per: shop}\ncolumns: {shop: {type: integer}}"
    assert list(alarms(tmp_path, columns, rows, range(-28, 1, 2))) == found


def test_an_old_file_with_one_fresh_row_is_unusual(tmp_path):
    def rows(day):
        fresh = AS_OF + timedelta(days=day, hours=-1)
        return [{"at": fresh}] + [{"at": fresh - timedelta(days=0 if day else 14)}] * 199

    columns = "anomalies: true\nfreshness: {column: at, max_age: 24h}\ncolumns: {at: {type: timestamp}}"
    assert alarms(tmp_path, columns, rows, [*range(-14, 0, 2), -1, 0]) == {
        "at.unusual": "at is over 48 hours old in 99.5% of its values; Tuesdays have 0% to 3.9%"
    }
    assert alarms(tmp_path, columns.replace("24h", "2d"), rows, [0]) == {}


def test_held_batches_teach_nothing_until_one_is_released(feed):
    held = [feed.check(trips(40), day, BLOCKS) for day in (0, 1, 2)]
    assert [report.verdict for report in held] == ["failed"] * 3
    assert replay(BLOCKS, store=feed.store, batch="day1").verdict == "failed"
    released = release(BLOCKS, store=feed.store, batch="day0", by="Dewi", reason="We lost a customer")
    assert released.published_rows == 40
    assert said(released) == said(held[0])
    assert replay(BLOCKS, store=feed.store, batch="day1").published_rows == 40
    assert feed.check(trips(40), 3, BLOCKS).verdict == "passed"
    assert feed.check(trips(20), 4, BLOCKS).verdict == "passed"
    assert feed.check(trips(400), 6, BLOCKS).verdict == "passed"
    assert feed.check(trips(130), 7, BLOCKS).verdict == "failed"


def test_a_rerun_counts_once(feed):
    for _ in range(8):
        assert "row_count.unusual" in said(feed.check(trips(40)))
    feed.check(trips(400))
    message = said(feed.check(trips().with_columns(vendor=1), day=1))["vendor.unusual"]
    assert "in all of the last 17 batches" in message


def test_a_replay_of_quarantined_rows_does_not_judge_the_batch_again(feed):
    rows = trips().with_columns(fare=pl.when(pl.int_range(400) == 0).then(-1).otherwise("fare"))
    assert feed.check(rows, terms=BLOCKS).verdict == "partial"
    report = replay(BLOCKS, store=feed.store, batch="day0", set="fare = 1")
    assert report.published_rows == 1
    assert rule(report).status == "not_run"


def test_a_purge_keeps_the_profiles_and_a_batch_without_one_still_tells_its_size(feed):
    later = datetime.now(UTC) + timedelta(days=400)
    assert remove(removals(Store(locate(feed.store)), WARNS, later), later)
    odd = trips(200).with_columns(pl.col("fare") * 100)
    assert {"row_count.unusual", "fare.unusual"} <= said(feed.check(odd)).keys()
    for number, file in enumerate(feed.store.rglob("profile.json")):
        file.unlink() if number % 2 else file.write_text('{"format": 2, "rows": "many"}')
    assert list(said(feed.check(odd))) == ["row_count.unusual"]


def test_a_profile_has_no_value_that_could_be_personal(tmp_path):
    terms = contract("""
anomalies: {per: city}
warn: [tier.allowed]
columns:
  illness: {type: string, pii: sensitive}
  salary:  {type: integer, pii: true}
  city:    {type: string}
  tier:    {type: string, allowed: [gold]}
  amount:  {type: integer}
  owner:   {type: object, columns: {name: {type: string, pii: true}}}
""")
    swapped = {"illness": "Bandung", "city": "asthma", "salary": 5, "amount": 7654321, "secret": "hunter"}
    rows = [swapped | {"tier": tier, "owner": {"name": "Budi"}} for tier in ["gold", "Santoso"] * 10]
    feed = Feed(tmp_path)
    report = feed.check(rows, terms=terms)
    profile = feed.profile(report)
    kept = json.dumps([profile, [one.measures for one in report.rules]], default=str)
    assert not [word for word in ("Bandung", "asthma", "7654321", "hunter", "Santoso", "Budi") if word in kept]
    assert profile["columns"]["salary"] == {"nulls": 0}
    assert profile["columns"]["tier"]["mix"]["=gold"] == 10
    assert list(profile["segments"].values()) == [20]


def test_a_column_that_becomes_personal_or_masked_raises_no_alarm_and_shows_no_earlier_value(feed):
    terms = contract("anomalies: true" + COLUMNS.replace("note:   {type: string", "note: {type: string, pii: true"))
    assert not feed.check(trips(), terms=terms).failures
    report = feed.check(trips().with_columns(status=pl.lit("paid")), terms=terms)
    assert "masked, like aaaa" in said(report)["status.unusual"]
    assert "open" not in json.dumps(report.to_dict()["rules"])


def test_the_profile_of_a_wide_batch_is_small(tmp_path):
    kinds = ["integer", "string"] * 500
    terms = contract("columns:\n" + "".join(f"  c{at}: {{type: {kind}}}\n" for at, kind in enumerate(kinds)))
    values = pl.int_range(200, eager=True) % 20
    rows = pl.DataFrame({f"c{at}": values if kind == "integer" else values.cast(str) for at, kind in enumerate(kinds)})
    report = Feed(tmp_path).check(rows, terms=terms)
    assert (Path(report.gx_result).parent / "profile.json").stat().st_size < 60_000


LARGE = trips(12_000).with_columns(
    fare=pl.when(pl.int_range(12_000) % 50 == 0).then(-1).otherwise("fare"),
    email=pl.when(pl.int_range(12_000) % 4 > 0).then("email"),
)


@pytest.fixture(scope="module")
def local_profile(tmp_path_factory):
    feed = Feed(tmp_path_factory.mktemp("local"))
    return feed.profile(feed.check(LARGE))


def test_the_sample_is_fair_and_the_same_however_the_batch_is_cut(local_profile, tmp_path):
    feed = Feed(tmp_path / "store")
    LARGE.write_csv(tmp_path / "trips.csv")
    assert feed.profile(feed.check(tmp_path / "trips.csv", runtime=Runtime(chunk_bytes=40_000))) == local_profile
    assert local_profile["sampled"] == pytest.approx(4900, abs=20)
    assert local_profile["columns"]["email"]["nulls"] == pytest.approx(1200, abs=20)
    assert local_profile["segments"] == {"=1": 10_560, "=2": 1200}


def test_in_place_the_profile_is_the_same(local_profile, any_database, tmp_path):
    values = ", ".join(str(row).replace("None", "NULL") for row in LARGE.iter_rows())
    any_database.run(
        "CREATE TABLE trips (email text, fare double precision, note text, status text, vendor bigint)",
        f"INSERT INTO trips VALUES {values}",
    )
    feed = Feed(tmp_path / "store")
    source = Table("trips", any_database.url, in_place=True)
    assert feed.profile(feed.check(source)) == local_profile
    by_status = contract("anomalies: {per: status}" + COLUMNS)
    assert feed.profile(feed.check(source, 1, by_status))["segments"] == {"=paid": 7840, "=open": 3920}


def test_in_place_every_type_is_measured_as_it_is_locally(any_database, tmp_path):
    terms = contract("""
anomalies: {per: paid}
columns:
  paid:  {type: boolean}
  price: {type: decimal, precision: 8, scale: 2, symbol: $}
  code:  {type: string}
  day:   {type: date, format: "%d/%m/%Y"}
  gone:  {type: integer}
  least_one: {type: integer}
""")
    values = ", ".join(
        ["(true, '$1.50', 'a', '01/02/2026')", "(false, '-3', 'A', NULL)", "(true, '0', 'a ', NULL)"] * 6
    )
    any_database.run(
        f"CREATE TABLE sales (paid boolean, price text, code text, day text, least_one bigint DEFAULT {-(2**63)})",
        f"INSERT INTO sales (paid, price, code, day) VALUES {values}",
    )
    feed = Feed(tmp_path / "store")
    streamed, in_place = (
        feed.profile(feed.check(Table("sales", any_database.url, in_place=flag), 0, terms, f"b{flag}"))
        for flag in (False, True)
    )
    assert in_place == streamed
    assert in_place["segments"] == {"=true": 12, "=false": 6}
    assert in_place["columns"]["price"] == {"nulls": 0, "size": 2.1, "spread": 0.35, "zeros": 6, "negatives": 6}


@pytest.mark.parametrize(
    ("kind", "stored", "times"),
    [
        ("type: timestamp", "text", ("2026-10-17 20:59:59", "2026-10-17 21:00:00")),
        ("type: timestamp, format: '%d/%m/%Y %H.%M'", "text", ("17/10/2026 20.59", "17/10/2026 21.00")),
        ("type: date", "date", ("2026-10-16", "2026-10-17")),
    ],
)
def test_in_place_the_same_rows_are_old(any_database, tmp_path, kind, stored, times):
    terms = contract(f"timezone: Etc/GMT+12\nfreshness: {{column: sent, max_age: 24h}}\ncolumns: {{sent: {{{kind}}}}}")
    values = ", ".join([f"('{times[0]}')"] * 2 + [f"('{times[1]}')"] * 4 + ["(NULL)"])
    any_database.run(f"CREATE TABLE sales (sent {stored})", f"INSERT INTO sales VALUES {values}")
    feed = Feed(tmp_path / "store")
    for in_place in (False, True):
        report = feed.check(Table("sales", any_database.url, in_place=in_place), 0, terms, f"b{in_place}")
        assert feed.profile(report)["columns"]["sent"] == {"nulls": 1, "old": 2, "old_age": "P2D"}


def test_a_batch_that_is_held_in_place_is_released_and_teaches(feed, sqlite):
    terms = contract("anomalies: {block: true}\ncolumns: {email: {type: string, pii: true}}")
    sqlite.run("CREATE TABLE trips (email text)", "INSERT INTO trips VALUES ('a'), ('b')")
    source = Table("trips", sqlite.url, in_place=True)
    assert list(said(feed.check(source, terms=terms))) == ["row_count.unusual"]
    assert release(terms, store=feed.store, batch="day0", by="Dewi", reason="As meant").published_rows == 2
    assert feed.check(source, 1, terms).verdict == "passed"


def test_on_spark_the_profile_and_the_judgement_are_the_same(local_profile, feed, spark):
    schema = "email string, fare double, note string, status string, vendor long"
    report = feed.check(spark.createDataFrame(LARGE.rows(), schema))
    profile = feed.profile(report)
    assert {key: profile[key] for key in local_profile} == local_profile
    assert said(report)["row_count.unusual"] == "12,000 rows; Tuesdays have 339 to 466"


def test_on_spark_the_same_rows_are_old(spark, tmp_path):
    terms = contract("freshness: {column: sent, max_age: 24h}\ncolumns: {sent: {type: date}}")
    rows = spark.createDataFrame([("2026-10-17",)] * 2 + [("2026-10-20",)] * 4, "sent string")
    feed = Feed(tmp_path)
    assert feed.profile(feed.check(rows, terms=terms))["columns"]["sent"]["old"] == 2


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ("{per: email}", "which is personal"),
        ("{per: fare}", "Name a string, integer or boolean"),
        ("{per: vendr}", 'Did you mean "vendor"'),
        ("{sensitivity: extreme}", "low, medium, high"),
        ("sometimes", "true or false"),
    ],
)
def test_wrong_settings_are_refused(setting, problem):
    with pytest.raises(ContractError, match=problem):
        contract(f"anomalies: {setting}{COLUMNS}")


def test_a_column_may_be_called_row_count(tmp_path):
    terms = contract("anomalies: true\ncolumns: {row_count: {type: integer}, '^a*$': {type: string}}")
    report = Feed(tmp_path).check([{"row_count": 3, "^a*$": "x"}] * 5, terms=terms)
    assert [measure.kind for measure in rule(report).measures] == ["rows", "nulls", "size"]
