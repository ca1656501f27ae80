"""Fits combs of harmonics and sidebands to an order spectrum, and measures them."""

import math
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from bearingwatch.core.stream import Floats, Signal
from bearingwatch.detectors.bearing.cursors import JITTER, HarmonicCursors, Pattern
from bearingwatch.dsp.orders import OrderSpectrum
from bearingwatch.dsp.peaks import PLAIN_HEIGHT, Indices, Mask, Peaks
from bearingwatch.dsp.rows import means, sums_before

# Evidence is minus the logarithm of the chance that noise stands so high. A line's grows ever more slowly
# beyond this, so that a verdict always rests on several lines.
SOFT_EVIDENCE = 8.0
LINE_EVIDENCE = 2.0  # a cursor that counts as a line
LEAST_EVIDENCE = 18.0  # a comb that counts as one
FIRST_HARMONICS = np.arange(1, 5)  # whose mean amplitude is a comb's strength
LEAST_STRENGTH = 0.32  # as a share of the fundamental; with no overtones at all it would be a quarter
SIDEBANDS = 4  # that a narrow load zone gives on either side of a harmonic, within two orders of it
FLANK_RESOLUTIONS = 4  # how far on either side a line is compared with its surroundings
HIDDEN_HEIGHT = 20.0  # together, lines that are each too faint to be seen may be this high


