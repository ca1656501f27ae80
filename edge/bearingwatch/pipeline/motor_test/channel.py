"""One channel through a test: what it gathers from each window, and the causes that it finds in the end."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bearingwatch.core.conditions import in_words
from bearingwatch.core.motor_test import Cause, InvalidKind
from bearingwatch.core.motor_type import Limit, MotorType
from bearingwatch.core.results import Result, RunResult
from bearingwatch.core.severity import ALARMING
from bearingwatch.core.stream import Channel
from bearingwatch.core.sustained import SUSTAINED_S
from bearingwatch.detectors.order_tracker import OrderTracks
from bearingwatch.detectors.tracks.columns import order_column
from bearingwatch.detectors.tracks.reference import TrackReference
from bearingwatch.detectors.tracks.track import TrackAverager, TrackPoint
from bearingwatch.pipeline.motor_test.track_limits import TrackComparison, order_limit_db, with_unit

# A field of `Limit`, the same of `Levels`, its name and its unit.
OVERALL_LEVELS = (
    ("rms_g", "rms_g", "acceleration", "g"),
    ("velocity_mm_s", "velocity_rms_mm_s", "velocity", "mm/s"),
    ("kurtosis", "kurtosis", "kurtosis", "kurtosis"),
)
LOUDER = 10.0  # as a motor coasts down its channels fall silent in turn, but never this far apart
ALARM_EXCESS_DB = 6.0  # what a window in alarm counts as, when the one that shows a failure best is chosen


def invalid(kind: InvalidKind, reason: str, channel: str | None = None, subject: str | None = None) -> Cause:
    sentence = f"{channel}: {reason}" if channel else reason
    return Cause(
        verdict="invalid", kind=kind, subject=subject or in_words(kind), reason=sentence, channel=channel
    )


class ChannelTest:
    """Its memory does not grow with the test's length."""

    def __init__(
        self,
        channel: Channel,
        motor_type: MotorType,
        reference: Callable[[TrackPoint], TrackReference | None],
    ) -> None:
        self.channel, self._reference = channel, reference
        self._limits = [each for each in motor_type.limits if each.channel in (None, channel.name)]
        self._averager, self._silent_s = TrackAverager(), 0.0
        self._highest: dict[tuple[Limit, str], Cause] = {}  # of each overall level that has a limit
        self._unchecked: Cause | None = None  # the first limit of the bench's that could not be checked
        self.sensor_failure: Cause | None = None
        if not channel.has_sensor:
            self.sensor_failure = invalid("sensor", "There is no vibration signal, so no bearing is judged.")

    def add(self, result: Result, tracks: OrderTracks | None, at_s: float, loudest_g: float) -> float:
        """How far this window is over its limits, in dB. `loudest_g` is of the channels that hear it run."""
        self._check_sensor(result, at_s, loudest_g)
        if result.unchecked and result.speed_state != "stopped" and not self._unchecked:
            self._unchecked = invalid("coverage", " ".join(result.unchecked.values()), result.channel)
        excess_db = [ALARM_EXCESS_DB if result.severity in ALARMING else -np.inf, *self._overall_db(result)]
        for point, reference in zip(tracks.points, tracks.references, strict=True) if tracks else ():
            self._averager.add(point)
            if reference and reference.is_baseline:
                excess_db.append(np.fmax.reduce(point.levels_db - reference.limits_db))
            excess_db += [
                point.levels_db[order_column(each.order)] - order_limit_db(each, np.array([point.rpm]))[0]
                for each in self._limits
                if each.order
            ]
        return float(np.nanmax(excess_db))

    def comparison(self) -> TrackComparison | None:
        track = self._averager.track()
        return TrackComparison(track, self._reference, self._limits) if track else None

    def causes(self, result: RunResult, comparison: TrackComparison | None) -> Iterator[Cause]:
        name = self.channel.name
        tracked = list(comparison.causes(name, self.channel.units_known)) if comparison else []
        # The tracks say more exactly than the overall level and its bands where a motor is too loud.
        yield from (
            each for each in _diagnosed(result) if not (tracked and each.subject in ("level", "band"))
        )
        # A damaged bearing raises hundreds of orders, and one of them says enough.
        yield from (
            each for n, each in enumerate(tracked) if not (result.faults and n and each.kind != "limit")
        )
        yield from (each for each in self._highest.values() if (each.value or 0) > (each.limit or 0))

        if self.sensor_failure:
            yield self.sensor_failure
        elif comparison and comparison.silent_s() >= SUSTAINED_S:
            yield invalid("sensor", "It is far quieter than a good motor: check the sensor's mounting.", name)
        elif self._unchecked:
            yield self._unchecked
        elif result.condition == "not_assessed" and result.speed_state != "stopped":
            yield invalid("coverage", result.reason, name)
        if not self.channel.units_known and any(each.rms_g or each.velocity_mm_s for each in self._limits):
            yield invalid("setup", "Its units are not known, so the type's limits cannot be checked.", name)
        elif not self.sensor_failure:
            for limit in self._unmeasured(comparison):
                where = " from {:.0f} to {:.0f} rpm".format(*limit.rpm_range) if limit.rpm_range else ""
                what = f"order {limit.order:g}" if limit.order else "the overall level"
                yield invalid(
                    "coverage",
                    f"The type limits {what}{where}, and that was not measured for most of the time.",
                    name,
                )

    def _unmeasured(self, comparison: TrackComparison | None) -> Sequence[Limit]:
        measured = {limit for limit, _ in self._highest}
        on_orders = comparison.unmeasured if comparison else [each for each in self._limits if each.order]
        return [*on_orders, *(each for each in self._limits if not each.order and each not in measured)]

    def _check_sensor(self, result: Result, at_s: float, loudest_g: float) -> None:
        """At rest a sound sensor may give a flat line, or nothing but the converter's noise."""
        problems = set(result.signal_problems) - {"clipping"}
        if result.speed_state == "stopped":
            problems -= {"flat"}
        is_turning = result.speed_quality is not None or loudest_g > LOUDER * (result.levels.rms_g or 0)
        if result.unassessed_cause == "silent" and is_turning:
            self._silent_s += result.duration_s
        if not self.sensor_failure and result.currents and result.currents.problem:
            self.sensor_failure = invalid("sensor", result.currents.problem)
        if not self.sensor_failure and (problems or self._silent_s >= SUSTAINED_S):
            reason = f"The signal was unusable {at_s:.0f} s into the test. {result.reason}"
            self.sensor_failure = invalid("sensor", reason, result.channel)

    def _overall_db(self, result: Result) -> Iterator[float]:
        if result.speed_state == "stopped":
            return
        for limit in (each for each in self._limits if not each.order and each.holds_at(result.rpm)):
            for key, field, name, unit in OVERALL_LEVELS:
                most, value = getattr(limit, key), getattr(result.levels, field)
                if not (most and value and (result.units_known or key == "kurtosis")):
                    continue
                yield 20 * float(np.log10(value / most))
                if (limit, key) not in self._highest or value > (self._highest[limit, key].value or 0):
                    self._highest[limit, key] = Cause(
                        verdict="fail",
                        kind="limit",
                        subject=f"overall {name}",
                        reason=f"{result.channel}: the overall {name} is {with_unit(value, unit)}"
                        f"{_at(result)} (limit {with_unit(most, unit)}). The type sets that limit.",
                        channel=result.channel,
                        rpm=result.rpm,
                        value=value,
                        limit=most,
                        unit=unit,
                    )


