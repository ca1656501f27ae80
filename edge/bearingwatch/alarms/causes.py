"""What one window says for or against each alarm."""

from typing import get_args

from bearingwatch.core.findings import UNWATCHED_ALARM, AlarmCause, AlarmCauses
from bearingwatch.core.messages import SensorCause
from bearingwatch.core.problems import SIGNAL_PROBLEMS
from bearingwatch.core.results import Result
from bearingwatch.pipeline.analysis import Analysis

__all__ = ["SENSOR_CAUSES", "AlarmCause", "AlarmCauses", "causes_of", "causes_without_data"]

SENSOR_CAUSES: tuple[SensorCause, ...] = get_args(SensorCause)


def causes_of(analysis: Analysis, channel: int) -> AlarmCauses:
    """For the alarms that the detectors name, those of the sensors, and `unwatched`."""
    result = analysis.results[channel]
    return _sensor_causes(result) | _unwatched(result) | analysis.causes[channel]


def causes_without_data(reason: str) -> AlarmCauses:
    cause = AlarmCause("warning", "not_assessed", reason, ("no_data",))
    return {"sensor": cause, "no_data": cause}


def _sensor_causes(result: Result) -> AlarmCauses:
    reasons: dict[SensorCause, str] = {each: SIGNAL_PROBLEMS[each] for each in result.signal_problems}
    if speed_problem := result.speed_problem:
        reasons["speed"] = speed_problem
    if result.currents and result.currents.problem:
        reasons["current"] = result.currents.problem
    found: AlarmCauses = {"sensor": None}
    if reasons:
        found["sensor"] = AlarmCause("warning", result.condition, " ".join(reasons.values()), tuple(reasons))
    for cause in SENSOR_CAUSES:
        found[cause] = AlarmCause("warning", result.condition, reasons[cause]) if cause in reasons else None
    return found


def _unwatched(result: Result) -> AlarmCauses:
    """A stop says nothing either way, so that the short runs of a blind bench still add up to an alarm."""
    if result.condition != "not_assessed" and not result.unchecked:
        return {UNWATCHED_ALARM: None}
    if result.speed_state == "stopped":
        return {}
    reason = f"It is not being watched. {result.reason}"
    if result.condition != "not_assessed" or result.unassessed_cause == "unchecked":
        reason = " ".join(result.unchecked.values())
    return {UNWATCHED_ALARM: AlarmCause("warning", "not_assessed", reason)}