@dataclass(frozen=True, eq=False)
class Comb:
    """The best fit of one pattern, in one band. Amplitudes are depths of modulation of that band's power."""

    pattern: Pattern
    band: int
    order: float
    spacing: float
    # For each cursor:
    places: Signal
    heights: Signal
    line_evidence: Signal
    amplitudes: Signal
    # Powers of other lines:
    unexplained: float  # those in its band that neither this comb, the shaft nor the mains explains
    interference: float  # the shaft's and the mains', in its band
    clutter: float  # the plain unexplained ones in the band that has most, and what the noise could hide

    @property
    def evidence(self) -> float:
        return float(self.line_evidence.sum())

    @property
    def depth(self) -> float:
        """Of all its lines together. Unlike a height, it does not grow with time."""
        return math.sqrt(self.amplitudes @ self.amplitudes)

    @property
    def harmonics(self) -> list[float]:
        """Their amplitudes."""
        lines = zip(self.pattern.layout, self.amplitudes.tolist(), strict=False)
        return [amplitude for (_, sideband), amplitude in lines if not sideband]

    @property
    def strength(self) -> float:
        """The mean amplitude of its first harmonics. Impacts are short, so all of those are high."""
        if self.pattern.part == "cage":
            # Its harmonics lie so close that a few of them always meet some other line.
            return sorted(self.harmonics)[len(self.harmonics) // 2]
        return sum(self.harmonics[: len(FIRST_HARMONICS)]) / len(FIRST_HARMONICS)

    @property
    def slip(self) -> float:
        """The share by which its order lies outside of what the geometry allows."""
        low, high = self.pattern.orders
        return self.order / min(max(self.order, low), high) - 1

    def explains(self, orders: Floats, tolerances: Floats | float) -> Mask:
        """Whether lines at these orders are its harmonics or their sidebands."""
        return _in_family(orders, tolerances, self.order, self.spacing, self.pattern.spread)

    def is_comb(self) -> bool:
        """False for a lone line, a smooth swell, and every second or third harmonic of some other comb."""
        seen = (self.line_evidence >= LINE_EVIDENCE).tolist()
        # Sidebands vouch for their harmonic only when the fundamental itself is there.
        lines = zip(self.pattern.layout, seen, strict=False)
        harmonics = {harmonic for (harmonic, sideband), line in lines if line and (seen[0] or not sideband)}
        return (
            self.evidence >= LEAST_EVIDENCE
            and len(harmonics) > 1
            and math.gcd(*harmonics) == 1
            and self.strength > LEAST_STRENGTH * self.harmonics[0]
        )


class CombSearch:
    """One spectrum, with some of its lines ruled out."""

    def __init__(
        self, spectrum: OrderSpectrum, peaks: Peaks, interference: Mask, known: Mask | None = None
    ) -> None:
        """`interference` marks the peaks of the shaft and the mains, and `known` a baseline's."""
        self._spectrum, self._peaks = spectrum, peaks
        self._known = np.zeros_like(interference) if known is None else known
        covered = peaks.cover(interference | self._known)
        self._covered, self.free = covered, ~covered[peaks.bins]
        self._interference_powers: Signal = peaks.powers @ interference.astype(np.float32)
        # The sum of any stretch of bins, over the floor, is a difference of two of these, in each band.
        excess = spectrum.heights - 1
        excess *= (~covered).astype(np.float32)
        self._sums = sums_before(excess)

    def strengths(self, orders: Floats) -> Signal:
        """Of plain combs at these orders, in each band: (orders, bands)."""
        spectrum, places = self._spectrum, orders[:, None] * FIRST_HARMONICS
        starts, counts = self._cursor_bins(places, JITTER * places)
        margin = round(spectrum.resolution_bins)
        floors = spectrum.floors.take(starts // spectrum.floor_bins, axis=1, mode="clip")
        amplitudes = np.sqrt(self._excess(starts - margin, starts + counts + margin) * floors)
        _extend(amplitudes, starts + counts >= spectrum.bins)
        return means(amplitudes)[..., 0].T

    def fit(self, cursors: HarmonicCursors) -> list[Comb]:
        """Each pattern's best guess in its best band, if that is a comb."""
        starts, counts = self._cursor_bins(cursors.places, cursors.widths)
        widths = counts.astype(np.float32)
        excess = self._excess(starts, (starts + counts) * (cursors.places > 0))
        evidence = self._evidence(1 + excess / widths, widths).sum(axis=1).T
        found = []
        for pattern, count, stop in zip(
            cursors.patterns, cursors.counts, accumulate(cursors.counts), strict=True
        ):
            guess, band = divmod(int(evidence[stop - count : stop].argmax()), evidence.shape[1])
            if evidence[stop - count + guess, band] >= LEAST_EVIDENCE:
                found.append((pattern, stop - count + guess, band))
        return [comb for comb in self._measure(cursors, found) if comb.is_comb()] if found else []

    def _measure(self, cursors: HarmonicCursors, found: list[tuple[Pattern, int, int]]) -> list[Comb]:
        """Each of these patterns, at this guess and in this band."""
        spectrum, peaks = self._spectrum, self._peaks
        guesses, bands = np.array([each[1:] for each in found]).T
        places = cursors.places.T[guesses]
        starts, counts = self._cursor_bins(places, cursors.widths.T[guesses])
        stops, margin = starts + counts, round(spectrum.resolution_bins)
        gap, flank = margin + counts // 2, FLANK_RESOLUTIONS * margin + counts
        lows = np.array([starts, starts - margin, starts - gap - flank, stops + gap])
        highs = np.array([stops, stops + margin, starts - gap, stops + gap + flank])
        rows = np.minimum(np.maximum([lows, highs], 0), spectrum.bins) * (places > 0)
        before, after = self._sums[bands[:, None], rows]
        core, whole_line, left, right = np.maximum(after - before, 0)

        heights = 1 + core / counts
        # A slice of a hump is no line: the foot of a strong one, or a fixed frequency spread by a ramp.
        # Half of the floor is taken off the flanks, or their own noise would cost evidence.
        surroundings = np.maximum(0.5 + (left + right) / (2 * flank), 1)
        evidence = self._evidence(np.maximum(heights / surroundings, 1), counts)
        floors = spectrum.floors[bands[:, None], np.minimum(starts, spectrum.bins - 1) // spectrum.floor_bins]
        amplitudes = np.sqrt(whole_line * floors)
        # Harmonics fall off, so one that lies under another line is at least as high as the next.
        first = len(FIRST_HARMONICS) - 1
        under = self._covered.take(starts[:, :first] + counts[:, :first] // 2, mode="clip")
        np.maximum(amplitudes[:, :first], amplitudes[:, 1 : first + 1] * under, out=amplitudes[:, :first])
        _extend(amplitudes, stops >= spectrum.bins)

        orders, spacings = cursors.orders[guesses], cursors.spacings[guesses]
        spreads = np.array([[pattern.spread] for pattern, _, _ in found])
        periods = orders[:, None] / [[pattern.strikes] for pattern, _, _ in found]
        own = _in_family(peaks.orders, peaks.tolerances, periods, spacings[:, None], spreads)
        rest = self.free & ~own
        unexplained = (peaks.powers[bands] * rest).sum(axis=1)
        # A band that is too narrow for the comb's first harmonics folds them back as other lines.
        wide = spectrum.top_orders >= np.minimum(
            FIRST_HARMONICS[-1] * orders[:, None], spectrum.top_orders.max()
        )
        # A baseline's lines count here: they show that this bearing has contact lines.
        plain = (((rest | self._known & ~own) & (peaks.heights > PLAIN_HEIGHT)) @ peaks.powers.T * wide).max(
            axis=1
        )
        hidden = HIDDEN_HEIGHT * spectrum.resolution_bins * floors[:, 0]
        others = np.array(
            [unexplained, self._interference_powers[bands], np.maximum(plain, unexplained) + hidden]
        ).T.tolist()
        return [
            Comb(
                pattern,
                band,
                float(orders[n]),
                float(spacings[n]),
                places[n],
                heights[n],
                evidence[n],
                amplitudes[n],
                *others[n],
            )
            for n, (pattern, _, band) in enumerate(found)
        ]

    def _cursor_bins(self, places: Floats | Signal, widths: Floats | Signal) -> tuple[Indices, Indices]:
        """The first bin of each, and how many it has."""
        bins_per_order = 1 / self._spectrum.order_step
        counts = np.maximum(np.rint(widths * bins_per_order), 2)
        return (places * bins_per_order - counts / 2 + 1).astype(np.intp), counts.astype(np.intp)

    def _excess(self, starts: Indices, stops: Indices) -> Signal:
        """What each band has over its floor between these bins."""
        excess: Signal = self._sums.take(stops, axis=1, mode="clip")
        excess -= self._sums.take(starts, axis=1, mode="clip")
        return excess.clip(0, np.inf, out=excess)

    def _evidence(self, heights: Signal, counts: Indices | Signal) -> Signal:
        """For cursors of this mean height over this many bins."""
        independent = np.maximum(counts / self._spectrum.resolution_bins, 1, dtype=np.float32)
        # The Chernoff bound on the chance that noise averages this high, less what noise gives anyway.
        evidence = (independent * (heights - 1 - np.log(heights)) - 1).clip(0, np.inf)
        return np.asarray(SOFT_EVIDENCE * np.log(1 + evidence / SOFT_EVIDENCE))


def _extend(amplitudes: Signal, beyond: Mask) -> None:
    """Take the first harmonics that lie beyond the spectrum as half of the one before, in place."""
    if beyond[:, : len(FIRST_HARMONICS)].any():
        for harmonic in FIRST_HARMONICS[:-1]:
            np.copyto(amplitudes[..., harmonic], amplitudes[..., harmonic - 1] / 2, where=beyond[:, harmonic])


def _in_family(
    lines: Floats,
    tolerances: Floats | float,
    order: Floats | float,
    spacing: Floats | float,
    spread: Floats | float,
) -> Mask:
    carriers = lines - np.clip(np.arange(-SIDEBANDS, SIDEBANDS + 1).reshape(-1, 1, 1) * spacing, -2, 2)
    misses = np.abs(carriers - np.rint(carriers / order) * order).min(axis=0)
    return np.asarray(misses < tolerances + spread * lines)
