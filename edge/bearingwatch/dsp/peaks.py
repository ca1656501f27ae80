"""The lines of an order spectrum as a list, each placed between the bins."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bearingwatch.core.stream import Floats, Signal
from bearingwatch.dsp.orders import OrderSpectrum

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

PEAK_HEIGHT = 8.0  # noise reaches this in one bin of 3,000
PLAIN_HEIGHT = 2 * PEAK_HEIGHT  # and this in one of ten million
LOWEST_ORDER = 0.25  # below every cage's; what lies there is a slow change of level
SKIRT_RESOLUTIONS = 12  # how far a strong line's leakage reaches
LOCK_TOLERANCE = 0.001  # the mains holds its frequency to about this share, and a drive its speed


@dataclass(frozen=True)
class Peaks:
    """Lines in ascending order, each as high as in the row that shows it best."""

    bins: Indices
    orders: Floats
    tolerances: Floats  # how far from its measured order a steady line may truly lie
    heights: Signal
    powers: Signal  # (rows, peaks): the amplitude squared; 0 in a row where the line does not stand out
    pooled: Signal  # the highest of all rows, in every bin of the spectrum
    resolution_bins: float

    def at_speed(self, ratio: float) -> Self:
        """The same lines, had the shaft turned this much faster than was thought."""
        if ratio == 1:
            return self
        return replace(self, orders=self.orders / ratio, tolerances=self.tolerances / ratio)

    def cover(self, chosen: Mask) -> Mask:
        """The bins that hold no more than the chosen lines leak there. A line close beside one stays free."""
        covered = np.zeros(len(self.pooled), bool)
        if chosen.any():
            centres, resolution = self.bins[chosen, None], self.resolution_bins
            half_widths = (LOCK_TOLERANCE * centres).astype(np.float32)
            reach = round(float(half_widths[-1, 0]) + SKIRT_RESOLUTIONS * resolution)
            offsets = np.arange(-reach, reach + 1)
            beyond = np.maximum((np.abs(offsets, dtype=np.float32) - half_widths) / resolution - 0.5, 0)
            around = np.minimum(np.abs(centres + offsets), len(covered) - 1)
            # Leakage falls with the square of the distance, which leaves room for the noise on top of it.
            covered[around[self.pooled[around] * beyond**2 <= self.heights[chosen, None]]] = True
        return covered


def find_peaks(spectrum: OrderSpectrum) -> Peaks:
    pooled, resolution = spectrum.heights.max(axis=0), spectrum.resolution_bins
    first = math.ceil(LOWEST_ORDER / spectrum.order_step)
    bins = first + np.flatnonzero(pooled[first:-1] > PEAK_HEIGHT)
    below, top, above = np.sqrt(pooled[bins + np.array([[-1], [0], [1]])])
    reach = round(3 * resolution)
    # A peak of half the amplitude of one close beside it is that one's side lobe.
    beside = np.sqrt(pooled.take(bins + np.arange(-reach, reach + 1)[:, None], mode="clip").max(axis=0))
    kept = (top >= below) & (top > above) & (2 * top >= beside)
    bins, below, top, above = bins[kept], below[kept], top[kept], above[kept]
    orders = (bins + (above - below) / (2 * (2 * top - below - above))) * spectrum.order_step
    # Noise moves a peak by about the resolution over its amplitude, and the parabola by a quarter of it.
    tolerances = (0.25 + 1 / top) / spectrum.revolutions + LOCK_TOLERANCE * orders
    heights = spectrum.heights[:, bins]
    powers = heights * (heights > PEAK_HEIGHT) * spectrum.floors[:, bins // spectrum.floor_bins] * resolution
    return Peaks(bins, orders, tolerances, pooled[bins], powers, pooled, resolution)
