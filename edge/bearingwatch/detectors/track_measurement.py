"""Measures the points of each channel's tracks in one window."""

import math
from itertools import pairwise

import numpy as np
import scipy.fft

from bearingwatch.core.stream import Floats, Signal
from bearingwatch.detectors.features import GroupFeatures
from bearingwatch.detectors.level_measurement import group_band_levels_db
from bearingwatch.detectors.tracks.cells import EDGES_RPM, cell_of
from bearingwatch.detectors.tracks.columns import (
    BAND_COLUMNS,
    COLUMNS,
    IMPULSIVENESS,
    ORDER_COLUMNS,
    WHOLE_ORDER_COLUMNS,
    to_power,
)
from bearingwatch.detectors.tracks.track import TrackPoint
from bearingwatch.dsp.curve import slopes_at
from bearingwatch.dsp.levels import band_levels_db, moments
from bearingwatch.dsp.order_levels import (
    LEAST_REVOLUTIONS,
    ORDERS,
    PASSBAND,
    Segments,
    low_waveforms,
    order_segments,
    true_speed_ratios,
)
from bearingwatch.dsp.rows import evenly
from bearingwatch.dsp.spectrum import Spectrum, fade_edges

FRAME_S = 0.125  # of the bands and impulsiveness on a ramp: it resolves 500 rpm at up to 2,000 rpm/s
REFINED_WITHIN = 0.005  # a speed that changes more within the window smears the harmonics that refine it
LEAST_RPM = 50.0 * LEAST_REVOLUTIONS  # a point on a ramp from rest says nothing of the speeds below this
LEAST_SHARE = 0.5  # of a second; the low bands of a shorter window scatter too much


def measure_tracks(group: GroupFeatures) -> list[list[TrackPoint]]:
    """For each channel, its points in the order of time. There are none unless the shaft's angle is known."""
    common, shaft, spectrum = group.common, group.common.shaft, group.spectrum
    if shaft.state != "running" or shaft.knot_samples is None or common.duration_s < LEAST_SHARE:
        return [[] for _ in group.channels]
    window = common.window
    samples = shaft.knot_samples.clip(window.start, window.stop)
    samples = samples[np.concatenate([[True], samples[1:] > samples[:-1]])]
    times_s, revolutions = (samples - window.start) / window.info.sample_rate_hz, shaft.revolutions(samples)
    if revolutions[-1] - revolutions[0] < LEAST_REVOLUTIONS:
        return [[] for _ in group.channels]
    marks_s = evenly(0, common.duration_s, 1 + round(common.duration_s / FRAME_S))
    rpm = 60 * slopes_at(marks_s, np.interp(marks_s, times_s, revolutions)).clip(0)
    waveforms, rate_hz = low_waveforms(spectrum, rpm.max() / 60 * (1 if shaft.tracked else 1.04))

    cell = cell_of(rpm.mean())
    cells_crossed = math.ceil(np.abs(np.diff(rpm)).sum() / (EDGES_RPM[cell + 1] - EDGES_RPM[cell]))
    frames = _frames(group, len(marks_s) - 1) if cells_crossed > 1 else _whole_window(group)
    if shaft.tracked or np.ptp(rpm) > REFINED_WITHIN * rpm.mean():
        segments = order_segments(waveforms, rate_hz, times_s, revolutions)
        return _points(group, segments, frames, marks_s, rpm, cells_crossed)
    ratios = true_speed_ratios(spectrum.magnitudes, rpm.mean() / 60 / spectrum.bin_hz)
    points: dict[int, list[TrackPoint]] = {}
    for ratio in set(ratios.tolist()):  # the channels of one shaft mostly agree
        rows = np.flatnonzero(ratios == ratio)
        segments = order_segments(waveforms[rows], rate_hz, times_s, revolutions * ratio)
        # The point keeps the speed that was given, so that a set speed always finds its own cell.
        points |= zip(rows.tolist(), _points(group, segments, frames[rows], marks_s, rpm, 1), strict=True)
    return [points[row] for row in range(len(ratios))]


