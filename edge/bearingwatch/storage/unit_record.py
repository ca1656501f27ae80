"""What is kept of one unit's time on the bench."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from bearingwatch.core.messages import Event, LastTest, UnitRun, now
from bearingwatch.core.motor_test import MotorTestRecord
from bearingwatch.core.results import PARTS, Result, RunResult, SourceKind
from bearingwatch.core.severity import ALARMING, Severity, severity_rank, worst
from bearingwatch.detectors.history import UnitHistory
from bearingwatch.pipeline.plots import ChannelPlots
from bearingwatch.pipeline.summary import ChannelSummary

SEVERITY_OF_TEST: dict[str, Severity] = {"fail": "warning", "invalid": "unknown"}


class Evidence(BaseModel):
    """The second of one channel that shows its verdict best."""

    model_config = ConfigDict(defer_build=True)

    result: Result
    plots: ChannelPlots


@dataclass(frozen=True)
class ChannelRecord:
    """One channel of a unit's record."""

    summary: RunResult
    evidence: Evidence | None  # None if it never had a signal, or its plots have made room for newer ones


@dataclass(frozen=True)
class UnitRecord:
    """All that a unit's report is made from, besides its trends and events."""

    run: UnitRun
    source: SourceKind
    sample_rate_hz: float | None
    channels: list[ChannelRecord]  # those that have since been removed or renamed too
    worst_events: list[Event]  # of each alarm that was ever active for it, and of the trip


class UnitState(BaseModel):
    """The running totals that a unit's record comes from. They carry on when the unit returns."""

    model_config = ConfigDict(defer_build=True)

    motor_id: str | None
    first_seen: datetime = Field(default_factory=now)
    last_seen: datetime = Field(default_factory=now)
    sample_rate_hz: float | None = None
    summaries: dict[str, ChannelSummary] = {}
    evidence_ranks: dict[str, tuple[str, tuple[int, ...]]] = {}  # the verdict that it shows, and how well
    worst_events: dict[str, Event] = {}
    last_test: LastTest | None = None
    history: UnitHistory | None = None
    scheduled_capture_h: float | None = None  # its running hours at the last one
    captured_growth_db: dict[str, float] = {}  # by channel

    def add_result(self, result: Result) -> ChannelSummary:
        if result.channel not in self.summaries:
            self.summaries[result.channel] = ChannelSummary()
        self.summaries[result.channel].add(result)
        self.last_seen = result.time
        return self.summaries[result.channel]

    def add_event(self, event: Event) -> None:
        """Keep it if it is the first of its alarm to be this severe."""
        key = f"{event.alarm} {event.channel}"
        kept = self.worst_events.get(key)
        if event.active and (not kept or severity_rank(event.severity) > severity_rank(kept.severity)):
            self.worst_events[key] = event

    def add_test(self, record: MotorTestRecord) -> None:
        self.last_test = LastTest(
            id=record.id, verdict=record.verdict, reason=next(iter(record.reasons), None)
        )

    def run(self, results: list[RunResult]) -> UnitRun:
        """From the result of each of `summaries`."""
        severities = [worst(each.severity for each in results)]
        worst_results = [each for each in results if each.severity in severities]
        shown = max(worst_results, key=lambda each: each.condition in PARTS, default=None)
        severity = worst([*severities, *(event.severity for event in self.worst_events.values())])
        if self.last_test and severity not in ALARMING:
            severity = SEVERITY_OF_TEST.get(self.last_test.verdict, severity)
        return UnitRun(
            last_test=self.last_test,
            motor_id=self.motor_id,
            first_seen=self.first_seen,
            last_seen=self.last_seen,
            severity=severity,
            condition=shown.condition if shown else "not_assessed",
            assessed_share=min(
                (r.assessed_share for r in results if r.assessed_share is not None), default=None
            ),
        )

    def results(self) -> list[RunResult]:
        return [summary.result() for summary in self.summaries.values()]
