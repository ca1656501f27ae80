"""The level detector: overall and band levels, against the best reference there is and the velocity zones."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from pydantic import JsonValue

from bearingwatch.core.findings import BEARING_ALARM, LEVEL_ALARM, Assessment, Finding
from bearingwatch.core.machine import DiagnosisSettings, MachineSettings
from bearingwatch.core.results import BaselineComparison, Levels
from bearingwatch.core.severity import Severity
from bearingwatch.core.stream import Floats
from bearingwatch.detectors.bearing.diagnosis import BearingDiagnosis
from bearingwatch.detectors.detector import Detector, WatchedChannel
from bearingwatch.detectors.features import ChannelFeatures
from bearingwatch.detectors.history import LEVELS_HEALTHY, LEVELS_SHOWN
from bearingwatch.detectors.level_measurement import group_band_levels_db, measure_levels
from bearingwatch.detectors.levels.allowance import DIFFERENCE_DB, Rise
from bearingwatch.detectors.levels.gross import gross_impacts, gross_level, shows_impacts
from bearingwatch.detectors.levels.history import LevelHistory
from bearingwatch.detectors.levels.reference import LEAST_S, OperatingPoint, Reference, is_long_enough
from bearingwatch.detectors.levels.zones import zone_findings
from bearingwatch.dsp.levels import overall_db
from bearingwatch.dsp.orders import Lines

SILENT_DB = 15.0  # a running machine does not become this much quieter than it was when healthy
AT_REST_G = 0.005  # RMS; a few times an accelerometer's own noise
UNMOUNTED_G = 0.002  # RMS; the noise of a sensor and a card, which any motor at `AUDIBLE_RPM` exceeds
AUDIBLE_RPM = 240.0
RUNNING_DB = -26.0  # re 1 g, so 0.05 g RMS: more than a machine at rest picks up from its neighbours
HYSTERESIS_DB = 1.5  # a slow shaft's impacts move the level by about this much from second to second
ADVICE = "Look for damage, a loose part or a rub. If this is another motor, name it as the unit under test."


@dataclass(frozen=True)
class Signature:
    """What a baseline learns from one channel's window."""

    point: OperatingPoint
    levels_db: Floats
    lines: Lines | None