def _points(
    group: GroupFeatures, segments: Segments, frames: Signal, marks_s: Floats, rpm: Floats, wanted: int
) -> list[list[TrackPoint]]:
    """Neighbouring segments, averaged into about so many points. `rpm` is the speed at `marks_s`."""
    common, centres_s, info = group.common, segments.centres_s, group.common.window.info
    bounds = evenly(0, len(centres_s), 1 + min(max(wanted, 1), len(centres_s))).round().astype(int)
    edges_s = np.concatenate([[0], (centres_s[1:] + centres_s[:-1]) / 2, [common.duration_s]])
    edges_rpm = np.interp(edges_s, marks_s, rpm).clip(LEAST_RPM)
    order_powers = np.square(np.abs(segments.values))
    frame_of = (centres_s / common.duration_s * frames.shape[1]).astype(np.intp)
    phasors = None
    if common.shaft.tracked and info.speed_sensor == "pulses" and info.pulses_per_rev == 1:
        turns = np.outer(segments.first_revolutions % 1, -2 * np.pi * ORDERS[WHOLE_ORDER_COLUMNS])
        turns = turns.astype(np.float32)
        phasors = segments.values[..., WHOLE_ORDER_COLUMNS] * (np.cos(turns) + 1j * np.sin(turns))

    points: list[list[TrackPoint]] = [[] for _ in frames]
    for first, stop in pairwise(bounds.tolist()):
        speeds = edges_rpm[first : stop + 1]
        powers = np.empty((len(frames), COLUMNS), np.float32)
        powers[:, ORDER_COLUMNS] = order_powers[:, first:stop].mean(axis=1)
        powers[:, BAND_COLUMNS.start :] = frames[:, frame_of[first] : frame_of[stop - 1] + 1].mean(axis=1)
        passed = ORDERS.searchsorted(PASSBAND * info.sample_rate_hz * 60 / speeds.max())
        powers[:, passed : ORDER_COLUMNS.stop] = np.nan
        means = [None] * len(frames) if phasors is None else phasors[:, first:stop].mean(axis=1)
        where = float(speeds.mean()), (float(speeds.min()), float(speeds.max()))
        duration_s = float(edges_s[stop] - edges_s[first])
        for own, own_powers, mean in zip(points, powers, means, strict=True):
            own.append(TrackPoint(*where, duration_s, stop - first, own_powers, mean, common.point.load))
    return points


def _whole_window(group: GroupFeatures) -> Signal:
    """(channels, 1, bands and impulsiveness), as powers."""
    kurtosis = group.common.moments.kurtosis[group.channels.start : group.channels.stop]
    return _columns(group.shared(group_band_levels_db), kurtosis)[:, None]


def _frames(group: GroupFeatures, count: int) -> Signal:
    """The same for so many equal parts of the window."""
    rate_hz, (channels, samples) = group.common.window.info.sample_rate_hz, group.signals.shape
    length = samples // count
    frames = group.signals[:, : count * length].reshape(-1, length)
    sizes = moments(frames)
    centred = frames - sizes.means
    fade_edges(centred, length // 8)
    padded = 2 * scipy.fft.next_fast_len((length + 1) // 2, real=True)
    values = scipy.fft.rfft(centred, padded)
    kept_s = (length - 1.25 * (length // 8)) / rate_hz  # each fade keeps three eighths of its power
    bands_db = band_levels_db(Spectrum(values, np.abs(values), rate_hz / padded, kept_s))
    return _columns(bands_db, sizes.kurtosis).reshape(channels, count, -1)


def _columns(bands_db: Floats, kurtosis: Floats) -> Signal:
    powers = np.full((len(bands_db), COLUMNS - BAND_COLUMNS.start), np.nan, np.float32)
    powers[:, : bands_db.shape[1]] = to_power(bands_db.astype(np.float32))
    powers[:, IMPULSIVENESS - BAND_COLUMNS.start] = kurtosis / 3
    return powers
