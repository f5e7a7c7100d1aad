"""Judges a batch's measures against their bands, and words the results of the rules."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from airflow_contracts.base.profile import Profile
from airflow_contracts.base.report import Measure
from airflow_contracts.base.wording import counted
from airflow_contracts.contract.rules.state import HISTORY, Outcome
from airflow_contracts.contract.rules.unusual import Anomalies, Unusual, UnusualColumn
from airflow_contracts.engine.anomalies.bands import Band, bands_of
from airflow_contracts.engine.anomalies.earlier import Earlier
from airflow_contracts.engine.anomalies.labels import shown
from airflow_contracts.engine.anomalies.profiling import Profiled
from airflow_contracts.engine.anomalies.series import Series, series_of
from airflow_contracts.engine.context import BatchContext

_SAID = 3
_KEPT = 12
"""Of one rule's measures, in the report."""
_NO_STORE = Outcome("not_run", "There is no store, and so no earlier batch to compare with")
_NO_ROWS = Outcome("not_run", "There is no good row to measure")
_NOT_MEASURED = Outcome("not_run", "A check in place does not measure an object's members")
_SENTENCES = {
    "nulls": "{column} is null in {value} of rows",
    "size": "{column} is typically {value}",
    "zeros": "{column} is zero in {value} of its values",
    "negatives": "{column} is negative in {value} of its values",
    "old": "{column} is over {label} old in {value} of its values",
    "category": "{column} is {label} in {value} of its values",
}


def judge_by_history(
    context: BatchContext, sources: Sequence[str], total: int
) -> tuple[Profile | None, dict[str, Outcome]]:
    """The batch's profile, if it was sampled, and the outcomes of the rules that ``anomalies`` adds."""
    contract = context.contract
    rules = contract.rules_of(Unusual)
    if context.history is None or context.sample is None:
        return None, {rule.id: _NO_STORE for rule in rules}
    batch = Profiled(contract, context.sample, total)
    if not rules:
        return batch.profile, {}
    (settings,) = contract.rules_of(Anomalies)
    earlier = Earlier(context.history, context.as_of, contract.timezone, sources)
    days = [past.day for past in earlier.batches]
    measures = list(series_of(batch, [past.profile for past in earlier.batches], [*days, earlier.today]))
    ready = [one for one in measures if not _warm_up_left(one, earlier)]
    found = bands_of(ready, days, earlier.today, earlier.lessons, settings.sensitivity) if ready else []
    bands = {one.key: _rounded(band, one) for one, band in zip(ready, found, strict=True)}

    by_rule = defaultdict(list)
    for one in measures:
        by_rule[f"{one.column}.{UnusualColumn.suffix}" if one.column else settings.id].append(one)
    unmeasured = _NOT_MEASURED if batch.profile.sampled else _NO_ROWS
    outcomes = {rule.id: _outcome(own, bands, earlier) if (own := by_rule[rule.id]) else unmeasured for rule in rules}
    departures = {one.key: round(bands[one.key].offset, 3) for one in ready if _kept(one, bands[one.key]).is_unusual}
    lessons = {key: lesson for key, lesson in earlier.lessons.items() if key in bands}
    return replace(batch.profile, departures=departures, lessons=lessons), outcomes


def _warm_up_left(measure: Series, earlier: Earlier) -> str | None:
    pairs = zip(earlier.batches, measure.values, strict=False)
    return earlier.warm_up_left([past.day for past, value in pairs if not math.isnan(value)])


def _outcome(own: Sequence[Series], bands: dict[str, Band], earlier: Earlier) -> Outcome:
    pairs = [(one, _kept(one, bands.get(one.key))) for one in own]
    unusual = [pair for pair in pairs if pair[1].is_unusual]
    # A vanished segment says most.
    unusual.sort(key=lambda pair: pair[0].kind != "segment" or pair[1].value > 0)
    usual = [kept for one, kept in pairs if not kept.is_unusual and (one.kind == "nulls" or any(one.values))]
    measures = (*(kept for _, kept in unusual), *usual)[:_KEPT]
    if unusual:
        if any(one.kind == "segment" for one, _ in unusual):
            unusual = [pair for pair in unusual if pair[0].kind != "category"]  # they would say the same again
        said = [_sentence(*pair, earlier) for pair in unusual[:_SAID]]
        more = [f"{counted(len(unusual) - _SAID, 'more measure is', 'more measures are')} unusual"]
        return Outcome("failed", ". ".join(said + more * (len(unusual) > _SAID)), HISTORY, measures=measures)
    if not any(one.key in bands for one in own):
        return Outcome("not_run", f"Warming up: it needs {_warm_up_left(own[0], earlier)}", measures=measures)
    message = _sentence(*pairs[0], earlier) if own[0].kind == "rows" else f"{own[0].column} is as usual"
    segment = next((one for one in own if one.kind == "segment"), None)
    if segment and segment.key not in bands:
        message += f". Its segments are warming up, and need {_warm_up_left(segment, earlier)}"
    return Outcome("passed", message, HISTORY, measures=measures)


def _rounded(band: Band, measure: Series) -> Band:
    """The band that is shown is the band that judges."""
    if measure.is_count:
        return band
    return replace(band, low=_to_show(band.low, measure), high=_to_show(band.high, measure))


def _to_show(value: float, measure: Series) -> float:
    return round(value, 3) if measure.is_share else float(f"{value:.3g}")


def _kept(measure: Series, band: Band | None) -> Measure:
    value = measure.values[-1] if measure.is_count else _to_show(measure.values[-1], measure)
    kept = Measure(measure.kind, value, label=shown(measure.label) if measure.label else None)
    return replace(kept, low=band.low, high=band.high if math.isfinite(band.high) else None) if band else kept


def _sentence(measure: Series, kept: Measure, earlier: Earlier) -> str:
    if kept.kind == "segment" and not kept.value:
        known = [rows for rows in measure.values[:-1] if not math.isnan(rows)]
        present = sum(map(bool, known))
        some = "all" if present == len(known) else present
        return (
            f"{measure.column} {kept.label} is missing; it was in {some} of the last {len(known)} batches{earlier.at}"
        )
    if kept.kind in _SENTENCES:
        found = _SENTENCES[kept.kind].format(column=measure.column, label=kept.label, value=kept.written(kept.value))
    else:
        found = (f"{measure.column} {kept.label} has " if kept.label else "") + counted(int(kept.value), "row")
    return f"{found}; {earlier.peers} have {kept.expected}"