class LevelDetector(Detector):
    """Publishes a channel's levels, and raises the `level` alarm. It runs after the bearing detector."""

    stage = "levels"

    def __init__(
        self, watched: WatchedChannel, machine: MachineSettings, settings: DiagnosisSettings
    ) -> None:
        super().__init__(watched)
        self._machine, self._settings = machine, settings
        self._speed_is_measured = watched.info.speed_is_measured
        self._history = LevelHistory(watched.history.get(LEVELS_SHOWN), self._speed_is_measured)
        self._last_healthy = LevelHistory(watched.history.get(LEVELS_HEALTHY), self._speed_is_measured)
        self._last: Assessment | None = None
        self._severity: Severity = "ok"  # of the last level against its references

    def history(self) -> Mapping[str, JsonValue]:
        healthy = self._history.established_to_json() or self._last_healthy.to_json()
        return {LEVELS_SHOWN: self._history.to_json(), LEVELS_HEALTHY: healthy}

    def examine(self, features: ChannelFeatures) -> Assessment:
        bearing = features.measured(BearingDiagnosis)
        levels = measure_levels(
            features, self._machine.machine_class, bearing.speed_ratio if bearing else 1.0
        )
        bands_db = features.group.shared(group_band_levels_db)[features.row]
        # One knock fills a short snapshot, so with no baseline only the wear detector judges their levels.
        is_comparable = _is_learned(features) and is_long_enough(features.common.window)
        if features.common.duration_s >= LEAST_S or is_comparable:
            self._last = self._judge(features, levels, bands_db, bearing.new_order if bearing else None)
        judged = self._last or _too_short(features, levels)
        signature = Signature(features.common.point, bands_db, bearing.lines if bearing else None)
        return replace(
            judged,
            published={**judged.published, "levels": levels},
            measurements=() if self._is_unmounted(features, levels) else (signature,),
        )

    def skip(self, features: ChannelFeatures) -> Assessment:
        """A clipped level is a lower bound: it can raise the alarm, and never clear it."""
        common, self._last = features.common, None
        levels = measure_levels(features, self._machine.machine_class, 1.0)
        overloaded = "overload" in common.checks[features.index].problems
        finding = None
        if overloaded and levels.rms_g and not common.spans_units and common.shaft.state != "stopped":
            finding = self._over_limit(
                self._rises(features, 20 * math.log10(levels.rms_g), True), "at least "
            )
            if not (self._knows_healthy_level(features) or isinstance(features.reference, Reference)):
                # Without impacts, and never seen healthy here, it may only be too loud for the range.
                impacts = shows_impacts(
                    common.window.vibration[features.index], self.watched.info.sample_rate_hz
                )
                finding = _graver(finding, gross_level(self._rms_g(levels)), levels) if impacts else None
        return Assessment((finding,) if finding else (), published={"levels": levels})

    def _judge(
        self, features: ChannelFeatures, levels: Levels, bands_db: Floats, new_order: float | None
    ) -> Assessment:
        common, rate_hz, level_db = features.common, self.watched.info.sample_rate_hz, overall_db(bands_db)
        damaged = _is_damaged(features)
        comparison = _compare(features, bands_db, new_order)
        rises = self._rises(features, level_db, damaged, comparison)
        finding = self._over_limit(rises)
        unproven = damaged and not self._knows_healthy_level(features)
        # The part of a window in which the shaft stood would pass for the pauses between impacts.
        if unproven and not (self._speed_is_measured and common.shaft.state == "unknown"):
            reason = gross_impacts(
                features.group.signals[features.row], rate_hz, bands_db, self._rms_g(levels)
            )
            finding = _graver(finding, reason or self._over_last_healthy(level_db, common.point), levels)
        silence = self._silence(features, rises)
        if not silence and self._is_unmounted(features, levels):
            silence = (
                f"It reads {levels.rms_g:.1g} g RMS, which is only a sensor's own noise: {self._silent_cause}"
            )
        if not (finding or silence) and (self._speed_is_measured or (self._rms_g(levels) or 1) > AT_REST_G):
            self._history.learn(level_db, common.point, common.duration_s, damaged)

        findings, cleared = [*zone_findings(levels), *filter(None, [finding])], {}
        if not findings and (levels.velocity_zone or rises) and not unproven:
            cleared[LEVEL_ALARM] = ""
        if comparison and comparison.state == "changed":
            findings.insert(0, Finding(kind="band", alarm=BEARING_ALARM, reason=comparison.reason))
        elif comparison and comparison.state == "matches":
            cleared[BEARING_ALARM] = comparison.reason
        unjudged = silence or (comparison.reason if comparison and comparison.state == "not_learned" else "")
        return Assessment(
            tuple(findings),
            cleared,
            unjudged,
            rejects_signal=bool(silence),
            published={"baseline": comparison},
        )

    def _rises(
        self,
        features: ChannelFeatures,
        level_db: float,
        damaged: bool,
        comparison: BaselineComparison | None = None,
    ) -> list[Rise]:
        """Against the baseline, and against the unit's history unless the baseline fits exactly."""
        point, reference, rises = features.common.point, features.reference, []
        if self._speed_is_measured and not point.rpm and not damaged:
            return []  # with its sensor lost, the shaft may only have sped up
        if isinstance(reference, Reference):
            change_db = comparison.rms_change_db if comparison else level_db - overall_db(reference.mean_db)
            if change_db is not None:
                rises.append(Rise(change_db, reference.allowance_db, "the baseline"))
                if not reference.allowance_db:
                    return rises
        if rise := self._history.rise(level_db, point):
            explained = not (self._speed_is_measured or damaged or self._is_jump(rise, point))
            rises.append(replace(rise, rise_db=min(rise.rise_db, 0.0)) if explained else rise)
        return rises

    def _is_jump(self, rise: Rise, point: OperatingPoint) -> bool:
        """With no speed sensor a rise may be a start, unless the machine plainly ran at a set speed."""
        shown = self._history.established(point) if point.rpm and self.watched.channel.units_known else None
        return bool(shown and shown.level_db >= RUNNING_DB and rise.excess_db >= self._settings.danger_db)

    def _knows_healthy_level(self, features: ChannelFeatures) -> bool:
        return _is_learned(features) or self._history.established(features.common.point) is not None

    def _silence(self, features: ChannelFeatures, rises: list[Rise]) -> str | None:
        """A sentence, if the level is far under what is known to be healthy at this speed."""
        if not (rises and self._knows_healthy_level(features)):
            return None
        rise = rises[0] if _is_learned(features) else rises[-1]
        if rise.rise_db + rise.allowance_db > -SILENT_DB:
            return None
        return f"It is {-rise.rise_db:.0f} dB under {rise.against}: {self._silent_cause}"

    @property
    def _silent_cause(self) -> str:
        stopped = "" if self._speed_is_measured else "the shaft is stopped, or "
        return f"{stopped}the sensor is off. Check the sensor's mounting."

    def _is_unmounted(self, features: ChannelFeatures, levels: Levels) -> bool:
        """This needs no reference, so it holds for a sensor that was never put on the motor."""
        rms_g, rpm = self._rms_g(levels), features.common.point.rpm
        return bool(
            rms_g and rpm and rms_g < UNMOUNTED_G and rpm >= AUDIBLE_RPM and not _is_damaged(features)
        )

    def _over_last_healthy(self, level_db: float, point: OperatingPoint) -> str | None:
        """A sentence, if damage is past the danger limit even for another motor: no swap disarms it."""
        rise = self._last_healthy.rise(level_db, point)
        if rise and rise.rise_db - math.hypot(rise.allowance_db, DIFFERENCE_DB) >= self._settings.danger_db:
            return f"The overall level is {rise.rise_db:.0f} dB over the last healthy one on this bench."
        return None

    def _over_limit(self, rises: list[Rise], at_least: str = "") -> Finding | None:
        rise = max(rises, key=lambda each: each.excess_db, default=None)
        was, self._severity = self._severity, "ok"
        if rise and rise.excess_db >= self._settings.danger_db - HYSTERESIS_DB * (was == "danger"):
            self._severity = "danger"
        elif rise and rise.excess_db >= self._settings.warning_db - HYSTERESIS_DB * (was != "ok"):
            self._severity = "warning"
        else:
            return None
        allowed = f", of which {rise.allowance_db:.0f} dB are allowed for" if rise.allowance_db else ""
        return Finding(
            kind="level",
            alarm=LEVEL_ALARM,
            severity=self._severity,
            reason=f"The overall level is {at_least}{rise.rise_db:.1f} dB over {rise.against}{allowed}.",
            advice=ADVICE,
            rise_db=round(rise.rise_db, 1),
        )

    def _rms_g(self, levels: Levels) -> float | None:
        return levels.rms_g if self.watched.channel.units_known else None


