"""python -m benchmarks [PART...], from the project's root. The part `huge` runs only when it is named."""

import compileall
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.chart import chart
from benchmarks.measure import OUT, RUNS, Run, by_turns, once
from benchmarks.workloads import FILES
from demo import local_kafka, local_postgres

ROWS = 20_000_000
DATA = Path(".bench/data")
PYTHON = sys.executable
AS_OF = "--as-of=2026-10-20T09:00Z"
OURS = "airflow-contracts"
POSTGRES = (PYTHON, "-m", "benchmarks.postgres")


def orders(rows: int) -> Path:
    folder = DATA / str(rows)
    if not (folder / "made").exists():
        subprocess.run([PYTHON, "-m", "benchmarks.orders", "make", folder, str(rows)], check=True)
        (folder / "made").touch()
    return folder


def workload(name: str, rows: int = ROWS) -> tuple[Path, Path]:
    folder = orders(ROWS)
    if not (folder / f"{name}.made").exists():
        subprocess.run([PYTHON, "-m", "benchmarks.workloads", "make", name, folder, str(rows)], check=True)
        (folder / f"{name}.made").touch()
    return folder / f"{name}.yaml", folder / f"{name}.{FILES[name]}"


def gate(contract: Path, source: Path | str, *more: str) -> tuple[object, ...]:
    return (PYTHON, "-m", "airflow_contracts", "check", contract, source, AS_OF, f"--store={OUT}", "--json", *more)


def usual(rows: int) -> tuple[object, ...]:
    return gate(orders(rows) / "orders.yaml", orders(rows) / "orders.csv")


def floor_of(rows: int) -> tuple[object, ...]:
    return (PYTHON, "-m", "benchmarks.orders", "floor", orders(rows))


def confirmed(run: Run, quarantined: int) -> Run:
    report = json.loads(run.printed)
    if (report["verdict"], report["rows"]["quarantined"]) != ("partial", quarantined):
        sys.exit(f"Expected {quarantined} planted faults, but got {report['verdict']} with {report['rows']}.")
    return run


def show(name: str, run: Run, base: Run, base_name: str = "the floor") -> None:
    spread = "({:.1f} to {:.1f})".format(*run.spread) if run.spread else ""
    cost = f"{run.seconds:7.2f} s {spread:<16}{run.cpu_seconds:6.1f} s CPU {run.mebibytes:7.0f} MiB"
    print(f"{name:<32}{cost}   {run.seconds / base.seconds:.2f} x {base_name} ({base.seconds:.1f} s)", flush=True)


