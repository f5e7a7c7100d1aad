"""Previews and carries out a stored request, once, and only on the batch as it was previewed."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.report import Report
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.contract import Contract
from airflow_contracts.engine.verdict.masked_rows import masked_report
from airflow_contracts.gate.discard import discard
from airflow_contracts.gate.replay import release, replay
from airflow_contracts.gate.step import steps_with_id
from airflow_contracts.store.batches import StoredBatch, open_batch
from airflow_contracts.store.layout import Store
from airflow_contracts.store.personal import personal_paths
from airflow_contracts.store.requests import Result, StoredRequest


@dataclass(frozen=True)
class RequestedStep:
    store: Store
    stored: StoredRequest
    contract: Contract
    """As it is today."""
    runtime: Runtime

    def preview(self) -> Result:
        report = self._take(dry_run=True)
        lines = self.describe(report)
        if report.chose_nothing:  # so there is nothing to confirm
            raise UsageError("\n".join(lines))
        return Result(datetime.now(UTC), lines, contract_digest=self._contract_digest)

    def carry_out(self) -> Report:
        """If the batch already has this step, give its report. A repair such as ``n = n * 100`` must not run twice."""
        if taken := steps_with_id(self._batch(), self.stored.request.kind, self.stored.id):
            return taken[0]
        preview = self.stored.result("preview")
        if not (preview and self.stored.confirmation()):
            raise UsageError("This request has not been confirmed.")
        if preview.contract_digest != self._contract_digest:
            raise UsageError("The contract has changed since the preview, so nothing was done. Preview it again.")
        return self._take(dry_run=False)

    def describe(self, report: Report) -> tuple[str, ...]:
        judged_by = self.contract if self.stored.request.kind == "replay" else self._batch().contract()
        shown = masked_report(report, judged_by, self._masked())
        return (shown.summary, *shown.notices)

    def _take(self, *, dry_run: bool) -> Report:
        request = self.stored.request
        terms: dict[str, Any] = {
            "store": self.store.root,
            "batch": request.batch,
            "by": request.by,
            "dry_run": dry_run,
            "after": request.attempt,
            "runtime": self.runtime,
        }
        if request.kind == "release":
            return release(self.contract, reason=request.reason, release_id=self.stored.id, **terms)
        terms |= {"rule": request.rule, "where": request.where, "masked": self._masked()}
        if request.kind == "discard":
            return discard(self.contract, reason=request.reason, discard_id=self.stored.id, **terms)
        return replay(self.contract, set=request.set, replay_id=self.stored.id, **terms)

    def _batch(self) -> StoredBatch:
        return open_batch(self.store, self.stored.request.contract, self.stored.request.batch)

    def _masked(self) -> frozenset[str]:
        return self.stored.request.masked | personal_paths(self.store, self.contract.name, [self.contract])

    @property
    def _contract_digest(self) -> str:
        """A replay may take the batch's environment, so each one's rules count."""
        texts = [self.contract.text, *(variant.text for variant in self.contract.variants.values())]
        return hashlib.sha256("".join(texts).encode()).hexdigest()
