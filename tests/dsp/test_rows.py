"""Each quick form against NumPy's plain one."""

import numpy as np
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st

from bearingwatch.dsp.angle_grid import average_between
from bearingwatch.dsp.curve import slopes_at
from bearingwatch.dsp.levels import moments
from bearingwatch.dsp.rows import block_maxima, evenly, in_lanes, means, overlapping, sums_before

SHAPES = st.lists(st.integers(1, 5), max_size=2).flatmap(
    lambda rows: st.integers(1, 100).map(lambda length: (*rows, length))
)


def noise(shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@given(SHAPES)
def test_means_and_running_sums(shape):
    values = noise(shape)
    np.testing.assert_allclose(means(values), values.mean(axis=-1, keepdims=True), atol=1e-6, strict=True)
    sums, plain = sums_before(values), np.cumsum(values, axis=-1)
    np.testing.assert_allclose(sums[..., 1 : shape[-1] + 1], plain, atol=2e-5, strict=True)
    np.testing.assert_allclose(sums[..., [0, -1]], plain[..., -1:] * [0, 1], atol=2e-5)


@given(st.integers(0, 10**12), st.integers(0, 10**6), st.integers(1, 300))
def test_evenly_spaced_values(first, span, count):
    np.testing.assert_array_equal(evenly(first, first + span, count), np.linspace(first, first + span, count))


@given(SHAPES)
def test_block_maxima(shape):
    blocks = np.abs(noise((3, *shape)))
    whole = blocks.reshape(*blocks.shape[:-2], -1)
    np.testing.assert_array_equal(block_maxima(whole, shape[-1]), blocks.max(axis=-1), strict=True)


@given(SHAPES, st.integers(1, 100), st.integers(1, 9))
def test_overlapping_pieces(shape, length, step):
    values, length = noise(shape), min(length, shape[-1])
    plain = np.lib.stride_tricks.sliding_window_view(values, length, axis=-1)[..., ::step, :]
    np.testing.assert_array_equal(overlapping(values, length, step), plain, strict=True)


@given(SHAPES)
def test_filling_the_lanes_changes_no_row(shape):
    values = noise(shape)
    np.testing.assert_allclose(in_lanes(scipy.fft.rfft, values, 128), scipy.fft.rfft(values, 128), atol=1e-5)


@given(SHAPES, st.lists(st.floats(-5, 105), min_size=1, max_size=60).map(sorted))
def test_averages_between_edges(shape, edges):
    values, places = noise(shape), np.clip(edges, 0, shape[-1] - 1e-3)
    sums = np.insert(np.cumsum(values, axis=-1, dtype=float), 0, 0, axis=-1)
    integral = np.apply_along_axis(lambda row: np.interp(places, np.arange(len(row)), row), -1, sums)
    averages = average_between(values, np.array(edges))
    assert averages.shape == (*shape[:-1], len(edges) - 1)
    np.testing.assert_allclose(averages * np.maximum(np.diff(places), 1e-3), np.diff(integral), atol=1e-4)


@given(st.lists(st.floats(0.1, 9), min_size=3, max_size=30))
def test_slopes(spans):
    x = np.cumsum(spans)
    np.testing.assert_allclose(slopes_at(x, np.sin(x)), np.gradient(np.sin(x), x, edge_order=2), atol=1e-9)


@given(st.integers(-17, 17))
def test_moments_hold_at_any_scale(exponent):
    plain, scaled = moments(noise((2, 999))), moments(noise((2, 999)) * np.float32(10.0**exponent))
    np.testing.assert_allclose(
        [scaled.kurtosis, scaled.rms / 10.0**exponent], [plain.kurtosis, plain.rms], 1e-4
    )
