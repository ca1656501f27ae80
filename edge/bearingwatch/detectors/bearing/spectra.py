"""The order spectra of a channel's memory, at the true speed and with their interference marked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bearingwatch.core.bearings import FaultOrders
from bearingwatch.core.machine import MachineSettings
from bearingwatch.core.stream import Floats
from bearingwatch.detectors.bearing.cursors import TOLERANCE, UNREFINED_TOLERANCE
from bearingwatch.detectors.bearing.decision import Calibration
from bearingwatch.detectors.bearing.diagnosis import Look
from bearingwatch.detectors.bearing.interference import is_steady, locked_to_shaft, mains_lines_hz
from bearingwatch.detectors.bearing.lines import known_lines
from bearingwatch.detectors.bearing.memory import Memory
from bearingwatch.detectors.bearing.refinement import speed_ratio
from bearingwatch.detectors.bearing.survey import (
    IMPACT_ORDERS,
    MarkedSpectrum,
    may_be_fluted,
    strongest_comb,
    survey_envelope,
    survey_waveform,
)
from bearingwatch.dsp.orders import Lines, OrderSpectrum, order_spectrum
from bearingwatch.dsp.peaks import Peaks, find_peaks


@dataclass(frozen=True)
class ChannelSetup:
    """What is known of a channel before any signal."""

    bearings: tuple[FaultOrders, ...]
    gear_ratio: float  # the speed of their shaft over that of the measured one
    machine: MachineSettings
    bands_hz: Sequence[tuple[float, float]]
    beats_hz: Floats  # the fastest modulation that each band can show; 0 leaves a band out
    calibration: Calibration


class MemorySpectra:
    """`strength` costs half as much as `look`, which surveys everything."""

    def __init__(self, setup: ChannelSetup, memory: Memory, healthy: Lines | None) -> None:
        """`healthy` holds the lines that a baseline has learned at this speed and load."""
        self._setup, self._memory, last = setup, memory, memory.segments[-1]
        self._speeds_hz = [each.speeds_hz for each in memory.segments]
        self._steady = is_steady(self._speeds_hz)
        top_orders = setup.beats_hz / max(fastest for _, fastest in self._speeds_hz)
        # Between the bins of a short spectrum, too much of a line would be lost.
        oversample, signals = 1 if memory.is_long else 2, [each.signals for each in memory.segments]
        both = order_spectrum(signals, last.cells_per_rev, oversample, np.concatenate([top_orders, [np.inf]]))
        envelopes, self._waveform = both.rows(slice(-1)), both.rows(slice(-1, None))
        peaks = find_peaks(envelopes)

        self._ratio = 1.0 if last.speed == "tracked" else None
        if last.speed == "nominal":
            self._ratio = speed_ratio(self._tones, peaks, setup.bearings, setup.machine.pole_pairs)
        self._own_ratio = (self._ratio or 1.0) * setup.gear_ratio if last.speed else 1.0

        envelope = self._marked(envelopes, peaks)
        if healthy and last.speed:
            known = known_lines(
                envelope.peaks, envelope.interference, healthy, setup.bands_hz, last.band_powers
            )
            envelope = replace(envelope, known=known)
        self._envelope = envelope
        # A comb needs two harmonics.
        self._top_order = min(
            envelopes.bins * envelope.spectrum.order_step / 2, IMPACT_ORDERS[1] if last.speed else np.inf
        )

    def strength(self) -> float:
        """Of the strongest comb at any order."""
        return strongest_comb(self._envelope, self._top_order)

    def look(self) -> Look:
        setup, envelope, last = self._setup, self._envelope, self._memory.segments[-1]
        unnamed = last.no_speed or _why_unnamed(setup.bearings, envelope.spectrum.top_orders.max())
        bearings, bursts = () if unnamed else setup.bearings, self._memory.impulsiveness()
        tolerance = TOLERANCE if self._ratio else UNREFINED_TOLERANCE
        survey = survey_envelope(envelope, bearings, tolerance, float(bursts.max()), self._top_order)
        if may_be_fluted(self._waveform.at_speed(self._own_ratio), bearings, tolerance):
            survey = survey_waveform(survey, self._marked(self._waveform, self._tones), bearings)
        return Look(
            envelope,
            survey,
            last,
            setup.bands_hz,
            bearings,
            self._ratio or 1.0,
            last.shaft_hz * self._own_ratio,
            unnamed,
            int(bursts.argmax()),
        )

    @cached_property
    def _tones(self) -> Peaks:
        return find_peaks(self._waveform)

    def _marked(self, spectrum: OrderSpectrum, peaks: Peaks) -> MarkedSpectrum:
        """In orders of the bearing's own shaft."""
        mains_hz = mains_lines_hz(peaks, self._speeds_hz, self._setup.machine.mains_hz)
        on_shaft, own = np.zeros(len(mains_hz), bool), self._own_ratio
        for each in {self._ratio, own} if self._ratio else ():
            on_shaft |= locked_to_shaft(peaks.at_speed(each), self._steady)
        return MarkedSpectrum(spectrum.at_speed(own), peaks.at_speed(own), on_shaft, mains_hz, self._steady)


def _why_unnamed(bearings: Sequence[FaultOrders], top_order: float) -> str:
    """Why no part can be looked for, if that is so."""
    if not bearings:
        return "The bearing is not known; give its name or its fault orders."
    if top_order < 2 * max(each.inner for each in bearings):
        return "The sample rate or the sensor's range is too low to show impacts at this speed."
    return ""
