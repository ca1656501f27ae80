"""One motor's test, from its first window to its record."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import product
from uuid import uuid4

from pydantic import JsonValue

from bearingwatch.core.motor_test import Cause, MotorTestProgress, MotorTestRecord, MotorVerdict
from bearingwatch.core.motor_type import MotorType
from bearingwatch.core.results import Result, RunResult, SourceKind
from bearingwatch.core.stream import StreamInfo
from bearingwatch.core.sustained import SUSTAINED_S
from bearingwatch.detectors.features import AnalysisContext
from bearingwatch.detectors.level_detector import AT_REST_G
from bearingwatch.detectors.levels.baseline import Baseline
from bearingwatch.detectors.order_tracker import OrderTracks
from bearingwatch.pipeline.analysis import Analysis
from bearingwatch.pipeline.motor_test.channel import ChannelTest, invalid
from bearingwatch.pipeline.motor_test.detail import ChannelDetail, MotorTestDetail
from bearingwatch.pipeline.motor_test.steps import StepCounter
from bearingwatch.pipeline.motor_test.track_limits import TrackComparison
from bearingwatch.pipeline.summary import Summary

MOST_REASONS = 24  # so that a record stays small on a bench of many channels
MOST_SPEEDS = 2000  # points of the speed profile; a longer test keeps every second one
STARTING_S = 2.0  # for which a tach may seem lost as the shaft leaves rest
LEAST_DOUBT_S = 0.01  # the few samples that are left at the end of a test cannot show a speed
NO_REFERENCE = (
    "It was judged only on what needs no reference: bearing damage, impacts, gross levels and absolute "
    "limits. Give it a type with a baseline to have its orders judged."
)
NO_TRACKS = "The baseline has no order tracks, so only its levels were compared. Learn it again for orders."


@dataclass(frozen=True)
class MotorTestPlan:
    """What is known when a test begins."""

    bench: str
    source: SourceKind
    started: datetime
    motor_id: str
    type_name: str | None = None
    motor_type: MotorType | None = None
    baseline: Baseline | None = None  # the type's, else whichever the motor is to be compared with
    delay_s: float = SUSTAINED_S  # `alarms.on_delay_s`
    settings: Mapping[str, JsonValue] = field(default_factory=dict)  # only stored
    id: str = field(default_factory=lambda: str(uuid4()))

    def context(self, context: AnalysisContext) -> AnalysisContext:
        """The one to analyse the test in, which makes the pipeline forget the evidence from before it."""
        return replace(
            context,
            motor_id=self.motor_id,
            baseline=self.baseline,
            motor_type=self.motor_type,
            test_id=self.id,
        )


class MotorTestRun:
    """Give it each analysis that was made in its plan's context, and then call `finish`."""

    def __init__(self, plan: MotorTestPlan) -> None:
        self.plan, self._type = plan, plan.motor_type or MotorType()
        steps = self._type.steps or (plan.baseline.steps if plan.baseline else [])
        self._steps = [StepCounter(each) for each in steps]
        self._summary, self._channels = Summary("", plan.delay_s), list[ChannelTest]()
        self._problems: dict[str, Cause] = {}  # the first of each kind
        self._speeds: list[tuple[float, float | None]] = []
        self._duration_s = self._running_s = self._stopped_s = self._worst_db = 0.0
        self._starting_s = STARTING_S  # what is left of it
        self._doubt: Cause | None = None  # of the speed, since the shaft was last followed
        self._next_sample: int | None = None
        self.worst: Analysis | None = None  # the window that is furthest over a limit, if any is

    @property
    def has_stopped(self) -> bool:
        """The shaft has run, and has now stood for long enough not to be only reversing."""
        return self._running_s > 0 and self._stopped_s >= SUSTAINED_S

    def add(self, analysis: Analysis) -> bool:
        """Whether this window has become `worst`, so that its raw signal is worth keeping."""
        window, first = analysis.window, analysis.results[0]
        if not first.duration_s or any(each.unassessed_cause == "unit_changed" for each in analysis.results):
            return False
        if not self._channels:
            self._begin(window.info)
        elif window.start != self._next_sample or len(analysis.results) != len(self._channels):
            self.interrupt(f"Samples were lost {self._duration_s:.0f} s into the test.")
            if len(analysis.results) != len(self._channels):
                return False
        self._next_sample = window.stop
        self._summary.add(analysis)
        tracks = [analysis.measured(index, OrderTracks) for index in range(len(self._channels))]
        loudest_g = max(
            (each.levels.rms_g or 0 for each in analysis.results if _shows_running(each)), default=0
        )
        excess_db = max(
            channel.add(result, own, self._duration_s, loudest_g)
            for channel, result, own in zip(self._channels, analysis.results, tracks, strict=True)
        )
        self._count_steps(analysis.results, tracks)
        self._follow_shaft(analysis.results, window.info)
        if is_worst := excess_db > self._worst_db:
            self.worst, self._worst_db = analysis, excess_db
        return is_worst

    def interrupt(self, reason: str) -> None:
        """The test cannot pass any more: samples were lost, the service restarted, or it was aborted."""
        self._problems.setdefault("interrupted", invalid("interrupted", reason))

    def progress(self) -> MotorTestProgress:
        failures = filter(None, (each.sensor_failure for each in self._channels))
        return MotorTestProgress(
            id=self.plan.id,
            motor_id=self.plan.motor_id,
            motor_type=self.plan.type_name,
            duration_s=round(self._duration_s, 3),
            steps=[each.coverage() for each in self._steps],
            problems=[each.reason for each in (*self._problems.values(), *failures)][:MOST_REASONS],
        )

    def finish(self, capture: str | None = None) -> MotorTestDetail:
        """The verdict on what has been added so far. It changes nothing, so the test may go on."""
        plan, results = self.plan, [RunResult.model_validate(dict(each)) for each in self._summary.results()]
        comparisons = [each.comparison() for each in self._channels]
        causes = list(self._problems.values())
        if self._running_s:
            for channel, result, comparison in zip(self._channels, results, comparisons, strict=True):
                causes += channel.causes(result, comparison)
            causes += self._uncovered(results, comparisons)
        else:
            causes += filter(None, (each.sensor_failure for each in self._channels))
            if "speed" not in self._problems:
                reason = "The motor never turned." if results else "No signal came."
                causes.append(self._doubt or invalid("not_run", reason))
        # Within the limit on their number, the test's own problems are never crowded out.
        problems = [each for each in causes if each.verdict == "invalid"][: MOST_REASONS // 2]
        causes = [each for each in causes if each.verdict == "fail"][
            : MOST_REASONS - len(problems)
        ] + problems
        verdict: MotorVerdict = causes[0].verdict if causes else "pass"
        record = MotorTestRecord(
            id=plan.id,
            bench=plan.bench,
            source=plan.source,
            time=plan.started + timedelta(seconds=self._duration_s),
            motor_id=plan.motor_id,
            motor_type=plan.type_name,
            verdict=verdict,
            reasons=[each.reason for each in causes],
            causes=causes,
            notes=list(self._notes(results)),
            steps=[each.coverage() for each in self._steps],
            assessed_share=min((each.assessed_share for each in results), default=0.0),
            conditions={each.channel: each.condition for each in results},
            started=plan.started,
            duration_s=round(self._duration_s, 3),
            capture=capture,
        )
        channels = [
            ChannelDetail(
                result=_without_baseline(result) if comparison else result,
                envelope=self._summary.evidence(index).envelope_spectrum(index),
                track=comparison.track if comparison else None,
                curves=comparison.curves() if comparison else [],
            )
            for index, (result, comparison) in enumerate(zip(results, comparisons, strict=True))
        ]
        return MotorTestDetail(
            record=record,
            channels=channels,
            speeds=self._speeds,
            motor_type=plan.motor_type,
            baseline_sha256=plan.baseline.sha256 if plan.baseline else None,
            settings=dict(plan.settings),
        )

    def _begin(self, info: StreamInfo) -> None:
        context = self.plan.context(AnalysisContext())
        self._channels = [
            ChannelTest(channel, self._type, partial(context.track_reference, info, index))
            for index, channel in enumerate(info.channels)
        ]
        names = [each.name for each in info.channels]
        if unknown := sorted(self._type.channel_names.difference(names)):
            reason = f"The type names the channel {', '.join(unknown)}, but there is only {', '.join(names)}."
            self._problems["setup"] = invalid("setup", reason)

    def _count_steps(self, results: list[Result], tracks: list[OrderTracks | None]) -> None:
        first, stretches = results[0], []
        if tracks[0] and all(tracks):
            stretches = [(each.rpm_range, each.duration_s) for each in tracks[0].points]
        elif first.rpm and first.speed_state == "running" and all(e.severity != "unknown" for e in results):
            stretches = [((first.rpm, first.rpm), first.duration_s)]  # too slow for orders, or only currents
        for step, stretch in product(self._steps, stretches):
            step.add(*stretch)

    def _follow_shaft(self, results: list[Result], info: StreamInfo) -> None:
        first = results[0]
        # A shaft that starts late in a window vibrates before its first pulse, and that is no lost tach.
        if first.speed_state == "running":
            self._starting_s = 0.0
        elif first.speed_state == "stopped":
            self._starting_s = STARTING_S
        if first.speed_problem and first.duration_s >= LEAST_DOUBT_S:
            reason = f"The speed was in doubt {self._duration_s:.0f} s into the test. {first.speed_problem}"
            self._doubt = self._doubt or invalid("speed", reason)
            self._starting_s -= first.duration_s
            if first.speed_state != "lost" or self._starting_s < 0:
                self._problems.setdefault("speed", self._doubt)
        elif first.speed_state == "running":
            self._doubt = None
        is_running = first.speed_state == "running"
        if not info.speed_is_measured:
            # Only the signals say that it turns.
            is_running = first.speed_state != "stopped" and any(map(_shows_running, results))
        self._running_s += first.duration_s * is_running
        self._stopped_s = self._stopped_s + first.duration_s if first.speed_state == "stopped" else 0.0
        self._duration_s += first.duration_s
        self._speeds.append((round(self._duration_s - first.duration_s / 2, 2), first.rpm))
        if len(self._speeds) > MOST_SPEEDS:
            self._speeds = self._speeds[::2]

    def _uncovered(
        self, results: list[RunResult], comparisons: list[TrackComparison | None]
    ) -> Iterator[Cause]:
        for step in self._steps:
            if not step.coverage().covered:
                reason = f"The step {step.step.title} was not covered: {step.shortfall()}."
                yield invalid("step", reason, subject=f"step {step.step.title}")
        if not (self.plan.baseline and self.plan.baseline.tracks):
            return
        ranges = {f"the step {each.step.title}": each.rpm_range for each in self._steps}
        for channel, result, comparison in zip(self._channels, results, comparisons, strict=True):
            if not comparison:
                if not channel.sensor_failure:
                    yield invalid(
                        "coverage", "Its orders were not measured; that needs a speed.", result.channel
                    )
                continue
            for where, rpm_range in (ranges or {"the speeds that it ran at": (0.0, float("inf"))}).items():
                learned_s, other_s = comparison.compared_s(rpm_range)
                if other_s > learned_s:
                    yield invalid("setup", f"The baseline has not learned {where}.", result.channel)
                    break

    def _notes(self, results: list[RunResult]) -> Iterator[str]:
        if not self.plan.baseline:
            yield NO_REFERENCE if self.plan.motor_type else f"It has no type. {NO_REFERENCE}"
        elif not self.plan.baseline.tracks:
            yield NO_TRACKS
        if not self._steps:
            yield "No steps are set, so any speed counts as full coverage."
        if clipped := [each.channel for each in results if "clipping" in each.signal_problems]:
            yield f"Some peaks were clipped on {', '.join(clipped)}, so levels there read low."


def _without_baseline(result: RunResult) -> RunResult:
    """One second's comparison with the baseline would contradict the tracks, which cover the whole test."""
    said = result.baseline.reason if result.baseline and result.baseline.state == "not_learned" else ""
    reason = " ".join(result.reason.replace(said, "").split())
    return result.model_copy(update={"baseline": None, "reason": reason or result.reason})


def _shows_running(result: Result) -> bool:
    if result.currents and result.currents.frequency_hz:
        return True
    is_heard = result.unassessed_cause not in ("silent", "signal")
    return is_heard and (not result.units_known or (result.levels.rms_g or 0) > AT_REST_G)
