"""The envelope diagnosis of one channel: evidence that accumulates over revolutions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bearingwatch.core.bearings import FaultOrders
from bearingwatch.core.machine import MachineSettings
from bearingwatch.core.stream import Floats
from bearingwatch.detectors.bearing.cursors import TOLERANCE, UNREFINED_TOLERANCE
from bearingwatch.detectors.bearing.decision import Calibration, Decision, decide
from bearingwatch.detectors.bearing.demodulation import Segment
from bearingwatch.detectors.bearing.diagnosis import BearingDiagnosis, Look, describe, not_assessed
from bearingwatch.detectors.bearing.interference import is_steady, locked_to_shaft, mains_lines_hz
from bearingwatch.detectors.bearing.lines import known_lines
from bearingwatch.detectors.bearing.mains import MainsLines
from bearingwatch.detectors.bearing.memory import Memory
from bearingwatch.detectors.bearing.refinement import speed_ratio
from bearingwatch.detectors.bearing.survey import (
    IMPACT_ORDERS,
    MarkedSpectrum,
    survey_envelope,
    survey_waveform,
)
from bearingwatch.dsp.orders import Lines, OrderSpectrum, order_spectrum
from bearingwatch.dsp.peaks import Peaks, find_peaks

LEAST_REVOLUTIONS = 8  # below this, the parts' orders cannot be told from each other or from the shaft's
RECENT_REVOLUTIONS = 50  # a second look at only these shows a new fault before it fills the memory
RISE = 1.5  # a new fault's strength over that of any comb before it; contact lines do not deepen so


@dataclass(frozen=True)
class ChannelSetup:
    """What is known of a channel before any signal."""

    bearings: tuple[FaultOrders, ...]
    gear_ratio: float  # the speed of their shaft over that of the measured one
    machine: MachineSettings
    bands_hz: Sequence[tuple[float, float]]
    beats_hz: Floats  # the fastest modulation that each band can show; 0 leaves a band out
    calibration: Calibration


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

        if last and _is_long(memory):
            if not self._decision.is_damage and memory.has_swelled(RECENT_REVOLUTIONS):
                recent = look(self._setup, memory.last(RECENT_REVOLUTIONS), healthy)
                before = max(last.survey.strengths, default=0) if last.survey else 0.0
                if max(recent.survey.strengths, default=0) > RISE * before:
                    if (decision := decide(recent.survey, self._setup.calibration)).is_damage:
                        # What came before the damage would only dilute it.
                        self._memory = memory.last(RECENT_REVOLUTIONS)
                        return self._conclude(recent, decision)
                    self._settled = False
            # A verdict that stands is renewed when half of the memory is new, so each sample is judged twice.
            if self._settled and memory.full and 2 * self._unjudged_s < memory.duration_s:
                return last
        whole = look(self._setup, memory, healthy)
        return self._conclude(whole, decide(whole.survey, self._setup.calibration, self._decision))

    def _conclude(self, seen: Look, decision: Decision) -> BearingDiagnosis:
        doubt = None if decision.is_damage else self._mains.doubt(seen.envelope, seen.bearings)
        last, diagnosis = self._diagnosis, describe(seen, decision, doubt)
        self._settled = bool(last and last.envelope.condition == diagnosis.envelope.condition)
        self._decision, self._diagnosis, self._unjudged_s = decision, diagnosis, 0.0
        return diagnosis


def look(setup: ChannelSetup, memory: Memory, healthy: Lines | None) -> Look:
    """Takes the spectra of the memory, refines the speed, and surveys them."""
    last, speeds_hz = memory.segments[-1], [each.speeds_hz for each in memory.segments]
    top_orders = setup.beats_hz / max(fastest for _, fastest in speeds_hz)
    # Between the bins of a short spectrum, too much of a line would be lost.
    oversample, signals = 1 if _is_long(memory) else 2, [each.signals for each in memory.segments]
    both = order_spectrum(signals, last.cells_per_rev, oversample, np.append(top_orders, np.inf))
    envelopes, waveform = both.rows(slice(-1)), both.rows(slice(-1, None))
    peaks, tones = find_peaks(envelopes), find_peaks(waveform)

    ratio = 1.0 if last.speed == "tracked" else None
    if last.speed == "nominal":
        ratio = speed_ratio(tones, peaks, setup.bearings, setup.machine.pole_pairs)
    own_ratio = (ratio or 1.0) * setup.gear_ratio if last.speed else 1.0
    steady = is_steady(speeds_hz)

    def marked(spectrum: OrderSpectrum, lines: Peaks) -> MarkedSpectrum:
        """In orders of the bearing's own shaft."""
        mains_hz = mains_lines_hz(lines, speeds_hz, setup.machine.mains_hz)
        on_shaft = np.zeros(len(mains_hz), bool)
        for each in {ratio, own_ratio} if ratio else ():
            on_shaft |= locked_to_shaft(lines.at_speed(each), steady)
        return MarkedSpectrum(
            spectrum.at_speed(own_ratio), lines.at_speed(own_ratio), on_shaft, mains_hz, steady
        )

    envelope = marked(envelopes, peaks)
    if healthy and last.speed:
        known = known_lines(envelope.peaks, envelope.interference, healthy, setup.bands_hz, last.band_powers)
        envelope = replace(envelope, known=known)

    unnamed = last.no_speed or _why_unnamed(setup.bearings, top_orders.max() / own_ratio)
    bearings, bursts = () if unnamed else setup.bearings, memory.impulsiveness()
    # A comb needs two harmonics.
    top_order = min(
        envelopes.bins * envelope.spectrum.order_step / 2, IMPACT_ORDERS[1] if last.speed else np.inf
    )
    tolerance = TOLERANCE if ratio else UNREFINED_TOLERANCE
    survey = survey_envelope(envelope, bearings, tolerance, float(bursts.max()), top_order)
    survey = survey_waveform(survey, marked(waveform, tones), bearings)
    shaft_hz = last.shaft_hz * own_ratio
    return Look(
        envelope,
        survey,
        last,
        setup.bands_hz,
        bearings,
        ratio or 1.0,
        shaft_hz,
        unnamed,
        int(bursts.argmax()),
    )


def _is_long(memory: Memory) -> bool:
    """Long enough for its last revolutions to be a small part of it."""
    return memory.revolutions >= 2 * RECENT_REVOLUTIONS


def _why_unnamed(bearings: Sequence[FaultOrders], top_order: float) -> str:
    """Why no part can be looked for, if that is so."""
    if not bearings:
        return "The bearing is not known; give its name or its fault orders."
    if top_order < 2 * max(each.inner for each in bearings):
        return "The sample rate or the sensor's range is too low to show impacts at this speed."
    return ""