def _is_damaged(features: ChannelFeatures) -> bool:
    return any(finding.alarm == BEARING_ALARM for each in features.earlier for finding in each.findings)


def _is_learned(features: ChannelFeatures) -> bool:
    """Whether a baseline covers this speed and load."""
    return isinstance(features.reference, Reference) and not features.reference.not_learned


def _compare(
    features: ChannelFeatures, bands_db: Floats, new_order: float | None
) -> BaselineComparison | None:
    if features.reference is None:
        return None
    if isinstance(features.reference, str):
        return BaselineComparison(state="not_learned", reason=features.reference)
    comparison = features.reference.compare(
        bands_db, features.common.window.info.sample_rate_hz, features.common.duration_s
    )
    if comparison.state == "matches" and new_order:
        comparison.state = "changed"
        comparison.reason = f"The envelope has a line at order {new_order:.2f} that the baseline lacks."
    return comparison


def _too_short(features: ChannelFeatures, levels: Levels) -> Assessment:
    findings = tuple(zone_findings(levels))
    cleared = {LEVEL_ALARM: ""} if levels.velocity_zone and not findings else {}
    if features.reference is None:
        return Assessment(findings, cleared)
    comparison = BaselineComparison(
        state="not_learned", reason="It is too short to compare with the baseline."
    )
    return Assessment(findings, cleared, comparison.reason, published={"baseline": comparison})


def _graver(finding: Finding | None, gross_reason: str | None, levels: Levels) -> Finding | None:
    """The finding against a reference, unless the signal alone shows worse."""
    if not gross_reason or (finding and finding.severity == "danger"):
        return finding
    advice = "Stop the machine, and inspect the bearing."
    return Finding(
        kind="level",
        alarm=LEVEL_ALARM,
        severity="danger",
        reason=gross_reason,
        advice=advice,
        rms_g=levels.rms_g,
    )
