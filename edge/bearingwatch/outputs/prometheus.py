"""The service as Prometheus metrics. They are read afresh at each scrape, so none outlives its cause."""

import time
from collections.abc import Iterator
from itertools import accumulate
from typing import get_args

from prometheus_client import Metric, ProcessCollector
from prometheus_client.registry import Collector

from bearingwatch.core.messages import Health, ProblemName, Status
from bearingwatch.core.results import Condition, Result
from bearingwatch.core.severity import SEVERITY_CODES, severity_rank
from bearingwatch.core.wear import Wear
from bearingwatch.outputs.view import LATENCY_BOUNDS_S, MotorTestView, ServiceView

STALE_AFTER_S = 5.0  # results come once a second
CONDITIONS = get_args(Condition)

# Each is a gauge, but for names that end in `_total`. docs/metrics.md is checked against this table.
HELP = {
    "info": "Always 1. The version, and the unit under test",
    "healthy": "1 while /healthz answers 200",
    "problem": "1 while the service has this problem",
    "condition": "1 for the channel's verdict, 0 for the other conditions",
    "severity": "0 ok, 1 warning, 2 danger. Absent while the channel is not assessed",
    "condition_code": "The verdict as one number, as in the `condition_code` of a result",
    "envelope_condition": "1 for what the envelope spectrum finds on its own",
    "fault_score": "The evidence for each fault found; 1 is the least that names a part",
    "fault_rms_g": "RMS acceleration of each fault's impacts",
    "finding_severity": "1 warning, 2 danger, for each kind of finding other than a damaged part",
    "finding_rise_db": "How far that finding stands over its reference, where it has one",
    "signal_problem": "1 for each problem that the signal checks find",
    "baseline_change_db": "Overall level over the healthy level",
    "model_probability": "A model's probability for one class",
    "model_applicable": "0 on a signal unlike the model's training data",
    "units_known": "0 when the levels are in the signal's own units",
    "acceleration_rms_g": "RMS acceleration",
    "acceleration_peak_g": "Peak acceleration",
    "crest_factor": "Peak over RMS",
    "kurtosis": "3 for Gaussian noise; impacts raise it",
    "velocity_rms_meters_per_second": "RMS velocity, 10 to 1000 Hz",
    "velocity_order_meters_per_second": "RMS velocity at once and twice shaft speed",
    "wear_stage": "0 steady, 1 growing, 2 severe",
    "wear_stale": "1 while the signal or the speed is lost, so that stage and growth are the last known",
    "wear_growth_db": "The level over the unit's own after run-in",
    "wear_limit_db": "The growth at which wear is severe",
    "wear_time_to_limit_seconds": "The `soonest` and `latest`. Absent unless the trend supports a forecast",
    "wear_onset_seconds": "The running time at which the growth began. Absent while it is steady",
    "unit_running_seconds": "How long the unit under test has been seen to run",
    "unit_revolutions": "In that time",
    "shaft_speed_rpm": "0 when stopped. Absent when unknown",
    "speed_state": "1 for the present state of the shaft and its sensor",
    "speed_quality_ratio": "Share of tach pulses that were good",
    "auxiliary": "Mean of an auxiliary channel, in its configured unit",
    "auxiliary_rms": "RMS of an auxiliary channel, in its configured unit",
    "current_frequency_hertz": "Electrical frequency of the phase currents",
    "current_distortion_ratio": "Harmonics 2 to 13 of the phase currents, over the fundamental",
    "current_unbalance_ratio": "Negative- over positive-sequence current",
    "alarm_severity": "0 while not active, 1 warning, 2 danger",
    "alarm_unacknowledged": "1 while the alarm waits for an operator",
    "alarm_shelved": "1 while the alarm is shelved",
    "tripped": "1 until the trip is reset. Absent while the trip is switched off",
    "tests_total": "Motors' tests that have ended. `motor_type` is empty for those with none",
    "test_running": "1 between `begin_test` and the verdict",
    "last_test_verdict": "0 pass, 1 fail, -1 invalid. Absent until there has been a test",
    "baseline_learning_ratio": "Progress of a baseline that is being learned",
    "sample_rate_hertz": "The source's real rate",
    "result_age_seconds": "Time since the latest results",
    "samples_acquired_total": "Samples of each channel that the source gave",
    "samples_lost_total": "Samples of each channel that were never analysed",
    "gaps_total": "Breaks in the signal, joins between files included",
    "buffer_fill_ratio": "Share of the ring buffer in use",
    "shedding": "1 while the models rest, because analysis is behind",
    "broker_connected": "1 while the broker has accepted the connection",
    "events_pending": "Events and notices that the broker has yet to take",
    "dropped_total": "Routine messages, events, trend points and captures that were given up",
    "commands_refused_total": "Commands that were malformed, oversized, retained or impossible",
    "clock_steps_total": "Jumps of the wall clock",
    "disk_used_bytes": "Size of this bench's state folder",
    "disk_free_bytes": "Free space on the disk that holds it",
    "start_time_seconds": "Unix time at which the service started",
    "cpu_seconds_total": "CPU time of the process",
    "resident_memory_bytes": "Memory of the process. Linux only",
    "open_files": "File handles of the process. Linux only",
}
STAGE_HELP = "Wall time of each stage"
PROCESS_NAMES = {"process_resident_memory_bytes": "resident_memory_bytes", "process_open_fds": "open_files"}

