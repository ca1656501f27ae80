from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingwatch.core.stream import Block, Channel, StreamInfo
from bearingwatch.dsp.frames import AngleTrack, Framer
from bearingwatch.dsp.resample import Resampler
from bearingwatch.dsp.shaft import Shaft
from bearingwatch.dsp.spectrum import transform

RATES = [8000, 12_000, 51_200 / 3, 25_600, 102_400]


def tone(hz, rate, seconds=0.5):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate).astype(np.float32)[None]


@pytest.mark.parametrize("rate", RATES)
def test_a_tone_keeps_its_height_and_its_phase(rate):
    heard = Resampler(rate, 12_000, 1).push(tone(3000, rate), last=True)
    assert heard.dtype == np.float32
    assert heard.shape == (1, 6000)
    np.testing.assert_allclose(heard[:, 500:-500], tone(3000, 12_000)[:, 500:-500], atol=0.03)


@pytest.mark.parametrize("hz", [6100, 8000, 20_000])
def test_what_lies_above_6_khz_does_not_fold_down(hz):
    heard = Resampler(102_400, 12_000, 1).push(tone(hz, 102_400), last=True)
    assert np.abs(heard[:, 500:-500]).max() < 1e-4


@given(st.sampled_from(RATES), st.lists(st.integers(0, 9000), max_size=6))
def test_resampling_does_not_depend_on_the_block_size(rate, cuts):
    signal = np.random.default_rng(0).standard_normal((2, 9000), np.float32)
    whole, resampler = Resampler(rate, 12_000, 2).push(signal, last=True), Resampler(rate, 12_000, 2)
    pieces = [resampler.push(signal[:, a:b]) for a, b in pairwise([0, *sorted(cuts), 9000])]
    pieces.append(resampler.push(signal[:, :0], last=True))
    np.testing.assert_allclose(np.concatenate(pieces, axis=1), whole, atol=1e-5)


@pytest.mark.parametrize("to_hz", [4000, 12_000, 16_000])
@pytest.mark.parametrize("rate", [*RATES, 12_800, 20_000, 44_100, 48_000, 51_200, 100_000])
def test_a_windows_spectrum_changes_nothing_in_what_is_resampled(rate, to_hz):
    signal = np.random.default_rng(0).standard_normal((2, round(3.4 * rate)), np.float32)
    signal += 3 + 10 * tone(47.3, rate, 3.4) + tone(5600.5, rate, 3.4)
    resampler, pieces = Resampler(rate, to_hz, 2), []
    for window in np.split(signal, round(rate) * np.arange(1, 4), axis=1):
        spectrum = transform(window, rate, window.mean(axis=1, keepdims=True))
        pieces.append(resampler.push(window, spectrum.duration_s < 0.9, spectrum))
    whole = Resampler(rate, to_hz, 2).push(signal, last=True)
    # soxr cuts off its inner stages at the first sample, where a spectrum takes silence to come before it.
    joined, start = np.hstack(pieces), to_hz // 100
    np.testing.assert_allclose(joined[:, start:], whole[:, start:], atol=2e-4)
    after_silence = Resampler(rate, to_hz, 2).push(np.pad(signal, ((0, 0), (round(rate), 0))), last=True)
    gaps = [np.abs(joined[:, :start] - each[:, :start]).max() for each in (whole, after_silence[:, to_hz:])]
    assert min(gaps) < 2e-4


@given(st.integers(2, 40), st.lists(st.integers(0, 90), min_size=1, max_size=8))
def test_every_sample_reaches_a_frame_and_every_push_gives_one(length, sizes):
    stream = np.arange(sum(sizes), dtype=np.float32)[None]
    framer, reached = Framer(length, 1), set()
    for number, (start, stop) in enumerate(pairwise(np.cumsum([0, *sizes])), 1):
        frames = framer.push(stream[:, start:stop], last=number == len(sizes))
        assert bool(len(frames.starts)) == bool(stop)
        for frame, first in zip(frames.samples[0], frames.starts, strict=True):
            real = frame[max(-first, 0) :]
            assert real.tolist() == list(range(max(first, 0), first + length))
            reached |= set(real.tolist())
    assert reached == set(range(sum(sizes)))


def test_whole_frames_do_not_overlap():
    framer = Framer(1024, 1)
    starts = np.concatenate([framer.push(np.zeros((1, 12_000), np.float32)).starts for _ in range(5)])
    assert set(np.diff(starts)) == {1024}


def test_the_angle_follows_a_ramp_across_windows_and_ends_with_a_stop():
    info, track = StreamInfo("file", 1000.0, (Channel("a"),)), None

    def turned(time_s):
        return 10 * time_s + 2 * time_s**2

    for second in range(3):
        window = Block(info, 5000 + 1000 * second, np.zeros((1, 1000), np.float32), 0.0)
        knots = np.linspace(0, 1000, 201)
        # Each window counts its revolutions from a place of its own.
        shaft = Shaft(
            "running", 600.0, None, True, window.start + knots, turned(second + knots / 1000) + 7 * second
        )
        track = AngleTrack.following(track, window, second, shaft, keep_s=1.0)
    times = np.linspace(1.6, 2.6, 5)
    np.testing.assert_allclose(track.over(times[:1], 1.0, 5)[0], turned(times) - turned(1.6), atol=1e-3)
    assert track.time_s[0] == 1.0
    assert AngleTrack.following(track, window, 3, Shaft("stopped", 0.0)) is None
