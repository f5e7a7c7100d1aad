"""The keys of a table or a column that are neither tests nor types: marks, and whatever else may promise something."""

from collections.abc import Collection

from airflow_contracts.interop.draft import Draft
from airflow_contracts.interop.extensions import NO_EQUIVALENT, may_promise
from airflow_contracts.interop.marks import Marks, marks_in
from airflow_contracts.interop.place import Place

_READ = set("name description meta tags tests data_tests constraints alias".split())
_OF_A_COLUMN = _READ | set("data_type quote granularity dimension entity policy_tags".split())
_OF_A_TABLE = _READ | set(
    "columns v versions latest_version deprecation_date contract freshness loaded_at_field loaded_at_query "
    "column_types delimiter "
    # How it is built, where it is kept and who may use it.
    "enabled materialized database schema identifier defined_in quoting quote_columns loader external overrides access "
    "grants persist_docs full_refresh pre_hook post_hook pre-hook post-hook sql_header incremental_strategy "
    "incremental_predicates on_schema_change on_configuration_change merge_update_columns merge_exclude_columns "
    "partition_by cluster_by sort dist indexes transient file_format location_root snowflake_warehouse query_tag "
    "event_time batch_size lookback begin concurrent_batches static_analysis "
    "relation strategy updated_at check_cols target_schema target_database hard_deletes invalidate_hard_deletes "
    "snapshot_meta_column_names dbt_valid_to_current "
    # The semantic layer.
    "metrics semantic_model agg_time_dimension time_spine derived_semantics primary_entity".split()
)
_OF_FRESHNESS = ("warn_after", "error_after", "filter")
_OF_META = ("dimension", "additional_dimensions", "metrics", "joins", "dbt-bouncer")


def marks_of(place: Place) -> Marks:
    return marks_in([*place.child("meta").mapping.items(), *place.mapping.items()])


def list_other_keys(table: Place, columns: list[Place], draft: Draft) -> None:
    _list(table, _OF_A_TABLE, "", "the table", draft)
    _list(table.child("meta"), _OF_META, "", "the table's meta", draft)
    _list(table.child("freshness"), _OF_FRESHNESS, "freshness", "the freshness", draft)
    for column in columns:
        name = column.name()
        _list(column, _OF_A_COLUMN, name, name, draft)
        _list(column.child("meta"), _OF_META, name, f"the meta of {name}", draft)


def _list(place: Place, known: Collection[str], prefix: str, subject: str, draft: Draft) -> None:
    for key in filter(may_promise, place.keys_except(known)):
        draft.not_enforced(f"{prefix}_{key}", f"{subject} has {place.clause(key)}", NO_EQUIVALENT)