Reading = tuple[str, dict[str, str], float | None]  # a name of HELP, labels, and a value if there is one


def why_unhealthy(status: Status, result_age_s: float) -> str | None:
    """Why the bench is not being watched. A broker's outage is no reason: events wait for it."""
    if not status.online:
        return status.reason or "The service is stopping."
    if problem := status.problems.get("stage") or status.problems.get("source"):
        return problem
    return f"No result for {result_age_s:.0f} s." if result_age_s > STALE_AFTER_S else None


class BenchCollector(Collector):
    """Prometheus pulls, so this reads the view at each scrape and is not an `Output`."""

    def __init__(self, view: ServiceView) -> None:
        self._view = view
        self._process = ProcessCollector(registry=None)

    def collect(self) -> Iterator[Metric]:
        status = self._view.status()
        bench = {"bench": status.bench, "source": status.source}
        families: dict[str, Metric] = {}
        for name, labels, value in self._readings(status):
            if value is None or value != value:
                continue
            if name not in families:
                kind = "counter" if name.endswith("_total") else "gauge"
                families[name] = Metric(f"bearingwatch_{name.removesuffix('_total')}", HELP[name], kind)
            families[name].add_sample(f"bearingwatch_{name}", bench | labels, value)
        yield from families.values()
        yield self._stages(bench)

    def _readings(self, status: Status) -> Iterator[Reading]:
        latest, trip = self._view.latest(), self._view.trip()
        yield "info", {"version": status.version, "motor_id": status.motor_id or ""}, 1
        yield "healthy", {}, why_unhealthy(status, latest.age_s) is None
        for problem in get_args(ProblemName):
            yield "problem", {"problem": problem}, problem in status.problems
        if latest.results and latest.age_s <= STALE_AFTER_S:
            yield from _shaft(latest.results[0])
            for result in latest.results:
                yield from _channel(result)
        for alarm in self._view.alarms():
            labels = {"channel": alarm.channel, "alarm": alarm.name}
            yield "alarm_severity", labels, max(0, SEVERITY_CODES[alarm.severity])
            yield "alarm_unacknowledged", labels, not alarm.acknowledged
            yield "alarm_shelved", labels, alarm.state == "shelved"
        yield "tripped", {}, trip.tripped if trip.enabled or trip.tripped else None
        yield from _tests(self._view.tests)
        if learning := status.learning:
            yield "baseline_learning_ratio", {}, learning.learned_s / learning.target_s
        yield "sample_rate_hertz", {}, status.sample_rate_hz
        yield "result_age_seconds", {}, latest.age_s
        yield from _health(self._view.health())
        yield "start_time_seconds", {}, status.started.timestamp()
        yield "cpu_seconds_total", {}, time.process_time()
        for family in self._process.collect():
            if family.name in PROCESS_NAMES:
                yield PROCESS_NAMES[family.name], {}, family.samples[0].value

    def _stages(self, bench: dict[str, str]) -> Metric:
        family = Metric("bearingwatch_stage_duration_seconds", STAGE_HELP, "histogram")
        for stage, latency in self._view.latencies().items():
            labels = bench | {"stage": stage}
            for bound, count in zip([*LATENCY_BOUNDS_S, "+Inf"], accumulate(latency.counts), strict=True):
                family.add_sample(f"{family.name}_bucket", labels | {"le": str(bound)}, count)
            family.add_sample(f"{family.name}_count", labels, sum(latency.counts))
            family.add_sample(f"{family.name}_sum", labels, latency.sum_s)
        return family


def _tests(tests: MotorTestView) -> Iterator[Reading]:
    for (motor_type, verdict), count in tests.counts().items():
        yield "tests_total", {"motor_type": motor_type or "", "verdict": verdict}, count
    yield "test_running", {}, tests.progress() is not None
    if last := tests.last():
        yield "last_test_verdict", {}, last.verdict_code


