"""Finds the edges of tach pulses, with no threshold or polarity to set."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bearingwatch.core.stream import Floats, Signal

MAX_RPM = 60_000  # far above any bench, and below what an inverter's switching would be read as
SPIKE_S = 100e-6  # a switching spike has rung out by then
LEVEL_RATE_HZ = 25_600  # four samples at this rate outlast a spike
HYSTERESIS = (0.35, 0.65)  # of the way from rest to the top of a pulse
HUM_V = 0.5  # more than an open lead picks up from the mains

NO_EDGES: Floats = np.empty(0)


@dataclass(frozen=True)
class PulseLevels:
    """The two levels between which a tach signal switches."""

    rest: float
    top: float  # below `rest` for pulses that go down
    rounded: bool = False  # like a sine, with no flat parts

    @property
    def swing(self) -> float:
        return abs(self.top - self.rest)


class PulseDetector:
    """Serves one unbroken stretch of signal, in blocks of about a tenth of a second or more."""

    def __init__(self, sample_rate_hz: float, pulses_per_rev: int = 1) -> None:
        self.levels: PulseLevels | None = None
        self._rate_hz = sample_rate_hz
        self._shortest_period = sample_rate_hz * 60 / (MAX_RPM * pulses_per_rev)
        # An encoder's own pulses can be as short as a spike.
        self._spike = min(SPIKE_S * sample_rate_hz, 0.6 * self._shortest_period)
        self._last_sample: Signal = np.empty(0, np.float32)
        self._recent = NO_EDGES  # the last block's final transitions; the first is the start of a pulse
        self._reported = -np.inf

    def push(self, tach: Signal, start: int) -> Floats:
        """The leading edge of each new pulse, as a sample index with its fraction."""
        stop = start + len(tach)
        signal = np.concatenate([self._last_sample, tach])
        self._last_sample = signal[-1:].copy()
        if not np.isfinite(signal).all():
            signal = _hold_over_nans(signal)
        self._follow_levels(signal)
        if self.levels is None or len(signal) < 2:
            return NO_EDGES
        transitions = self._transitions(signal, stop - len(signal), self.levels)
        # What began in the last moments may yet prove to be a spike.
        since, self._reported = self._reported, stop - 1 - 2 * self._spike
        self._recent = transitions[np.searchsorted(transitions, self._reported - 2 * self._spike) // 2 * 2 :]
        edges = self._without_spikes(transitions)[::2]
        edges = edges[(edges > since) & (edges <= self._reported)]
        return NO_EDGES if self._is_interference(edges, self.levels) else edges

    def _follow_levels(self, signal: Signal) -> None:
        known, found = self.levels, _find_levels(signal, max(1, int(self._rate_hz // LEVEL_RATE_HZ)))
        if known is None or found is None:
            self.levels = known or found
            return
        if found.swing < known.swing * (0.25 if found.rounded else 0.05):
            return  # ripple on a resting sensor
        if (found.top > found.rest) != (known.top > known.rest) and found.swing < 2 * known.swing:
            # Either edge of a mark is fixed to the shaft, but changing between them would be a jump.
            found = PulseLevels(found.top, found.rest, found.rounded)
        if max(abs(found.rest - known.rest), abs(found.top - known.top)) > 0.1 * known.swing:
            self.levels = found

    def _transitions(self, signal: Signal, start: int, levels: PulseLevels) -> Floats:
        """Starts and ends of pulses, by turns, as a Schmitt trigger sees them."""
        off, on = (levels.rest + share * (levels.top - levels.rest) for share in HYSTERESIS)
        is_on, is_off = (signal > on, signal < off) if on > off else (signal < on, signal > off)
        starts, ends = (np.flatnonzero(side[1:] > side[:-1]) for side in (is_on, is_off))
        index = np.concatenate([starts, ends])
        order = np.argsort(index, kind="stable")
        is_start = order < len(starts)
        flips = is_start != np.concatenate([[len(self._recent) % 2 == 1], is_start])[:-1]
        index, level = index[order][flips], np.where(is_start[flips], on, off)
        before, after = signal[index], signal[index + 1]
        return np.concatenate([self._recent, start + index + (level - before) / (after - before)])

    def _without_spikes(self, transitions: Floats) -> Floats:
        """Close the briefest notches and drop the briefest pulses first, while wider pulses remain."""
        if np.diff(transitions).min(initial=np.inf) >= self._spike:
            return transitions
        cleaned = transitions
        for limit in self._spike / np.array([8, 4, 2, 1]):
            cleaned = _drop_runs(_drop_runs(cleaned, 0, limit), 1, limit)
            widths = np.diff(cleaned)[::2]
            if len(widths) and widths.max() >= 3 * limit:
                transitions = cleaned
        if transitions is cleaned:
            return cleaned
        # Pulses as narrow as spikes count only when they keep time.
        periods = np.diff(transitions[::2])
        regular = len(periods) > 2 and np.mean(np.abs(np.diff(periods)) < 0.2 * periods[1:]) > 0.6
        return transitions if regular else cleaned

    def _is_interference(self, edges: Floats, levels: PulseLevels) -> bool:
        if len(edges) < 3:
            return False
        period = (edges[-1] - edges[0]) / (len(edges) - 1)
        at_mains = any(abs(self._rate_hz / period / hz - 1) < 0.01 for hz in (50, 60))
        return bool(period < self._shortest_period or (at_mains and levels.rounded and levels.swing < HUM_V))


def _drop_runs(transitions: Floats, first: int, shorter_than: float) -> Floats:
    """Remove short pulses (`first` is 0) or short notches between pulses (1)."""
    short = first + 2 * np.flatnonzero(np.diff(transitions)[first::2] < shorter_than)
    return np.delete(transitions, np.concatenate([short, short + 1])) if len(short) else transitions


def _hold_over_nans(signal: Signal) -> Signal:
    last_good = np.maximum.accumulate(np.where(np.isfinite(signal), np.arange(len(signal)), 0))
    held: Signal = np.nan_to_num(signal[last_good], posinf=0, neginf=0)
    return held


@lru_cache(maxsize=8)
def _picks(length: int) -> NDArray[np.intp]:
    """A prime number of places, which cannot fall in step with the pulses."""
    return np.arange(1009) * 7919 % length


def _find_levels(signal: Signal, step: int) -> PulseLevels | None:
    """None for a flat line or plain noise."""
    coarse = signal[::step].copy()
    if len(coarse) < 16:
        return None
    extremes = float(signal.min()), float(signal.max())
    # Spikes can be taller than the pulses, so try first the levels that last.
    lasting = (
        float(np.maximum(np.maximum(coarse[:-3], coarse[1:-2]), coarse[3:]).min()),
        float(np.minimum(np.minimum(coarse[:-3], coarse[1:-2]), coarse[3:]).max()),
    )
    picks = np.sort(coarse.take(_picks(len(coarse))))
    lower, median, upper = (float(picks[each]) for each in (252, 504, 756))
    for low, high in (lasting, extremes):
        span = high - low
        if span <= 0.1 * (extremes[1] - extremes[0]):
            continue
        far, near = (high, low) if high - median > median - low else (low, high)
        # Gaussian noise reaches 3.5 interquartile ranges at the most.
        if abs(far - median) > 6 * (upper - lower):
            return PulseLevels(median, far)
        # A sine spends 26% of its time in this band, and noise over 50%.
        between = float(np.mean(np.abs(picks - (low + high) / 2) < 0.2 * span))
        if between < 0.33:
            return PulseLevels(near, far, rounded=between > 0.15)
    return None
