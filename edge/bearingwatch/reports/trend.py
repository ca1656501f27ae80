"""A channel's history in a report: thinned for plotting, and with the onset of a fault found in it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import Self

from bearingwatch.core.messages import TrendPoint
from bearingwatch.core.results import Condition, Result
from bearingwatch.core.severity import ALARMING, Severity, severity_rank
from bearingwatch.reports.words import words

MAX_POINTS = 1000  # about one for each pixel
SUSTAINED_RECORDS = 5  # most of so many in a row must agree: one odd record in a long test is no onset


@dataclass(frozen=True)
class PlotPoint:
    """One channel's verdict and levels at one time."""

    channel: str
    time: datetime
    condition: Condition
    severity: Severity
    rms_g: float | None
    kurtosis: float | None
    rpm: float | None
    growth_db: float | None = None

    @classmethod
    def of(cls, result: Result) -> Self:
        verdict, levels = (result.condition, result.severity), result.levels
        growth_db = result.wear.growth_db if result.wear and not result.wear.stale else None
        return cls(
            result.channel, result.time, *verdict, levels.rms_g, levels.kurtosis, result.rpm, growth_db
        )

    @classmethod
    def stored(cls, channel: str, point: TrendPoint) -> Self:
        levels = point.rms_g, point.kurtosis, point.rpm, point.growth_db
        return cls(channel, point.time, point.condition, point.severity, *levels)

    @property
    def faulty(self) -> bool:
        return self.severity in ALARMING


class Trend:
    """Keeps the worst point of each step, and doubles the step so that memory does not grow."""

    def __init__(self) -> None:
        self.points: list[PlotPoint] = []
        self._step, self._count = 1, 0

    def add(self, point: PlotPoint) -> None:
        if self._count % self._step:
            self.points[-1] = _worst([self.points[-1], point])
        else:
            if len(self.points) == MAX_POINTS:
                self.points = [_worst(self.points[n : n + 2]) for n in range(0, MAX_POINTS, 2)]
                self._step *= 2
            self.points.append(point)
        self._count += 1


def _worst(points: Sequence[PlotPoint]) -> PlotPoint:
    return max(points, key=lambda each: (severity_rank(each.severity), each.rms_g or 0))


def tally(results: Sequence[Result]) -> str:
    """How many results have each condition, the most severe first."""
    counts = Counter(
        each.condition for each in sorted(results, key=lambda each: -severity_rank(each.severity))
    )
    return ", ".join(f"{count:,} {words(condition).lower()}" for condition, count in counts.items())


def fault_onset(points: Sequence[PlotPoint]) -> int | None:
    """The first record of a series from which a fault is found in most of the next few."""
    assessed = [n for n, each in enumerate(points) if each.severity != "unknown"]
    return _first_sustained(assessed, [points[n].faulty for n in assessed])


def level_onset(points: Sequence[PlotPoint]) -> int | None:
    """The first record from which RMS stays above all that the first quarter of the series shows."""
    known = [(n, each.rms_g) for n, each in enumerate(points) if each.rms_g]
    early = [level for _, level in known[: len(known) // 4]]
    if len(early) < 3:
        return None
    usual = median(early)
    # Twice the early excess, and at least the 5% by which a steady rig's level wanders.
    limit = usual + max(2 * (max(early) - usual), 0.05 * usual)
    return _first_sustained([n for n, _ in known], [level > limit for _, level in known])


def _first_sustained(places: Sequence[int], marks: Sequence[bool]) -> int | None:
    runs = ((n, marks[at : at + SUSTAINED_RECORDS]) for at, n in enumerate(places))
    return next((n for n, run in runs if run[0] and 2 * sum(run) > len(run)), None)
