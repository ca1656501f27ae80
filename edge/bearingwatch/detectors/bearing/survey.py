"""Measures everything that the decision rests on, in one spectrum of a channel's envelopes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bearingwatch.core.bearings import FaultOrders
from bearingwatch.core.stream import Floats, Signal
from bearingwatch.detectors.bearing.combs import FIRST_HARMONICS, Comb, CombSearch
from bearingwatch.detectors.bearing.cursors import JITTER, HarmonicCursors, Pattern, part_cursors
from bearingwatch.dsp.orders import OrderSpectrum
from bearingwatch.dsp.peaks import PLAIN_HEIGHT, Mask, Peaks

# Below the first lie the shaft's and the cage's swells, and no race's order even at twice the true speed.
# Above the second lie gear meshes and an inverter's commutation.
IMPACT_ORDERS = (1.3, 20.0)
VISIBLE_HEIGHT = 12.0  # a comb that counts has a line this high, so without one the search is spared
CANDIDATES = 12  # the highest lines, each of which is tried as a fundamental
# Knocks in each turn, each measured by its overtones. Unbalance and misalignment swell smoothly, at the
# lowest orders; a knock once a turn has the higher ones as well.
KNOCK_ORDERS = np.arange(3, 12)
KNOCK_OVERTONES = FIRST_HARMONICS[1:, None] * KNOCK_ORDERS
RACES = ("outer_race", "inner_race")
TONE_HARMONICS = 3  # a healthy race often has one or two in the plain spectrum


@dataclass(frozen=True)
class MarkedSpectrum:
    """An order spectrum, with its lines and what is known of them."""

    spectrum: OrderSpectrum
    peaks: Peaks
    on_shaft: Mask
    mains_hz: Floats  # the harmonic of the mains that each line lies on, or 0
    steady: bool  # the shaft held its speed
    known: Mask | None = None  # to a baseline, if there is one

    @cached_property
    def on_mains(self) -> Mask:
        return self.mains_hz > 0

    @cached_property
    def interference(self) -> Mask:
        return self.on_shaft | self.on_mains

    @cached_property
    def shows_lines(self) -> bool:
        """Besides interference."""
        return bool(self.peaks.heights.max(where=~self.interference, initial=0) >= VISIBLE_HEIGHT)

    @cached_property
    def search(self) -> CombSearch:
        return CombSearch(self.spectrum, self.peaks, self.interference, self.known)


@dataclass(frozen=True)
class Knock:
    """The strongest comb that is locked to the shaft."""

    strength: float = 0.0
    order: int = 1
    band: int = 0
    depth: float = 0.0  # of all whole orders together


@dataclass(frozen=True)
class Survey:
    """What one look at a channel found, before anything is decided."""

    parts: Sequence[Comb] = ()  # at the bearings' orders
    blind: Comb | None = None  # the strongest at any order
    strengths: Sequence[float] = ()  # of the strongest comb at any order, in each band
    tolerance: float = 1.0  # the most that a part's comb was allowed to slip
    knock: Knock = Knock()
    impulsiveness: float = 0.0  # beyond what the shaft's and the mains' lines account for
    tones: Sequence[Comb] = ()  # at the races' orders in the plain spectrum


def survey_envelope(
    envelope: MarkedSpectrum,
    bearings: Sequence[FaultOrders],
    tolerance: float,
    impulsiveness: float,
    top_order: float,
) -> Survey:
    """Every part's comb, and the strongest up to `top_order` whatever the geometry."""
    peaks, knock = envelope.peaks, _knock(envelope)
    # The shaft's and the mains' lines raise impulsiveness by about their power.
    impulsiveness -= float((peaks.powers @ envelope.interference).max())
    if not envelope.shows_lines:
        return Survey(tolerance=tolerance, knock=knock, impulsiveness=impulsiveness)
    search = envelope.search
    cursors = [part_cursors(bearing, tolerance) for bearing in bearings]
    within, candidates = _candidates(envelope, top_order)
    strengths = search.strengths(candidates)
    if len(candidates):
        order = candidates[strengths.max(axis=1).argmax()]
        cursors.append(HarmonicCursors.at(Pattern(), order * (1 + JITTER / 2 * np.arange(-1, 2))))
    combs = search.fit(HarmonicCursors.joined(cursors)) if cursors else []
    blind = next((comb for comb in combs if not comb.pattern.part), None)
    if not blind:
        impulsiveness -= float(peaks.powers.max(where=within, initial=0))  # and so does a lone, smooth swell
    return Survey(
        [comb for comb in combs if comb.pattern.part and not _is_smeared_interference(comb, envelope)],
        blind,
        strengths.max(axis=0, initial=0).tolist(),
        tolerance,
        knock,
        impulsiveness,
    )


