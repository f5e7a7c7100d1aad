"""Takes what a person asks for and confirms on a page. Rows are judged elsewhere, by the runner."""

from datetime import datetime
from itertools import islice

from pydantic import BaseModel

from airflow_contracts.alerts.cases import open_incidents
from airflow_contracts.alerts.mutes import Mute, require_short, set_mute
from airflow_contracts.base.clock import DURATION_FORMS, parse_duration
from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.people import require_person
from airflow_contracts.base.wording import duration, suggestion
from airflow_contracts.gate.choice import Choice
from airflow_contracts.interop.contract_files import loadable
from airflow_contracts.store.batches import StoredBatch, find_batch, known_batch
from airflow_contracts.store.requests import (
    CONFIRM_WITHIN,
    Kind,
    Request,
    Result,
    StoredRequest,
    add_request,
    find_request,
)
from airflow_contracts.web.runner import Runner
from airflow_contracts.web.site import Site
from airflow_contracts.web.viewer import NotAllowedError, NotShownError


class ActionForm(BaseModel):
    kind: Kind
    contract: str
    batch: str = ""
    rule: str = ""
    where: str = ""
    set: str = ""
    """One assignment on each line."""
    reason: str = ""
    length: str = ""


def ask(site: Site, runner: Runner, form: ActionForm) -> StoredRequest:
    """Store the request, and start its preview. A mistake in the form becomes that preview's error."""
    batch = _authorise(site, form.kind, form.contract, form.batch)
    request = Request(
        kind=form.kind,
        by=site.viewer.name,
        contract=form.contract,
        batch=form.batch,
        attempt=batch.current.attempt if batch else "",
        rule=form.rule or None,
        where=form.where.strip() or None,
        set=tuple(filter(None, map(str.strip, form.set.splitlines()))),
        reason=form.reason.strip(),
        length=form.length,
        masked=site.personal(form.contract),
    )
    stored = add_request(site.store, request)
    try:
        if request.needs_task:
            _validate(site, request)
            runner.start(stored, "preview")
        else:
            stored.write_result("preview", Result(site.now, _preview_mute(site, request)))
    except UsageError as error:
        stored.write_result("preview", Result(site.now, error=str(error)))
    return stored


def own_request(site: Site, request_id: str) -> StoredRequest:
    """Only its author sees a request, since it may hold personal values, and only while they may still make it."""
    stored = find_request(site.store, request_id, site.now)
    if stored is None or stored.request.by != site.viewer.name:
        raise NotShownError
    _authorise(site, stored.request.kind, stored.request.contract, stored.request.batch)
    return stored


def why_not_confirmable(site: Site, runner: Runner, stored: StoredRequest) -> str | None:
    request = stored.request
    preview = stored.result("preview")
    if preview is None or preview.error:
        return "There is no preview to confirm."
    if site.now - preview.at > CONFIRM_WITHIN:
        return f"This preview is more than {duration(CONFIRM_WITHIN)} old. Preview it again."
    if not request.needs_task:
        return None
    if known_batch(site.store, request.contract, request.batch).current.attempt != request.attempt:
        return "The batch has changed since this preview. Preview it again."
    return runner.obstacle()


def confirm(site: Site, runner: Runner, stored: StoredRequest) -> None:
    """Where it cannot be confirmed, the request's page says why."""
    if not why_not_confirmable(site, runner, stored):
        stored.confirm(site.now)
    confirmation = stored.confirmation()
    if confirmation is None or stored.result("outcome"):
        return
    request = stored.request
    if request.needs_task:
        runner.start(stored, "outcome")
        return
    mute = _mute_of(request, confirmation.at)
    set_mute(site.store, request.contract, mute)
    line = str(mute) if request.kind == "mute" else "The mute is lifted."
    stored.write_result("outcome", Result(site.now, (line,)))


def _authorise(site: Site, kind: Kind, contract: str, batch: str) -> StoredBatch | None:
    """By the DAGs in the stored records. Gives the batch, unless the action is on the whole contract."""
    if kind in ("mute", "unmute"):
        folder = site.store.contract_folder(contract)
        if not (site.viewer.sees(None) or site.timeline(folder).total("batches") or site.incidents(folder)):
            raise NotShownError
        if not site.mutes(contract, (trouble.origin for _, trouble in open_incidents(folder))):
            raise NotAllowedError("A mute needs the right to edit every DAG that enforces this contract.")
        return None
    found = find_batch(site.store, contract, batch)
    if found is None or not site.viewer.sees(found.check.origin):
        raise NotShownError
    if not site.viewer.edits(found.check.origin):
        raise NotAllowedError("This needs the right to edit the DAG that checked the batch.")
    return found


def _validate(site: Site, request: Request) -> None:
    """Finds a mistake without waiting for a task, where the API server has the contract. The task checks it again."""
    if request.kind != "replay":
        require_person(request.by, request.reason)
    for contract in loadable(request.contract, site.contract_folders):
        if request.kind == "replay" and contract.name == request.contract:
            Choice.of(contract, request.rule, request.where, request.set, request.masked)


def _preview_mute(site: Site, request: Request) -> tuple[str, ...]:
    subject = f"the rule {request.rule}" if request.rule else "every rule"
    if request.kind == "unmute":
        return (f"The mute of {subject} would end now.",)
    mute = _mute_of(request, site.now)
    require_person(mute.by, mute.reason)
    require_short(mute)
    if request.rule and (rules := _rule_ids(site, request.contract)) and request.rule not in rules:
        raise UsageError(f'{request.contract} has no rule "{request.rule}". {suggestion(request.rule, rules)}')
    return (
        f"No alert about {subject} would be sent for {duration(mute.until - mute.since)}.",
        "Rules are still judged, and bad rows still go to quarantine.",
    )


def _rule_ids(site: Site, name: str) -> list[str]:
    """Those of the contract's file and of its latest batch, as far as the API server has either."""
    folder = site.store.contract_folder(name)
    latest = filter(
        None, (site.opened(folder, listed) for listed in islice(site.due(site.timeline(folder), "batches"), 1))
    )
    contracts = [*loadable(name, site.contract_folders), *(batch.contract() for batch in latest)]
    return [rule.id for contract in contracts for rule in contract.rules]


def _mute_of(request: Request, since: datetime) -> Mute:
    if request.kind == "unmute":
        return Mute(request.rule, since, since, "lifted", request.by)
    length = parse_duration(request.length)
    if length is None:
        raise UsageError(f"A mute must end. Give {DURATION_FORMS}.")
    return Mute(request.rule, since, since + length, request.reason, request.by)
