"""A channel's last few seconds on the grid."""

from itertools import accumulate

import numpy as np

from bearingwatch.core.stream import Signal
from bearingwatch.detectors.bearing.demodulation import Segment
from bearingwatch.dsp.spectrum import medians

# Eight seconds tell 120 Hz from 118.9 Hz with room to spare. The revolutions keep enough resolution at
# low speed, and bound the cost at high speed.
MEMORY_S = 8.0
MEMORY_REVOLUTIONS = (48, 400)
RECENT_REVOLUTIONS = 50  # a second look at only these shows a new fault before it fills the memory
SWELLING = 1.1  # how far new impacts raise some band's variance at the least; noise moves it by up to 5%


class Memory:
    """Consecutive segments with one kind of speed, oldest first."""

    def __init__(self, interrupted: bool = False) -> None:
        """`interrupted`: it follows a stop, a bad signal, or a speed that was lost or found."""
        self.segments: list[Segment] = []
        self.revolutions = self.duration_s = 0.0
        self.full = False
        self._interrupted = interrupted

    @property
    def is_long(self) -> bool:
        """Long enough for its last revolutions to be a small part of it."""
        return self.revolutions >= 2 * RECENT_REVOLUTIONS

    def add(self, segment: Segment) -> None:
        segments = self.segments
        segments.append(segment)
        self._count()
        while _is_enough(
            self.revolutions - segments[0].revolutions, self.duration_s - segments[0].duration_s
        ):
            del segments[0]
            self.full = True
            self._count()

    def last(self, revolutions: float) -> "Memory":
        """The latest segments that hold this many."""
        recent = Memory(interrupted=True)
        recent.segments = self.segments[-self._holding(revolutions) :]
        recent._count()
        return recent

    def has_swelled(self, revolutions: float) -> bool:
        """Whether some band's envelope varies more over the last so many than it did before them."""
        new = min(self._holding(revolutions), len(self.segments) - 1)
        old = len(self.segments) - new
        weights = [-SWELLING / old] * old + [1 / new] * new
        return bool(np.dot(weights, [each.variances for each in self.segments]).max() > 0)

    def impulsiveness(self) -> Signal:
        """Each band's median, so that one blow on the bench counts for nothing."""
        measured = [each.impulsiveness for each in self.segments if len(each.impulsiveness)]
        # A drive that stops or starts is a burst too, so after an interruption it takes three windows.
        if len(measured) <= 2 * self._interrupted:
            return np.zeros(1, np.float32)
        return medians(np.transpose(measured))

    def _count(self) -> None:
        self.revolutions = sum([each.revolutions for each in self.segments])
        self.duration_s = sum([each.duration_s for each in self.segments])

    def _holding(self, revolutions: float) -> int:
        """How many of the latest segments it takes."""
        held = accumulate(each.revolutions for each in reversed(self.segments))
        return next((count for count, each in enumerate(held, 1) if each >= revolutions), len(self.segments))


def _is_enough(revolutions: float, duration_s: float) -> bool:
    least, most = MEMORY_REVOLUTIONS
    return revolutions >= most or round(duration_s, 1) >= (MEMORY_S if revolutions >= least else MEMORY_S**2)
