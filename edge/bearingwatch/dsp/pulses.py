"""From the edges of tach pulses to shaft angle: which edges are real, and how many were missed."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bearingwatch.core.stream import Floats, Signal
from bearingwatch.dsp.curve import rising_curve
from bearingwatch.dsp.tach import NO_EDGES, PulseDetector

STEP_RATIO = 1.35  # between neighbouring periods: a hard ramp or uneven marks, yet no split or double one
NEIGHBOURS = 13  # periods in the median that shows a burst of false pulses for what it is
BRIDGE_PERIODS = 4.5  # three missed pulses in a row
BRIDGE_S = 0.1  # or any number, for so short a time that inertia keeps the count certain
LONGEST_SILENCE_S = 2.0  # 30 rpm with one mark; anything slower reads as stopped
CORNER_REV_PER_S2 = 1.0  # times a period squared: how far the start of a 400 rpm/s ramp leaves a parabola
UNEVEN_SHARE = 0.02  # of a period: more than the jitter of a working sensor's edges
MOST_BY_HAND = 16  # more marks than this are printed or machined, and so evenly spaced
SMOOTHING_S = 0.03  # evens out the jitter of edges, and still follows a servo's ramp


@dataclass(frozen=True)
class PulseTrain:
    """The latest unbroken run of pulses. Times are in seconds."""

    times: Floats  # of the edges that are believed
    numbers: Floats  # whole numbers; a missed pulse leaves one out
    pulses_per_rev: int

    def revolutions(self, at: Floats) -> Floats:
        """The shaft's angle, carried on beyond the first and last pulses at constant acceleration."""
        times, numbers = self.times, self.numbers
        every = np.arange(numbers[0], numbers[-1] + 1)
        if len(every) > len(numbers):
            times = rising_curve(numbers, times, every)
        # A mean over whole revolutions also cancels the uneven spacing of several marks.
        group = self.pulses_per_rev if self.pulses_per_rev <= MOST_BY_HAND else 1
        pulse_hz = (numbers[-1] - numbers[0]) / (times[-1] - times[0])
        width = group * max(1, int(SMOOTHING_S * pulse_hz / group))
        if len(every) >= 2 * width + 2:
            sums = np.cumsum(np.concatenate([[0], times - times[0]]))
            times = times[0] + (sums[width:] - sums[:-width]) / width
            every = every[: len(times)] + (width - 1) / 2
        return rising_curve(times, every, at, reach=max(3, width + 1)) / self.pulses_per_rev

    def last_rpm_per_s(self) -> float:
        """The acceleration over the last pulses."""
        step = min(max(self.pulses_per_rev, len(self.times) // 8), (len(self.times) - 1) // 2)
        points = [-1 - 2 * step, -1 - step, -1]
        (t0, t1, t2), (n0, n1, n2) = self.times[points], self.numbers[points]
        return float(120 * ((n2 - n1) / (t2 - t1) - (n1 - n0) / (t1 - t0)) / (t2 - t0) / self.pulses_per_rev)

    def last_rpm(self) -> float:
        """The speed over the last whole revolutions, with no extrapolation."""
        recent = self.numbers[-1] - np.interp(self.times[-1] - 2 * SMOOTHING_S, self.times, self.numbers)
        back = self.pulses_per_rev * max(1, round(recent / self.pulses_per_rev))
        first = min(int(np.searchsorted(self.numbers, self.numbers[-1] - back)), len(self.times) - 2)
        pulse_hz = (self.numbers[-1] - self.numbers[first]) / (self.times[-1] - self.times[first])
        return float(60 * pulse_hz / self.pulses_per_rev)

    def reaches(self, time: float) -> bool:
        """Whether a moment lies within the run, or so near it that missed pulses may be all that is wrong."""
        end = 0 if time < self.times[0] else -2
        period = (self.times[end + 1] - self.times[end]) / (self.numbers[end + 1] - self.numbers[end])
        return bool(max(self.times[0] - time, time - self.times[-1]) <= bridge_s(period))


def count_pulses(edges: Floats, pulses_per_rev: int) -> PulseTrain | None:
    """Number the edges, given in seconds. None when they keep no time."""
    periods = np.diff(edges)
    steady = _steady(periods) if len(periods) > 1 else np.zeros(0, bool)
    if steady.sum() < 2:
        return None
    if steady.all():
        return _adopt(
            _drop_mistimed(PulseTrain(edges, np.arange(len(edges), dtype=float), pulses_per_rev)), edges
        )
    # The edges of steady periods are the anchors. The speed on both sides tells what lies between them.
    anchors = np.flatnonzero(np.append(steady, False) | np.append(False, steady))
    times, spans = edges[anchors], np.diff(edges[anchors])
    pulse_hz = np.interp(times[1:] - spans / 2, (edges[1:] - periods / 2)[steady], 1 / periods[steady])
    steps = np.round(spans * pulse_hz)
    numbers = np.concatenate([[0], np.cumsum(steps)])
    believed = np.append(steps > 0, True) & np.append(True, steps > 0)  # of two rivals, trust neither yet
    silences = np.maximum.reduceat(periods[: anchors[-1]], anchors[:-1])
    broken = np.maximum(silences, spans / 5) > bridge_s(1 / pulse_hz)
    broken[1:-1] |= (steps[1:-1] > 1) & ~_alike(pulse_hz[:-2], pulse_hz[2:], 2)  # too abrupt to count through
    if len(breaks := np.flatnonzero(broken)):
        believed[: breaks[-1] + 1] = False
        edges = edges[edges > times[breaks[-1]]]
    if believed.sum() < 3:
        return None
    train = PulseTrain(times[believed], numbers[believed], pulses_per_rev)
    return _adopt(_drop_mistimed(train), edges)


class PulseCounter:
    """Keeps enough past edges to count new ones by."""

    def __init__(self, pulses_per_rev: int, resolution_s: float = 0.0) -> None:
        self.edges = self._raw = NO_EDGES
        self.has_second_mark = False  # every other edge is false, and has been left out
        self._pulses_per_rev, self._resolution_s = pulses_per_rev, resolution_s

    def push(self, edges: Floats) -> PulseTrain | None:
        kept = max(3 * NEIGHBOURS, 4 * self._pulses_per_rev)
        self._raw = np.concatenate([self._raw[-kept:], edges])
        self.edges = _without_echoes(self._raw)
        self.has_second_mark = self._pulses_per_rev == 1 and _alternates(self.edges, self._resolution_s)
        if self.has_second_mark:
            self.edges = _without_second_mark(self.edges)
        return count_pulses(self.edges, self._pulses_per_rev)


class PulseSpeed:
    """The speed after every block of one unbroken stretch, for a trip that cannot wait for a window."""

    def __init__(self, sample_rate_hz: float, pulses_per_rev: int = 1) -> None:
        self._rate_hz = sample_rate_hz
        self._detector = PulseDetector(sample_rate_hz, pulses_per_rev)
        self._counter = PulseCounter(pulses_per_rev, 1 / sample_rate_hz)

    def push(self, tach: Signal, start: int) -> float | None:
        """In rpm; None while no regular pulses come."""
        train = self._counter.push(self._detector.push(tach, start) / self._rate_hz)
        return train.last_rpm() if train and train.reaches((start + len(tach)) / self._rate_hz) else None


def bridge_s(period_s: Floats | float) -> Floats:
    """The longest silence that missed pulses can explain."""
    return np.asarray(np.minimum(np.maximum(BRIDGE_PERIODS * period_s, BRIDGE_S), LONGEST_SILENCE_S))


def _alike(one: Floats, other: Floats, ratio: float) -> np.ndarray:
    return np.asarray((one < ratio * other) & (other < ratio * one))


def _without_echoes(edges: Floats) -> Floats:
    """A scratched mark gives a second edge on every pass. Keep the first, if that is the rule here."""
    periods = np.diff(edges)
    around = np.concatenate([periods[-1:], periods, periods[:1]])
    short = periods < 0.25 * np.maximum(around[:-2], around[2:])
    if len(periods) < 6 or np.count_nonzero(short) < 0.3 * len(periods):
        return edges
    kept = np.append(True, ~short)
    kept[0] = len(edges) < NEIGHBOURS  # the first may itself be an echo
    return np.asarray(edges[kept])


def _alternates(edges: Floats, resolution_s: float) -> bool:
    """Whether long and short periods take turns. No shaft does that from one revolution to the next."""
    periods = np.diff(edges)
    if len(periods) < 8:
        return False
    # Each period against the mean of its neighbours, so that a ramp does not count.
    excess = periods[1:-1] - (periods[:-2] + periods[2:]) / 2
    share = np.abs(excess) / (periods[1:-1] - excess / 2)
    clear = (share > UNEVEN_SHARE) & (np.abs(excess) > 3 * resolution_s)
    in_turn = clear[1:] & clear[:-1] & (excess[1:] * excess[:-1] < 0) & _alike(share[1:], share[:-1], 1.5)
    return bool(np.count_nonzero(in_turn) > 0.7 * len(in_turn))


def _without_second_mark(edges: Floats) -> Floats:
    """Keep the edge that begins the shorter period, which is the same mark in every revolution."""
    periods = np.diff(edges)
    begins_short = np.append(periods[:-1] < periods[1:], periods[-1] < periods[-2])
    begins_short[1:-1] = periods[1:-1] < (periods[:-2] + periods[2:]) / 2
    return np.asarray(edges[np.append(begins_short, not begins_short[-1])])


def _steady(periods: Floats) -> np.ndarray:
    """Marks the periods that stand among three alike; one false or missed pulse cannot make three."""
    step = _alike(periods[1:], periods[:-1], STEP_RATIO)
    middle = step[1:] & step[:-1]
    steady = np.zeros(len(periods), bool)
    for shift in range(3):
        steady[shift : shift + len(middle)] |= middle
    if steady.all():
        return steady
    width = min(NEIGHBOURS, len(periods))
    medians = np.sort(sliding_window_view(periods, width))[:, (width - 1) // 2]
    usual = medians[np.clip(np.arange(len(periods)) - width // 2, 0, len(medians) - 1)]
    if not steady.any() and len(periods) < 8:  # the first second of a slow shaft has no more to offer
        return _alike(periods, usual, 1.2)
    # A burst of false pulses makes a short run, out of step with those around it. A long run is real.
    run = np.append(0, np.cumsum(~step))
    steady &= _alike(periods, usual, 1.6) | (np.bincount(run)[run] > NEIGHBOURS // 2)
    # The period next to a glitch may be the larger part of one that a false pulse has split.
    inner = steady & np.append(steady[1:], True) & np.append(True, steady[:-1])
    return inner if inner.sum() >= 3 else steady


def _roughness(train: PulseTrain) -> Floats:
    """How the periods stray from a smooth ramp, as a share of a period."""
    return np.abs(np.diff(np.log(np.diff(train.times) / np.diff(train.numbers)), 2))


def _drop_mistimed(train: PulseTrain) -> PulseTrain:
    """Remove edges that a false pulse has moved: they lie off the parabola through their neighbours."""
    times, numbers, width = train.times, train.numbers, 7
    if len(times) < width or train.pulses_per_rev > 4:  # among many marks, the mean dilutes one bad edge
        return train
    if _roughness(train).max() < 0.003:
        return train
    own = np.arange(len(times))
    around = np.clip(own - width // 2, 0, len(times) - width)[:, None] + np.arange(width)
    period = np.ptp(times[around], axis=1) / np.ptp(numbers[around], axis=1)
    powers = ((times[around] - times[:, None]) / period[:, None])[:, :, None] ** np.arange(3)
    across = powers.transpose(0, 2, 1)
    inverse = np.linalg.inv(across @ powers)[:, 0]
    fitted = (inverse * (across @ (numbers[around] - numbers[:, None])[:, :, None])[:, :, 0]).sum(axis=1)
    off = np.abs(fitted) / np.sqrt(np.maximum(1 - inverse[:, 0], 1e-6))
    limit = np.maximum(6 * np.median(off), 0.001 + CORNER_REV_PER_S2 * train.pulses_per_rev * period**2)
    good = (off <= limit) | (off < off[around].max(axis=1))
    return PulseTrain(times[good], numbers[good], train.pulses_per_rev)


def _adopt(train: PulseTrain, edges: Floats) -> PulseTrain:
    """Take back the other edges that fall where a pulse is due."""
    if len(edges) == len(train.times):
        return train
    others = np.delete(edges, np.searchsorted(edges, train.times))
    due = rising_curve(train.times, train.numbers, others)
    number = np.round(due)
    period = np.interp(others, train.times[1:], np.diff(train.times) / np.diff(train.numbers))
    # Allow for the edges' own scatter, and for the corner of a ramp, which a forecast feels most.
    scatter = np.median(_roughness(train)) if len(train.times) > 3 else 0.001
    corner = np.where((others < train.times[0]) | (others > train.times[-1]), 4, 1) * CORNER_REV_PER_S2
    leeway = 0.001 + 3 * scatter + corner * train.pulses_per_rev * period**2
    fits = np.abs(due - number) < np.minimum(leeway, 0.15)
    fits &= (number > train.numbers[0] - NEIGHBOURS) & (number < train.numbers[-1] + NEIGHBOURS)
    # Of several edges with one number, the first in this list stays: an anchor, or else the nearest.
    nearest = np.flatnonzero(fits)[np.argsort(np.abs(due - number)[fits])]
    numbers, first = np.unique(np.concatenate([train.numbers, number[nearest]]), return_index=True)
    return PulseTrain(np.concatenate([train.times, others[nearest]])[first], numbers, train.pulses_per_rev)
