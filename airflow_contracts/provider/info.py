"""What Airflow reads when it discovers providers. It runs before Airflow's configuration exists."""

from typing import Any

_OPTIONS = {
    "folder": (
        "The folder in which contracts are looked up by name. By default, ``contracts`` in the DAG's own bundle, "
        "else ``contracts`` beside the DAGs folder.",
        "/opt/airflow/contracts",
    ),
    "store": (
        "The folder or object-storage URL for accepted rows, the quarantine and reports. Under the local executor "
        "it defaults to ``contracts-store`` in the Airflow home. Under any other it must be set.",
        "s3://data-quality/contracts",
    ),
    "store_conn_id": ("The connection that opens the store.", "aws_default"),
    "environment": ("The entry of each contract's ``environments`` that applies in this deployment.", "prod"),
    "expectation_modules": (
        "The Python modules that register your teams' own Great Expectations expectations, separated by commas.",
        "quality.expectations",
    ),
}


def get_provider_info() -> dict[str, Any]:
    options = {
        name: {"description": text, "version_added": "0.1.0", "type": "string", "example": example, "default": ""}
        for name, (text, example) in _OPTIONS.items()
    }
    return {
        "package-name": "airflow-contracts",
        "name": "Data contracts",
        "description": "Data contracts: a Great Expectations gate, a quarantine and a freshness sensor.",
        "config": {"contracts": {"description": "Where contracts and their results are kept.", "options": options}},
        "cli": ["airflow_contracts.provider.cli.commands"],
    }
