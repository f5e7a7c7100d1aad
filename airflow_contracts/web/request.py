"""One request: its preview, the button that confirms it, the run that carries it out, and what came of it."""

from airflow_contracts.store.requests import Stage, StoredRequest
from airflow_contracts.web.actions import why_not_confirmable
from airflow_contracts.web.render import render
from airflow_contracts.web.runner import Runner
from airflow_contracts.web.site import Site


def request_page(site: Site, runner: Runner, stored: StoredRequest) -> tuple[str, bool]:
    """Also gives whether a run is still at work on it."""
    stage: Stage = "outcome" if stored.confirmation() else "preview"
    # The run is read first. It writes its result before it ends, so one that has ended with none has really died.
    run = runner.state(stored, stage) if stored.request.needs_task else None
    result = stored.result(stage)
    has_succeeded = result is not None and not result.error
    is_running = run is not None and run.is_active and (result is None or result.may_be_retried)
    refusal = None
    if is_running:
        refusal = runner.obstacle()
    elif has_succeeded and stage == "preview":
        refusal = why_not_confirmable(site, runner, stored)
    page = render(
        "request.html",
        id=stored.id,
        request=stored.request,
        stage=stage,
        result=result,
        has_succeeded=has_succeeded,
        is_running=is_running,
        run=run,
        links_run=run is not None and site.viewer.sees(run.task),
        refusal=refusal,
    )
    return page, is_running
