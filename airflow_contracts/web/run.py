"""What a DAG run, or one of its tasks, found."""

from dataclasses import dataclass, replace
from functools import cache, partial

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.report import Origin
from airflow_contracts.engine.verdict.masked_rows import masked_report
from airflow_contracts.store.life import Life
from airflow_contracts.store.runs import Finding, TaskNote, note_files, read_note
from airflow_contracts.web.batch import FoundBatch, batch_page, find
from airflow_contracts.web.owner import Owner, owner_of
from airflow_contracts.web.render import render
from airflow_contracts.web.site import Site
from airflow_contracts.web.steps import State, state_of
from airflow_contracts.web.viewer import NotShownError

_WORST_FIRST = ("fault", "unreadable", "failed", "stale", "partial", "late")


@dataclass(frozen=True)
class _Card:
    note: TaskNote
    finding: Finding
    found: FoundBatch | None
    """Its batch, where it has one that the viewer may see."""
    life: Life | None
    state: State
    owner: Owner

    @property
    def rank(self) -> int:
        return _WORST_FIRST.index(self.state.tone) if self.state.tone in _WORST_FIRST else len(_WORST_FIRST)


def run_page(site: Site, dag_id: str, run_id: str, task_id: str | None = None, map_index: int | None = None) -> str:
    """If the run found one batch and no other trouble, show that batch's page."""
    if not site.viewer.sees(Origin(dag_id, "", run_id)):
        raise NotShownError
    task_notes = note_files(site.store, dag_id, run_id, task_id, map_index)
    notes = filter(None, site.each(read_note, task_notes or note_files(site.store, dag_id, run_id)))
    personal = cache(site.personal)
    owner = cache(partial(owner_of, site))

    def card_of(pair: tuple[TaskNote, Finding]) -> _Card:
        note, finding = pair
        state = State(finding.state, "")
        try:
            if finding.batch is not None:
                found = find(site, finding.contract, finding.batch, finding.attempt)
                contract = found.batch.contract(found.report)
                report = masked_report(found.report, contract, personal(finding.contract))
                life = Life.of(found.batch)
                state = state_of(life, superseded=found.superseded)
                its_owner = owner(finding.contract, finding.owner, contract.runbook)
                return _Card(note, replace(finding, summary=report.summary), found, life, state, its_owner)
        except NotShownError:
            pass
        except StoreError as error:
            state = State("unreadable", "")
            finding = replace(finding, summary=str(error))
        its_owner = owner(finding.contract, finding.owner, finding.runbook)
        return _Card(note, finding, None, None, state, its_owner)

    cards = site.each(card_of, _distinct([note for note in notes if site.viewer.sees(note.origin)]))
    match [card for card in cards if card.finding.state not in ("fresh", "late")]:
        case [_Card(finding=finding, found=FoundBatch() as found)] if task_notes:
            return batch_page(site, found, None, 1, finding.told)
    return render(
        "run.html", cards=sorted(cards, key=lambda card: card.rank), task_id=task_id, has_own=bool(task_notes)
    )


def _distinct(notes: list[TaskNote]) -> list[tuple[TaskNote, Finding]]:
    """A quarantine task repeats what its gate found, perhaps in an earlier try."""
    kept: dict[object, tuple[TaskNote, Finding]] = {}
    for note in sorted(notes, key=lambda note: note.at):
        for finding in note.findings:
            subject = finding.contract, note.origin if finding.batch is None else finding.batch
            if subject not in kept or (finding.attempt or "") > (kept[subject][1].attempt or ""):
                kept[subject] = note, finding
    return list(kept.values())
