"""Which field of which message each Sparkplug metric carries. docs/sparkplug.md is checked against these."""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import reduce
from typing import Any, NamedTuple, get_args

from bearingwatch.core.findings import LEVEL_ALARM, MACHINE_ALARM, FindingKind
from bearingwatch.core.messages import Alarm, Event, Record, SensorCause, Status
from bearingwatch.core.motor_test import MotorTestRecord
from bearingwatch.core.results import Result
from bearingwatch.core.severity import SEVERITY_CODES, severity_rank
from bearingwatch.outputs.sparkplug.payload import DataType, Metric, Value

BOOLEAN, DATETIME, DOUBLE = DataType.BOOLEAN, DataType.DATETIME, DataType.DOUBLE
INT64, STRING = DataType.INT64, DataType.STRING


class Row(NamedTuple):
    """A metric, and the dotted path of its field. It is null when anything along that path is."""

    name: str
    field: str
    datatype: DataType
    unit: str | None = None


STATUS = [
    Row("Properties/Version", "version", STRING),
    Row("Status/Source", "source", STRING),
    Row("Status/Motor ID", "motor_id", STRING),
    Row("Status/Motor Type", "motor_type", STRING),
    Row("Status/Test ID", "test_id", STRING),
    Row("Status/Has Baseline", "has_baseline", BOOLEAN),
    Row("Status/Sample Rate", "sample_rate_hz", DOUBLE, "Hz"),
    Row("Status/Samples Lost", "health.samples_lost", INT64),
]
SHAFT = [Row("Shaft/Speed", "rpm", DOUBLE, "rpm"), Row("Shaft/State", "speed_state", STRING)]
TRIP = [
    Row("Trip/Enabled", "enabled", BOOLEAN),
    Row("Trip/Tripped", "tripped", BOOLEAN),
    Row("Trip/Blind", "blind", BOOLEAN),
    Row("Trip/Cause", "cause", STRING),
    Row("Trip/Reason", "reason", STRING),
]
REPLY = [Row("Reply/OK", "ok", BOOLEAN), Row("Reply/Message", "message", STRING)]
# Each record goes out whole, in one message. Kinds that are not listed, such as notices, are not carried.
RECORDS: dict[type[Record], list[Row]] = {
    Event: [
        Row("Event/ID", "id", STRING),
        Row("Event/Sequence", "sequence", INT64),
        Row("Event/Time", "time", DATETIME),
        Row("Event/Channel", "channel", STRING),
        Row("Event/Alarm", "alarm", STRING),
        Row("Event/Transition", "transition", STRING),
        Row("Event/State", "state", STRING),
        Row("Event/Severity", "severity", STRING),
        Row("Event/Severity Code", "severity_code", INT64),
        Row("Event/Condition", "condition", STRING),
        Row("Event/Condition Code", "condition_code", INT64),
        Row("Event/Reason", "reason", STRING),
        Row("Event/Motor ID", "motor_id", STRING),
    ],
    MotorTestRecord: [
        Row("Test/ID", "id", STRING),
        Row("Test/Sequence", "sequence", INT64),
        Row("Test/Time", "time", DATETIME),
        Row("Test/Motor ID", "motor_id", STRING),
        Row("Test/Motor Type", "motor_type", STRING),
        Row("Test/Verdict", "verdict", STRING),
        Row("Test/Verdict Code", "verdict_code", INT64),
        Row("Test/Reasons", "reasons", STRING),
        Row("Test/Assessed Share", "assessed_share", DOUBLE),
    ],
}
CURRENTS = [
    Row("Currents/Frequency", "frequency_hz", DOUBLE, "Hz"),
    Row("Currents/Distortion", "distortion_percent", DOUBLE, "%"),
    Row("Currents/Unbalance", "unbalance_percent", DOUBLE, "%"),
]
RESULT = [
    Row("Condition", "condition", STRING),
    Row("Condition Code", "condition_code", INT64),
    Row("Severity", "severity", STRING),
    Row("Severity Code", "severity_code", INT64),
    Row("Reason", "reason", STRING),
    Row("Levels/Units Known", "units_known", BOOLEAN),
    Row("Levels/Acceleration RMS", "levels.rms_g", DOUBLE, "g"),
    Row("Levels/Acceleration Peak", "levels.peak_g", DOUBLE, "g"),
    Row("Levels/Crest Factor", "levels.crest_factor", DOUBLE),
    Row("Levels/Kurtosis", "levels.kurtosis", DOUBLE),
    Row("Levels/Velocity RMS", "levels.velocity_rms_mm_s", DOUBLE, "mm/s"),
    Row("Levels/Velocity Zone", "levels.velocity_zone", STRING),
    Row("Levels/Velocity 1x", "levels.shaft_1x_mm_s", DOUBLE, "mm/s"),
    Row("Levels/Velocity 2x", "levels.shaft_2x_mm_s", DOUBLE, "mm/s"),
    Row("Levels/Baseline Change", "baseline.rms_change_db", DOUBLE, "dB"),
    Row("Wear/Stage", "wear.stage", STRING),
    Row("Wear/Stage Code", "wear.stage_code", INT64),
    Row("Wear/Stale", "wear.stale", BOOLEAN),
    Row("Wear/Growth", "wear.growth_db", DOUBLE, "dB"),
    Row("Wear/Limit", "wear.limit_db", DOUBLE, "dB"),
    Row("Wear/Rate", "wear.rate_db_per_hour", DOUBLE, "dB/h"),
    Row("Wear/Soonest To Limit", "wear.hours_to_limit.0", DOUBLE, "h"),
    Row("Wear/Latest To Limit", "wear.hours_to_limit.1", DOUBLE, "h"),
    Row("Wear/Onset", "wear.onset_hours", DOUBLE, "h"),
    Row("Wear/Running Time", "wear.running_hours", DOUBLE, "h"),
    Row("Wear/Revolutions", "wear.revolutions", DOUBLE),
]
# Under `Alarms/<name>/`. An event has these fields too, so it can give their history.
ALARM = [
    Row("State", "state", STRING),
    Row("Active", "active", BOOLEAN),
    Row("Severity Code", "severity_code", INT64),
    Row("Reason", "reason", STRING),
]
# Their alarms appear when they first occur, and each new metric costs a rebirth. `sensor` covers them.
_SENSOR_CAUSES = get_args(SensorCause)
# The kind of finding that is not ruled out while an alarm's limit cannot be checked.
_LIMIT_KINDS: dict[str, FindingKind] = {MACHINE_ALARM: "auxiliary", LEVEL_ALARM: "level"}


