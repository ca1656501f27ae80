"""Shaft speed and angle over one window of samples."""

from dataclasses import dataclass

import numpy as np

from bearingwatch.core.results import SpeedState
from bearingwatch.core.stream import Block, Floats
from bearingwatch.dsp.rows import evenly

KNOT_S = 0.005  # straight lines this long miss a ramp of 6,000 rpm/s by 0.0003 revolutions


@dataclass(frozen=True)
class Shaft:
    """The shaft during one window. Its angle, in revolutions, is known only while `state` is `running`."""

    state: SpeedState
    rpm: float | None = None  # the window's mean
    quality: float | None = None
    tracked: bool = False  # the angle is measured, and not integrated from a speed that may be off
    # Ascending sample indices that span the window, close enough together for straight lines between them.
    knot_samples: Floats | None = None
    knot_revolutions: Floats | None = None
    problem: str | None = None  # "What is wrong with a speed sensor: what to do."; it may still be running

    def revolutions(self, samples: Floats) -> Floats:
        """The angle at these sample indices. Only differences within one window have a meaning."""
        assert self.knot_samples is not None and self.knot_revolutions is not None
        return np.interp(samples, self.knot_samples, self.knot_revolutions)


def knots_of(window: Block) -> Floats:
    """Evenly spaced sample indices from the window's start to its stop."""
    count = int((window.stop - window.start) / window.info.sample_rate_hz / KNOT_S) + 2
    return evenly(window.start, window.stop, count)


def shaft_at_speeds(knots: Floats, rpm: Floats, sample_rate_hz: float) -> Shaft:
    """A running shaft, whose angle is integrated from its speed at each knot."""
    minutes = np.diff(knots) / sample_rate_hz / 60
    revolutions = np.concatenate([[0], np.cumsum(minutes * (rpm[1:] + rpm[:-1]) / 2)])
    mean_rpm = rpm[0] if np.ptp(rpm) == 0 else revolutions[-1] / minutes.sum()
    return Shaft("running", float(mean_rpm), knot_samples=knots, knot_revolutions=revolutions)


def shaft_at_nominal(window: Block, rpm: float) -> Shaft:
    ends = np.array([window.start, window.stop], float)
    return shaft_at_speeds(ends, np.array([rpm, rpm]), window.info.sample_rate_hz)
