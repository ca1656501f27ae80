"""Overall levels of a window, in the time domain and from its spectrum."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bearingwatch.core.stream import Floats, Signal
from bearingwatch.dsp.spectrum import Spectrum

MM_S2_PER_G = 9806.65
VELOCITY_BAND_HZ = (9.5, 1000.5)  # 10 to 1000 Hz, with the bins at both ends
LEAST_VELOCITY_S = 0.3  # three periods of 10 Hz
SAFE_POWERS = (1e-14, 1e14)  # whose squares neither vanish nor overflow in float32

# Octaves where shaft and magnetic lines move with speed, and third octaves among the resonances.
BAND_EDGES_HZ = np.concatenate([[10, 100, 200, 400], 800 * 2 ** (np.arange(19) / 3)])


@dataclass(frozen=True)
class Moments:
    """One value for each channel. They are not finite for a signal that is not."""

    means: Signal
    rms: Floats
    peaks: Floats
    kurtosis: Floats


def moments(signals: Signal) -> Moments:
    sizes, length = np.zeros((4, len(signals))), signals.shape[1]
    squares = np.empty(length, np.float32)
    with np.errstate(all="ignore"):
        # Row by row, because one row stays in the cache through all of this.
        for row, signal in enumerate(signals):
            offset = np.einsum("i->", signal) / length
            np.subtract(signal, offset, out=squares)
            power, scale = float(squares @ squares) / length, 1.0
            squares *= squares
            highest = float(squares.max())
            if power and not SAFE_POWERS[0] < power < SAFE_POWERS[1]:
                squares *= (scale := 1 / power)
            kurtosis = float(squares @ squares) / length / (scale * power) ** 2 if power * scale else math.nan
            sizes[:, row] = offset, math.sqrt(power), math.sqrt(highest), kurtosis
    return Moments(sizes[0, :, None].astype(np.float32), *sizes[1:])


def velocity_rms_mm_s(spectrum: Spectrum) -> Floats:
    if spectrum.duration_s < LEAST_VELOCITY_S:
        return np.full(len(spectrum.values), np.nan)
    band = spectrum.bins(*VELOCITY_BAND_HZ)
    accelerations = spectrum.magnitudes[:, band]
    hz = (band.start + np.arange(accelerations.shape[1])) * spectrum.bin_hz
    velocities = accelerations * (MM_S2_PER_G / (2 * np.pi * hz))
    return np.asarray(np.sqrt(np.vecdot(velocities, velocities) * spectrum.mean_square_scale))


def tone_velocity_mm_s(spectrum: Spectrum, row: int, slowest_hz: float, fastest_hz: float) -> float:
    """RMS velocity of a tone that moves over this range; NaN if the window cannot resolve it."""
    first, last = round(slowest_hz / spectrum.bin_hz) - 2, round(fastest_hz / spectrum.bin_hz) + 2
    if spectrum.duration_s * spectrum.bin_hz < 0.9 or first < 2 or last + 1 >= spectrum.values.shape[1]:
        return float("nan")
    # A Hann window, applied as a convolution, keeps the tone within two bins and 3/8 of its power.
    bins: list[complex] = spectrum.values[row, first - 1 : last + 2].tolist()
    powers = [abs(bins[n] / 2 - (bins[n - 1] + bins[n + 1]) / 4) ** 2 for n in range(1, len(bins) - 1)]
    # The tone's own frequency, since the speed may be only nominal.
    total = sum(powers)
    hz = sum(place * power for place, power in enumerate(powers, first)) / (total or 1) * spectrum.bin_hz
    return math.sqrt(total * 8 / 3 * spectrum.mean_square_scale) * MM_S2_PER_G / (2 * math.pi * (hz or 1))


def band_levels_db(spectrum: Spectrum) -> Floats:
    """(channels, bands): mean square in dB re 1 g², for the bands of `BAND_EDGES_HZ` that the rate holds."""
    edges = np.ceil(BAND_EDGES_HZ / spectrum.bin_hz).astype(np.intp)
    edges = edges[edges < spectrum.values.shape[1]]
    powers = np.empty((len(spectrum.values), max(len(edges) - 1, 0)))
    for band, (low, high) in enumerate(pairwise(edges.tolist())):
        powers[:, band] = np.vecdot(spectrum.magnitudes[:, low:high], spectrum.magnitudes[:, low:high])
    return np.asarray(10 * np.log10(powers * spectrum.mean_square_scale + 1e-30))


def overall_db(bands_db: Floats) -> float:
    """The level of these bands together."""
    return 10 * math.log10(sum([10 ** (each / 10) for each in bands_db.tolist()]) + 1e-30)


def finite(value: float | np.floating) -> float | None:
    return float(value) if math.isfinite(value) else None
