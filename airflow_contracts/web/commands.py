"""The commands that fit a batch as it is now."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from airflow_contracts.base.commands import WHOEVER_RUNS_IT, command_line
from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.report import Report, RuleResult
from airflow_contracts.base.wording import listed
from airflow_contracts.contract import Contract
from airflow_contracts.gate.choice import Choice
from airflow_contracts.store.life import Life


def commands_for(
    life: Life, report: Report, program: Sequence[str], contract: str, *options: str
) -> list[tuple[str, str]]:
    """Each with its label. ``report`` is the batch's latest, masked."""
    return [(label, command_line(*program, *words, *options)) for label, words in _steps(life, report, contract)]


def _steps(life: Life, report: Report, contract: str) -> Iterator[tuple[str, list[str]]]:
    batch = life.batch
    this = [contract, "--batch", report.batch]
    if life.undelivered and life.destinations:
        yield "Load the rows that are not delivered", ["load", *this]
    if not batch.is_unresolved:
        return
    blocking = [rule for rule in report.failures if rule.blocks]
    commonest = max((rule for rule in blocking if rule.samples), key=lambda rule: rule.count, default=None)
    yield "Judge it again under today's contract", ["replay", *this]
    if commonest and (repair := _repair(commonest, batch.contract())):
        chosen, where = (this, "") if batch.is_held else ([contract, "--all"], " in every batch")
        label = f"Repair rows{where}. This only counts them: put the right value in --set, then drop --dry-run"
        yield label, ["replay", *chosen, "--rule", commonest.id, *repair, "--dry-run"]
    if report.quarantine:
        yield "Or export the rows, with their personal data", ["quarantine", "export", *this, "-o", "rows.csv"]
        yield "Then replay the file that you have repaired", ["replay", *this, "--fixed", "rows.csv"]
    broken = listed([rule.id for rule in blocking], 3)
    if batch.is_held:
        discard = [*this, *_signed(f"The batch breaks {broken}, and is given up")]
        yield "Discard the whole batch. To do it, drop --dry-run", ["quarantine", "discard", *discard, "--dry-run"]
    elif commonest:
        discard = [*this, "--rule", commonest.id, *_signed(f"Rows that break {commonest.id} will not be repaired")]
        label = "Discard rows that will never be good. To do it, drop --dry-run"
        yield label, ["quarantine", "discard", *discard, "--dry-run"]
    if batch.is_held and report.rows and report.rows.can_be_released:
        release = [*this, *_signed(f"The good rows are needed despite {broken}")]
        yield "Publish the good rows anyway. Your login name and this reason go on record", ["release", *release]


def _signed(reason: str) -> list[str]:
    return ["--by", WHOEVER_RUNS_IT, "--reason", reason]


def _repair(rule: RuleResult, contract: Contract) -> list[str]:
    """An assignment that changes nothing, since only a person knows the right value."""
    if rule.column is None:
        return []
    sample = rule.samples[0]
    value = sample.value or ""
    is_text = any(path.name == rule.column and path.type == "string" for path in contract.paths)
    is_whole = value == value.strip() and value.isprintable() and not value.endswith("…")
    has_example = value and is_whole and not sample.masked and (is_text or rule.id.endswith(".type"))
    for name in (rule.column, '"{}"'.format(rule.column.replace('"', '""'))):
        terms = "{} = '{}'".format(name, value.replace("'", "''")) if has_example else f"{name} = {name}"
        with suppress(UsageError):
            choice = Choice.of(contract, None, terms if has_example else None, [terms])
            if [column.name for column in choice.assignments] == [rule.column]:
                return ["--where", terms, "--set", terms] if has_example else ["--set", terms]
    return []
