"""A source's freshness."""

from airflow_contracts.base.clock import parse_duration
from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.dbt.enforcing import Enforcer
from airflow_contracts.interop.dbt.syntax import JINJA
from airflow_contracts.interop.draft import Draft, InexactError, refusal
from airflow_contracts.interop.place import Place

_UNITS = {"minute": "m", "hour": "h", "day": "d"}


def add_freshness(table: Place, draft: Draft, enforcer: Enforcer) -> None:
    given = table.child("freshness")
    try:
        _add(table, given, draft, enforcer)
    except InexactError as reason:
        field = table.text("loaded_at_query") or table.text("loaded_at_field") or "the table"
        draft.not_enforced("freshness", f"freshness of {field} {on_one_line(dict(given.mapping))}", str(reason))


def _add(table: Place, given: Place, draft: Draft, enforcer: Enforcer) -> None:
    warn = _duration(given.child("warn_after"))
    error = _duration(given.child("error_after"))
    if not (warn or error):
        return
    if given.text("filter") or table.text("loaded_at_query"):
        raise InexactError("freshness takes the newest value of a whole column, with no filter or query")
    field = table.text("loaded_at_field")
    column = enforcer.column(field) if field else None
    freshness = ({"column": column} if column else {}) | {"max_age": error or warn}
    if warn and error and (early := parse_duration(warn)) and (late := parse_duration(error)) and early < late:
        freshness["warn_after"] = warn
    columns = draft.document["columns"]
    # An untyped column becomes a timestamp. The loader refuses that if other rules treat it as text.
    timed = {column: columns[column] | {"type": "timestamp"}} if column and columns[column]["type"] == "any" else {}
    if reason := refusal(columns | timed, freshness=freshness, checks=draft.document.get("checks")):
        raise InexactError(reason)
    columns |= timed
    draft.document["freshness"] = freshness
    if not error:
        draft.document["warn"].append("freshness")
    if not column:
        draft.notes.append("It names no loaded_at_field, so freshness goes by the time that the file was modified.")
    elif columns[column]["type"] == "date":
        draft.notes.append(f"{column} is a date, which ages from the end of its day and not from the start.")


def _duration(limit: Place) -> str | None:
    count = limit.text("count")
    period = limit.text("period")
    if count is None:
        return None
    if JINJA.search(f"{count}{period}"):
        raise InexactError("Jinja is not run")
    if not count.isdecimal() or period not in _UNITS:
        limit.refuse("it needs a whole count, and a period of minute, hour or day, as in {count: 12, period: hour}.")
    return f"{count}{_UNITS[period]}"
