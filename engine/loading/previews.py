"""Answering `Plan` commands on a thread of their own, so that replies go on meanwhile."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from engine.commands import Plan
from engine.errors import EngineError
from engine.events import Event, Failed, Gpu, Planned
from engine.loading.planner import Planner, chat_header
from engine.native import runtime
from engine.prompt.template import CHATML

log = logging.getLogger(__name__)


class PlanPreviews:
    def __init__(self, planner: Planner, emit: Callable[[Event], None]) -> None:
        self._planner = planner
        self._emit = emit
        self._thread = ThreadPoolExecutor(1, "planner")
        self._latest: Future[None] | None = None

    def submit(self, request: Plan, held_bytes: Sequence[int]) -> None:
        """It replaces a request that has not begun. The loaded model holds so much of each card."""
        if self._latest:
            self._latest.cancel()
        held = dict(enumerate(held_bytes))
        gpus = [
            replace(gpu, free_bytes=gpu.free_bytes + held.get(card, 0))
            for card, gpu in enumerate(runtime.gpus())
        ]
        self._latest = self._thread.submit(self._answer, request, gpus)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _answer(self, request: Plan, gpus: Sequence[Gpu]) -> None:
        path = Path(request.path)
        try:
            fit = self._planner.plan(path, request.options, gpus)
            self._emit(Planned(request.id, fit, chat_header(path).template or CHATML))
        except Exception as error:
            if not isinstance(error, EngineError):
                log.exception("Planning failed")
            self._emit(Failed.of(request.id, error))
