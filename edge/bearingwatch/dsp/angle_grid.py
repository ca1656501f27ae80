"""Equal steps of shaft angle, laid over one window after another."""

import math
from dataclasses import dataclass

import numpy as np

from bearingwatch.core.stream import Block, Floats, Signal, StreamInfo
from bearingwatch.dsp.orders import TOP_OF_GRID
from bearingwatch.dsp.rows import evenly, overlapping
from bearingwatch.dsp.shaft import Shaft

BLOCK_CELLS = 16  # fewer take more products, and more multiply more zeros
USUAL_TOP_ORDER = 5.5  # a small ball bearing's inner race, for a channel whose bearing is not known


@dataclass(frozen=True)
class Cells:
    """One window, divided into equal steps of shaft angle."""

    edges_s: Floats  # from the window's start
    speeds_hz: tuple[float, float]  # the shaft's slowest and fastest in the window


def cells_per_revolution(info: StreamInfo) -> int:
    """Enough for the fourth harmonic of the stream's fastest part."""
    orders = [
        max(bearing.by_part().values()) * each.speed_ratio
        for each in info.channels
        for bearing in each.bearings
    ]
    return 16 * math.ceil(4.05 * max(orders, default=USUAL_TOP_ORDER) / TOP_OF_GRID / 16)


class AngleGrid:
    """Divides consecutive windows into cells, so that each window's cells join the last one's."""

    def __init__(self, cells_per_rev: int) -> None:
        self._cells_per_rev = cells_per_rev
        self._into_cell = 0.0  # where the last window ended, so that the next one joins it

    def lay(self, window: Block, shaft: Shaft) -> Cells:
        assert shaft.knot_samples is not None and shaft.knot_revolutions is not None
        rate_hz = window.info.sample_rate_hz
        quarters = shaft.revolutions(evenly(window.start, window.stop, 5))
        cells = self._into_cell + (quarters[-1] - quarters[0]) * self._cells_per_rev
        edges = quarters[0] + (np.arange(round(cells) + 1) - self._into_cell) / self._cells_per_rev
        self._into_cell = cells - round(cells)
        samples = np.interp(edges, shaft.knot_revolutions, shaft.knot_samples)
        speeds_hz = np.diff(quarters) * 4 * rate_hz / (window.stop - window.start)
        return Cells((samples - window.start) / rate_hz, (float(speeds_hz.min()), float(speeds_hz.max())))


def average_between(signals: Signal, edges: Floats) -> Signal:
    """The mean between neighbouring edges, given in samples: resampling that lets no noise fold in.

    It is a product with a banded matrix, which is taken in blocks of a few cells.
    """
    (*rows, length), cells = signals.shape, len(edges) - 1
    blocks = cells // BLOCK_CELLS + 1
    places = np.arange(BLOCK_CELLS + 1) + np.arange(0, blocks * BLOCK_CELLS, BLOCK_CELLS)[:, None]
    edges = np.minimum(np.maximum(edges, 0), length - 1e-3).take(places, mode="clip")
    width = min(int((edges[:, -1] - edges[:, 0]).max()) + 2, length)
    firsts = np.minimum(edges[:, 0].astype(np.intp), length - width)
    # (blocks, edges, samples): the share of each sample that lies before each edge.
    before = (edges - firsts[:, None]).astype(np.float32)[..., None] - np.arange(width, dtype=np.float32)
    before.clip(0, 1, out=before)
    weights = before[:, 1:] - before[:, :-1]
    weights /= np.maximum(edges[:, 1:] - edges[:, :-1], 1e-3).astype(np.float32)[..., None]
    pieces = overlapping(np.ascontiguousarray(signals).reshape(-1, length), width)[:, firsts]
    means = np.empty((len(pieces), blocks, BLOCK_CELLS), np.float32)
    np.matmul(pieces.swapaxes(0, 1), weights.swapaxes(1, 2), out=means.swapaxes(0, 1))
    return means.reshape(*rows, -1)[..., :cells]
