"""Writes tests and constraints into a draft: as rules where the meaning is the same, else as not enforced."""

from decimal import Decimal
from typing import Any

from airflow_contracts.contract.rules.sql import reads_clock
from airflow_contracts.contract.tolerance import RuleLimit, Tolerance
from airflow_contracts.contract.types.column import folded
from airflow_contracts.interop.dbt.clauses import Clause
from airflow_contracts.interop.dbt.conditions import PLAIN_NAME, refuse_guessed_types, without_comments
from airflow_contracts.interop.dbt.relations import Relations
from airflow_contracts.interop.dbt.syntax import BARE_CALL, JINJA, as_list, is_on
from airflow_contracts.interop.dbt.translations import Translation, translate
from airflow_contracts.interop.draft import Draft, InexactError, refusal

_COUNTING_ROWS = (
    "not_null relationships dbt_utils.relationships_where dbt_utils.accepted_range dbt_utils.expression_is_true "
    "dbt_utils.not_empty_string"
).split()
"""The tests that have one failure for each bad row. The others have one for each distinct value, or for the table."""


class Enforcer:
    def __init__(self, draft: Draft, relations: Relations) -> None:
        self._draft = draft
        self._relations = relations
        self._columns: dict[str, dict[str, Any]] = draft.document["columns"]
        self._warn: list[str] = draft.document.setdefault("warn", [])
        self._written: dict[str, object] = {}

    def add(self, clause: Clause) -> None:
        if not is_on(clause.config, "enabled", default=True):
            self._draft.notes.append(f"The test {clause} is disabled, and was left out.")
            return
        try:
            _refuse_jinja(clause)
            translation = translate(clause, self._relations)
            if _is_error(clause) and clause.failures_allowed("error_if") == 0:
                self._write(clause, translation, warns=False)
            else:
                self._write_keeping_rows(clause, translation)
        except InexactError as reason:
            self._draft.not_enforced(clause.name, str(clause), str(reason))

    def column(self, name: str) -> str:
        """The column's name in the contract. It is added if missing, since dbt lets a test name an unlisted column."""
        if known := next((own for own in self._columns if folded(own) == folded(name.strip('"`'))), None):
            return known
        if not PLAIN_NAME.fullmatch(name) or self._draft.document.get("extra_columns") == "block":
            raise InexactError(f"{name} is not one of the table's own columns")
        self._columns[name] = {"type": "any"}
        return name

    def _write_keeping_rows(self, clause: Clause, translation: Translation) -> None:
        warn_above = _threshold(clause, "warn_if")
        try:
            hold_above = _threshold(clause, "error_if") if _is_error(clause) else None
        except InexactError as reason:
            self._write(clause, translation, warns=True, limit=RuleLimit(None, warn_above))
            raise InexactError(f"it only warns: {reason}") from None
        self._write(clause, translation, warns=True, limit=RuleLimit(hold_above, warn_above))

    def _write(self, clause: Clause, translation: Translation, *, warns: bool, limit: RuleLimit | None = None) -> None:
        names = [self.column(name) for name in translation.columns]
        condition = translation.condition
        if where := clause.config.text("where"):
            if not condition:
                raise InexactError("only a test of single rows can have a where")
            condition = f"({without_comments(where)}) IS NOT TRUE OR ({without_comments(condition)})"
        if condition:
            refuse_guessed_types(condition, [folded(n) for n, keys in self._columns.items() if keys["type"] == "any"])
        if translation.rule == "primary_key":
            return self._primary_key(names)
        if translation.rule and not where and self._add_column_keys(names[0], translation, limit, warns=warns):
            return None
        if translation.rule == "references":
            raise InexactError("a column can refer to only one table")
        if condition:
            rule = f"check.{self._add_to_section('checks', clause.name, condition)}"
            if reads_clock(condition):
                self._draft.notes.append(f"In {rule}, the current time is the time that the batch is judged as of.")
        else:
            subject = {"column_list": names} if len(names) > 1 else {"column": names[0]}
            rule = (
                f"expect.{self._add_to_section('expectations', clause.name, (translation.expectation or {}) | subject)}"
            )
        if warns:
            self._only_warn(rule, limit)

    def _only_warn(self, rule: str, limit: RuleLimit | None) -> None:
        self._warn.append(rule)
        if limit:
            self._draft.limit(rule, limit.warn_above, limit.hold_above)

    def _primary_key(self, names: list[str]) -> None:
        if self._draft.document.get("primary_key", names) != names:
            raise InexactError("the table already has a primary key")
        self._require_loadable(primary_key=names)
        self._draft.document["primary_key"] = names

    def _add_column_keys(self, name: str, translation: Translation, limit: RuleLimit | None, *, warns: bool) -> bool:
        """False where the column already has another rule of this kind."""
        rule = f"{name}.{translation.rule}"
        if rule in self._written:
            is_repeat = self._written[rule] == translation.keys
            limits = self._draft.document.get("tolerance", {})
            if is_repeat and rule in self._warn:
                if warns:  # each threshold needs a rule of its own
                    return rule not in limits and limit == RuleLimit(None, Tolerance())
                self._warn.remove(rule)
                limits.pop(rule, None)
            return is_repeat
        if reason := refusal({name: self._columns[name] | translation.keys}):
            raise InexactError(reason)
        self._columns[name] |= translation.keys
        self._written[rule] = translation.keys
        if reference := translation.keys.get("references"):
            self._draft.notes.append(
                f"{name} refers to the table {reference['table']}. Correct that if dbt names it otherwise."
            )
        if warns:
            self._only_warn(rule, limit)
        return True

    def _add_to_section(self, section: str, name: str, value: object) -> str:
        self._require_loadable(**{section: {name: value}})
        return self._draft.add(section, name, value)

    def _require_loadable(self, **keys: Any) -> None:
        if reason := refusal(self._columns, **keys):
            raise InexactError(reason)


def _threshold(clause: Clause, key: str) -> Tolerance:
    allowed = clause.failures_allowed(key)
    if allowed is None:
        raise InexactError(f"its {key} is not a number of failures to exceed, such as >10")
    if allowed and (clause.kind not in _COUNTING_ROWS or clause.config.text("limit")):
        raise InexactError("a tolerance counts rows, and this test's number of failures does not")
    return Tolerance(Decimal(allowed))


def _is_error(clause: Clause) -> bool:
    severity = (clause.config.text("severity") or "error").lower()
    if severity not in ("error", "warn"):
        clause.config.refuse(f'its severity is "{severity}". Write error or warn.')
    if (clause.config.text("fail_calc") or "count(*)").lower() != "count(*)":
        raise InexactError("it counts its failures in a way of its own")
    return severity == "error"


def _refuse_jinja(clause: Clause) -> None:
    settings = [clause.config.get(key) for key in ("where", "severity", "error_if", "warn_if", "enabled")]
    arguments = clause.arguments.mapping
    values = [one for key in arguments.keys() - {"to"} for one in as_list(arguments[key])]
    texts = [value for value in (clause.column, *settings, *values) if isinstance(value, str)]
    if any(JINJA.search(text) or BARE_CALL.fullmatch(text) for text in texts):
        raise InexactError("Jinja is not run")
