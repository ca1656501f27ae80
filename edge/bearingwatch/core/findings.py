"""What a detector says of one channel's window, and what that means for each alarm."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

from pydantic import Field

from bearingwatch.core.conditions import Condition
from bearingwatch.core.evidence import Fault
from bearingwatch.core.payload import Payload
from bearingwatch.core.severity import Severity

BEARING_ALARM = "bearing"
LEVEL_ALARM = "level"
MACHINE_ALARM = "machine"  # for findings that are not the bearing's
UNWATCHED_ALARM = "unwatched"  # for a running channel that cannot be judged

FindingKind = Literal[
    "impacts",  # real, but no known part explains them
    "unbalance",
    "misalignment",
    "looseness",
    "electromagnetic",
    "order",  # another shaft order has risen
    "friction",  # the high-frequency floor has risen
    "current_unbalance",
    "auxiliary",  # an auxiliary channel is past a limit
    "level",  # the overall level is past a limit
    "band",  # a band has risen over the baseline
    "wear",
    "other",
]
UnassessedCause = Literal["stopped", "no_data", "signal", "silent", "unit_changed", "undecided", "unchecked"]


class Finding(Payload):
    """Something that stands out, other than a damaged part. Evidence that was not measured is null."""

    kind: FindingKind = Field(default="other", description="What was found")
    alarm: str = Field(description="The alarm that it raises")
    severity: Severity = Field(default="warning", description="`warning` or `danger`")
    reason: str = Field(description="One sentence of evidence")
    advice: str | None = Field(default=None, description="What to check next")
    heard_from: str | None = Field(default=None, description="The channel at its source, if that is another")
    rate_hz: float | None = Field(default=None, title="Rate, Hz", description="How often it repeats")
    order: float | None = Field(default=None, title="Order", description="That, over the shaft's speed")
    band_hz: tuple[float, float] | None = Field(default=None, title="Band, Hz", description="Where it shows")
    depth: float | None = Field(default=None, title="Depth", description="How deeply it modulates that band")
    impulsiveness: float | None = Field(
        default=None, title="Impulsiveness", description="How far impacts stand out of that band"
    )
    rise_db: float | None = Field(default=None, title="Rise, dB", description="Over its reference")
    rms_g: float | None = Field(default=None, title="RMS, g", description="Its acceleration")
    velocity_mm_s: float | None = Field(default=None, title="Velocity, mm/s", description="Its RMS velocity")
    unbalance_percent: float | None = Field(
        default=None, title="Current unbalance, %", description="Negative- over positive-sequence current"
    )


@dataclass(frozen=True)
class Unassessed:
    """Why a channel has no verdict."""

    cause: UnassessedCause
    reason: str


@dataclass(frozen=True)
class PartFinding:
    """Damaged parts of the bearing, strongest first."""

    faults: tuple[Fault, ...]
    reason: str
    alarm: str = BEARING_ALARM
    severity: Severity = "warning"
    heard_from: str | None = None  # the channel at the source of all of them, if that is another


@dataclass(frozen=True)
class Assessment:
    """One detector's answer. An alarm that it neither raises nor clears is one that it could not judge."""

    findings: tuple[Finding | PartFinding, ...] = ()
    # The alarms for which it looked and found no cause, each with a sentence that says what it saw.
    cleared: Mapping[str, str] = field(default_factory=dict)
    unjudged: str = ""  # why it could not judge, in a sentence for the user; another detector may stand in
    # The alarms with a cause that it alone watches and could not check, each with a sentence that says why.
    unchecked: Mapping[str, str] = field(default_factory=dict)
    # The signal is not that of a running machine. Only a part that an earlier detector named outweighs this.
    rejects_signal: bool = False
    published: Mapping[str, object] = field(default_factory=dict)  # fields of the `Result`, by name
    measurements: tuple[object, ...] = ()  # for later detectors and for plots, which find them by type
    replaces: tuple[Finding, ...] = ()  # findings of earlier detectors that its own put better

    @classmethod
    def found(cls, *findings: Finding | PartFinding) -> Self:
        return cls(findings)

    @classmethod
    def clear(cls, alarm: str, reason: str = "") -> Self:
        """Looked, and nothing is there."""
        return cls(cleared={alarm: reason})

    @classmethod
    def cannot_check(cls, alarm: str, reason: str) -> Self:
        """No other detector may clear the alarm, and the channel cannot read healthy."""
        return cls(unchecked={alarm: reason})


@dataclass(frozen=True)
class AlarmCause:
    """An alarm's cause is present."""

    severity: Severity
    condition: Condition
    reason: str
    # What it names, strongest first. An alarm changes when the thing that it named is no longer among these.
    names: tuple[str, ...] = ()
    heard_from: str | None = None


AlarmCauses = dict[str, AlarmCause | None]
"""None says that the cause is absent. An alarm that cannot be judged is left out, so it stays as it is."""
