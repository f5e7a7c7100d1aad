"""Columns that were added, removed or changed, at any depth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.authoring.changes.settings import deprecation_change, from_to
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.shift import REWORDED, UNCLASSIFIED, WIDENED, Bump, Shift
from airflow_contracts.contract.types.column import Column, folded

_PARSING_KEYS = {"time_format": "format", "ambiguous": "ambiguous", "unit": "unit", "truncate": "truncate"}
_NO_LONGER_READ = Shift(Bump.MAJOR, tighter=True)
_REORDERED = Change("columns", "The columns are published in another order.", REWORDED)


def column_changes(old: Contract, new: Contract) -> Iterator[Change]:
    within = {column.name: tuple(part.name for part in column.walk()) for column in (*new.paths, *old.paths)}
    for change in _compare_lists(list(old.columns.values()), list(new.columns.values()), old, new):
        yield change if change is _REORDERED else replace(change, columns=within[change.subject])


def _compare_lists(before: Sequence[Column], after: Sequence[Column], old: Contract, new: Contract) -> Iterator[Change]:
    earlier, later = ({column.name: column for column in columns} for columns in (before, after))
    removed = [column for column in before if column.name not in later]
    added = [column for column in after if column.name not in earlier]
    if len(removed) == len(added) == 1 and removed[0].noun == added[0].noun:
        yield Change(
            removed[0].name,
            f'The column "{removed[0].name}" is renamed to "{added[0].name}", or replaced.',
            UNCLASSIFIED,
        )
    else:
        # A batch that lacks one column and has an undeclared one is held, as a possible renaming.
        may_be_renamed = bool(removed and added)
        for column in removed:
            shift = Shift(
                Bump.MAJOR, may_be_renamed or new.extra_columns == "block", may_be_renamed or _is_needed(column, old)
            )
            notice = old.deprecated_columns.get(column.name)
            sunset = f" Its sunset is {notice.sunset}." if notice else ""
            yield Change(column.name, f'The column "{column.name}" is removed.{sunset}', shift)
        for column in added:
            needed = _is_needed(column, new)
            shift = Shift(Bump.MAJOR if needed else Bump.MINOR, needed, old.extra_columns == "block")
            yield Change(
                column.name, f'The {"required" if needed else "optional"} column "{column.name}" is added.', shift
            )
    kept = [name for name in later if name in earlier]
    if kept != [name for name in earlier if name in later]:
        yield _REORDERED
    for name in kept:
        yield from _compare_column(earlier[name], later[name], old, new)


def _compare_column(before: Column, after: Column, old: Contract, new: Contract) -> Iterator[Change]:
    name = after.name
    if before.noun != after.noun:
        yield from_to(name, f'The column "{name}"', before.noun, after.noun, _type_shift(before, after))
    else:
        for field, key in _PARSING_KEYS.items():
            if getattr(before, field) != getattr(after, field):
                yield from_to(
                    name, f'The {key} of "{name}"', getattr(before, field), getattr(after, field), UNCLASSIFIED
                )
        yield from _compare_lists(before.parts, after.parts, old, new)
    if before.message_part != after.message_part:
        was, now = (f"the {column.message_part or 'value'}" for column in (before, after))
        yield Change(name, f'The column "{name}" came from {was} of a message, and now comes from {now}.', UNCLASSIFIED)
    yield from _alias_changes(before, after)
    if before.symbol != after.symbol:
        yield from_to(name, f'The symbol of "{name}"', before.symbol, after.symbol, _symbol_shift(before, after))
    if before.pii != after.pii:
        # Removing the mark is major, because the values then show in alerts and pages.
        yield from_to(
            name, f'The pii mark of "{name}"', before.pii, after.pii, REWORDED if after.pii else Shift(Bump.MAJOR)
        )
    if before.description != after.description:
        yield Change(name, f'The description of "{name}" changed.', REWORDED)
    yield from deprecation_change(
        name, f'The column "{name}"', old.deprecated_columns.get(name), new.deprecated_columns.get(name)
    )


def _alias_changes(before: Column, after: Column) -> Iterator[Change]:
    """Losing one is major: a source that still uses it may pass, with nulls in the column."""
    name = after.name
    for alias in after.aliases:
        if folded(alias) not in before.source_keys:
            yield Change(name, f'The source may also call the column "{name}" "{alias}".', WIDENED)
    for alias in before.aliases:
        if folded(alias) not in after.source_keys:
            yield Change(name, f'The source may no longer call the column "{name}" "{alias}".', _NO_LONGER_READ)


def _symbol_shift(before: Column, after: Column) -> Shift:
    """Another symbol is another unit, so the same number means something else."""
    if before.symbol and after.symbol:
        return UNCLASSIFIED
    return WIDENED if after.symbol else _NO_LONGER_READ


def _type_shift(before: Column, after: Column) -> Shift:
    """Only decimals can be ordered. Other types accept different JSON and Parquet values, even if the same text."""
    if not before.type == after.type == "decimal":
        return UNCLASSIFIED
    extra_digits = (after.scale - before.scale, after.precision - after.scale - before.precision + before.scale)
    return Shift(Bump.MAJOR, min(extra_digits) < 0, max(extra_digits) > 0)


def _is_needed(column: Column, contract: Contract) -> bool:
    """Whether data without this column is rejected."""
    blocking = {rule.id for rule in contract.rules if not contract.only_warns(rule)}
    return bool({f"{column.name}.present", f"{column.name}.required"} & blocking)
