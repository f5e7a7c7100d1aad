"""The built-in GX expectations that a contract may name.

It is data, so that contracts load without importing GX. A test holds it to the installed GX.
"""

from dataclasses import dataclass
from typing import Literal

Scope = Literal["row", "rows", "batch"]
"""One row decides alone; rows decide each other; or there is one answer for the batch."""
Feed = Literal["ranks", "numbers", "text", "regex"]
"""What it needs of the values: their order and equality, their size, their text, or their text under RE2."""


@dataclass(frozen=True)
class Signature:
    scope: Scope
    feed: Feed
    arguments: dict[str, str]
    """Each argument's kind. ``value``, ``values`` and ``pairs`` have the column's type, and an ``amount`` its unit."""
    needed: tuple[str, ...]


def _signature(scope: Scope, feed: Feed, written: str) -> Signature:
    """``written`` lists ``name:kind``, with ``!`` before a name that must be given."""
    pairs = [argument.split(":") for argument in written.split() + (["mostly:share"] if scope != "batch" else [])]
    needed = tuple(name[1:] for name, _ in pairs if name.startswith("!"))
    return Signature(scope, feed, {name.lstrip("!"): kind for name, kind in pairs}, needed)


def _between(kind: str, subject: str = "!column:column") -> str:
    return f"{subject} min_value:{kind} max_value:{kind} strict_min:flag strict_max:flag"


_ONE = "!column:column"
_SET = f"{_ONE} !value_set:values"
_PAIR = "!column_A:column !column_B:column ignore_row_if:both_values_are_missing|either_value_is_missing|neither"
_MANY = "!column_list:columns ignore_row_if:all_values_are_missing|any_value_is_missing|never"

CATALOGUE: dict[str, Signature] = {
    f"expect_{name}": _signature(*signature)
    for name, signature in dict[str, tuple[Scope, Feed, str]](
        column_values_to_be_null=("row", "ranks", _ONE),
        column_values_to_not_be_null=("row", "ranks", _ONE),
        column_values_to_be_between=("row", "ranks", _between("value")),
        column_values_to_be_in_set=("row", "ranks", _SET),
        column_values_to_not_be_in_set=("row", "ranks", _SET),
        column_value_lengths_to_be_between=("row", "text", _between("count")),
        column_value_lengths_to_equal=("row", "text", f"{_ONE} !value:count"),
        column_values_to_be_dateutil_parseable=("row", "text", _ONE),
        column_values_to_be_json_parseable=("row", "text", _ONE),
        column_values_to_match_strftime_format=("row", "text", f"{_ONE} !strftime_format:strftime"),
        column_values_to_match_regex=("row", "regex", f"{_ONE} !regex:regex"),
        column_values_to_not_match_regex=("row", "regex", f"{_ONE} !regex:regex"),
        column_values_to_match_regex_list=("row", "regex", f"{_ONE} !regex_list:regexes match_on:any|all"),
        column_values_to_not_match_regex_list=("row", "regex", f"{_ONE} !regex_list:regexes"),
        column_pair_values_a_to_be_greater_than_b=("row", "ranks", f"{_PAIR} or_equal:flag"),
        column_pair_values_to_be_equal=("row", "ranks", _PAIR),
        column_pair_values_to_be_in_set=("row", "ranks", f"{_PAIR} !value_pairs_set:pairs"),
        multicolumn_sum_to_equal=("row", "numbers", f"{_MANY} !sum_total:amount"),
        multicolumn_values_to_be_equal=("row", "ranks", _MANY),
        select_column_values_to_be_unique_within_record=("row", "ranks", _MANY),
        column_values_to_be_unique=("rows", "ranks", _ONE),
        compound_columns_to_be_unique=("rows", "ranks", _MANY),
        column_values_to_be_increasing=("rows", "ranks", f"{_ONE} strictly:flag"),
        column_values_to_be_decreasing=("rows", "ranks", f"{_ONE} strictly:flag"),
        column_values_to_not_be_outliers=("rows", "numbers", f"{_ONE} method:iqr|std multiplier:number"),
        column_value_z_scores_to_be_less_than=("rows", "numbers", f"{_ONE} !threshold:number !double_sided:flag"),
        column_min_to_be_between=("batch", "ranks", _between("value")),
        column_max_to_be_between=("batch", "ranks", _between("value")),
        column_mean_to_be_between=("batch", "numbers", _between("amount")),
        column_median_to_be_between=("batch", "numbers", _between("amount")),
        column_stdev_to_be_between=("batch", "numbers", _between("amount")),
        column_sum_to_be_between=("batch", "numbers", _between("amount")),
        column_quantile_values_to_be_between=("batch", "numbers", f"{_ONE} !quantile_ranges:quantiles"),
        column_kl_divergence_to_be_less_than=(
            "batch",
            "numbers",
            f"{_ONE} !partition_object:partition !threshold:number internal_weight_holdout:share "
            "tail_weight_holdout:share bucketize_data:flag",
        ),
        column_distinct_values_to_be_in_set=("batch", "ranks", _SET),
        column_distinct_values_to_contain_set=("batch", "ranks", _SET),
        column_distinct_values_to_equal_set=("batch", "ranks", _SET),
        column_most_common_value_to_be_in_set=("batch", "ranks", f"{_SET} ties_okay:flag"),
        column_unique_value_count_to_be_between=("batch", "ranks", _between("count")),
        column_proportion_of_unique_values_to_be_between=("batch", "ranks", _between("share")),
        column_proportion_of_non_null_values_to_be_between=("batch", "ranks", _between("share")),
        column_to_exist=("batch", "ranks", _ONE),
        table_row_count_to_be_between=("batch", "ranks", _between("count", subject="")),
        table_row_count_to_equal=("batch", "ranks", "!value:count"),
    ).items()
}

_INSTEAD = {
    "Declare the columns and their types under columns, and use extra_columns.": (
        "column_type_to_be column_values_to_be_of_type column_values_to_be_in_type_list "
        "table_column_count_to_be_between table_column_count_to_equal table_columns_to_match_ordered_list "
        "table_columns_to_match_set"
    ),
    "GX runs it only on SQL databases. Write the condition under checks.": (
        "column_values_to_match_like_pattern column_values_to_match_like_pattern_list "
        "column_values_to_not_match_like_pattern column_values_to_not_match_like_pattern_list"
    ),
    "A contract judges one batch, and this needs another table. Run it in a task of its own.": (
        "query_results_to_match_comparison table_row_count_to_equal_other_table"
    ),
    "A JSON Schema can fetch other schemas and run patterns that never end. Use columns, pattern or checks.": (
        "column_values_to_match_json_schema"
    ),
}
REFUSED = {f"expect_{name}": advice for advice, names in _INSTEAD.items() for name in names.split()}
