from functools import partial

import pytest

from tests.connectors.lakehouse.tables import Delta, Iceberg


@pytest.fixture(params=[Delta, Iceberg])
def make(request, tmp_path):
    """Writes a table, once in each format."""
    return partial(request.param, tmp_path / "lake")