def peers() -> None:
    def peer(module: str) -> tuple[object, ...]:
        return (".bench/peers/bin/python", f"benchmarks/peers/with_{module}.py", orders(ROWS) / "orders.csv", OUT)

    floor, *others = by_turns(floor_of(ROWS), usual(ROWS), peer("dataframely"), peer("pandera"), runs=max(RUNS, 5))
    others.append(once(*peer("gx")))
    names = (OURS, "dataframely", "Pandera on Polars", "GX on pandas")
    runs = {"Floor": floor} | {name: confirmed(run, ROWS // 125) for name, run in zip(names, others, strict=True)}
    for name, run in runs.items():
        show(name, run, floor)
    Path(".bench/performance.svg").write_text(chart(runs, OURS))


def shapes() -> None:
    for name, rows, bad in (
        ("parquet", ROWS, ROWS // 125),
        ("jsonl", ROWS, ROWS // 125),
        ("wide", 500_000, 1000),
        ("rich", ROWS // 4, ROWS // 4 // 500),
    ):
        files = workload(name, rows)
        ours, floor = by_turns(gate(*files), (PYTHON, "-m", "benchmarks.workloads", "floor", name, orders(ROWS)))
        show(name, confirmed(ours, bad), floor)


def dirty() -> None:
    base, half_bad, repeated = by_turns(usual(ROWS), gate(*workload("half_bad")), gate(*workload("repeated")))
    # Beside what is planted here, the orders have their own faults in rows 2 and 4, or 3 and 4, of every 500.
    show("half_bad", confirmed(half_bad, ROWS // 2 + ROWS // 250), base, "the usual case")
    show("repeated", confirmed(repeated, ROWS // 2 + ROWS // 500), base, "the usual case")


def scale(rows: int = ROWS // 10, runs: int = RUNS) -> None:
    floor, ours = by_turns(floor_of(rows), usual(rows), runs=runs)
    show(f"{rows // 10**6} million rows", confirmed(ours, rows // 125), floor)


def huge() -> None:
    scale(ROWS * 10, runs=1)


def start() -> None:
    four = orders(4) / "lenient.yaml"
    four.write_text((orders(4) / "orders.yaml").read_text().replace("1%", "100%"))
    ours, importing = by_turns(gate(four, orders(4) / "orders.csv"), (PYTHON, "-c", "import great_expectations"))
    show("four rows", confirmed(ours, 3), importing, "importing GX")
    sdk = "from airflow.sdk import DAG, BaseOperator, BaseSensorOperator"
    timed = sdk + "; from time import perf_counter as now; start = now(); {}; print(now() - start)"
    operators = "from airflow_contracts import ContractFreshnessSensor, ContractGateOperator, QuarantineOperator"
    beyond = float(once(PYTHON, "-c", timed.format(operators)).printed.split()[-1])
    print(f"{'importing the operators':<32}{beyond:7.2f} s beyond airflow.sdk")
    contract, source = workload("parquet")
    sensor = (PYTHON, "-m", "airflow_contracts", "freshness", contract, AS_OF)
    show("sensor on Parquet", *by_turns((*sensor, source), (*sensor, orders(4) / "orders.csv")), "four rows")


@contextmanager
def orders_in_postgres(rows: int) -> Iterator[str]:
    with local_postgres.serving() as server:
        once(*POSTGRES, "fill", f"{server}/postgres", orders(rows) / "orders.csv")
        yield f"{server}/postgres"


def load_last_check(url: str) -> Run:
    with TemporaryDirectory() as kept:
        return once(*POSTGRES, "load", url, shutil.move(OUT, kept))


def postgres() -> None:
    rows = ROWS // 10
    with orders_in_postgres(rows) as url:
        timed = json.loads(once(*POSTGRES, "ratio", url, orders(rows) / "orders.yaml").printed)
    ratio = f"{timed['ratio']:.2f} x COPY out ({timed['floor_seconds']:.1f} s), in one process"
    print(f"{'2 million rows of PostgreSQL':<32}{timed['seconds']:7.2f} s   {ratio}", flush=True)
    for rows in (ROWS // 20, ROWS // 2):
        with orders_in_postgres(rows) as url:
            floor, by_psql, ours = by_turns(
                (*POSTGRES, "copy", url, OUT / "orders.csv"),
                ("psql", "-qc", f"\\copy orders TO '{OUT}/orders.csv' csv", url.replace("+psycopg", "")),
                gate(orders(rows) / "orders.yaml", f"--conn-id={url}", "--table=orders"),
            )
            show(f"{rows // 10**6} million rows of PostgreSQL", confirmed(ours, rows // 125), floor, "COPY out")
            show("COPY out by psql", by_psql, floor, "COPY out")
            show("loading them", load_last_check(url), floor, "COPY out")


def in_place() -> None:
    rows = ROWS // 2
    with orders_in_postgres(rows) as url:
        floor, peer, ours = by_turns(
            (*POSTGRES, "by_hand", url, ""),
            (PYTHON, "benchmarks/peers/with_gx_on_sql.py", url),
            gate(orders(rows) / "orders.yaml", f"--conn-id={url}", "--table=orders", "--in-place"),
            # Or the server would still be writing out and vacuuming the last run's table.
            before=(*POSTGRES, "tidy", url, ""),
        )
        show("10 million rows in place", confirmed(ours, rows // 125), floor, "CREATE TABLE AS")
        show("promoting them", load_last_check(url), floor, "CREATE TABLE AS")
        show("GX on SQL", peer, floor, "CREATE TABLE AS")


def spark() -> None:
    rows = ROWS // 2
    timed = json.loads(once(".venv/bin/python", "-m", "benchmarks.spark", orders(rows), OUT).printed.splitlines()[-1])
    if timed["quarantined"] != rows // 125:
        sys.exit(f"Expected {rows // 125} planted faults, but got {timed['quarantined']}.")
    ratio = f"{timed['seconds'] / timed['floor_seconds']:.2f} x Spark's own copy ({timed['floor_seconds']:.1f} s)"
    print(f"{'10 million rows on Spark':<32}{timed['seconds']:7.2f} s   {ratio}", flush=True)


def topic() -> None:
    rows = ROWS // 10
    contract = DATA / "events.yaml"
    DATA.mkdir(parents=True, exist_ok=True)
    with local_kafka.serving() as broker:
        job = (PYTHON, "-m", "benchmarks.topic")
        once(*job, "fill", broker.address, rows, contract)
        floor, ours = by_turns(
            (*job, "parse", broker.address, rows, contract), gate(contract, "--topic=events", f"--conn-id={broker.url}")
        )
    show("2 million events of a topic", confirmed(ours, rows // 1000), floor, "a bare loop")


def repeats() -> None:
    folder = DATA / "repeats"
    if not (folder / "made").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        subprocess.run([PYTHON, "-m", "benchmarks.repeats", folder], check=True)
        (folder / "made").touch()
    ours, plain = by_turns(
        # The last --store counts.
        gate(folder / "deduplicate.yaml", folder / "today.csv", f"--store={folder / 'store'}", "--batch=today"),
        gate(folder / "plain.yaml", folder / "today.csv"),
        before=("rm", "-rf", folder / "store/lines/batches/today"),
    )
    show("1 against 30 million keys", confirmed(ours, 1000), confirmed(plain, 1000), "without deduplicate")
    for rows in (2_000_000, 10_000_000):
        runs = by_turns(*(gate(folder / f"{name}.yaml", folder / f"{rows}.csv") for name in ("group", "plain")))
        ours, plain = (confirmed(run, rows // 1000) for run in runs)
        show(f"{rows // 10**6} million rows in groups", ours, plain, "without group")


def anomalies() -> None:
    subprocess.run([PYTHON, "-m", "benchmarks.anomalies"], check=True)


def pages() -> None:
    subprocess.run([PYTHON, "-m", "benchmarks.pages", DATA / "pages"], check=True)


def awkward() -> None:
    subprocess.run([PYTHON, "-m", "benchmarks.awkward"], check=True)


def tenfold() -> None:
    subprocess.run([PYTHON, "-m", "benchmarks.awkward", "--tenfold"], check=True)


def history() -> None:
    subprocess.run([PYTHON, "-m", "benchmarks.history"], check=True)


# An installed package has its bytecode, as the peers do.
compileall.compile_dir("airflow_contracts", quiet=1)
PARTS = {
    part.__name__: part
    for part in (
        peers,
        shapes,
        awkward,
        tenfold,
        dirty,
        scale,
        start,
        postgres,
        in_place,
        spark,
        topic,
        repeats,
        pages,
        history,
        anomalies,
        huge,
    )
}
for name in sys.argv[1:] or list(PARTS)[:-1]:
    PARTS[name]() if name in PARTS else sys.exit(f"Choose from: {', '.join(PARTS)}.")
