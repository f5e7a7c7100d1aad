"""A document's own ``sla``, which the standard does not define."""

from airflow_contracts.base.clock import parse_duration
from airflow_contracts.contract.yaml.plain import Number
from airflow_contracts.interop.draft import Draft
from airflow_contracts.interop.extensions import NO_EQUIVALENT
from airflow_contracts.interop.place import Place

LAG = "consumer_lag_alarm_seconds"


def add_sla(draft: Draft, root: Place) -> set[Place]:
    """Returns the places that it has dealt with."""
    given = [root[key] for key in ("sla", "x-sla") if isinstance(root.get(key), dict)]
    for sla in given:
        for key in sla.keys_except(()):
            reason = _read_lag(draft, sla.get(key)) if key == LAG else NO_EQUIVALENT
            if reason:
                draft.not_enforced(f"sla_{key}", f"the document has sla: {{{sla.clause(key)}}}", reason)
    return set(given)


def _read_lag(draft: Draft, seconds: object) -> str | None:
    """Returns the reason if it cannot be enforced."""
    if not (isinstance(seconds, Number) and parse_duration(f"{seconds}s")):
        return "it is not a number of seconds above 0"
    if "freshness" in draft.document:
        return "a contract has one lag promise"
    draft.document["freshness"] = {"max_lag": f"{seconds}s"}
    return None
