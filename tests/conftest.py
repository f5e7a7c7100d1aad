import gc
import json
import logging
import os
import sys
import tempfile
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# Tests that import Airflow must not find the user's own settings or connections.
for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
    del os.environ[name]
_HOME = tempfile.TemporaryDirectory(prefix="airflow-")
os.environ["AIRFLOW_HOME"] = _HOME.name
os.environ["PYTHONPATH"] = str(Path(__file__).parent / "startup")


# Tests that share one of these run in one process, so that it starts once.
SHARED_SERVERS = ("live", "spark", "managed", "azure", "proxy", "broker")
SERVERS = {*SHARED_SERVERS, "postgres_server", "mysql_server", "s3", "packages"}


def pytest_configure(config):
    config.addinivalue_line("markers", "server: needs a server, a browser or npm; derived from its fixtures")
    config.addinivalue_line("markers", "slow: takes many seconds, or runs dbt or Spark without a fixture")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if group := next((name for name in SHARED_SERVERS if name in item.fixturenames), None):
            item.add_marker(pytest.mark.xdist_group(group))
        if needs_a_server(item):
            item.add_marker(pytest.mark.server)


def pytest_collection_finish():
    # Or the collector would spend a sixth of the run on the objects of Airflow, GX and Spark.
    gc.freeze()
    gc.set_threshold(40_000, 20, 20)


def needs_a_server(item):
    if SERVERS.intersection(item.fixturenames):
        return True
    # A fixture that is named by a parameter, as in ``database``, is not among the item's fixtures.
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return any(isinstance(value, str) and value in ("postgres", "mysql") for value in parameters)


@pytest.fixture(scope="session")
def postgres_server():
    from demo.local_postgres import programs_folder, serving
    from tests.kit import program

    program("initdb", "install Debian's package postgresql", programs_folder())
    with serving() as url:
        yield url


@pytest.fixture
def postgres(postgres_server):
    """An empty database."""
    from tests.kit import Database

    name = f"test_{uuid.uuid4().hex}"
    Database(f"{postgres_server}/postgres").run(f"CREATE DATABASE {name}")
    return Database(f"{postgres_server}/{name}")


@pytest.fixture(scope="session")
def broker():
    from demo.local_kafka import JARS, serving
    from tests.kit import program

    program("java", "install Java 17, such as Debian's package default-jre-headless")
    if not (JARS / ".installed").exists():
        program("kafka", "install Debian's package maven, and run make test", JARS)
    with serving() as running:
        yield running


@pytest.fixture
def topic(broker):
    """An empty one, with two partitions."""
    from tests.connectors.kafka.topics import LiveTopic

    return LiveTopic(broker, f"events.{uuid.uuid4().hex[:8]}")


@pytest.fixture(scope="session")
def mysql_server():
    """MYSQL_URL names a server to use in place of a MariaDB of our own. It has no database in it."""
    from tests.kit import program
    from tests.mariadb import PROGRAMS, serving

    if url := os.environ.get("MYSQL_URL"):
        yield url
        return
    program("mariadbd", "install Debian's package mariadb-server", PROGRAMS)
    with serving() as url:
        yield url


@pytest.fixture
def mysql(mysql_server):
    """An empty database."""
    from tests.kit import Database

    name = f"test_{uuid.uuid4().hex}"
    Database(mysql_server).run(f"CREATE DATABASE {name}")
    return Database(f"{mysql_server}/{name}")


@pytest.fixture
def duckdb(tmp_path):
    from tests.kit import Database

    database = Database(f"duckdb:///{tmp_path}/test.duckdb")
    database.run("SELECT 1")
    return database


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "mysql"])
def any_database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def sqlite(tmp_path):
    from tests.kit import Database

    return Database(f"sqlite:///{tmp_path}/test.db")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """SPARK_MASTER names a cluster to use in place of two local threads."""
    from tests.kit import program
    from tests.servers import SPARK

    program("java", "install Java 17, such as Debian's package default-jre-headless")
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = SparkSession.builder.master(os.environ.get("SPARK_MASTER", "local[2]")).config(map=SPARK)
    with builder.config("spark.sql.warehouse.dir", tmp_path_factory.mktemp("spark")).getOrCreate() as session:
        yield session


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def gate(store):
    from airflow_contracts import check
    from tests.kit import Checked, arguments, contract

    def run(body, source, batch="b", **options):
        loaded = contract(body) if isinstance(body, str) else body
        return Checked.of(check(loaded, source, store=store, batch=batch, **arguments(options)))

    return run


@pytest.fixture
def run_cli(capsys):
    """Gives what a command printed, as data under --json. ``said`` has its standard error."""
    from airflow_contracts.cli.app import main

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ending:
            main(list(map(str, arguments)))
        out, run.said = capsys.readouterr()
        assert ending.value.code == status, run.said
        return json.loads(out) if "--json" in arguments else out

    return run


def pytest_unconfigure():
    # Importing Airflow points the root logger at pytest's capture file, which is about to close. py4j logs at exit.
    logging.getLogger().handlers.clear()
    _HOME.cleanup()
