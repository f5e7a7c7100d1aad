"""Which of a batch's quarantined rows a person means, and how they are to be changed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.report import Action
from airflow_contracts.base.wording import suggestion
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.sql import EPOCH, SqlError
from airflow_contracts.contract.rules.sql.received import Expression
from airflow_contracts.contract.types.column import Column, folded
from airflow_contracts.contract.types.nested import read_field
from airflow_contracts.engine.verdict.masking import looks_personal

MAX_CHARACTERS = 10_000
_QUOTED_SQL = re.compile(r"(?s)^.*(?=is not in the SQL|is not a (?:date|timestamp)\.)")
_NEAR = re.compile(r'(?s) near ".*"(?=\. Put)')


@dataclass(frozen=True)
class Choice:
    contract: Contract
    rule: str | None
    where: Expression | None
    assignments: Mapping[Column, Expression]
    ever_personal: frozenset[str]
    """The paths that other versions of the contract mark."""
    masked: frozenset[str] | None
    """For someone who sees only masked rows: the personal paths. Nothing that they ask may reveal a masked value."""

    @classmethod
    def of(
        cls,
        contract: Contract,
        rule: str | None = None,
        where: str | None = None,
        assignments: str | Sequence[str] = (),
        masked: frozenset[str] | None = None,
        ever_personal: frozenset[str] = frozenset(),
    ) -> Self:
        """Raises a UsageError for anything that cannot run."""
        # A template that renders to nothing must not widen the choice to every row.
        if any(text is not None and not text.strip() for text in (rule, where)):
            raise UsageError("The rule or the condition is empty. Give one, or leave it out to choose every row.")
        texts = [assignments] if isinstance(assignments, str) else list(assignments or ())
        if sum(map(len, [where or "", *texts])) > MAX_CHARACTERS:
            raise UsageError(f"The SQL is longer than the limit of {MAX_CHARACTERS:,} characters. Repair in steps.")
        targets = {}
        for text in texts:
            with _explained("An assignment"):
                name, expression = Expression.assigned_in(text)
                if (target := _named(contract, name)) in targets:
                    raise SqlError(f"{target.name} is set twice. Join the two with CASE.")
                targets[target] = expression
        choice = cls(contract, rule, Expression(where) if where else None, targets, ever_personal, masked)
        choice._try_out()
        return choice

    @property
    def is_everything(self) -> bool:
        return self.rule is None and self.where is None

    @property
    def personal(self) -> frozenset[str]:
        return self.contract.personal | self.ever_personal | (self.masked or frozenset())

    @property
    def reads(self) -> list[Column]:
        return [*(self._read_by(self.where) if self.where else ()), *self.assignment_reads]

    @property
    def assignment_reads(self) -> list[Column]:
        return [column for expression in self.assignments.values() for column in self._read_by(expression)]

    @property
    def copies(self) -> dict[str, set[str]]:
        return {target.name: {c.name for c in self._read_by(value)} for target, value in self.assignments.items()}

    @property
    def statements(self) -> dict[Column, str]:
        return {target: f"{target.name} = {expression.meaning}" for target, expression in self.assignments.items()}

    def recorded_in(self, action: Action) -> Action:
        """A report holds no personal value, so SQL about one goes into it without its values."""

        def shown(expression: Expression, *others: Column) -> str:
            # Where a personal column is set, a value in any other may be one that slipped from it.
            is_personal = any(map(self._is_personal, (*self._read_by(expression), *others)))
            is_personal |= bool(self.personal) and any(map(looks_personal, expression.texts))
            return expression.without_values if is_personal else expression.canonical

        statements = (f"{target.name} = {shown(value, target)}" for target, value in self.assignments.items())
        return replace(
            action,
            rule=self.rule,
            where=shown(self.where, *self.assignments) if self.where else None,
            set=tuple(statements),
        )

    def _try_out(self) -> None:
        whole = (read_field(column, None, 1) for column in self.contract.columns.values())
        fields = {field.column.name: field for parent in whole for field in parent.walk()}
        if self.where:
            with _explained("The condition"):
                self._refuse_masked(self._read_by(self.where))
                self.where.holds(fields, 1, self.contract.timezone, EPOCH)
        for target, expression in self.assignments.items():
            with _explained(f"The assignment to {target.name}"):
                reads = self._read_by(expression)
                if not self._is_personal(target) and (source := next(filter(self._is_personal, reads), None)):
                    raise SqlError(
                        f"it would copy from {source.name}, which is personal data, into a column that is not."
                    )
                # Whether a rule passes tells about each column that it reads.
                related = (column for rule in self.contract.rules if target in rule.columns for column in rule.columns)
                self._refuse_masked([*reads, target, *related])
                expression.result(fields, 1, target, self.contract.timezone, EPOCH)

    def _read_by(self, expression: Expression) -> list[Column]:
        return [_named(self.contract, name) for name in expression.names]

    def _is_personal(self, column: Column) -> bool:
        holder = self.contract.column_holding(column)
        return any(folded(path.name) in self.personal for path in holder.walk() if column in path.walk())

    def _refuse_masked(self, columns: Sequence[Column]) -> None:
        if self.masked is not None and (personal := next(filter(self._is_personal, columns), None)):
            raise SqlError(f"it could reveal {personal.name}, which is masked here. Use the command line for that.")


def _named(contract: Contract, name: str) -> Column:
    columns = {folded(path.name): path for path in contract.paths if not (path.parts or path.in_array)}
    if folded(name) not in columns:
        # The word may be a personal value that lacks its quotes.
        fix = suggestion(name, [column.name for column in columns.values()])
        raise SqlError(f"it names something that is no column with single values. {fix} Put 'text' in single quotes.")
    return columns[folded(name)]


@contextmanager
def _explained(subject: str) -> Iterator[None]:
    try:
        yield
    except SqlError as error:
        # The SQL is not quoted, since it may hold a personal value.
        raise UsageError(f"{subject} cannot run: {_NEAR.sub('', _QUOTED_SQL.sub('part of it ', str(error)))}") from None
