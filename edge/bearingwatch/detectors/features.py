"""What is measured once in each window, and shared by all detectors."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from bearingwatch.core.currents import Currents
from bearingwatch.core.findings import Assessment, Unassessed
from bearingwatch.core.motor_type import MotorType
from bearingwatch.core.results import ModelOutput
from bearingwatch.core.stream import Block, Signal, StreamInfo
from bearingwatch.detectors.history import UnitHistory
from bearingwatch.detectors.levels.baseline import Baseline
from bearingwatch.detectors.levels.reference import OperatingPoint, Reference
from bearingwatch.detectors.tracks.reference import TrackReference
from bearingwatch.detectors.tracks.track import TrackPoint
from bearingwatch.dsp.angle_grid import Cells
from bearingwatch.dsp.checks import SignalCheck
from bearingwatch.dsp.levels import Moments
from bearingwatch.dsp.shaft import Shaft
from bearingwatch.dsp.spectrum import Spectrum

T = TypeVar("T")


@dataclass(frozen=True)
class AnalysisContext:
    """What the pipeline's caller knows and the signal does not. It may differ from one window to the next."""

    motor_id: str | None = None
    baseline: Baseline | None = None
    models_rest: bool = False  # set by a service that cannot keep up; models that have a say never rest
    history: UnitHistory | None = None  # what was stored of this unit; it is read when the unit changes
    motor_type: MotorType | None = None  # its bearings and pole pairs stand in for the bench's
    test_id: str | None = None  # a new one forgets the evidence so far, even of the same motor

    def track_reference(self, info: StreamInfo, index: int, point: TrackPoint) -> TrackReference | None:
        """From the baseline, with the type's margin. None if that has not learned the point's speed."""
        found = self.baseline.track_reference(info, index, point, self.motor_id) if self.baseline else None
        if found and self.motor_type and self.motor_type.margin_db:
            return replace(found, limits_db=found.limits_db + self.motor_type.margin_db)
        return found


@dataclass(frozen=True)
class WindowFeatures:
    """What all channels of one window have in common. Lists and arrays go by channel."""

    window: Block
    context: AnalysisContext
    checks: list[SignalCheck]
    moments: Moments
    shaft: Shaft
    cells: Cells | None  # the angle grid; None unless the shaft's angle is known
    point: OperatingPoint
    auxiliaries: dict[str, float | None]  # the mean of each
    is_last: bool  # of its stretch of signal, so it may be short
    spans_units: bool  # it begins with samples of the previous unit
    auxiliaries_rms: dict[str, float | None] = field(default_factory=dict)
    currents: Currents | None = None

    @property
    def duration_s(self) -> float:
        return int(self.window.samples.shape[1]) / self.window.info.sample_rate_hz

    def unusable(self, channel: int) -> Unassessed | None:
        """Why this channel cannot be diagnosed in this window."""
        if not self.window.info.channels[channel].has_sensor:
            return Unassessed("undecided", "There is no vibration signal, so no bearing is judged.")
        if reason := (check := self.checks[channel]).unusable:
            return Unassessed("silent" if check.silent else "signal", reason)
        if self.spans_units:
            return Unassessed("unit_changed", "The unit under test has just changed.")
        return Unassessed("stopped", "The shaft is stopped.") if self.shaft.state == "stopped" else None


@dataclass(frozen=True)
class GroupFeatures:
    """Neighbouring channels of one window, as the rows of arrays. An unusable signal is zeros."""

    common: WindowFeatures
    channels: range
    signals: Signal
    spectrum: Spectrum
    _shared: dict[object, Any] = field(default_factory=dict)

    def shared(self, measure: Callable[["GroupFeatures"], T]) -> T:
        """What `measure` gives for the whole group. It runs once, however many detectors ask."""
        if measure not in self._shared:
            self._shared[measure] = measure(self)
        result: T = self._shared[measure]
        return result


@dataclass(frozen=True)
class ChannelFeatures:
    """All that a detector is given of one channel's window."""

    common: WindowFeatures
    group: GroupFeatures
    index: int  # among the stream's channels, for the lists and arrays of `common`
    row: int  # in the arrays of `group`
    reference: Reference | str | None  # the baseline at this speed and load, or why it has none there
    models: Mapping[str, ModelOutput]  # what each network says of this window
    earlier: tuple[Assessment, ...] = ()  # of the detectors that ran before this one

    @property
    def unusable(self) -> Unassessed | None:
        return self.common.unusable(self.index)

    def measured(self, kind: type[T]) -> T | None:
        """What an earlier detector measured in this window."""
        return measurement(self.earlier, kind)


def measurement(assessments: Iterable[Assessment], kind: type[T]) -> T | None:
    """The first of their measurements that has this type."""
    for assessment in assessments:
        for each in assessment.measurements:
            if isinstance(each, kind):
                return each
    return None
