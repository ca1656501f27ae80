"""How far one channel's vibration has grown in the life of the unit under test."""

from datetime import datetime
from typing import Literal

from pydantic import Field, computed_field

from bearingwatch.core.payload import Payload

WearStage = Literal["steady", "growing", "severe"]

WEAR_STAGES: tuple[WearStage, ...] = ("steady", "growing", "severe")  # the place is the published code


class Wear(Payload):
    """Growth since the unit was at its best. Hours are running hours, and null when time is not known."""

    stage: WearStage = Field(description="`growing` is a `warning`, and `severe` is `danger`")
    stale: bool = Field(
        default=False, description="The signal or the speed is lost, so stage and growth are the last known"
    )
    growth_db: float = Field(description="The level over the unit's own after run-in, at this speed and load")
    limit_db: float = Field(description="The growth at which it is `severe`")
    rate_db_per_hour: float | None = Field(default=None, description="The recent slope of `growth_db`")
    hours_to_limit: tuple[float, float] | None = Field(
        default=None, description="Soonest and latest; null unless the trend supports a forecast"
    )
    onset_hours: float | None = Field(
        default=None, description="`running_hours` when the growth began; null while it is `steady`"
    )
    onset_time: datetime | None = Field(default=None, description="The same moment in UTC; null in a series")
    running_hours: float | None = Field(default=None, description="How long this unit has been seen to run")
    revolutions: float | None = Field(default=None, description="In those hours; null with no speed")

    @computed_field(  # type: ignore[prop-decorator]
        description=", ".join(f"{code} `{name}`" for code, name in enumerate(WEAR_STAGES))
    )
    @property
    def stage_code(self) -> int:
        return WEAR_STAGES.index(self.stage)


def wear_in_words(wear: Wear) -> str:
    """One or two sentences for a person."""
    if wear.stale:
        return f"Wear was {wear.stage}, at {wear.growth_db:.1f} dB, when it could last be measured."
    if wear.stage == "steady":
        return f"Wear is steady, at {wear.growth_db:.1f} dB."
    since = ""
    if wear.running_hours is not None and wear.onset_hours is not None:
        since = f" in the last {hours_in_words(wear.running_hours - wear.onset_hours)} of running"
    text = (
        f"Wear is {wear.stage}: vibration has grown by {wear.growth_db:.1f} dB{since}, "
        f"and its limit is {wear.limit_db:.0f} dB."
    )
    if wear.hours_to_limit:
        soonest, latest = map(hours_in_words, wear.hours_to_limit)
        text += f" It may reach that in {soonest} to {latest}."
    return text


def hours_in_words(hours: float) -> str:
    if hours < 1 / 60:
        return f"{hours * 3600:.0f} s"
    return f"{hours * 60:.0f} min" if hours < 1 else f"{hours:,.{int(hours < 10)}f} h"
