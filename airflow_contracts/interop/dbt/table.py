"""One dbt model, seed or source table as a draft."""

from typing import Any

from airflow_contracts.contract.types.column import folded
from airflow_contracts.interop.dbt.clauses import clauses_of
from airflow_contracts.interop.dbt.data_types import UNSIZED_DECIMAL, column_keys
from airflow_contracts.interop.dbt.enforcing import Enforcer
from airflow_contracts.interop.dbt.freshness import add_freshness
from airflow_contracts.interop.dbt.other_keys import list_other_keys, marks_of
from airflow_contracts.interop.dbt.relations import Relations
from airflow_contracts.interop.dbt.syntax import JINJA, is_on, named_items, with_config
from airflow_contracts.interop.draft import Draft, InexactError, refusal
from airflow_contracts.interop.marks import Marks, spread
from airflow_contracts.interop.place import Place
from airflow_contracts.interop.reading import ALIAS_TAKEN, add_aliases

_ANY = {"x": {"type": "any"}}


def draft_of(name: str, table: Place, relations: Relations) -> Draft:
    draft = Draft({"name": name, "description": table.text("description") or None, "columns": {}})
    _add_identity(table, draft)
    columns = _listed_columns(table)
    for column in columns:
        _add_column(column, draft)
    enforcer = Enforcer(draft, relations)
    for owner, column_name in [*((column, column.name()) for column in columns), (table, None)]:
        for clause in clauses_of(owner, column_name):
            enforcer.add(clause)
    add_freshness(table, draft, enforcer)
    declared = draft.document["columns"]
    if not declared:
        table.refuse('it lists no columns, so there is nothing to check. Add "columns", or draft a contract with init.')
    by_name = {column.name(): column for column in columns}
    for key in add_aliases(declared, {key: by_name[key].text("alias") for key in by_name if key in declared}):
        draft.not_enforced(f"{key}_alias", f"{key} has {by_name[key].clause('alias')}", ALIAS_TAKEN)
    marks = {key: marks_of(column) for key, column in by_name.items()}
    marked = [(marks.get(key, Marks()), keys) for key, keys in declared.items()]
    draft.notes += spread(marks_of(table), marked, marks.values())
    list_other_keys(table, columns, draft)
    return draft


def _add_identity(table: Place, draft: Draft) -> None:
    meta = table.child("meta").mapping
    owner = meta.get("owner") or table.get("group")
    sunset = table.text("deprecation_date")
    given = {
        "owner": owner.get("team") or owner.get("name") if isinstance(owner, dict) else owner,
        "version": table.get("v") or meta.get("version"),
        "consumers": meta.get("consumers"),
        "runbook": meta.get("runbook"),
        "deprecated": sunset and sunset[:10],
    }
    for key, value in given.items():
        if value and (reason := "Jinja is not run" if JINJA.search(str(value)) else refusal(_ANY, **{key: value})):
            draft.notes.append(f'"{key}" was left out: {reason.removesuffix(".")}.')
        elif value:
            draft.document[key] = value
    contract = table.child("contract")
    if JINJA.search(enforced := contract.text("enforced") or ""):
        draft.not_enforced("contract", f"contract enforced: {enforced}", "Jinja is not run")
    elif is_on(contract, "enforced", default=False):
        draft.document["extra_columns"] = "block"
    if table.text("delimiter") and not refusal(_ANY, csv={"delimiter": table.text("delimiter")}):
        draft.document["csv"] = {"delimiter": table.text("delimiter")}


def _listed_columns(table: Place) -> list[Place]:
    """Includes a seed's column_types, which override data_type because dbt loads the seed with them."""
    columns: dict[str, Place] = {}
    for listed in map(with_config, named_items(table, "columns", "column")):
        column = listed.with_value({**listed.mapping, "name": _unquoted(listed.name())})
        if columns.setdefault(folded(column.name()), column) is not column:
            column.refuse("it is listed twice. Keep one.")
    types = table.child("column_types")
    for name in types.mapping:
        column = columns.get(folded(name), types.with_value({"name": name}))
        columns[folded(name)] = column.with_value({**column.mapping, "data_type": types.text(name)})
    # Struct members sort last, so that their parent column is read first.
    return sorted(columns.values(), key=lambda column: "." in column.name())


def _unquoted(name: str) -> str:
    """dbt pastes a name into SQL, so users quote it themselves. The quotes are no part of the name."""
    return name[1:-1] if name[0] == name[-1] and name[0] in '"`' and name[1:-1].strip() else name


def _add_column(column: Place, draft: Draft) -> None:
    name = column.name()
    data_type = column.text("data_type")
    columns = draft.document["columns"]
    pii = {"pii": level} if (level := marks_of(column).level) else {}
    holder = columns.get(name.partition(".")[0])
    if holder or JINJA.search(name):
        reason = "the members of a struct are not read one by one" if holder else "Jinja is not run"
        draft.not_enforced(f"{name}_type", f"{name} is {data_type or 'a column'}", reason)
        (holder or {}).update(pii)
        return
    description = {"description": text} if (text := column.text("description")) else {}
    columns[name] = _typed(name, data_type, draft) | pii | description


def _typed(name: str, data_type: str | None, draft: Draft) -> dict[str, Any]:
    try:
        keys = column_keys(data_type) if data_type else {"type": "any"}
        if reason := refusal({name: keys}):
            raise InexactError(reason)
    except InexactError as reason:
        draft.not_enforced(f"{name}_type", f"{name} is {data_type}", str(reason))
        return {"type": "any"}
    if keys == UNSIZED_DECIMAL:
        draft.notes.append(f"{name} is {data_type} with no precision or scale, so it is read as a decimal(38, 9).")
    return keys
