"""A channel's own absolute limits for acceleration and velocity."""

from bearingwatch.core.findings import LEVEL_ALARM, Assessment, Finding
from bearingwatch.core.results import Levels
from bearingwatch.detectors.detector import Detector, WatchedChannel
from bearingwatch.detectors.features import ChannelFeatures
from bearingwatch.dsp.levels import LEAST_VELOCITY_S

NO_UNITS = "Its limits cannot be checked, because its units are unknown: give its units or its sensitivity."
TOO_SHORT = f"Its velocity limit cannot be checked in under {LEAST_VELOCITY_S:g} s of signal."


class LimitDetector(Detector):
    """Raises the `level` alarm. It runs after the level detector, which measures, and clears that alarm."""

    stage = "levels"

    def __init__(self, watched: WatchedChannel) -> None:
        super().__init__(watched)
        self._velocity_mm_s: float | None = None

    def examine(self, features: ChannelFeatures) -> Assessment:
        channel = self.watched.channel
        if not (channel.rms_limits_g or channel.velocity_limits_mm_s):
            return Assessment()
        if not channel.units_known:
            return Assessment.cannot_check(LEVEL_ALARM, NO_UNITS)
        published = (each.published.get("levels") for each in features.earlier)
        levels = next((each for each in published if isinstance(each, Levels)), Levels())
        # The short end of a signal has no velocity of its own, and goes with the second before it.
        if features.common.duration_s >= LEAST_VELOCITY_S:
            self._velocity_mm_s = levels.velocity_rms_mm_s
        findings = []
        for quantity, unit, field, value, limits in (
            ("acceleration", "g", "rms_g", levels.rms_g, channel.rms_limits_g),
            ("velocity", "mm/s", "velocity_mm_s", self._velocity_mm_s, channel.velocity_limits_mm_s),
        ):
            if limits and (reached := limits.reached(value)):
                severity, limit = reached
                reason = (
                    f"The RMS {quantity} is {value:.3g} {unit}, and its {severity} limit is {limit:g} {unit}."
                )
                said = {"kind": "level", "alarm": LEVEL_ALARM, "severity": severity, "reason": reason}
                findings.append(Finding.model_validate(said | {field: value}))
        is_short = channel.velocity_limits_mm_s and self._velocity_mm_s is None and not features.unusable
        return Assessment(tuple(findings), unchecked={LEVEL_ALARM: TOO_SHORT} if is_short else {})

    def skip(self, features: ChannelFeatures) -> Assessment:
        """A clipped level is a lower bound, so it can still be too high."""
        common = features.common
        is_overloaded = "overload" in common.checks[features.index].problems and not common.spans_units
        return self.examine(features) if is_overloaded else Assessment()
