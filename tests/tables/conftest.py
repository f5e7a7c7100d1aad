import os
import sys

import pytest

from airflow_contracts import check
from tests.kit import AS_OF, Checked, contract, program
from tests.servers import SPARK


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """SPARK_MASTER names a cluster to use in place of two local threads."""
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
    def run(body, source, batch="b", **options):
        loaded = contract(body) if isinstance(body, str) else body
        return Checked.of(check(loaded, source, store=store, batch=batch, **{"as_of": AS_OF, **options}))

    return run
