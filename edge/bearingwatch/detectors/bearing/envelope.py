"""The envelope diagnosis of one channel: evidence that accumulates over revolutions."""

from bearingwatch.detectors.bearing.decision import Decision, decide
from bearingwatch.detectors.bearing.demodulation import Segment
from bearingwatch.detectors.bearing.diagnosis import BearingDiagnosis, Look, describe, not_assessed
from bearingwatch.detectors.bearing.mains import MainsLines
from bearingwatch.detectors.bearing.memory import RECENT_REVOLUTIONS, Memory
from bearingwatch.detectors.bearing.spectra import ChannelSetup, MemorySpectra
from bearingwatch.dsp.orders import Lines

LEAST_REVOLUTIONS = 8  # below this, the parts' orders cannot be told from each other or from the shaft's
RISE = 1.5  # a new fault's strength over that of any comb before it; contact lines do not deepen so


class EnvelopeDetector:
    """Keeps a channel's last few seconds, and judges them as often as their verdict may change."""

    def __init__(self, setup: ChannelSetup) -> None:
        self._setup, self._mains = setup, MainsLines()
        self.forget(interrupted=False)

    def forget(self, interrupted: bool = True) -> None:
        self._memory = Memory(interrupted)
        self._unjudged_s = 0.0
        self._decision = Decision()
        self._diagnosis: BearingDiagnosis | None = None
        self._settled = False  # the last two looks agreed

    def update(self, segment: Segment, healthy: Lines | None) -> BearingDiagnosis:
        """`healthy` holds the lines that a baseline has learned at this speed and load."""
        if self._memory.segments and self._memory.segments[-1].speed != segment.speed:
            self.forget()
        memory, last = self._memory, self._diagnosis
        memory.add(segment)
        self._unjudged_s += segment.duration_s
        revolutions = memory.revolutions * (self._setup.gear_ratio if segment.speed else 1)
        if revolutions < LEAST_REVOLUTIONS:
            return not_assessed(
                f"{LEAST_REVOLUTIONS} revolutions are needed, and there are {revolutions:.1f}."
            )

        if last and memory.is_long:
            if not self._decision.is_damage and memory.has_swelled(RECENT_REVOLUTIONS):
                spectra = MemorySpectra(self._setup, memory.last(RECENT_REVOLUTIONS), healthy)
                before = max(last.survey.strengths, default=0) if last.survey else 0.0
                if spectra.strength() > RISE * before:
                    recent = spectra.look()
                    if (decision := decide(recent.survey, self._setup.calibration)).is_damage:
                        # What came before the damage would only dilute it.
                        self._memory = memory.last(RECENT_REVOLUTIONS)
                        return self._conclude(recent, decision)
                    self._settled = False
            # A verdict that stands is renewed when half of the memory is new, so each sample is judged twice.
            if self._settled and memory.full and 2 * self._unjudged_s < memory.duration_s:
                return last
        whole = MemorySpectra(self._setup, memory, healthy).look()
        return self._conclude(whole, decide(whole.survey, self._setup.calibration, self._decision))

    def _conclude(self, seen: Look, decision: Decision) -> BearingDiagnosis:
        doubt = None if decision.is_damage else self._mains.doubt(seen.envelope, seen.bearings)
        last, diagnosis = self._diagnosis, describe(seen, decision, doubt)
        self._settled = bool(last and last.envelope.condition == diagnosis.envelope.condition)
        self._decision, self._diagnosis, self._unjudged_s = decision, diagnosis, 0.0
        return diagnosis
