"""One channel's wear through one unit's life: its hours, its growth and its stage."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from statistics import median
from typing import NamedTuple

from bearingwatch.core.wear import Wear, WearStage
from bearingwatch.detectors.wear.reference import References
from bearingwatch.detectors.wear.trend import GrowthTrend

ONSET_DB = 1.0  # a healthy machine wanders by less
GROWING_DB = 3.0  # twice the power
SEVERE_DB = 9.0  # eight times; knocks and first defects stay under 6 dB, and a breakup passes 12
# Rolling smooths the edges of a spall while it spreads, so the level of an old one understates it.
OLD_SPALL_DB = 5.0
OLD_SPALL_HOURS = 1.5  # at a motor's speeds, the rolling elements have struck it about a million times
RECOVERED_DB = 2.0  # damage does not heal, so this is a new bearing or a cause that has gone
RECOVERED_LOOKS = 3
SPALL_LOOKS = 5
RESTART_LOOKS = 10  # by now the bearing detector has found any damage
# Growth is not steady. A spall that breaks out speeds it up, and rolling smooths its edges and stalls it.
FORECAST_RATIO = 5.0


class Look(NamedTuple):
    """One window of a live signal, or one snapshot of a series."""

    rise_db: float  # over the reference
    damaged: bool  # the bearing detector has found impacts
    shows_spall: bool  # and they are regular
    allowance_db: float = 0.0  # how much of a rise something other than wear may explain
    time: float | None = None


@dataclass(frozen=True)
class Smoothing:
    """How many looks outweigh a disturbance."""

    median_looks: int  # the growth is their median
    growing_looks: int  # all of which must show growth


SNAPSHOTS = Smoothing(3, 7)  # a bearing may break up within a few snapshots of the first sign
WINDOWS = Smoothing(21, 30)  # of a second each; work on the bench makes a noise for several


@dataclass
class Life:
    """All that is kept of one channel of one unit. It does not grow with time."""

    references: References = field(default_factory=References)
    hours: float | None = 0.0  # None for snapshots that have no times
    revolutions: float | None = None
    snapshot_s: float | None = None  # when the last snapshot was taken
    stage: WearStage = "steady"
    growth_db: float = 0.0
    limit_db: float = SEVERE_DB  # once it is severe, the limit that it passed
    rises_db: list[float] = field(default_factory=list)  # of the last looks
    spall_looks: int = 0  # goes up with each look that shows regular impacts, and down with each other
    onset_hours: float | None = None  # when it last showed no growth
    onset_time: float | None = None  # the same by the clock, for a live signal
    restart_rises_db: list[float] | None = None  # the first after a stop, until there are enough
    trend: GrowthTrend = field(default_factory=GrowthTrend)

    def run(self, seconds: float, rpm: float | None) -> None:
        if self.hours is not None:
            self.hours += seconds / 3600
            if rpm:
                self.revolutions = (self.revolutions or 0.0) + rpm * seconds / 60

    def interrupt(self) -> None:
        """The shaft has stopped, or has not been watched: someone may have worked on the machine."""
        self.restart_rises_db = self.restart_rises_db or []

    @property
    def is_in_doubt(self) -> bool:
        """Since an interruption, nothing has shown that the wear is still there."""
        rises = self.restart_rises_db
        return rises is not None and not (rises and rises[-1] > self.growth_db - GROWING_DB)

    def add(self, look: Look, smoothing: Smoothing) -> None:
        if self.restart_rises_db is not None and not look.damaged:
            self._restart(self.restart_rises_db, look.rise_db)
            return
        self.restart_rises_db = None
        rises = self.rises_db = [*self.rises_db[1 - smoothing.growing_looks :], look.rise_db]
        self.spall_looks = min(max(self.spall_looks + (1 if look.shows_spall else -1), 0), 2 * SPALL_LOOKS)
        if len(rises) < smoothing.median_looks:
            return
        self.growth_db = max(median(rises[-smoothing.median_looks :]), 0.0)
        self._follow(look)
        if self.stage != "severe":
            self.limit_db = OLD_SPALL_DB if self._has_spall and not self._hours_until_old else SEVERE_DB
        if max(rises[-RECOVERED_LOOKS:]) < RECOVERED_DB:
            self.stage = "steady"
        elif self.growth_db >= self.limit_db:
            self.stage = "severe"
        elif self.stage == "steady":
            has_lasted = (
                len(rises) == smoothing.growing_looks and min(rises) >= GROWING_DB + look.allowance_db
            )
            if has_lasted or (self._has_spall and self.growth_db >= RECOVERED_DB):
                self.stage = "growing"

    @property
    def _has_spall(self) -> bool:
        return self.spall_looks >= SPALL_LOOKS

    @property
    def _hours_until_old(self) -> float:
        """With no times a spall's age is not known, and it is taken to be old."""
        if self.hours is None or self.onset_hours is None:
            return 0.0
        return max(self.onset_hours + OLD_SPALL_HOURS - self.hours, 0.0)

    def wear(self, stale: bool = False) -> Wear:
        rate = self.trend.rate_db_per_hour
        hours, time = (None, None) if self.stage == "steady" else (self.onset_hours, self.onset_time)
        return Wear(
            stage=self.stage,
            stale=stale,
            growth_db=round(self.growth_db, 2),
            limit_db=self.limit_db,
            rate_db_per_hour=rate and round(rate, 4),
            hours_to_limit=None if stale else self._forecast(),
            onset_hours=hours and round(hours, 5),
            onset_time=None if time is None else datetime.fromtimestamp(time, UTC),
            running_hours=self.hours and round(self.hours, 5),
            revolutions=self.revolutions and round(self.revolutions),
        )

    def _restart(self, rises: list[float], rise_db: float) -> None:
        """Nothing wears at rest. So a step with no damage is a repair, another motor or a moved sensor."""
        rises.append(rise_db)
        if len(rises) < RESTART_LOOKS:
            return
        self.restart_rises_db, step_db = None, median(rises) - self.growth_db
        if step_db < -GROWING_DB:
            self.references.shift(median(rises))
            self.stage, self.growth_db, self.rises_db, self.spall_looks = "steady", 0.0, [], 0
        elif step_db > ONSET_DB:
            self.references.shift(step_db)

    def _forecast(self) -> tuple[float, float] | None:
        rate = self.trend.rate_db_per_hour
        if self.stage != "growing" or not (self.trend.is_rising and rate):
            return None
        hours = (SEVERE_DB - self.growth_db) / rate
        if self._has_spall:
            hours = min(hours, max((OLD_SPALL_DB - self.growth_db) / rate, self._hours_until_old))
        return (round(hours / FORECAST_RATIO, 5), round(hours * FORECAST_RATIO, 5)) if hours > 0 else None

    def _follow(self, look: Look) -> None:
        if self.hours is None:
            return
        if self.onset_hours is None or (self.stage == "steady" and self.growth_db < ONSET_DB):
            self.onset_hours, self.onset_time = self.hours, look.time
            if self.trend.points:
                self.trend = GrowthTrend()
        else:
            self.trend.add(self.hours, look.rise_db)
