"""The level and phase of each shaft order, in segments of a few revolutions, at any rate of speed change."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from bearingwatch.core.stream import Floats, Signal
from bearingwatch.dsp.rows import evenly, in_lanes, overlapping
from bearingwatch.dsp.spectrum import Spectrum, geometric_means

TOP_ORDER = 100  # a little past 96, so that a tone which drifts down onto that order is seen coming
# No shaft force falls on the odd quarters. They show the floor, and tones that are not locked to the shaft.
STEPS_PER_ORDER = 4
ORDERS: Floats = np.arange(1.0, TOP_ORDER * STEPS_PER_ORDER + 1) / STEPS_PER_ORDER

# A Hann window this long is deaf to the next quarter order. It is as long in revolutions at every speed, so
# noise reads the same in a step as on a ramp.
SEGMENT_REVOLUTIONS = 2 * STEPS_PER_ORDER
LEAST_REVOLUTIONS = 4  # fewer cannot tell a half order from a whole one
SAMPLES_PER_REV = (240, 320, 480, 640, 960)  # lengths that transform quickly
# Samples in a period of the top order. A quadratic spline through them puts images 33 dB under a tone there,
# and 75 dB under one at order 24.
OVERSAMPLING = 4.5
PASSBAND = 0.45  # share of the sample rate that a card's filter passes

SPEED_ERROR = 0.035  # a nominal speed may be 3% off
FLOOR_BINS = 64
_HARMONICS = np.arange(1, TOP_ORDER + 1, dtype=np.float32)
_HARMONIC_WEIGHTS = _HARMONICS**-0.7  # a low one is the least likely to be some other line
LEAST_SCORE = 0.2  # about one faint line at shaft speed


@dataclass(frozen=True)
class Segments:
    """Overlapping stretches of one window, evenly spread over its revolutions."""

    centres_s: Floats  # from the window's start
    first_revolutions: Floats  # the shaft's angle where each begins
    # (channels, segments, orders): RMS amplitudes of `ORDERS`, with their phase at the segment's beginning.
    values: NDArray[np.complex64]


def low_waveforms(spectrum: Spectrum, fastest_hz: float) -> tuple[Signal, float]:
    """The signals up to the top order, as the coefficients of a quadratic spline, and their rate."""
    # In steps of about 4%, so that a wandering speed needs few lengths.
    bins = math.ceil(2 ** (math.ceil(16 * math.log2((TOP_ORDER + 1) * fastest_hz / spectrum.bin_hz)) / 16))
    own_bins = int(spectrum.values.shape[1])
    bins = min(bins, own_bins)
    length = 2 * scipy.fft.next_fast_len(int(OVERSAMPLING * bins / 2), real=True)
    gains = _interpolation_gains(bins, length, 2 * (own_bins - 1))
    return in_lanes(scipy.fft.irfft, spectrum.values[:, :bins] * gains, length), length * spectrum.bin_hz


def order_segments(waveforms: Signal, rate_hz: float, times_s: Floats, revolutions: Floats) -> Segments:
    """`revolutions` is the shaft's angle at `times_s`. It must span at least `LEAST_REVOLUTIONS`."""
    slowest_hz = float((np.diff(revolutions) / np.diff(times_s)).min())
    # The waveforms reach the top order of the fastest speed. At the slowest, that must not fold back.
    needed = TOP_ORDER + rate_hz / OVERSAMPLING / max(slowest_hz, 1.0)
    per_rev = next((each for each in SAMPLES_PER_REV if each >= needed), SAMPLES_PER_REV[-1])
    count = int((revolutions[-1] - revolutions[0]) * per_rev)
    grid = (revolutions - revolutions[0]) * per_rev
    places = np.interp(np.arange(float(count)), grid, times_s * rate_hz)
    first = np.maximum(places - 0.5, 0).astype(np.intp)  # of the three coefficients around each place
    share = (places - 0.5 - first).astype(np.float32)
    weights = 0.5 * (1 - share) ** 2, 0.5 + share * (1 - share), 0.5 * share**2
    whole, half = SEGMENT_REVOLUTIONS * per_rev, STEPS_PER_ORDER * per_rev
    length = min(count, whole)
    starts = evenly(0, count - length, 1 + math.ceil((count - length) / half)).round().astype(np.intp)

    resampled = np.zeros(max(count, whole), np.float32)
    row, stretches = resampled[:count], overlapping(resampled, whole)
    folded = np.empty((len(waveforms), len(starts), half), np.float32)
    # Row by row, because one row stays in the cache through all of this.
    for waveform, own in zip(waveforms, folded, strict=True):
        np.multiply(waveform.take(first, mode="clip"), weights[0], out=row)
        row += waveform[1:].take(first, mode="clip") * weights[1]
        row += waveform[2:].take(first, mode="clip") * weights[2]
        segments = stretches[starts]
        segments *= _hann(length, whole)
        # Adding the two halves keeps every second bin, which are the quarter orders, at half the cost.
        np.add(segments[:, :half], segments[:, half:], out=own)
    values = in_lanes(scipy.fft.rfft, folded, half)[..., 1 : len(ORDERS) + 1]
    centres_s = np.interp(starts + length / 2, grid, times_s)
    return Segments(centres_s, revolutions[0] + starts / per_rev, values)


