"""Chooses one type among those that read every value of a column, and the number marks for a whole sample."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from airflow_contracts.authoring.drafting import names
from airflow_contracts.authoring.drafting.amounts import ANY_CURRENCY
from airflow_contracts.authoring.drafting.candidates import (
    BOOLEAN,
    DECIMAL,
    INTEGER,
    NUMBER,
    NUMBER_MARKS,
    OBJECT,
    STRING,
    WHOLE_DECIMAL,
)
from airflow_contracts.authoring.drafting.personal import is_like_a_person, is_personal_value
from airflow_contracts.authoring.drafting.profile import Profile
from airflow_contracts.contract.types.column import NUMERIC, Column, Dialect
from airflow_contracts.contract.types.symbols import CURRENCIES
from airflow_contracts.contract.types.time_formats import EPOCH_UNITS

ANY = replace(STRING, untyped=True)
_FLOAT_DIGITS = 17
_CENTS = 2
_GROUP = 3
_FEW_MEMBERS = 3


@dataclass(frozen=True)
class Choice:
    column: Column
    why: str | None = None


@dataclass(frozen=True)
class NumberMarks:
    dialect: Dialect
    is_proven: bool
    """True if some number cannot be read with the other decimal mark."""
    comma_separated: bool


def number_marks(profiles: Iterable[Profile], *, comma_separated: bool) -> NumberMarks:
    """The decimal and thousands marks that read the most columns."""
    readable = [(p.types or {}).get(NUMBER, []) for p in profiles if p.is_delimited and not _is_code(p)]
    counts = {dialect: sum(dialect in marks for marks in readable) for dialect in NUMBER_MARKS}
    best, *tied = (dialect for dialect, count in counts.items() if count == max(counts.values()))
    return NumberMarks(best, all(other.decimal_mark == best.decimal_mark for other in tied), comma_separated)


def choose_type(profile: Profile, marks: NumberMarks) -> Choice:
    if profile.types is None:
        return Choice(ANY, "no value to tell its type by")
    fitting = [column for column, dialects in profile.types.items() if marks.dialect in dialects]
    if not fitting:
        return Choice(ANY, "no one type reads all its values")
    first = fitting[0]
    if first.time_format in EPOCH_UNITS:
        return Choice(first, "a count since 1970, by its name and size")
    if first.time_format:
        return _choose_time_format(fitting)
    if first.type in NUMERIC and profile.symbol:
        return _choose_with_symbol(profile, fitting, marks)
    if first.type in NUMERIC:
        return (
            _with_float_warning(profile, first) if profile.has_source_type else _choose_numeric(profile, fitting, marks)
        )
    if first == OBJECT and _is_map(profile):
        return Choice(ANY, "its keys look like data, and not like names")
    if first == BOOLEAN and profile.is_delimited and len(profile.values) == 1 and len(min(profile.values)) == 1:
        return Choice(STRING)  # a lone F may be a grade or a sex
    return Choice(first, _why_text(profile) if first == STRING and not _is_code(profile) else None)


def _why_text(profile: Profile) -> str | None:
    if NUMBER in (profile.types or ()):
        return "numbers, but with other marks than the other columns have"
    if profile.is_like_amounts and (_is_money(profile) or any(profile.places.values())):
        return "amounts, as text: give them a numeric type, and any symbol that they all have"
    return None


def _choose_time_format(fitting: list[Column]) -> Choice:
    formats = [column.time_format for column in fitting if column.time_format]
    if len(formats) > 1:
        either = " or ".join(f'"{time_format}"' for time_format in formats)
        return Choice(STRING, f"a {fitting[0].type}, but nothing proves the order: its format is {either}")
    return Choice(fitting[0], "the only format that reads every value")


def _choose_with_symbol(profile: Profile, fitting: list[Column], marks: NumberMarks) -> Choice:
    has_fraction = any(profile.places.values())
    is_number = has_fraction or names.mentions(profile.name, names.MONEY)
    # RM101 may be a room, and (1) a footnote.
    if not is_number and (profile.symbol == ANY_CURRENCY or names.ends_in(profile.name, names.KEY)):
        return Choice(STRING if STRING in fitting else ANY, "a code; if it is an amount, set its symbol and a type")
    if not profile.is_delimited and _is_money(profile) and profile.places["."] == _GROUP:
        return Choice(STRING if STRING in fitting else ANY, "an amount, but its point may group thousands")
    choice = _choose_numeric(profile, fitting, marks)
    if choice.column.type not in NUMERIC:
        return Choice(choice.column, f'{choice.why}; its symbol is "{profile.symbol}"')
    why = "the symbol scales nothing"
    if profile.symbol == ANY_CURRENCY:
        why = "with a symbol, brackets or a trailing minus mean negative: name the currency"
    return Choice(replace(choice.column, symbol=profile.symbol), "; ".join(filter(None, (choice.why, why))))


def _choose_numeric(profile: Profile, fitting: list[Column], marks: NumberMarks) -> Choice:
    is_money = _is_money(profile)
    if _is_code(profile):
        return Choice(STRING, "a code, and not a number")
    # In comma-separated files the point is nearly always the decimal mark, but money is too costly to guess at.
    is_risky = not marks.comma_separated or (is_money and profile.places["."])
    if profile.is_delimited and any(profile.places.values()) and is_risky and not marks.is_proven:
        return Choice(STRING, "a number, but the sample does not prove its decimal mark: set csv.decimal, and a type")
    places = profile.places[marks.dialect.decimal_mark if profile.is_delimited else "."]
    if not profile.has_exponent:
        if INTEGER in fitting and (not places or names.ends_in(profile.name, names.KEY)):
            return Choice(INTEGER)
        if WHOLE_DECIMAL in fitting and not places:
            return Choice(STRING if profile.is_delimited else WHOLE_DECIMAL, "too long for an integer")
        if DECIMAL in fitting and places <= DECIMAL.scale and (is_money or places == _CENTS):
            return Choice(
                replace(DECIMAL, scale=max(places, _CENTS)), "exact, as money must be; for a measurement, use number"
            )
    if NUMBER not in fitting or profile.digits > _FLOAT_DIGITS:
        return Choice(STRING if profile.is_delimited else ANY, "it has more digits than a number keeps")
    return _with_float_warning(profile, NUMBER)


def _with_float_warning(profile: Profile, column: Column) -> Choice:
    is_inexact_money = column == NUMBER and names.mentions(profile.name, names.MONEY)
    return Choice(
        column, "it arrives as floats; if it is money, have it sent as decimals" if is_inexact_money else None
    )


def _is_money(profile: Profile) -> bool:
    return names.mentions(profile.name, names.MONEY) or profile.symbol in CURRENCIES


def _is_code(profile: Profile) -> bool:
    is_named = names.mentions(profile.name, names.CODE) and not any(profile.places.values())
    return profile.is_delimited and (profile.has_codes or is_named)


def _is_map(profile: Profile) -> bool:
    members = profile.members.values()
    is_sparse = len(members) > _FEW_MEMBERS and all(member.filled <= profile.filled / 2 for member in members)
    has_odd_keys = any(not member.name or is_personal_value(member.name.removeprefix("@")) for member in members)
    are_people = all(is_like_a_person(member.name) for member in members)
    return are_people or has_odd_keys or (is_sparse and not profile.has_source_type)
