"""Interpolates and extrapolates an angle that only grows."""

import numpy as np

from bearingwatch.core.stream import Floats


def slopes_at(x: Floats, y: Floats) -> Floats:
    """Of the parabola through each point and its neighbours: as `np.gradient`, but quicker."""
    spans = x[1:] - x[:-1]
    chords = (y[1:] - y[:-1]) / spans
    bends = (chords[1:] - chords[:-1]) / (x[2:] - x[:-2])
    ends = chords[0] - bends[0] * spans[0], chords[-1] + bends[-1] * spans[-1]
    return np.concatenate([ends[:1], chords[:-1] + bends * spans[:-1], ends[1:]])


def rising_curve(x: Floats, y: Floats, at: Floats, reach: int = 3) -> Floats:
    """A smooth rising curve through three points or more, which is exact for a parabola.

    Beyond each end it follows the parabola through that end and the points up to twice `reach` before it.
    """
    slopes, left = slopes_at(x, y), x[1:-1].searchsorted(at)
    span, rise = x[left + 1] - x[left], y[left + 1] - y[left]
    share = (at - x[left]) / span
    bend = (slopes[left] * span - rise) * (1 - share) - (slopes[left + 1] * span - rise) * share
    values: Floats = y[left] + share * (rise + (1 - share) * bend)
    step = min(reach // 2, (len(x) - 1) // 2)
    for end, inward, beyond in ((0, step, at < x[0]), (-1, -step, at > x[-1])):
        if beyond.any():
            points = [end, end + inward, end + 2 * inward]
            (x0, x1, x2), (y0, y1, y2) = x[points], y[points]
            curvature = ((y2 - y1) / (x2 - x1) - (y1 - y0) / (x1 - x0)) / (x2 - x0)
            slope = max((y1 - y0) / (x1 - x0) + curvature * (x0 - x1), 0)
            ahead = at[beyond] - x0
            if curvature * inward > 0:  # a shaft that slows down stops; it does not turn back
                rest = abs(slope / (2 * curvature))
                ahead = np.clip(ahead, -rest, rest)
            values[beyond] = y0 + ahead * (slope + curvature * ahead)
    return values
