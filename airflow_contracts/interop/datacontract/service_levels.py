"""Reads ``servicelevels``: freshness and latency are enforced, and the others are listed."""

import re
from collections.abc import Collection

from airflow_contracts.base.clock import parse_duration
from airflow_contracts.contract.types.column import folded
from airflow_contracts.contract.yaml.write import on_one_line
from airflow_contracts.interop.draft import InexactError, quoted_name
from airflow_contracts.interop.extensions import NO_EQUIVALENT
from airflow_contracts.interop.odcs.service_levels import latency
from airflow_contracts.interop.odcs.table_draft import Property, TableDraft
from airflow_contracts.interop.place import Place

_FIELDS = {
    "freshness": ("timestampField",),
    "latency": ("sourceTimestampField", "processedTimestampField"),
    "retention": ("timestampField",),
}
_WORDS = re.compile(r"(?i)([0-9.]+) *(?:(w)eeks?|(d)ays?|(h)(?:ou)?rs?|(m)in(?:ute)?s?|(s)ec(?:ond)?s?)")
_UNITS = {"d": "days", "h": "hours"}


def read_service_levels(draft: TableDraft, root: Place, models: Collection[str]) -> None:
    others = set(map(folded, models)) - {folded(draft.document["name"])}
    for kind, level in root.child("servicelevels").entries().items():
        targets = [str(level.get(key)) for key in _FIELDS.get(kind, ()) if key in level]
        if level.value is None or (targets and all(_model_of(target) in others for target in targets)):
            continue
        try:
            if kind not in ("freshness", "latency"):
                raise InexactError("one batch cannot show it")
            if "threshold" not in level:
                raise InexactError("it has no threshold")
            _read_level(draft, kind, level, [_field(draft, target) for target in targets])
        except InexactError as reason:
            draft.not_enforced(f"sla_{kind}", f"{kind}: {on_one_line(level.value)}", str(reason))


def add_freshness(draft: TableDraft, prop: Property | None, threshold: str) -> None:
    freshness = ({"column": prop.name} if prop else {}) | {"max_age": _duration(threshold)}
    if reason := draft.contract_refusal({"freshness": freshness}, [prop] if prop else []):
        raise InexactError(reason)
    if draft.document.setdefault("freshness", freshness) != freshness:
        raise InexactError("a contract has one freshness promise")
    if not prop:
        draft.notes.append("Its freshness names no field, so the modification time of the files counts.")


def _read_level(draft: TableDraft, kind: str, level: Place, props: list[Property]) -> None:
    threshold = level.text("threshold") or ""
    if kind == "freshness":
        add_freshness(draft, next(iter(props), None), threshold)
    else:
        _add_latency(draft, props, threshold)
    for key in level.keys_except({"description", "threshold", *_FIELDS[kind]}):
        draft.not_enforced(f"sla_{key}", f"the {kind} has {level.clause(key)}", NO_EQUIVALENT)


def _add_latency(draft: TableDraft, props: list[Property], threshold: str) -> None:
    if len(props) < 2:
        raise InexactError("it needs both a source and a processed timestamp")
    most = parse_duration(_duration(threshold))
    if most is None:
        raise InexactError("its threshold is not a duration of seconds to weeks")
    amount, unit = latency(most)
    source, processed = (quoted_name(prop.name) for prop in props)
    condition = f"{processed} <= {source} + INTERVAL '{amount} {_UNITS.get(unit, unit)}'"
    if reason := draft.contract_refusal({"checks": {"latency": condition}}, props):
        raise InexactError(reason)
    draft.warn.add(f"check.{draft.add('checks', 'latency', condition)}")
    draft.notes.append("A row that took longer than the latency only warns, since no repair could make it earlier.")


def _duration(threshold: str) -> str:
    return _WORDS.sub(lambda found: "".join(filter(None, found.groups())).lower(), threshold.strip())


def _model_of(target: str) -> str | None:
    return folded(target.partition(".")[0]) if "." in target else None


def _field(draft: TableDraft, target: str) -> Property:
    is_qualified = _model_of(target) == folded(draft.document["name"])
    prop = (draft.named(target.partition(".")[2]) if is_qualified else None) or draft.named(target)
    if prop is None:
        raise InexactError(f"{target} is no field of this model")
    return prop
