"""Reads a sample again with each setting that it turns out to need: an envelope, quotes, escapes and a footer."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

from airflow_contracts.authoring.drafting.survey import Survey, UnsettledError, envelope_of
from airflow_contracts.base.errors import UsageError
from airflow_contracts.connectors.part import Part
from airflow_contracts.contract.types.column import Dialect

_Read: TypeAlias = Callable[[Dialect], Survey]

NO_ENVELOPE = "none"
_FOOTER_PASSES = 5


def settled_survey(files: Sequence[Part], given: Dialect, read: _Read) -> Survey:
    """A setting that is given is never guessed."""
    records = given.records or (envelope_of(files[0], given) if files else None)
    found = _with_quoting(read, replace(given, records=None if records == NO_ENVELOPE else records))
    return _with_footer(read, found) if given.footer is None else found


def _with_quoting(read: _Read, dialect: Dialect) -> Survey:
    try:
        return read(dialect)
    except UnsettledError as error:
        if error.doubt.reads_either_way:
            raise
        proven = _proven_escape(read, dialect) if error.doubt.setting == "escape" else _proven_quote(read, dialect)
        if proven is None:
            raise
        return proven


def _proven_escape(read: _Read, dialect: Dialect) -> Survey | None:
    return _clean(read, replace(dialect, escape="\\")) if dialect.escape is None else None


def _proven_quote(read: _Read, dialect: Dialect) -> Survey | None:
    if dialect.quote is not None:
        return None
    quoted = _clean(read, replace(dialect, quote='"'))
    plain = _clean(read, replace(dialect, quote="none"))
    if plain is None:
        return quoted
    return None if quoted or plain.may_use_quotes else plain


def _clean(read: _Read, dialect: Dialect) -> Survey | None:
    """None unless every record is well formed. A footer need not be."""
    with suppress(UsageError):
        found = read(dialect)
        return found if found.malformed <= sum(found.footers) else None
    return None


def _with_footer(read: _Read, found: Survey) -> Survey:
    # Reading again shows whether a blank line, or a cell of several lines, has left some of the footer.
    for _ in range(_FOOTER_PASSES):
        if len(set(found.footers)) > 1:
            raise UsageError(
                "Some of the sample's files seem to end in more lines that are no records, such as totals, than "
                "others. Give files of one kind, or say how many each has with --footer, which may be 0."
            )
        if not any(found.footers):
            break
        found = read(replace(found.dialect, footer=(found.dialect.footer or 0) + found.footers[0]))
    if found.dialect.footer is None and found.ends_like_a_total:
        found.dialect = replace(found.dialect, footer=0)
    return found
