"""Everyday operations along the rows of float32 arrays, in the forms that NumPy and SciPy do fastest."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingwatch.core.stream import Floats, Signal

FFT_LANES = 4  # SciPy transforms this many rows at once, in about the time of a single one
_SUMS_TO_HERE = np.triu(np.ones((16, 16), np.float32))


def means(values: Signal) -> Signal:
    """With the last axis kept. Three times as fast as `np.mean`, whose pairwise sum is not vectorised."""
    return np.asarray(np.einsum("...i->...", values)[..., None] / values.shape[-1])


def block_maxima(magnitudes: Signal, length: int) -> Signal:
    """Of each `length` values. Floats that are not negative sort as their bits do, with no NaN to mind."""
    starts = np.arange(0, magnitudes.shape[-1], length)
    return np.asarray(np.maximum.reduceat(magnitudes.view(np.int32), starts, axis=-1).view(np.float32))


def sums_before(values: Signal) -> Signal:
    """Of all values before each place, with a few more places at the end that hold the total.

    `np.cumsum` waits for each addition. A matrix product does a block of them at once.
    """
    (*rows, length), block = values.shape, len(_SUMS_TO_HERE)
    padded = np.empty((*rows, length + block - length % block), np.float32)
    padded[..., 0], padded[..., 1 : length + 1], padded[..., length + 1 :] = 0, values, 0
    blocks = padded.reshape(*rows, -1, block)
    blocks[..., 1:, 0] += (blocks @ _SUMS_TO_HERE[0]).cumsum(axis=-1)[..., :-1]
    return np.asarray((blocks @ _SUMS_TO_HERE).reshape(padded.shape))


def evenly(first: float, last: float, count: int) -> Floats:
    """`np.linspace`, at a fifth of the cost."""
    values = np.arange(count) * ((last - first) / max(count - 1, 1)) + first
    values[-1] = last if count > 1 else first
    return values


def overlapping(values: NDArray[Any], length: int, step: int = 1) -> NDArray[Any]:
    """Pieces of contiguous rows, `step` apart: `sliding_window_view` at a tenth of the cost."""
    count, size = (values.shape[-1] - length) // step + 1, values.itemsize
    shape, strides = (*values.shape[:-1], count, length), (*values.strides[:-1], step * size, size)
    return np.ndarray(shape, values.dtype, values, strides=strides)


def in_lanes(fft: Callable[..., NDArray[Any]], values: NDArray[Any], length: int) -> NDArray[Any]:
    """`fft(values, length)`, with rows of zeros added where that is quicker than two or three single rows."""
    *rows, width = values.shape
    count = values.size // width
    if count % FFT_LANES < 2:
        return fft(values, length)
    filled = np.zeros((count + -count % FFT_LANES, width), values.dtype)
    filled[:count].reshape(values.shape)[...] = values
    return fft(filled, length)[:count].reshape(*rows, -1)
