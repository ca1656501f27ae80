"""Stores what each unit has shown: its trends, its verdict, and the evidence for its report."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence

from bearingwatch.bench.consumer import AnalysisConsumer, NoSignal
from bearingwatch.core.messages import Event
from bearingwatch.core.results import Result
from bearingwatch.core.stream import Gap, StreamInfo
from bearingwatch.detectors.history import UnitHistory
from bearingwatch.pipeline.analysis import Analysis
from bearingwatch.pipeline.plots import channel_plots
from bearingwatch.pipeline.summary import state_of
from bearingwatch.storage.trends import Trends
from bearingwatch.storage.unit_record import Evidence, UnitState
from bearingwatch.storage.units import WRITE_EVERY_S, UnitStore

BETTER = 1.2  # only a score or a speed this much higher replaces the plots, so that few are written
SAMPLES_LOST = "Samples were lost."


class HistoryRecorder(AnalysisConsumer):
    """Files each result and event under the unit that it names. The callables are the pipeline's."""

    def __init__(
        self,
        trends: Trends,
        units: UnitStore,
        level_history: Callable[[], UnitHistory],
        not_assessed: Callable[[StreamInfo, str], list[Result]],
    ) -> None:
        self._trends, self._units, self._level_history = trends, units, level_history
        self._not_assessed = not_assessed
        self._running: StreamInfo | None = None  # the unit's last window, unless its shaft was stopped
        self._counted_s = 0.0  # since that window, by the clock; a gap then reports the same time as lost
        self._events: deque[Event] = deque()
        self._has_new_levels, self._levels_due = False, 0.0

    def add_events(self, events: Sequence[Event]) -> None:
        """For any thread, since the acquisition thread can trip."""
        self._events.extend(events)

    def on_unit(self, motor_id: str | None, origin: str) -> None:
        self.on_end()
        self._running = None
        with self._units.editing(motor_id):
            self._units.write_soon()

    def on_analysis(self, analysis: Analysis) -> None:
        self._trends.add(analysis.results)
        is_stopped = analysis.results[0].speed_state == "stopped"
        self._running, self._counted_s = None if is_stopped else analysis.window.info, 0.0
        with self._units.editing(analysis.results[0].motor_id) as state:
            state.sample_rate_hz = analysis.window.info.sample_rate_hz
            telling = [index for index, result in enumerate(analysis.results) if _add(state, result)]
        for index in telling:
            self._units.keep_evidence(
                Evidence(result=analysis.results[index], plots=channel_plots(analysis, index))
            )
            self._units.write_soon()
        self._has_new_levels = True
        if time.monotonic() >= self._levels_due:
            self._store_levels()

    def on_no_signal(self, no_signal: NoSignal) -> None:
        self._trends.add(no_signal.results)
        if not no_signal.is_starting:
            self._add_unassessed(no_signal.results, no_signal.duration_s)
            self._counted_s += no_signal.duration_s

    def on_gap(self, gap: Gap) -> None:
        if info := self._running:
            lost_s = gap.lost / info.sample_rate_hz
            if lost_s > self._counted_s:
                self._add_unassessed(self._not_assessed(info, SAMPLES_LOST), lost_s - self._counted_s)
            self._counted_s = max(self._counted_s - lost_s, 0.0)

    def on_poll(self) -> None:
        while self._events:
            if (event := self._events.popleft()).active:
                with self._units.editing(event.motor_id) as state:
                    state.add_event(event)
                self._units.write_soon()

    def on_end(self) -> None:
        self.on_poll()
        self._store_levels()

    def _add_unassessed(self, results: list[Result], duration_s: float) -> None:
        with self._units.editing(results[0].motor_id) as state:
            for result in results:
                state.add_result(result.model_copy(update={"duration_s": duration_s}))

    def _store_levels(self) -> None:
        if self._has_new_levels:
            self._has_new_levels, self._levels_due = False, time.monotonic() + WRITE_EVERY_S
            history = self._level_history()
            with self._units.editing(history.motor_id) as state:
                state.history = history


def _add(state: UnitState, result: Result) -> bool:
    """Whether this second shows the channel's verdict better than the evidence that is kept."""
    summary = state.add_result(result)
    verdict = state_of(result)
    if verdict != summary.evidence_state():
        return False
    # The strongest fault, then the top speed, then a late second, which has the most signal behind it.
    score = result.faults[0].score if result.faults else 0.0
    rank = _steps(score, BETTER), _steps(result.rpm or 0.0, BETTER), _steps(summary.elapsed_s, 2)
    kept_verdict, kept_rank = state.evidence_ranks.get(result.channel, (None, ()))
    if verdict == kept_verdict and rank <= kept_rank:
        return False
    state.evidence_ranks[result.channel] = verdict, rank
    return True


def _steps(value: float, ratio: float) -> int:
    return int(math.log(max(value, 1.0), ratio))
