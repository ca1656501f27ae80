"""Lines that are not the bearing's: those locked to the shaft, and those locked to the mains."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from bearingwatch.core.stream import Floats
from bearingwatch.detectors.bearing.cursors import JITTER
from bearingwatch.dsp.peaks import Mask, Peaks

Speeds = tuple[float, float]  # the shaft's slowest and fastest, in Hz

# The mains itself, magnetic forces and rectifiers. The harmonics of each count when it is present.
MAINS_MULTIPLES = (1, 2, 3, 6)
DWELL = 0.05  # over a wider range of speed, a fixed frequency spreads too far to pass for a line
BRIEF_DWELL_HZ = 0.5  # a line that only one window gives is placed to half of that window's resolution
STEADY = 0.004  # the most that a drive which holds its speed changes it in one window


def locked_to_shaft(peaks: Peaks, steady: bool) -> Mask:
    """Whole orders hold unbalance, gear meshes, magnetic forces and PWM beats, for any number of poles.

    A bearing's line is never quite whole, because its rolling elements slip.
    """
    halves = np.rint(2 * peaks.orders)
    # In a ramp the angle between two tach pulses is a little off, which moves the lines as much as jitter.
    near = np.abs(peaks.orders - halves / 2) <= peaks.tolerances + (not steady) * JITTER * peaks.orders
    whole = halves % 2 == 0
    # Looseness and rubbing add the half orders, and always show among the first of them.
    return np.asarray(near & (whole | (near & ~whole & (halves < 4)).any()))


def mains_lines_hz(peaks: Peaks, speeds_hz: Sequence[Speeds], mains_hz: int | None) -> Floats:
    """The harmonic of the mains that each peak lies on, or 0, given the speeds in each window.

    Both 50 and 60 Hz count unless `mains_hz` says which.
    """
    bases_hz = _bases_hz(mains_hz)
    dwells, slack_hz = _dwells(speeds_hz)
    slowest, fastest = dwells.T[:, :, None]
    harmonics = np.floor(((peaks.orders + peaks.tolerances) * fastest + slack_hz) / bases_hz)
    lines_hz = harmonics * bases_hz
    on_line = lines_hz >= (peaks.orders - peaks.tolerances) * slowest - slack_hz
    present = (on_line & (harmonics == 1)).any(axis=2, keepdims=True)
    return np.asarray(lines_hz.max(axis=(0, 1), where=on_line & present, initial=0))


def is_steady(speeds_hz: Sequence[Speeds]) -> bool:
    """In every window."""
    return all(fastest < (1 + STEADY) * slowest for slowest, fastest in speeds_hz)


@cache
def _bases_hz(mains_hz: int | None) -> Floats:
    return np.outer([mains_hz] if mains_hz else [50, 60], MAINS_MULTIPLES).reshape(-1, 1, 1).astype(float)


def _dwells(speeds_hz: Sequence[Speeds]) -> tuple[Floats, float]:
    """The ranges of speed in which a fixed frequency makes a line among the orders, and its further error."""
    slowest, fastest = min(speeds_hz)[0], max(high for _, high in speeds_hz)
    if fastest < (1 + DWELL) * slowest:
        return np.array([(slowest, fastest)]), 0.0
    return np.array([each for each in speeds_hz if is_steady([each])]).reshape(-1, 2), BRIEF_DWELL_HZ