def true_speed_ratios(magnitudes: Signal, shaft_bins: float) -> Floats:
    """A steady shaft's speed over the given one, from its harmonics in each row; 1 if none stands out."""
    rows, ratios = len(magnitudes), np.ones(len(magnitudes))
    bins = min(magnitudes.shape[1], int(TOP_ORDER * shaft_bins * (1 + 2 * SPEED_ERROR)) + FLOOR_BINS)
    if bins < FLOOR_BINS:
        return ratios
    blocks = magnitudes[:, : bins // FLOOR_BINS * FLOOR_BINS].reshape(rows, -1, FLOOR_BINS)
    # Noise seldom reaches three times its geometric mean.
    heights = (blocks / (3 * geometric_means(blocks)[..., None] + 1e-20)).reshape(rows, -1)
    support = np.hstack([np.log(np.maximum(heights, 1)), np.zeros((rows, 1), np.float32)])
    found = np.ones(rows, bool)
    # The low harmonics find the speed, and all of them then refine it to what the top order needs.
    for error, steps, top in ((SPEED_ERROR, 101, 24), (0.003, 41, TOP_ORDER)):
        for alike in [found & (ratios == each) for each in set(ratios[found].tolist())]:
            tried = ratios[alike][0] + error * (np.arange(steps) / (steps // 2) - 1)
            places = (tried * shaft_bins).astype(np.float32)[:, None] * _HARMONICS[:top]
            below = places.astype(np.intp)
            low, high = (support[alike].take(below + each, axis=1, mode="clip") for each in (0, 1))
            scores = (low + (high - low) * (places - np.floor(places))) @ _HARMONIC_WEIGHTS[:top]
            found[alike] = scores.max(axis=1) >= LEAST_SCORE
            ratios[alike] = np.where(found[alike], tried[scores.argmax(axis=1)], ratios[alike])
    return ratios


@lru_cache(maxsize=32)
def _interpolation_gains(bins: int, length: int, own_length: int) -> Signal:
    """They undo the droop of the spline, and the change in the transform's length."""
    return np.asarray(length / own_length / np.sinc(np.arange(bins) / length) ** 3, np.float32)


@lru_cache(maxsize=16)
def _hann(length: int, padded: int) -> Signal:
    """Scaled so that a tone's bin is its RMS."""
    window = np.pad(np.hanning(length + 1)[:-1], (0, padded - length))
    return np.asarray(window * math.sqrt(2) / window.sum(), np.float32)
