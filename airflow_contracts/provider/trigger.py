"""Waits in the triggerer for a source to be fresh."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import chain, repeat
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent

from airflow_contracts.base.errors import GateError
from airflow_contracts.connectors.registry import source_from
from airflow_contracts.contract import parse_contract
from airflow_contracts.gate.freshness import look
from airflow_contracts.provider.settings import airflow_runtime, store_of_topic

HANDOVER_SECONDS = 15
"""The shortest first wait. A task that resumes before the scheduler sees it deferred counts as killed."""


class FreshnessTrigger(BaseTrigger):
    """Ends by itself at its deadline, so that the sensor resumes and can tell the owner.

    It carries the contract's text, because the triggerer may not have the DAG's bundle.
    """

    def __init__(
        self,
        contract_text: str,
        source: list[tuple[str, dict[str, Any]]],
        as_of: str,
        deadline: str,
        poke_interval: float,
        settle: float,
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call, unused-ignore]
        self.contract_text = contract_text
        self.source = source
        self.as_of = as_of
        self.deadline = deadline
        self.poke_interval = poke_interval
        self.settle = settle

    def serialize(self) -> tuple[str, dict[str, Any]]:
        names = ("contract_text", "source", "as_of", "deadline", "poke_interval", "settle")
        return f"{__name__}.{type(self).__name__}", {name: getattr(self, name) for name in names}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        deadline = datetime.fromisoformat(self.deadline)
        for minimum_wait in chain([HANDOVER_SECONDS], repeat(0)):
            await asyncio.sleep(
                max(minimum_wait, min(self.poke_interval, (deadline - datetime.now(UTC)).total_seconds()))
            )
            reading = await asyncio.to_thread(self._look)
            if reading["state"] in ("fresh", "late") or reading.get("is_only_lag") or datetime.now(UTC) >= deadline:
                yield TriggerEvent(reading)
                return
            self.log.info("Still waiting. %s.", reading["message"])

    def _look(self) -> dict[str, Any]:
        contract = parse_contract(self.contract_text, "contract")
        as_of = datetime.fromisoformat(self.as_of)
        try:
            source = source_from(self.source)
            return asdict(look(contract, source, as_of, airflow_runtime(), self.settle, store_of_topic(source)))
        except GateError as fault:
            # The storage may be back by the next look. If it never is, the sensor raises this.
            return {"state": "fault", "message": str(fault).removesuffix(".")}