def _diagnosed(result: RunResult) -> Iterator[Cause]:
    """What would have raised an alarm."""
    if result.severity not in ALARMING:
        return
    where = {"verdict": "fail", "channel": result.channel, "rpm": result.rpm}
    for fault in result.faults:
        heard = f", heard from {fault.heard_from}" if fault.heard_from else ""
        order = f"order {fault.order:.2f}, " if fault.order else ""
        reason = (
            f"{result.channel}: a damaged {in_words(fault.condition)}{heard}{_at(result)} "
            f"({order}score {fault.score:.1f}, limit 1)."
        )
        figures = {"order": fault.order, "value": fault.score, "limit": 1, "unit": "score"}
        yield Cause.model_validate(
            where | figures | {"kind": "bearing", "subject": in_words(fault.condition), "reason": reason}
        )
    for finding in result.findings:
        reason = f"{result.channel}{_at(result)}: {finding.reason}"
        figures = {
            "order": finding.order,
            "value": finding.rise_db,
            "unit": "dB" if finding.rise_db else None,
        }
        yield Cause.model_validate(
            where | figures | {"kind": "finding", "subject": in_words(finding.kind), "reason": reason}
        )


def _at(result: Result) -> str:
    return f" at {result.rpm:.0f} rpm" if result.rpm else ""