def strongest_comb(envelope: MarkedSpectrum, top_order: float) -> float:
    """The highest of the `strengths` that a survey would give."""
    if not envelope.shows_lines:
        return 0.0
    return float(envelope.search.strengths(_candidates(envelope, top_order)[1]).max(initial=0))


def may_be_fluted(waveform: OrderSpectrum, bearings: Sequence[FaultOrders], tolerance: float) -> bool:
    """Whether a plain line lies near each of some race's first harmonics. If not, the survey is spared."""
    heights, step = waveform.heights[0], waveform.order_step

    def has_line(low: float, high: float) -> bool:
        return bool(heights[max(int(low / step) - 1, 0) : int(high / step) + 3].max(initial=0) > PLAIN_HEIGHT)

    reach, harmonics = tolerance + JITTER, range(1, TONE_HARMONICS + 1)
    return any(
        all(has_line(n * each.orders[0] * (1 - reach), n * each.orders[1] * (1 + reach)) for n in harmonics)
        for bearing in bearings
        for each in part_cursors(bearing, tolerance).patterns
        if each.part in RACES
    )


def survey_waveform(survey: Survey, waveform: MarkedSpectrum, bearings: Sequence[FaultOrders]) -> Survey:
    """With the races' combs of plain tones: a fluted race is too even to strike."""
    if np.count_nonzero(waveform.peaks.heights[~waveform.interference] > PLAIN_HEIGHT) < TONE_HARMONICS:
        return survey
    cursors = HarmonicCursors.joined([part_cursors(bearing, survey.tolerance) for bearing in bearings])
    races = [comb for comb in waveform.search.fit(cursors) if comb.pattern.part in RACES]
    return replace(
        survey, tones=[comb for comb in races if comb.heights[:TONE_HARMONICS].min() > PLAIN_HEIGHT]
    )


def _candidates(envelope: MarkedSpectrum, top_order: float) -> tuple[Mask, Floats]:
    """The lines that could be a comb's fundamental, and the orders of the highest of them."""
    peaks = envelope.peaks
    within = envelope.search.free & (peaks.orders > IMPACT_ORDERS[0]) & (peaks.orders < top_order)
    return within, peaks.orders[within][np.argsort(-peaks.heights[within])[:CANDIDATES]]


def _is_smeared_interference(comb: Comb, envelope: MarkedSpectrum) -> bool:
    """In a ramp, or around a line of interference, a hump is more likely that line than a ball that skids."""
    if comb.pattern.spread == JITTER:
        return False
    peaks = envelope.peaks
    under = np.abs(peaks.orders / comb.order - 1) < comb.pattern.spread
    return not envelope.steady or bool((under & envelope.interference & (peaks.heights > PLAIN_HEIGHT)).any())


def _knock(envelope: MarkedSpectrum) -> Knock:
    peaks, locked = envelope.peaks, envelope.on_shaft
    # In a ramp the inverter's tones sweep, escape the whitening, and beat like knocks.
    if not (envelope.steady and locked.any()):
        return Knock()
    wholes = np.rint(peaks.orders[locked]).astype(np.intp)
    amplitudes: Signal = np.zeros(
        (max(KNOCK_OVERTONES[-1, -1], wholes[-1]) + 1, len(peaks.powers)), np.float32
    )
    np.maximum.at(amplitudes, wholes, np.sqrt(peaks.powers.T[locked]))
    strengths = amplitudes[KNOCK_OVERTONES].sum(axis=0) / len(KNOCK_OVERTONES)
    # Without the fundamental they are some higher order's lines, such as an inverter's commutation.
    strengths *= amplitudes[KNOCK_ORDERS] > strengths / 2
    # A rectifier's spikes may fall on whole orders too.
    strengths[(wholes[envelope.on_mains[locked], None] == KNOCK_ORDERS).any(axis=0)] = 0
    row, band = divmod(int(strengths.argmax()), strengths.shape[1])
    strength, order = float(strengths[row, band]), int(KNOCK_ORDERS[row])
    # The lowest order of which this one may be a harmonic, and which is about as strong.
    below = (each for each in range(1, order) if order % each == 0 and amplitudes[each, band] > strength / 2)
    return Knock(strength, next(below, order), band, math.hypot(*amplitudes[:, band].tolist()))