def metrics_of(rows: Iterable[Row], message: object, time: datetime, folder: str = "") -> Iterator[Metric]:
    for row in rows:
        value = reduce(_field, row.field.split("."), message)
        yield Metric(folder + row.name, row.datatype, _as_value(value), time, row.unit)


def status_metrics(status: Status) -> Iterator[Metric]:
    yield from metrics_of(STATUS, status, status.time)
    yield Metric("Status/Problems", STRING, " ".join(status.problems.values()), status.time)


def shaft_metrics(result: Result) -> Iterator[Metric]:
    """What all channels share."""
    yield from metrics_of(SHAFT, result, result.time)
    for name, value in result.auxiliaries.items():
        yield Metric(f"Auxiliaries/{name}", DOUBLE, _as_value(value), result.time)
    for name, value in result.auxiliaries_rms.items():
        yield Metric(f"Auxiliaries RMS/{name}", DOUBLE, _as_value(value), result.time)
    if result.currents:
        yield from metrics_of(CURRENTS, result.currents, result.time)


def result_metrics(result: Result) -> Iterator[Metric]:
    yield from metrics_of(RESULT, result, result.time)
    worst = {
        each.kind: each.severity for each in sorted(result.findings, key=lambda f: severity_rank(f.severity))
    }
    unchecked = {kind for alarm, kind in _LIMIT_KINDS.items() if alarm in result.unchecked}
    for kind in get_args(FindingKind):
        absent = None if result.condition == "not_assessed" or kind in unchecked else SEVERITY_CODES["ok"]
        yield Metric(
            f"Findings/{kind}", INT64, SEVERITY_CODES[worst[kind]] if kind in worst else absent, result.time
        )


def alarm_metrics(name: str, alarm: Alarm | Event) -> Iterator[Metric]:
    if name not in _SENSOR_CAUSES:
        yield from metrics_of(ALARM, alarm, alarm.time, f"Alarms/{name}/")


def _field(part: Any, name: str) -> object:
    return part and (part[int(name)] if name.isdigit() else getattr(part, name))


def _as_value(value: object) -> Value:
    if isinstance(value, list):  # of sentences
        return " ".join(value)
    assert isinstance(value, Value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
