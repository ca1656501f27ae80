"""Cuts a stream into the frames that a model takes, and keeps the shaft's angle in step with them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bearingwatch.core.stream import Block, Floats, Signal
from bearingwatch.dsp.rows import evenly, overlapping
from bearingwatch.dsp.shaft import Shaft

KNOTS_PER_WINDOW = 65  # 16 ms apart: on a ramp of 1,000 rpm/s, straight lines miss by 0.0005 revolutions


@dataclass(frozen=True)
class Frames:
    """The frames that one window completed, for every channel."""

    samples: Signal  # (channels, frames, length)
    starts: NDArray[np.int64]  # of each frame in the stream; negative where it was padded


class Framer:
    """Serves one unbroken stretch of signal. Every sample reaches a frame, and every push gives one.

    Frames follow each other without overlap. When a push completes none, or the stretch ends within one,
    the frame reaches back over samples that were already used; before the first sample it is padded by
    reflection, which keeps the level and the spectrum.
    """

    def __init__(self, length: int, channels: int) -> None:
        self._length = length
        self._newest = np.empty((channels, 0), np.float32)  # up to one frame
        self._seen = 0
        self._framed = 0

    def push(self, samples: Signal, last: bool = False) -> Frames:
        """No frames only while the stretch has had no sample at all."""
        held = np.concatenate([self._newest, samples], axis=1)
        self._seen += samples.shape[1]
        self._newest = held[:, -self._length :].copy()
        if not self._seen:
            return Frames(held.reshape(len(held), 0, self._length), np.empty(0, np.int64))

        starts = list(range(self._framed, self._seen - self._length + 1, self._length))
        self._framed += len(starts) * self._length
        if not starts or (last and self._framed < self._seen):
            starts.append(self._seen - self._length)
            self._framed = self._seen
        if (short := self._length - held.shape[1]) > 0:
            held = np.pad(held, ((0, 0), (short, 0)), mode="reflect")
        firsts = np.array(starts, np.int64)
        return Frames(overlapping(held, self._length)[:, firsts - (self._seen - held.shape[1])], firsts)


@dataclass(frozen=True)
class AngleTrack:
    """The shaft's angle through one unbroken run, against seconds from the start of the stretch."""

    time_s: Floats
    revolutions: Floats

    @classmethod
    def following(
        cls, track: "AngleTrack | None", window: Block, start_s: float, shaft: Shaft, keep_s: float = math.inf
    ) -> "AngleTrack | None":
        """The track with this window added and all but `keep_s` before it dropped; None with no angle."""
        size = window.samples.shape[1]
        if not size:
            return track
        if shaft.state != "running":
            return None
        places = evenly(0, size, KNOTS_PER_WINDOW)
        time_s, turned = (
            start_s + places / window.info.sample_rate_hz,
            shaft.revolutions(window.start + places),
        )
        turned = turned - turned[0]
        if track is None:
            return cls(time_s, turned)
        kept = track.time_s >= start_s - keep_s
        return cls(
            np.concatenate([track.time_s[kept], time_s[1:]]),
            np.concatenate([track.revolutions[kept] - track.revolutions[-1], turned[1:]]),
        )

    def over(self, starts_s: Floats, duration_s: float, knots: int) -> Signal:
        """Revolutions since each frame's start, at evenly spaced times up to its end: (frames, knots)."""
        time_s = starts_s[:, None] + evenly(0, duration_s, knots)
        # A padded frame begins before the track does, and there the shaft keeps its first speed.
        first_hz = (self.revolutions[1] - self.revolutions[0]) / (self.time_s[1] - self.time_s[0])
        turned = np.interp(time_s, self.time_s, self.revolutions)
        turned += first_hz * np.minimum(time_s - self.time_s[0], 0)
        return np.asarray(turned - turned[:, :1], np.float32)
