"""python -m benchmarks [PART...], from the project's root. The part `huge` runs only when it is named."""

import compileall
import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.chart import chart
from benchmarks.measure import OUT, Run, best, once
from benchmarks.workloads import FILES
from demo import local_postgres

ROWS = 20_000_000
DATA = Path(".bench/data")
PYTHON = sys.executable
AS_OF = "--as-of=2026-10-20T09:00Z"
OURS = "airflow-contracts"
PEERS = {"Pandera on Polars": "pandera", "dataframely": "dataframely", "GX on pandas": "gx"}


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


def gate(contract: Path, source: Path | str, quarantined: int, *more: str, **options: object) -> Run:
    command = (PYTHON, "-m", "airflow_contracts", "check", contract, source, AS_OF, "--store=.bench/out", "--json")
    return confirmed(best(*command, *more, **options), quarantined)


def usual(rows: int, **options: int) -> tuple[Run, Run]:
    folder = orders(rows)
    floor = best(PYTHON, "-m", "benchmarks.orders", "floor", folder, **options)
    return floor, gate(folder / "orders.yaml", folder / "orders.csv", rows // 125, **options)


def confirmed(run: Run, quarantined: int) -> Run:
    report = json.loads(run.printed)
    if (report["verdict"], report["rows"]["quarantined"]) != ("partial", quarantined):
        sys.exit(f"Expected {quarantined} planted faults, but got {report['verdict']} with {report['rows']}.")
    return run


def show(name: str, run: Run, base: Run, base_name: str = "the floor") -> None:
    ratio = f"{run.seconds / base.seconds:.1f} x {base_name} ({base.seconds:.1f} s)"
    print(f"{name:<32}{run.seconds:7.2f} s {run.cpu_seconds:6.1f} s CPU {run.mebibytes:7.0f} MiB   {ratio}", flush=True)


def peers() -> None:
    floor, ours = usual(ROWS)
    runs = {"Floor": floor, OURS: ours}
    for name, module in PEERS.items():
        command = (
            ".bench/peers/bin/python",
            f"benchmarks/peers/with_{module}.py",
            orders(ROWS) / "orders.csv",
            ".bench/out",
        )
        runs[name] = confirmed(best(*command, **({"runs": 1} if module == "gx" else {})), ROWS // 125)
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
        show(name, gate(*files, bad), best(PYTHON, "-m", "benchmarks.workloads", "floor", name, orders(ROWS)))


def dirty() -> None:
    _, base = usual(ROWS)
    # Beside what is planted here, the orders have their own faults in rows 2 and 4, or 3 and 4, of every 500.
    for name, bad in (("half_bad", ROWS // 2 + ROWS // 250), ("repeated", ROWS // 2 + ROWS // 500)):
        show(name, gate(*workload(name), bad), base, "the usual case")


def scale() -> None:
    floor, ours = usual(ROWS // 10)
    show("2 million rows", ours, floor)


def huge() -> None:
    floor, ours = usual(ROWS * 10, runs=1)
    show("200 million rows", ours, floor)


def start() -> None:
    four = orders(4) / "lenient.yaml"
    four.write_text((orders(4) / "orders.yaml").read_text().replace("1%", "100%"))
    show(
        "four rows",
        gate(four, orders(4) / "orders.csv", 3),
        best(PYTHON, "-c", "import great_expectations"),
        "importing GX",
    )
    sdk = "from airflow.sdk import DAG, BaseOperator, BaseSensorOperator"
    timed = sdk + "; from time import perf_counter as now; start = now(); {}; print(now() - start)"
    operators = "from airflow_contracts import ContractFreshnessSensor, ContractGateOperator, QuarantineOperator"
    beyond = float(best(PYTHON, "-c", timed.format(operators)).printed.split()[-1])
    print(f"{'importing the operators':<32}{beyond:7.2f} s beyond airflow.sdk")
    contract, source = workload("parquet")
    sensor = (PYTHON, "-m", "airflow_contracts", "freshness", contract)
    show("sensor on Parquet", best(*sensor, source, AS_OF), best(*sensor, orders(4) / "orders.csv", AS_OF), "four rows")


def postgres() -> None:
    folder, rows = orders(ROWS // 2), ROWS // 2
    with local_postgres.serving() as server:
        url, job = f"{server}/postgres", (PYTHON, "-m", "benchmarks.postgres")
        once(*job, "fill", url, folder / "orders.csv")
        floor = best(*job, "copy", url, ".bench/out/orders.csv")
        ours = gate(folder / "orders.yaml", f"--conn-id={url}", rows // 125, "--table=orders")
        show("10 million rows of PostgreSQL", ours, floor, "COPY out")
        with TemporaryDirectory() as kept:
            show("loading them", once(*job, "load", url, shutil.move(OUT, kept)), floor, "COPY out")


def in_place() -> None:
    folder, rows = orders(ROWS // 2), ROWS // 2
    with local_postgres.serving() as server:
        url, job = f"{server}/postgres", (PYTHON, "-m", "benchmarks.postgres")
        once(*job, "fill", url, folder / "orders.csv")
        tidy = (*job, "tidy", url, "")  # or the server would still be writing out and vacuuming the last run's table
        floor = best(*job, "by_hand", url, "", before=tidy)
        ours = gate(
            folder / "orders.yaml", f"--conn-id={url}", rows // 125, "--table=orders", "--in-place", before=tidy
        )
        show("10 million rows in place", ours, floor, "CREATE TABLE AS")
        with TemporaryDirectory() as kept:
            show("promoting them", once(*job, "load", url, shutil.move(OUT, kept)), floor, "CREATE TABLE AS")
        show(
            "GX on SQL", best(PYTHON, "benchmarks/peers/with_gx_on_sql.py", url, before=tidy), floor, "CREATE TABLE AS"
        )


def repeats() -> None:
    folder = DATA / "repeats"
    if not (folder / "made").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        subprocess.run([PYTHON, "-m", "benchmarks.repeats", folder], check=True)
        (folder / "made").touch()
    plain = gate(folder / "plain.yaml", folder / "today.csv", 1000)
    # The last --store counts.
    month = (f"--store={folder / 'store'}", "--batch=today")
    forget = ("rm", "-rf", folder / "store/lines/batches/today")
    ours = gate(folder / "deduplicate.yaml", folder / "today.csv", 1000, *month, before=forget)
    show("1 against 30 million keys", ours, plain, "without deduplicate")
    for rows in (2_000_000, 10_000_000):
        source = folder / f"{rows}.csv"
        ours = gate(folder / "group.yaml", source, rows // 1000)
        show(
            f"{rows // 10**6} million rows in groups",
            ours,
            gate(folder / "plain.yaml", source, rows // 1000),
            "without group",
        )


def anomalies() -> None:
    subprocess.run([PYTHON, "-m", "benchmarks.anomalies"], check=True)


def pages() -> None:
    subprocess.run([PYTHON, "-m", "benchmarks.pages", DATA / "pages"], check=True)


def awkward() -> None:
    for module in ("formats", "small_pieces"):
        subprocess.run([PYTHON, "-m", f"benchmarks.{module}"], check=True)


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
        dirty,
        scale,
        start,
        postgres,
        in_place,
        repeats,
        pages,
        history,
        anomalies,
        huge,
    )
}
for name in sys.argv[1:] or list(PARTS)[:-1]:
    PARTS[name]() if name in PARTS else sys.exit(f"Choose from: {', '.join(PARTS)}.")
