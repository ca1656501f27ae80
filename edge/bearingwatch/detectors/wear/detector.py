"""The wear detector: growth over the unit's own best level, which raises the bearing's alarm."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from pydantic import JsonValue, TypeAdapter

from bearingwatch.core.findings import BEARING_ALARM, Assessment, Finding, PartFinding
from bearingwatch.core.wear import wear_in_words
from bearingwatch.detectors.detector import AnalysisContext, ChannelFeatures, Detector, WatchedChannel
from bearingwatch.detectors.level_detector import AT_REST_G, SILENT_DB, Signature
from bearingwatch.detectors.wear.life import SNAPSHOTS, WINDOWS, Life, Look
from bearingwatch.detectors.wear.reference import ClassReference, Level

HISTORY_NAME = "wear"
UNKNOWN_LOAD_DB = 4.0  # what going from no load to full load may add, when nothing measures it
FAST_RAMP = 1.15  # a window's top speed over its mean; beyond it, the mean does not tell the level
START_LOOKS = 20  # a jump among a series' first snapshots is the machine starting
ADVICE = {
    "growing": "Plan to inspect the bearing. Check its lubrication, and that the load is as it was.",
    "severe": "Stop the machine, and inspect the bearing.",
}


@dataclass(frozen=True)
class SnapshotContext(AnalysisContext):
    """The signal is one of a series of snapshots, with the machine running unseen between them."""

    at_s: float | None = None  # since the first of them; None if that is not known


class WearDetector(Detector):
    """Publishes `wear`. It runs after the bearing and level detectors, and reads their band levels."""

    stage = "levels"

    def __init__(self, watched: WatchedChannel) -> None:
        super().__init__(watched)
        stored = watched.history.get(HISTORY_NAME)
        self._life = _stored().validate_python(stored) if stored else None
        self._speed_is_measured = watched.info.speed_is_measured
        self._has_seen_snapshot = False
        self._was_interrupted = self._life is not None  # by a gap, a restart or a stop

    def history(self) -> Mapping[str, JsonValue]:
        return {HISTORY_NAME: _stored().dump_python(self._life, mode="json")} if self._life else {}

    def examine(self, features: ChannelFeatures) -> Assessment:
        context, signature = features.common.context, features.measured(Signature)
        if not (signature and (level := Level.of(signature.levels_db))) or self._is_at_rest(features):
            return self._not_running(context)
        life = self._life = self._life or Life()
        if isinstance(context, SnapshotContext):
            if not self._has_seen_snapshot:
                self._see_snapshot(life, features, signature, level, context.at_s)
        else:
            self._see_window(life, features, signature, level)
            return _assessment(life, stale=self._is_speed_lost(signature))
        return _assessment(life)

    def skip(self, features: ChannelFeatures) -> Assessment:
        """The bearing wears on while its sensor is out of order. An overload does not end its alarm."""
        common, life = features.common, self._life
        if not life or common.spans_units or common.shaft.state == "stopped":
            return self._not_running(common.context)
        if self._speed_is_measured and common.point.rpm and not isinstance(common.context, SnapshotContext):
            life.run(common.duration_s, common.point.rpm)
        is_overloaded = "overload" in common.checks[features.index].problems
        findings = _assessment(life).findings if is_overloaded else ()
        return Assessment(findings, published={"wear": life.wear(stale=True)})

    def _see_window(self, life: Life, features: ChannelFeatures, signature: Signature, level: Level) -> None:
        point = signature.point
        if self._was_interrupted:
            life.interrupt()
            self._was_interrupted = False
        life.run(features.common.duration_s, point.rpm)
        is_ramp = point.rpm and point.fastest_rpm and point.fastest_rpm > FAST_RAMP * point.rpm
        if self._is_speed_lost(signature) or is_ramp or features.common.is_last:
            return
        reference = life.references.at(point, len(signature.levels_db))
        damaged = bool(_bearing_damage(features))
        if self._speed_is_measured:
            reference.learn(level, _grown_db(life, damaged))
        elif not damaged or not reference.best:
            reference.keep_highest(level)  # a rise with no sign of damage may be a higher speed
        if reference.best:
            allowance_db = 0.0 if damaged or point.load is not None else UNKNOWN_LOAD_DB
            rise_db, time = level.rise_db(reference.best), features.common.window.time
            life.add(Look(rise_db, damaged, _shows_spall(features), allowance_db, time), WINDOWS)

    def _see_snapshot(
        self, life: Life, features: ChannelFeatures, signature: Signature, level: Level, at_s: float | None
    ) -> None:
        """Whoever takes snapshots takes them under like conditions, so any rise counts."""
        reference = life.references.at(signature.point, len(signature.levels_db))
        if reference.best and level.overall_db < reference.best.overall_db - SILENT_DB:
            life.snapshot_s = at_s
            return
        self._has_seen_snapshot, damaged = True, bool(_bearing_damage(features))
        if at_s is None:
            life.hours = None
        else:
            life.run(at_s - (at_s if life.snapshot_s is None else life.snapshot_s), signature.point.rpm)
        life.snapshot_s = at_s
        if not (self._speed_is_measured or damaged) and _has_started(reference, level):
            reference.forget()
        reference.learn(level, _grown_db(life, damaged))
        if reference.best:
            life.add(Look(level.rise_db(reference.best), damaged, _shows_spall(features)), SNAPSHOTS)

    def _is_speed_lost(self, signature: Signature) -> bool:
        return self._speed_is_measured and not signature.point.rpm

    def _is_at_rest(self, features: ChannelFeatures) -> bool:
        """Or the sensor has come off. With no speed sensor, only the level shows a stop."""
        if any(each.rejects_signal for each in features.earlier):
            return True
        is_quiet = (
            self.watched.channel.units_known and features.common.moments.rms[features.index] < AT_REST_G
        )
        return bool(is_quiet) and not self._speed_is_measured

    def _not_running(self, context: AnalysisContext) -> Assessment:
        self._was_interrupted = self._life is not None
        if self._life and isinstance(context, SnapshotContext):
            self._life.snapshot_s = context.at_s
        return Assessment(published={"wear": self._life.wear()} if self._life else {})


@cache
def _stored() -> TypeAdapter[Life]:
    return TypeAdapter(Life)


def _assessment(life: Life, stale: bool = False) -> Assessment:
    wear = life.wear(stale)
    if wear.stage == "steady" or life.is_in_doubt:
        return Assessment(published={"wear": wear})
    finding = Finding(
        kind="wear",
        alarm=BEARING_ALARM,
        severity="danger" if wear.stage == "severe" else "warning",
        reason=wear_in_words(wear),
        advice=ADVICE[wear.stage],
        rise_db=round(wear.growth_db, 1),
    )
    return Assessment((finding,), published={"wear": wear})


def _bearing_damage(features: ChannelFeatures) -> list[Finding | PartFinding]:
    """What was found in the signal itself, and not by its level."""
    findings = (finding for each in features.earlier for finding in each.findings)
    return [each for each in findings if isinstance(each, PartFinding) or each.kind == "impacts"]


def _shows_spall(features: ChannelFeatures) -> bool:
    return any(isinstance(each, PartFinding) or each.rate_hz for each in _bearing_damage(features))


def _grown_db(life: Life, damaged: bool) -> float:
    """Not a healthy unit's scatter, which would add up from one new class to the next."""
    return life.growth_db if damaged or (life.stage != "steady" and not life.is_in_doubt) else 0.0


def _has_started(reference: ClassReference, level: Level) -> bool:
    if not reference.settled or reference.looks > START_LOOKS:
        return False
    return level.overall_db > reference.settled.overall_db + SILENT_DB
