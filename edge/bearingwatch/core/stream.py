"""What a source yields: blocks of samples, and the gaps between them."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bearingwatch.core.bearings import FaultOrders
from bearingwatch.core.limits import Limits
from bearingwatch.core.results import SignalProblem, SourceKind

Signal = NDArray[np.float32]
Floats = NDArray[np.float64]

SpeedSensor = Literal["none", "nominal", "readings", "pulses", "current"]


@dataclass(frozen=True)
class Channel:
    """One accelerometer. Its samples are in g when `units_known`."""

    name: str
    orders: FaultOrders | None = None
    units_known: bool = True
    full_scale_g: float | None = None
    bandwidth_hz: float | None = None  # None: all that the sample rate allows
    converter_range_g: float | None = None  # the card's own range, which sets its noise; None: `full_scale_g`
    speed_ratio: float = 1.0  # the speed of this bearing's shaft over that of the measured one
    other_bearings: tuple[FaultOrders, ...] = ()  # further ones on that shaft, which the sensor hears too
    rms_limits_g: Limits | None = None
    velocity_limits_mm_s: Limits | None = None
    has_sensor: bool = True  # else its row is NaN: it carries the result of a recording of currents alone

    @property
    def bearings(self) -> tuple[FaultOrders, ...]:
        """All that it hears, in the order in which `Fault.bearing` counts them."""
        return (self.orders, *self.other_bearings) if self.orders else self.other_bearings


@dataclass(frozen=True)
class Auxiliary:
    """A scaled slow signal, such as torque or current."""

    name: str
    unit: str = ""
    is_load: bool = False
    phase: Literal["a", "b", "c"] | None = None  # of a motor's phase current, in amperes at the full rate
    limits: Limits | None = None  # of its RMS


@dataclass(frozen=True)
class StreamInfo:
    """How to read a block. Its rows are the channels, then the auxiliaries, then the tach if there is one."""

    source: SourceKind
    sample_rate_hz: float
    channels: tuple[Channel, ...]
    auxiliaries: tuple[Auxiliary, ...] = ()
    # "nominal": `nominal_rpm`, which may be 2% off. "readings": `Block.readings`. "pulses": the last row.
    # "current": the auxiliaries that are phase currents.
    speed_sensor: SpeedSensor = "none"
    nominal_rpm: float | None = None
    pulses_per_rev: int = 1

    @property
    def speed_is_measured(self) -> bool:
        return self.speed_sensor not in ("none", "nominal")

    @property
    def rows(self) -> int:
        return len(self.channels) + len(self.auxiliaries) + (self.speed_sensor == "pulses")


@dataclass(frozen=True)
class SpeedReading:
    """What a counter or a serial tachometer said at one sample. `rpm` is None while its link is down."""

    sample: int
    rpm: float | None


@dataclass(frozen=True)
class Block:
    """Consecutive samples. A source may reuse the array once it is asked for its next item."""

    info: StreamInfo
    start: int  # index of the first sample; it only grows, and lost samples count
    samples: Signal  # (info.rows, n)
    time: float  # Unix time of the first sample; it only labels results
    readings: tuple[SpeedReading, ...] = ()
    card_flags: frozenset[tuple[int, SignalProblem]] = field(default_factory=frozenset)  # by channel index

    @property
    def stop(self) -> int:
        return self.start + int(self.samples.shape[1])

    @property
    def vibration(self) -> Signal:
        return self.samples[: len(self.info.channels)]


@dataclass(frozen=True)
class Gap:
    """A break in the signal. No window spans one."""

    reason: str
    lost: int = 0  # samples of each channel; a join between files loses none
    fault: bool = False  # the source is failing, until its next block