def _shaft(result: Result) -> Iterator[Reading]:
    yield "shaft_speed_rpm", {}, result.rpm
    yield "speed_state", {"state": result.speed_state}, 1
    yield "speed_quality_ratio", {}, result.speed_quality
    for name, mean in result.auxiliaries.items():
        yield "auxiliary", {"auxiliary": name}, mean
    for name, rms in result.auxiliaries_rms.items():
        yield "auxiliary_rms", {"auxiliary": name}, rms
    if currents := result.currents:
        distortion, unbalance = currents.distortion_percent, currents.unbalance_percent
        yield "current_frequency_hertz", {}, currents.frequency_hz
        yield "current_distortion_ratio", {}, distortion and distortion / 100
        yield "current_unbalance_ratio", {}, unbalance and unbalance / 100


def _channel(result: Result) -> Iterator[Reading]:
    channel, levels = {"channel": result.channel}, result.levels
    for condition in CONDITIONS:
        yield "condition", channel | {"condition": condition}, condition == result.condition
    yield "severity", channel, None if result.severity == "unknown" else result.severity_code
    yield "condition_code", channel, result.condition_code
    yield "envelope_condition", channel | {"condition": result.envelope.condition}, 1
    # Weakest first, so that a part which both the envelope and a model name keeps its strongest score.
    for part, fault in {each.condition: each for each in reversed(result.faults)}.items():
        yield "fault_score", channel | {"condition": part}, fault.score
        yield "fault_rms_g", channel | {"condition": part}, fault.rms_g
    by_severity = sorted(result.findings, key=lambda each: (severity_rank(each.severity), each.rise_db or 0))
    for kind, worst in {finding.kind: finding for finding in by_severity}.items():
        yield "finding_severity", channel | {"kind": kind}, SEVERITY_CODES[worst.severity]
        yield "finding_rise_db", channel | {"kind": kind}, worst.rise_db
    for problem in result.signal_problems:
        yield "signal_problem", channel | {"problem": problem}, 1
    yield "baseline_change_db", channel, result.baseline.rms_change_db if result.baseline else None
    for name, output in result.models.items():
        model = channel | {"model": name}
        yield "model_applicable", model, output.applicable
        for label, probability in output.probabilities.items():
            yield "model_probability", model | {"label": label}, probability
    yield "units_known", channel, result.units_known
    yield "acceleration_rms_g", channel, levels.rms_g
    yield "acceleration_peak_g", channel, levels.peak_g
    yield "crest_factor", channel, levels.crest_factor
    yield "kurtosis", channel, levels.kurtosis
    yield "velocity_rms_meters_per_second", channel, _from_milli(levels.velocity_rms_mm_s)
    yield "velocity_order_meters_per_second", channel | {"order": "1"}, _from_milli(levels.shaft_1x_mm_s)
    yield "velocity_order_meters_per_second", channel | {"order": "2"}, _from_milli(levels.shaft_2x_mm_s)
    if result.wear:
        yield from _wear(result.wear, channel)


def _wear(wear: Wear, channel: dict[str, str]) -> Iterator[Reading]:
    yield "wear_stage", channel, wear.stage_code
    yield "wear_stale", channel, int(wear.stale)
    yield "wear_growth_db", channel, wear.growth_db
    yield "wear_limit_db", channel, wear.limit_db
    for bound, hours in zip(("soonest", "latest"), wear.hours_to_limit or (), strict=False):
        yield "wear_time_to_limit_seconds", channel | {"bound": bound}, _seconds(hours)
    yield "wear_onset_seconds", channel, _seconds(wear.onset_hours)
    yield "unit_running_seconds", channel, _seconds(wear.running_hours)
    yield "unit_revolutions", channel, wear.revolutions


def _seconds(hours: float | None) -> float | None:
    return None if hours is None else 3600 * hours


def _from_milli(value: float | None) -> float | None:
    return None if value is None else value / 1000


def _health(health: Health) -> Iterator[Reading]:
    yield "samples_acquired_total", {}, health.samples_acquired
    yield "samples_lost_total", {}, health.samples_lost
    yield "gaps_total", {}, health.gaps
    yield "buffer_fill_ratio", {}, health.buffer_fill
    yield "shedding", {}, health.shedding
    yield "broker_connected", {}, health.broker_connected
    yield "events_pending", {}, health.events_pending
    yield "dropped_total", {"kind": "message"}, health.messages_dropped
    yield "dropped_total", {"kind": "event"}, health.events_dropped
    yield "dropped_total", {"kind": "trend"}, health.trends_dropped
    yield "dropped_total", {"kind": "capture"}, health.captures_dropped
    yield "commands_refused_total", {}, health.commands_refused
    yield "clock_steps_total", {}, health.clock_steps
    yield "disk_used_bytes", {}, health.disk_used_bytes
    yield "disk_free_bytes", {}, health.disk_free_bytes
