"""Demodulates one window of a group of channels, onto the angle grid if there is one."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from bearingwatch.core.results import SpeedState
from bearingwatch.core.stream import Channel, Signal, StreamInfo
from bearingwatch.detectors.features import GroupFeatures
from bearingwatch.dsp.angle_grid import Cells, cells_per_revolution
from bearingwatch.dsp.envelope import BandBank, low_waveform
from bearingwatch.dsp.impulsiveness import impulsiveness

# With no speed the grid is one of time, laid as for a slow shaft. It shows impacts from 20 to 670 a second.
STAND_IN_HZ, STAND_IN_CELLS = 15.0, 192

NO_SPEED: dict[SpeedState, str] = {
    "lost": "The speed sensor is lost, so fault orders cannot be placed.",
    "stale": "The speed reading is stale, so fault orders cannot be placed.",
    "unknown": "The shaft speed is not known, so fault orders cannot be placed.",
}


@dataclass(frozen=True)
class Segment:
    """One window of one channel, on the grid."""

    signals: Signal  # (bands + 1, cells): each band's envelope, and then the low end of the waveform
    variances: Signal  # of each band's envelope
    band_powers: Signal
    impulsiveness: Signal
    duration_s: float
    revolutions: float
    cells_per_rev: int
    speeds_hz: tuple[float, float]  # the slowest and the fastest
    speed: Literal["tracked", "nominal"] | None
    no_speed: str  # why there is none

    @property
    def shaft_hz(self) -> float:
        return sum(self.speeds_hz) / 2


def demodulate(group: GroupFeatures) -> list[Segment]:
    """One for each of its channels."""
    info, shaft, cells, spectrum = (
        group.common.window.info,
        group.common.shaft,
        group.common.cells,
        group.spectrum,
    )
    speed: Literal["tracked", "nominal"] | None = "tracked" if shaft.tracked else "nominal"
    cells_per_rev, no_speed = cells_per_revolution(info), ""
    if not cells:
        speed, cells_per_rev, no_speed = None, STAND_IN_CELLS, NO_SPEED.get(shaft.state, NO_SPEED["unknown"])
        rate_hz = STAND_IN_HZ * STAND_IN_CELLS
        cells = Cells(
            np.arange(round(spectrum.duration_s * rate_hz) + 1) / rate_hz, (STAND_IN_HZ, STAND_IN_HZ)
        )
    bank = band_bank(info)
    envelopes = bank.envelopes(spectrum, cells.edges_s, cells.speeds_hz[1])
    signals = np.concatenate([*envelopes, low_waveform(spectrum, cells.edges_s)[:, None]], axis=1)
    variances = np.vecdot(signals[:, :-1], signals[:, :-1]) / max(signals.shape[-1], 1)
    revolutions = signals.shape[-1] / cells_per_rev
    powers = np.stack([spectrum.mean_square(*band) for band in bank.bands_hz], axis=1)
    return [
        Segment(*each, spectrum.duration_s, revolutions, cells_per_rev, cells.speeds_hz, speed, no_speed)
        for each in zip(signals, variances, powers, impulsiveness(spectrum, bank.top_hz), strict=True)
    ]


def usable_hz(info: StreamInfo, channel: Channel) -> float:
    return min(channel.bandwidth_hz or math.inf, info.sample_rate_hz / 2)


def band_bank(info: StreamInfo) -> BandBank:
    """One for all channels, so that a group of them is demodulated together."""
    return _cached_bank(info.sample_rate_hz, max(usable_hz(info, each) for each in info.channels))


_cached_bank = lru_cache(maxsize=8)(BandBank)
