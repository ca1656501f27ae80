"""The contract of a detector: one channel's features in, findings out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import JsonValue

from bearingwatch.core.findings import Assessment
from bearingwatch.core.machine import MachineSettings
from bearingwatch.core.stream import Channel, StreamInfo
from bearingwatch.detectors.features import AnalysisContext, ChannelFeatures

__all__ = ["AnalysisContext", "ChannelFeatures", "Detector", "DetectorFactory", "WatchedChannel"]


@dataclass(frozen=True)
class WatchedChannel:
    """The channel that a detector is made for."""

    info: StreamInfo
    index: int
    history: Mapping[str, JsonValue] = field(default_factory=dict)  # what `Detector.history` last gave
    pole_pairs: int | None = None  # of the motor's type, else of the bench's `[machine]`

    @property
    def channel(self) -> Channel:
        return self.info.channels[self.index]

    def machine(self, configured: MachineSettings) -> MachineSettings:
        """The bench's table, with the pole pairs of the motor that is on it now."""
        return configured.model_copy(update={"pole_pairs": self.pole_pairs or configured.pole_pairs})


class Detector(ABC):
    """Watches one channel of one unit, through one unbroken stretch of signal.

    The pipeline makes a new one after each gap and for each unit, so a detector may keep whatever it likes
    from one window to the next. It uses no I/O, clock or thread, and changes nothing that it is given.
    """

    stage = "detectors"  # what its time is counted under

    def __init__(self, watched: WatchedChannel) -> None:
        self.watched = watched

    @abstractmethod
    def examine(self, features: ChannelFeatures) -> Assessment:
        """Judge the next window. The signal is usable, and the shaft turns or its speed is unknown."""

    def skip(self, features: ChannelFeatures) -> Assessment:
        """Called in place of `examine` when the signal is unusable or the shaft is stopped."""
        return Assessment()

    def history(self) -> Mapping[str, JsonValue]:
        """What the next detector for this channel and unit should start from, under a name of its own."""
        return {}

    @staticmethod
    def compare_channels(assessments: Sequence[Assessment], info: StreamInfo) -> Sequence[Assessment]:
        """Revise one window's assessments, one for each channel, in the light of each other. It is pure."""
        return assessments


DetectorFactory = Callable[[WatchedChannel], Detector]
"""A detector's class, or a `functools.partial` of it that holds its settings."""
