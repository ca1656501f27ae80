"""The last step for each window: its channels are compared, and each gets its result. It is pure."""

from collections.abc import Sequence
from datetime import UTC, datetime

from bearingwatch.core.evidence import Envelope
from bearingwatch.core.problems import SPEED_PROBLEMS
from bearingwatch.core.results import Result
from bearingwatch.detectors.detector import Detector
from bearingwatch.detectors.features import WindowFeatures
from bearingwatch.dsp.shaft import Shaft
from bearingwatch.pipeline.analysis import Analysis
from bearingwatch.pipeline.group import ExaminedChannel
from bearingwatch.pipeline.verdict import Verdict, decide, disagreement


def merge(
    bench: str,
    common: WindowFeatures,
    detectors: Sequence[type[Detector]],
    channels: Sequence[ExaminedChannel],
) -> Analysis:
    """`channels` are those of all groups, in the stream's order."""
    by_detector = [
        detector.compare_channels([channel.assessments[place] for channel in channels], common.window.info)
        for place, detector in enumerate(detectors)
    ]
    verdicts = [
        decide([each[index] for each in by_detector], common.unusable(index))
        for index in range(len(channels))
    ]
    of_window = _window_fields(bench, common)
    results = [
        Result.model_validate(of_window | _channel_fields(common, index, verdict, channel))
        for index, (verdict, channel) in enumerate(zip(verdicts, channels, strict=True))
    ]
    return Analysis(
        common.window,
        results,
        [verdict.causes for verdict in verdicts],
        [channel.assessments for channel in channels],
        [channel.magnitudes for channel in channels],
    )


def _speed_problem(shaft: Shaft) -> str | None:
    return shaft.problem or SPEED_PROBLEMS.get(shaft.state)


def _window_fields(bench: str, common: WindowFeatures) -> dict[str, object]:
    window, shaft = common.window, common.shaft
    return {
        "bench": bench,
        "source": window.info.source,
        "time": datetime.fromtimestamp(window.time + common.duration_s, UTC),
        "duration_s": common.duration_s,
        "rpm": shaft.rpm and round(shaft.rpm, 2),
        "speed_state": shaft.state,
        "speed_quality": shaft.quality,
        "speed_problem": _speed_problem(shaft),
        "motor_id": common.context.motor_id,
        "auxiliaries": common.auxiliaries,
        "auxiliaries_rms": common.auxiliaries_rms,
        "currents": common.currents,
        "load": common.point.load,
    }


def _channel_fields(
    common: WindowFeatures, index: int, verdict: Verdict, examined: ExaminedChannel
) -> dict[str, object]:
    channel = common.window.info.channels[index]
    fields: dict[str, object] = {
        "channel": channel.name,
        "condition": verdict.condition,
        "faults": verdict.faults,
        "findings": verdict.findings,
        "heard_from": verdict.heard_from,
        "unassessed_cause": verdict.unassessed_cause,
        "unchecked": verdict.unchecked,
        "severity": verdict.severity,
        "level_severity": verdict.level_severity,
        "reason": verdict.reason,
        "models": examined.models,
        "disagreement": disagreement(verdict, examined.models),
        "units_known": channel.units_known,
        "signal_problems": common.checks[index].problems,
        **verdict.published,
    }
    if verdict.unassessed_cause == "undecided" and common.shaft.state in SPEED_PROBLEMS:
        fields["reason"] = _speed_problem(common.shaft)
    if "envelope" not in fields:
        fields["envelope"] = Envelope(condition="not_assessed", reason=verdict.reason)
    return fields
