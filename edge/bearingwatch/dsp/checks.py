"""Tells a usable signal from a broken one."""

import math
from dataclasses import dataclass
from operator import eq

import numpy as np

from bearingwatch.core.problems import SIGNAL_PROBLEMS, WIDEN_THE_RANGE
from bearingwatch.core.results import SignalProblem
from bearingwatch.core.stream import Block, Channel, Signal
from bearingwatch.dsp.standstill import has_machine_spectrum

SEGMENT_S = 0.05  # even the last bit of a coarse converter changes many times in this
DROPOUT_SEGMENTS = 2
HEAVY_SHARE = 0.15  # of the samples at a rail; by then the peaks that carry a fault are all gone
SATURATES_FROM = 0.7  # of the range: where a sensor's amplifier ends depends on its bias and its supply
FEW_STEPS = 6  # a converter's own noise spans no more values than this
CONVERTER_NOISE = 1.5e-4  # peak, as a share of its range: three times what a 24-bit card has with no input

CARD_FLAGS: tuple[SignalProblem, ...] = ("open", "short", "overload")  # the first that is raised is reported


@dataclass(frozen=True)
class SignalCheck:
    """What is wrong with one channel's window, and whether it can still be diagnosed."""

    problems: tuple[SignalProblem, ...] = ()
    unusable: str | None = None  # a sentence that says why the channel cannot be diagnosed
    silent: bool = False  # only the converter's noise: no fault of the sensor unless the shaft turns

    def with_shaft_turning(self) -> "SignalCheck":
        """The same check, once a speed sensor has shown that the machine runs."""
        if not self.silent:
            return self
        return SignalCheck(
            ("flat",), "The shaft turns, but this sensor gives no signal: check it and its cable."
        )


def check_signals(window: Block) -> list[SignalCheck]:
    """One check for each vibration channel."""
    vibration, rate_hz = window.vibration, window.info.sample_rate_hz
    if vibration.shape[1] == 0:
        return [SignalCheck((), "There are no samples.")] * len(vibration)
    # One pass gives the extremes of every segment; only a suspect channel is looked at again.
    length = max(round(SEGMENT_S * rate_hz), 32)
    starts = np.arange(max(vibration.shape[1] // length, 1)) * length
    highs, lows = (extreme.reduceat(vibration, starts, axis=1) for extreme in (np.maximum, np.minimum))
    picks = np.sort(vibration[:, :: max(vibration.shape[1] // 64, 1)], axis=1)
    few_values = np.count_nonzero(picks[:, 1:] != picks[:, :-1], axis=1) < FEW_STEPS
    checks, bounds = [], [*starts.tolist(), vibration.shape[1]]
    for index, channel in enumerate(window.info.channels):
        flags = tuple(each for each in CARD_FLAGS if (index, each) in window.card_flags)
        segments = _Segments(vibration[index], bounds, highs[index].tolist(), lows[index].tolist())
        checks.append(
            SignalCheck(flags, SIGNAL_PROBLEMS[flags[0]])
            if flags
            else _check(segments, channel, bool(few_values[index]), rate_hz)
        )
    return checks


@dataclass(frozen=True)
class _Segments:
    signal: Signal
    bounds: list[int]
    highs: list[float]
    lows: list[float]

    def count(self, extreme: float, extremes: list[float]) -> int:
        """Samples that equal the highest or the lowest."""
        first, stop = extremes.index(extreme), len(extremes) - extremes[::-1].index(extreme)
        return int(np.count_nonzero(self.signal[self.bounds[first] : self.bounds[stop]] == extreme))


def _check(segments: _Segments, channel: Channel, few_values: bool, rate_hz: float) -> SignalCheck:
    signal, high, low = segments.signal, max(segments.highs), min(segments.lows)
    if not math.isfinite(sum(segments.highs) - sum(segments.lows)):
        return SignalCheck(("nan",), SIGNAL_PROBLEMS["nan"])
    if len(signal) < 32:
        return SignalCheck((), "There are too few samples.")
    if high == low:
        return SignalCheck(("flat",), SIGNAL_PROBLEMS["flat"])
    if sum(map(eq, segments.highs, segments.lows)) >= DROPOUT_SEGMENTS:
        return SignalCheck(("flat",), "The signal drops out to a flat line: check its cable and connectors.")

    clipped, full_scale = 0, channel.full_scale_g
    if full_scale and max(high, -low) >= SATURATES_FROM * full_scale:
        clipped = _count_saturated(signal, full_scale) + _count_saturated(-signal, full_scale)
    if not clipped:
        counts = segments.count(high, segments.highs), segments.count(low, segments.lows)
        clipped = _count_clipped(signal, high, low, counts) if sum(counts) > 2 else 0
    if clipped > HEAVY_SHARE * len(signal):
        share = clipped / len(signal)
        return SignalCheck(
            ("overload", "clipping"),
            f"The input is overloaded: {share:.0%} of it is clipped. {WIDEN_THE_RANGE}",
        )
    if clipped:
        return SignalCheck(("clipping",))

    # A faint signal is no fault, unless it also has none of a machine's features.
    faint = high - low < 2 * CONVERTER_NOISE * (channel.converter_range_g or full_scale or 0)
    faint = faint or (few_values and len(np.unique(signal)) <= FEW_STEPS)
    if faint and not has_machine_spectrum(signal[None], rate_hz)[0]:
        sentence = (
            "The signal is only the converter's own noise: the machine is stopped, or the sensor is dead."
        )
        return SignalCheck((), sentence, silent=True)
    return SignalCheck()


def _count_saturated(signal: Signal, full_scale: float) -> int:
    """Positive samples at full scale, or piled up just under a peak that is near it."""
    peak = float(signal.max())
    top, near, beyond = (
        int(np.count_nonzero(signal >= each)) for each in (0.96 * peak, 0.92 * peak, 0.999 * full_scale)
    )
    # A sine has 2.4 times as many in the top band as in the one under it, and any other vibration fewer.
    piled = peak >= SATURATES_FROM * full_scale and top > 5 * (near - top) + 20
    return max(beyond, top if piled else 0)


def _count_clipped(signal: Signal, high: float, low: float, counts: tuple[int, int]) -> int:
    """With no full scale to go by, a rail shows as a pile of samples with a thinner tail under it."""
    span = high - low
    mirrored = abs(high + low) < 1e-3 * span
    clipped = 0
    for rail, count in zip((high, low), counts, strict=True):
        if count < (2 if mirrored else 3):  # a converter's steps make two equal peaks now and then
            continue
        depth = np.abs(signal - rail) / span
        at_rail = depth == 0
        # A pure tone and a coarse converter repeat their extremes too, but they take few values.
        values = np.count_nonzero(np.bincount((depth[depth < 0.5] * 1000).astype(int)))
        piled = count > np.count_nonzero(depth < max(0.01, 1.25 / values)) - count  # two steps at least
        if values >= 40 and piled and (mirrored or np.any(at_rail[1:] & at_rail[:-1])):
            clipped += count
    return clipped
