"""Spectra against shaft order, with each line's height above its floor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft

from bearingwatch.core.stream import Floats, Signal
from bearingwatch.dsp.spectrum import fade_edges, geometric_means

# The floor is the geometric mean over about half an order, and over enough bins to be steady.
FLOOR_ORDERS = 0.5
FLOOR_LEAST_BINS = 32
# Averaging onto the angle grid has halved a line's power by here.
TOP_OF_GRID = 0.47


@dataclass(frozen=True)
class Lines:
    """The lines of an envelope order spectrum, with one entry for each line in each band."""

    bands_hz: Floats  # (lines, 2)
    orders: Floats
    amplitudes: Floats  # of the band's swing in mean square, in g², so that it grows with the impacts


@dataclass(frozen=True)
class OrderSpectrum:
    """Spectra against shaft order, one for each row, as heights over their own floors."""

    heights: Signal  # (rows, bins): power over the floor; noise has a mean of 1
    floors: Signal  # (rows, blocks): a line's bins, times this, add up to its amplitude squared
    order_step: float
    revolutions: float
    top_orders: Floats  # of each row; its heights are 0 above that

    @property
    def bins(self) -> int:
        return int(self.heights.shape[1])

    @property
    def floor_bins(self) -> int:
        return self.bins // int(self.floors.shape[1])

    @property
    def resolution_bins(self) -> float:
        """How many bins wide a steady line is."""
        return 1 / (self.revolutions * self.order_step)

    def rows(self, rows: slice) -> "OrderSpectrum":
        return OrderSpectrum(
            self.heights[rows], self.floors[rows], self.order_step, self.revolutions, self.top_orders[rows]
        )

    def at_speed(self, ratio: float) -> "OrderSpectrum":
        """The same spectrum, had the shaft turned this much faster than was thought."""
        if ratio == 1:
            return self
        return OrderSpectrum(
            self.heights,
            self.floors,
            self.order_step / ratio,
            self.revolutions * ratio,
            self.top_orders / ratio,
        )


def order_spectrum(
    pieces: Sequence[Signal], cells_per_rev: int, oversample: int, top_orders: Floats
) -> OrderSpectrum:
    """Of consecutive pieces on an angle grid, each (rows, cells). Heights are 0 above a row's top order."""
    cells = sum(piece.shape[1] for piece in pieces)
    length = scipy.fft.next_fast_len(cells * oversample, real=True)
    rows = len(pieces[0])
    # The FFT takes four rows in the time of two single ones.
    padded = np.empty((rows + (rows % 4 == 3), length), np.float32)
    joined = np.concatenate(pieces, axis=1, out=padded[:rows, :cells])
    padded[:, cells:] = padded[rows:] = 0
    fade = 8 * (cells // 64)  # an eighth, in steps, so that few fades are ever computed
    fade_edges(joined, fade)

    order_step = cells_per_rev / length
    block = max(FLOOR_LEAST_BINS * oversample, round(FLOOR_ORDERS / order_step))
    blocks = int(TOP_OF_GRID * length) // block
    power = np.abs(scipy.fft.rfft(padded)[:rows, : blocks * block]).reshape(rows, blocks, block)
    power *= power
    roots = np.sqrt(np.sqrt(geometric_means(power) + 1e-20))
    roots = np.concatenate([roots[:, :1], roots, roots[:, -1:]], axis=1)
    # Noise power has a geometric mean that is Euler's constant below its mean.
    floors = roots[:, :-2] * roots[:, 1:-1] ** 2 * roots[:, 2:] * math.exp(np.euler_gamma)
    gain = ((np.arange(blocks) + 0.5) * block * order_step < top_orders[:, None]) / floors
    power *= gain[..., None]
    floors *= 4 / (length * (cells - 1.25 * fade))
    heights = power.reshape(rows, -1)
    return OrderSpectrum(heights, floors, order_step, cells / cells_per_rev, top_orders)
