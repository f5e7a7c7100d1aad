"""Columns that came, went or changed, at any depth."""

from collections.abc import Iterator, Sequence

from airflow_contracts.authoring.changes.change import Change
from airflow_contracts.authoring.changes.settings import deprecation_change, from_to
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.shift import REWORDED, UNCLASSIFIED, Bump, Shift
from airflow_contracts.contract.types.column import Column

_READING = {"time_format": "format", "ambiguous": "ambiguous", "unit": "unit", "truncate": "truncate"}


def column_changes(old: Contract, new: Contract) -> Iterator[Change]:
    return _among(list(old.columns.values()), list(new.columns.values()), old, new)


def _among(before: Sequence[Column], after: Sequence[Column], old: Contract, new: Contract) -> Iterator[Change]:
    earlier, later = ({column.name: column for column in columns} for columns in (before, after))
    gone = [column for column in before if column.name not in later]
    come = [column for column in after if column.name not in earlier]
    if len(gone) == len(come) == 1 and gone[0].noun == come[0].noun:
        yield Change(
            gone[0].name, f'The column "{gone[0].name}" is renamed to "{come[0].name}", or replaced.', UNCLASSIFIED
        )
    else:
        # A batch that lacks one column and has an undeclared one is held, as a possible renaming.
        both = bool(gone and come)
        for column in gone:
            shift = Shift(Bump.MAJOR, both or new.extra_columns == "block", both or _is_needed(column, old))
            notice = old.deprecated_columns.get(column.name)
            sunset = f" Its sunset is {notice.sunset}." if notice else ""
            yield Change(column.name, f'The column "{column.name}" is removed.{sunset}', shift)
        for column in come:
            needed = _is_needed(column, new)
            shift = Shift(Bump.MAJOR if needed else Bump.MINOR, needed, old.extra_columns == "block")
            yield Change(
                column.name, f'The {"required" if needed else "optional"} column "{column.name}" is added.', shift
            )
    kept = [name for name in later if name in earlier]
    if kept != [name for name in earlier if name in later]:
        yield Change("columns", "The columns are published in another order.", REWORDED)
    for name in kept:
        yield from _within(earlier[name], later[name], old, new)


def _within(before: Column, after: Column, old: Contract, new: Contract) -> Iterator[Change]:
    name = after.name
    if before.noun != after.noun:
        yield from_to(name, f'The column "{name}"', before.noun, after.noun, _retyped(before, after))
    else:
        for field, key in _READING.items():
            if getattr(before, field) != getattr(after, field):
                yield from_to(
                    name, f'The {key} of "{name}"', getattr(before, field), getattr(after, field), UNCLASSIFIED
                )
        yield from _among(before.parts, after.parts, old, new)
    if before.pii != after.pii:
        # Without the mark, its values begin to show in alerts and pages.
        yield from_to(
            name, f'The pii mark of "{name}"', before.pii, after.pii, REWORDED if after.pii else Shift(Bump.MAJOR)
        )
    if before.description != after.description:
        yield Change(name, f'The description of "{name}" changed.', REWORDED)
    yield from deprecation_change(
        name, f'The column "{name}"', old.deprecated_columns.get(name), new.deprecated_columns.get(name)
    )


def _retyped(before: Column, after: Column) -> Shift:
    """Other types differ in what they take from JSON and Parquet, even where they take the same text."""
    if not before.type == after.type == "decimal":
        return UNCLASSIFIED
    room = (after.scale - before.scale, after.precision - after.scale - before.precision + before.scale)
    return Shift(Bump.MAJOR, min(room) < 0, max(room) > 0)


def _is_needed(column: Column, contract: Contract) -> bool:
    """Whether data without it is refused."""
    blocking = {rule.id for rule in contract.rules if not contract.only_warns(rule)}
    return bool({f"{column.name}.present", f"{column.name}.required"} & blocking)
