"""The result of one channel: the MQTT payload, the `--json` line and the page's data."""

from datetime import datetime
from typing import Literal

from pydantic import Field, computed_field

from bearingwatch.core.conditions import CONDITION_CODES, PARTS, Condition, Part
from bearingwatch.core.currents import Currents
from bearingwatch.core.evidence import Envelope, Fault, Line
from bearingwatch.core.findings import Finding, UnassessedCause
from bearingwatch.core.payload import Payload
from bearingwatch.core.severity import SEVERITY_CODES, Severity
from bearingwatch.core.wear import Wear

# Whoever reads a result finds all of its types here.
__all__ = [
    "PARTS", "BaselineComparison", "Condition", "Envelope", "EnvelopeSpectrum", "Fault", "FileResult",
    "Finding", "Levels", "Line", "ModelOutput", "Part", "Payload", "Result", "RunResult", "SignalProblem",
    "SourceKind", "SpeedState", "Wear", "Zone",
]  # fmt: skip

SourceKind = Literal["nidaq", "replay", "synthetic", "file"]
SignalProblem = Literal["open", "short", "overload", "flat", "nan", "clipping"]
SpeedState = Literal["running", "stopped", "lost", "stale", "unknown"]
Zone = Literal["A", "B", "C", "D"]


class ModelOutput(Payload):
    """What one network says of the frames in this result."""

    label: str | None = Field(description="The most probable class; null when the model could not run")
    probabilities: dict[str, float] = Field(description="For each class")
    applicable: bool = Field(description="False on a signal unlike its training data; it then has no say")
    condition: Condition | None = Field(default=None, description="What the label means as a condition")


class Levels(Payload):
    """Overall levels. In the signal's own units when `units_known` is false."""

    rms_g: float | None = Field(default=None, description="RMS acceleration, offset removed")
    peak_g: float | None = Field(default=None, description="Largest excursion from the mean")
    crest_factor: float | None = Field(default=None, description="Peak over RMS")
    kurtosis: float | None = Field(default=None, description="3 for Gaussian noise; impacts raise it")
    velocity_rms_mm_s: float | None = Field(default=None, description="RMS velocity, 10 to 1000 Hz")
    velocity_zone: Zone | None = Field(default=None, description="For the configured machine class")
    shaft_1x_mm_s: float | None = Field(default=None, description="RMS velocity at shaft speed")
    shaft_2x_mm_s: float | None = Field(default=None, description="RMS velocity at twice shaft speed")


class BaselineComparison(Payload):
    """How the signal stands against what was learned as healthy."""

    state: Literal["matches", "changed", "not_learned"] = Field(description="`not_learned` judges no band")
    reason: str = Field(description="What changed, or what has not been learned")
    rms_change_db: float | None = Field(default=None, description="Overall level over the healthy level")
    allowance_db: float = Field(
        default=0.0, description="Added to the limits, for another motor, speed or load"
    )


class Result(Payload):
    """The verdict on one channel, for about one second of signal."""

    schema_version: Literal[1] = Field(default=1, description="Grows when a field changes its meaning")
    bench: str = Field(description="The bench's name")
    channel: str = Field(description="The channel's name")
    source: SourceKind = Field(description="Where the samples came from")
    time: datetime = Field(description="UTC time of the last sample")
    duration_s: float = Field(default=0.0, description="Seconds of new signal in this result")
    rpm: float | None = Field(default=None, description="Mean shaft speed; 0 when stopped, null when unknown")
    speed_state: SpeedState = Field(default="unknown", description="`lost` and `stale` are sensor faults")
    speed_quality: float | None = Field(default=None, description="Share of tach pulses that were good")
    speed_problem: str | None = Field(default=None, description="Why the speed sensor is in doubt, if it is")
    motor_id: str | None = Field(default=None, description="The unit under test, if it has been named")
    condition: Condition = Field(description="The first of `faults`; else `abnormal` if there is a finding")
    faults: list[Fault] = Field(default=[], description="Every fault found, strongest first")
    findings: list[Finding] = Field(default=[], description="Everything found besides a named part")
    heard_from: str | None = Field(
        default=None, description="The channel at the source, when all that this one shows is another's fault"
    )
    unassessed_cause: UnassessedCause | None = Field(default=None, description="Why it is `not_assessed`")
    unchecked: dict[str, str] = Field(
        default={}, description="Why a limit that is set could not be checked, by the alarm that it raises"
    )
    severity: Severity = Field(
        description="The worst of its faults and findings; a fault alone is a `warning`"
    )
    level_severity: Severity = Field(default="unknown", description="The same, from overall levels alone")
    reason: str = Field(description="One sentence of evidence, or why it was not assessed")
    envelope: Envelope = Field(description="The envelope spectrum's own finding")
    models: dict[str, ModelOutput] = Field(default={}, description="By model name")
    disagreement: str | None = Field(default=None, description="Which applicable models say otherwise")
    baseline: BaselineComparison | None = Field(default=None, description="Null when there is no baseline")
    levels: Levels = Field(default_factory=Levels, description="Overall levels")
    wear: Wear | None = Field(default=None, description="Growth over the unit's life; null until it has run")
    units_known: bool = Field(default=True, description="False when values passed unscaled")
    signal_problems: list[SignalProblem] = Field(default=[], description="What the signal checks found")
    auxiliaries: dict[str, float | None] = Field(default={}, description="Mean of each auxiliary channel")
    auxiliaries_rms: dict[str, float | None] = Field(default={}, description="RMS of each, its mean included")
    currents: Currents | None = Field(default=None, description="Null without a phase current")
    load: float | None = Field(default=None, description="The auxiliary channel that is named as the load")

    @computed_field(  # type: ignore[prop-decorator]
        description=", ".join(f"{code} `{name}`" for name, code in CONDITION_CODES.items())
    )
    @property
    def condition_code(self) -> int:
        return CONDITION_CODES[self.condition]

    @computed_field(  # type: ignore[prop-decorator]
        description=", ".join(f"{code} `{name}`" for name, code in SEVERITY_CODES.items())
    )
    @property
    def severity_code(self) -> int:
        return SEVERITY_CODES[self.severity]


class RunResult(Result):
    """The verdict on one channel over many windows: its most severe sustained one."""

    assessed_share: float = Field(
        default=1.0, description="The share of its running time that could be judged"
    )
    unassessed_reason: str | None = Field(default=None, description="Why most of the rest could not")
    onset_s: float | None = Field(
        default=None, description="Seconds from the start until the condition began"
    )


class FileResult(RunResult):
    """The verdict on one channel of a whole recording."""

    file: str = Field(description="The recording")
    recorded_source: SourceKind | None = Field(
        default=None, description="What made the samples, if the file says; `synthetic` is simulated data"
    )


class EnvelopeSpectrum(Payload):
    """The envelope order spectrum of one channel, reduced for plotting."""

    schema_version: Literal[1] = Field(default=1, description="Grows when a field changes its meaning")
    bench: str = Field(description="The bench's name")
    channel: str = Field(description="The channel's name")
    source: SourceKind = Field(description="Where the samples came from")
    time: datetime = Field(description="UTC time of the last sample")
    rpm: float = Field(description="Mean shaft speed")
    band_hz: tuple[float, float] = Field(description="The band that was demodulated")
    order_step: float = Field(description="Point i covers the orders from i to i + 1 times this")
    height_db: list[float] = Field(description="The highest line in each step, above the floor")
    fault_orders: dict[Part, float] = Field(description="From the geometry; empty when that is unknown")
