"""Learns a baseline from the pipeline's analyses, live or from files."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from bearingwatch.core.errors import UserError
from bearingwatch.core.results import Result, SourceKind
from bearingwatch.core.sustained import SUSTAINED_S, Sustained
from bearingwatch.detectors.levels.baseline import Baseline
from bearingwatch.detectors.levels.reference import (
    LEAST_SNAPSHOT_S,
    TONE_MARGIN_DB,
    OperatingPoint,
    is_long_enough,
)
from bearingwatch.detectors.order_tracker import OrderTracks
from bearingwatch.detectors.tracks.cells import cell_of
from bearingwatch.detectors.tracks.learned import LearnedTrack
from bearingwatch.detectors.tracks.track import Track, TrackAverager
from bearingwatch.pipeline.analysis import Analysis
from bearingwatch.pipeline.class_sums import ClassSums
from bearingwatch.pipeline.coverage import LEAST_ASSESSED_SHARE
from bearingwatch.pipeline.summary import state_of

SPEED_CLASS = 1.03  # ratio from one class to the next
LOAD_CLASS = 1.1
OCCASION_S = 600
DEEP = 0.3  # depth of modulation that rolling contact does not reach; a baseline may mute only what is less


@dataclass
class _RunningTime:
    """Seconds of one channel that were fit to learn from, and that were not. A stopped shaft is neither."""

    usable_s: float = 0.0
    unusable_s: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # by state
    reasons: dict[str, str] = field(default_factory=dict)  # the latest of each state

    def add(self, result: Result, is_usable: bool) -> None:
        if is_usable:
            self.usable_s += result.duration_s
        elif result.speed_state != "stopped":
            state = state_of(result)
            self.unusable_s[state] += result.duration_s
            self.reasons[state] = result.reason

    def absorb(self, other: "_RunningTime") -> None:
        self.usable_s += other.usable_s
        self.reasons |= other.reasons
        for state, duration_s in other.unusable_s.items():
            self.unusable_s[state] += duration_s

    @property
    def share(self) -> float:
        unusable_s = sum(self.unusable_s.values())
        return self.usable_s / (self.usable_s + unusable_s) if unusable_s else 1.0

    @property
    def main_reason(self) -> str:
        return self.reasons[max(self.unusable_s, key=lambda state: self.unusable_s[state])]


class BaselineLearner:
    """Given an existing baseline, it adds only the speeds and loads that are missing from it."""

    def __init__(self, existing: Baseline | None = None) -> None:
        self._existing = existing
        self._classes = defaultdict[str, dict[tuple[object, ...], ClassSums]](dict)
        self._tracks = defaultdict[str, TrackAverager](TrackAverager)
        self._absorbed = defaultdict[str, list[Track]](list)  # one for each of the other learners
        self._faults = defaultdict[str, Counter[str]](Counter)
        self._skipped: dict[str, str] = {}
        self._times = defaultdict[str, _RunningTime](_RunningTime)
        self._alarms = defaultdict[str, Sustained](Sustained)
        self._alarm_reasons: dict[str, str] = {}  # the latest of each channel
        self.refusal: str | None = None  # set once the machine has been in alarm; nothing is learned then
        self._recordings = 0
        self._names: dict[str, None] = {}  # of the channels, in their order
        self._source: SourceKind = "file"
        self.motor_id: str | None = None

    def add(self, analysis: Analysis) -> None:
        if self._names and not analysis.results[0].duration_s:
            return  # it repeats the last window, with the models' last frames
        rate_hz = analysis.window.info.sample_rate_hz
        self._recordings += analysis.window.start == 0
        occasion = (self._recordings, int(analysis.window.start / rate_hz / OCCASION_S))
        for index, (result, signature) in enumerate(zip(analysis.results, analysis.signatures, strict=True)):
            name = result.channel
            self._names[name] = None
            self._source, self.motor_id = result.source, result.motor_id
            if self._is_in_alarm(result) or signature is None:
                self._times[name].add(result, is_usable=False)
                self._skipped[name] = result.reason
                continue
            self._times[name].add(result, is_usable=True)
            for each in tracks.points if (tracks := analysis.measured(index, OrderTracks)) else ():
                if not self._has_track(name, each.rpm):
                    self._tracks[name].add(each)
            if not is_long_enough(analysis.window):
                self._skipped.setdefault(name, f"At least {LEAST_SNAPSHOT_S} s of signal are needed.")
            elif not signature.point.steady:
                self._skipped[name] = "The speed was changing or in doubt."
            elif self._is_known(name, signature.point):
                self._skipped[name] = "This speed and load are already in the baseline."
            else:
                point = signature.point
                key = (rate_hz, _class_of(point.rpm, SPEED_CLASS), _class_of(point.load, LOAD_CLASS))
                if key not in self._classes[name]:
                    self._classes[name][key] = ClassSums(signature, rate_hz)
                self._classes[name][key].add(signature, occasion)
                if result.envelope.condition not in ("no_fault_found", "not_assessed"):
                    self._faults[name][result.envelope.condition] += 1

    def absorb(self, other: "BaselineLearner", is_same_motor: bool) -> None:
        """Take in what another has learned. Its tracks stay apart, so that their spread is learned too."""
        self._names |= other._names
        self._skipped |= other._skipped
        self._alarm_reasons |= other._alarm_reasons
        self._source, self.motor_id = other._source, other.motor_id
        for name, track in other.tracks.items():
            self._absorbed[name].append(track)
        for name, time in other._times.items():
            self._times[name].absorb(time)
        for name, faults in other._faults.items():
            self._faults[name] += faults
        for name, classes in other._classes.items():
            for key, each in classes.items():
                if (own := self._classes[name].setdefault(key, each)) is not each:
                    own.absorb(each, is_same_motor)

    @property
    def tracks(self) -> dict[str, Track]:
        """Of the analyses that it was given, by channel."""
        return {name: track for name, each in self._tracks.items() if (track := each.track())}

    def flaw(self) -> str | None:
        """A sentence, if this is no motor to learn a type from, though it is not in alarm."""
        for name, faults in self._faults.items():
            for fault, count in faults.most_common(1):
                if count >= SUSTAINED_S:
                    return f"{name} looks faulty ({fault} in {count} windows)."
        return None

    @property
    def warnings(self) -> list[str]:
        """Why what has been learned may not be healthy, or not be complete."""
        warnings = [
            f"{name} already looks faulty ({fault} in {count} of {self._windows(name)} windows); "
            "with this baseline it raises nothing until it grows"
            for name, faults in self._faults.items()
            for fault, count in faults.most_common(1)
        ]
        warnings += [
            f"{name} rose by {rise_db:.1f} dB while it was learned; it is warming up, or a fault is growing"
            for name, classes in self._classes.items()
            if (rise_db := max(each.rise_db() for each in classes.values())) > TONE_MARGIN_DB
        ]
        learned, skipped = set(self._learned()), self._skipped.items()
        warnings += [
            f"{name} was usable for only {time.share:.0%} of its running time. {time.main_reason}"
            for name, time in self._times.items()
            if name in learned and time.share < LEAST_ASSESSED_SHARE
        ]
        return warnings + [f"{name} was not learned. {why}" for name, why in skipped if name not in learned]

    def finish(self) -> Baseline:
        names = self._learned()
        # A recording may be too short for anything to be sustained.
        unlearned = (_refusal(name, why) for name, why in self._alarm_reasons.items() if name not in names)
        if refusal := self.refusal or next(unlearned, None):
            raise UserError(refusal)
        if not names:
            raise UserError(
                f"nothing could be learned. {next(iter(self._skipped.values()), 'No signal came.')}"
            )
        older = self._existing or Baseline(source=self._source, channels={})
        channels, tracks, own = dict(older.channels), dict(older.tracks), self.tracks
        for name in names:
            classes = self._classes.get(name, {}).values()
            channels[name] = [*channels.get(name, ()), *(each.finish() for each in classes)]
            if samples := [*self._absorbed.get(name, ()), *([own[name]] if name in own else ())]:
                learned = LearnedTrack.of(samples)
                tracks[name] = tracks[name].extended(learned) if name in tracks else learned
        return Baseline(
            source=self._source,
            motor_id=self.motor_id,
            motors=older.motors,
            steps=older.steps,
            channels=channels,
            tracks=tracks,
        )

    def _learned(self) -> list[str]:
        learned = {*self._classes, *self._tracks, *self._absorbed}
        return [name for name in self._names if name in learned]

    def _has_track(self, channel: str, rpm: float) -> bool:
        track = self._existing.tracks.get(channel) if self._existing else None
        return track is not None and cell_of(rpm) in track.cells

    def _is_in_alarm(self, result: Result) -> bool:
        """A level at danger, or deep impacts. A change of band alone may be why a new baseline is wanted."""
        if result.condition == "not_assessed":
            return False
        depths = [each.depth for each in result.faults]
        depths += [each.depth for each in result.findings if each.kind == "impacts"]
        in_alarm = result.severity == "danger" or any(each is None or each >= DEEP for each in depths)
        if in_alarm:
            self._alarm_reasons[result.channel] = result.reason
        if self._alarms[result.channel].update(in_alarm, result.duration_s):
            self.refusal = self.refusal or _refusal(result.channel, result.reason)
        return in_alarm

    def _is_known(self, channel: str, point: OperatingPoint) -> bool:
        return self._existing is not None and self._existing.has_learned(channel, point)

    def _windows(self, channel: str) -> int:
        return sum(each.windows for each in self._classes[channel].values())


def _refusal(channel: str, reason: str) -> str:
    return f"{channel} is in alarm, and a baseline must be learned from a healthy machine. {reason}"


def _class_of(value: float | None, ratio: float) -> tuple[bool, int] | float | None:
    return value and (value > 0, round(math.log(abs(value), ratio)))
