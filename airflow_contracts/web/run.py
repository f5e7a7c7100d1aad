"""What a DAG run, or one of its tasks, found."""

from contextlib import suppress

from airflow_contracts.report import Origin
from airflow_contracts.store.runs import read_notes
from airflow_contracts.web.batch import batch_page, find
from airflow_contracts.web.render import render
from airflow_contracts.web.site import Site
from airflow_contracts.web.viewer import NotShownError

_WORST_FIRST = ("fault", "failed", "stale", "partial", "late")


def run_page(site: Site, dag_id: str, run_id: str, task_id: str | None = None, map_index: int | None = None) -> str:
    """Where it is one batch and no other trouble, this is that batch's page."""
    if not site.viewer.sees(Origin(dag_id, "", run_id)):
        raise NotShownError
    notes = [note for note in read_notes(site.store, dag_id, run_id, site.each) if site.viewer.sees(note.origin)]
    own = [n for n in notes if task_id in (None, n.origin.task_id) and map_index in (None, n.origin.map_index)]
    findings = [(note, finding) for note in own or notes for finding in note.findings]
    batches = {(f.contract, f.batch, f.attempt) for _, f in findings if f.batch is not None}
    if own and len(batches) == 1 and all(f.batch is not None or f.state in ("fresh", "late") for _, f in findings):
        with suppress(NotShownError):
            return batch_page(site, find(site, *batches.pop()), None, 1, own)
    # A quarantine task repeats what its gate found.
    distinct = {(f.contract, f.batch, f.attempt) if f.batch else note.origin: (note, f) for note, f in findings[::-1]}
    worst_first = sorted(distinct.values(), key=lambda pair: (_rank(pair[1].state), pair[0].at))
    return render("run.html", findings=worst_first, task_id=task_id, has_own=bool(own))


def _rank(state: str) -> int:
    return _WORST_FIRST.index(state) if state in _WORST_FIRST else len(_WORST_FIRST)
