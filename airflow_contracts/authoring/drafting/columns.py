"""Turns a column's profile into its keys in the contract, with a comment for each guess."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from airflow_contracts.authoring.drafting import names
from airflow_contracts.authoring.drafting.candidates import ARRAY, OBJECT, STRING
from airflow_contracts.authoring.drafting.choice import ANY, NumberMarks, choose_type
from airflow_contracts.authoring.drafting.personal import may_name_people, named_as_personal
from airflow_contracts.authoring.drafting.profile import SMALL_SET, Profile
from airflow_contracts.contract.types.column import Column

_ROWS_FOR_EACH_VALUE = 5
_LONGEST_VALUE = 40


@dataclass
class DraftedColumn:
    profile: Profile
    column: Column
    keys: dict[str, Any]
    guesses: list[str]
    parts: list["DraftedColumn"] = field(default_factory=list)

    def comments(self, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
        # An array may be written on one line, so its comment includes the guesses about its items.
        guesses = list(self._all_guesses()) if self.column == ARRAY else self.guesses
        if guesses:
            yield path, f"guess: {'; '.join(guesses)}"
        if self.column == OBJECT:
            for part in self.parts:
                yield from part.comments((*path, "columns", part.profile.name))

    def _all_guesses(self) -> Iterator[str]:
        yield from self.guesses
        for part in self.parts:
            yield from (f"{part.profile.name}: {guess}".removeprefix(": ") for guess in part._all_guesses())


@dataclass(frozen=True)
class Describer:
    marks: NumberMarks
    null_values: list[str]

    def describe(self, profile: Profile, total: int, within: str = "", *, in_pii: bool = False) -> DraftedColumn:
        """``total`` counts the column's values, nulls included."""
        choice = choose_type(profile, self.marks)
        drafted = DraftedColumn(profile, choice.column, _type_keys(choice.column), [choice.why] if choice.why else [])
        nulled = [marker for marker in profile.markers if marker in self.null_values]
        if profile.types is not None and profile.filled == total and not nulled:
            drafted.keys["required"] = True
        if nulled and choice.column == STRING:
            drafted.guesses.append("csv.null_values makes some of its texts null too")
        if not in_pii:
            _mark_personal(drafted, within)
        is_personal = in_pii or "pii" in drafted.keys
        if choice.column == STRING and not (is_personal or choice.why):
            self._guess_allowed(drafted)
        if choice.column in (ARRAY, OBJECT):
            self._add_parts(drafted, profile.name or within, in_pii=is_personal)
        return drafted

    def _add_parts(self, drafted: DraftedColumn, within: str, *, in_pii: bool) -> None:
        profile = drafted.profile
        total = profile.items if drafted.column == ARRAY else profile.filled
        drafted.parts = [self.describe(member, total, within, in_pii=in_pii) for member in profile.members.values()]
        if drafted.column == ARRAY:
            drafted.keys["items"] = drafted.parts[0].keys
        else:
            drafted.keys["columns"] = {part.profile.name: part.keys for part in drafted.parts}

    def _guess_allowed(self, drafted: DraftedColumn) -> None:
        """A small set of values could be people's names, so it is written only if the column is named as a category."""
        profile = drafted.profile
        values = sorted(profile.values | (profile.markers.keys() - self.null_values))
        if not 1 < len(values) <= min(SMALL_SET, profile.filled / _ROWS_FOR_EACH_VALUE):
            return
        if names.ends_in(profile.name, names.CATEGORY) and max(map(len, values)) <= _LONGEST_VALUE:
            drafted.keys["allowed"] = values
            drafted.guesses.append("the sample has only these values")
        else:
            drafted.guesses.append(f"a set of {len(values)} values; if they are not personal, list them as allowed")


def _type_keys(column: Column) -> dict[str, Any]:
    keys: dict[str, Any] = {"type": "any" if column.untyped else column.type}
    if column.type == "decimal":
        keys |= {"precision": column.precision} if column.precision != STRING.precision else {}
        keys["scale"] = column.scale
    keys |= {"symbol": column.symbol} if column.symbol else {}
    keys |= {"format": column.time_format} if column.time_format else {}
    return keys | ({"unit": column.unit} if column.unit != STRING.unit else {})


def _mark_personal(drafted: DraftedColumn, within: str) -> None:
    profile = drafted.profile
    is_text = drafted.column in (STRING, ANY)
    path = f"{within}.{profile.name.replace('.', ' ')}".strip(".")
    if level := named_as_personal(path) or ("direct" if is_text and may_name_people(path) else None):
        reason = "by its name"
    elif (is_text or drafted.column.type == "integer") and profile.looks_personal:
        level = "direct"
        reason = "by its values"
    else:
        return
    drafted.keys["pii"] = level
    drafted.guesses.append(f"personal, {reason}")
