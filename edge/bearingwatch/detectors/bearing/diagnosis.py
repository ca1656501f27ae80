"""What the envelope says of one channel, with its evidence in an analyst's words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bearingwatch.core.bearings import FaultOrders
from bearingwatch.core.conditions import Part, in_words
from bearingwatch.core.evidence import Envelope, Fault, Line
from bearingwatch.core.findings import BEARING_ALARM, Finding
from bearingwatch.core.stream import Signal
from bearingwatch.detectors.bearing.combs import LEAST_EVIDENCE, LINE_EVIDENCE, Comb
from bearingwatch.detectors.bearing.cursors import JITTER
from bearingwatch.detectors.bearing.decision import Decision
from bearingwatch.detectors.bearing.demodulation import Segment
from bearingwatch.detectors.bearing.lines import DEEP, extract_lines
from bearingwatch.detectors.bearing.survey import IMPACT_ORDERS, MarkedSpectrum, Survey
from bearingwatch.dsp.envelope import NARROWEST_BINS
from bearingwatch.dsp.impulsiveness import STEP_BINS
from bearingwatch.dsp.orders import Lines
from bearingwatch.dsp.peaks import PLAIN_HEIGHT

LOW_END_HZ = (0.0, float(NARROWEST_BINS))

CHECK_SETUP = "Check the bearing's name, the speed and the tach's pulses a revolution; then the bearing."
GIVE_SETUP = (
    "To have the part named, give the speed and the bearing (for a file, --rpm, and --bearing or --orders)."
)
WATCH = "They are too faint to name the part for certain. Watch whether they grow."
CHECK_SHAFT = "Look for something loose, a rub, or a damaged coupling or gear tooth."
CHECK_BALLS = "Inspect the bearing for a damaged rolling element, dirt or a lack of lubricant."


@dataclass(frozen=True)
class BearingDiagnosis:
    """What the envelope shows of one channel, up to the present window."""

    envelope: Envelope
    faults: tuple[Fault, ...] = ()
    impacts: Finding | None = None  # that no part explains
    speed_ratio: float = 1.0  # the true speed over the one that was given
    heights: Signal | None = None  # the envelope order spectrum of `envelope.band_hz`
    order_step: float = 0.0
    lines: Lines | None = None
    new_order: float | None = None  # of a deep line that the baseline does not have
    survey: Survey | None = None


@dataclass(frozen=True)
class Look:
    """A survey, with what it takes to put it into words."""

    envelope: MarkedSpectrum
    survey: Survey
    segment: Segment  # the latest
    bands_hz: Sequence[tuple[float, float]]
    bearings: Sequence[FaultOrders]
    speed_ratio: float
    shaft_hz: float  # of the bearing's own shaft
    unnamed: str  # why no part could be looked for, if that is so
    burst_band: int  # where impulsiveness was highest


def not_assessed(reason: str) -> BearingDiagnosis:
    return BearingDiagnosis(Envelope(condition="not_assessed", reason=reason))


def describe(look: Look, decision: Decision, doubt: str | None = None) -> BearingDiagnosis:
    """`doubt` is why the bearing cannot be called healthy, though no damage was found."""
    spectrum, peaks = look.envelope.spectrum, look.envelope.peaks
    shown = [*decision.named, *filter(None, [decision.unnamed]), *look.survey.parts]
    band = shown[0].band if shown else int(spectrum.heights[:, peaks.pooled.argmax()].argmax())
    band = decision.knock.band if decision.knock else band
    band_hz, impacts = look.bands_hz[band], _impacts(look, decision)
    faults = tuple(_fault(look, comb) for comb in decision.named)
    if decision.fluted:
        faults = (_fault(look, decision.fluted, plain=True),)

    if faults:
        reason = _fault_reason(
            faults, decision.fluted or decision.named[0], bool(decision.fluted), len(look.bearings)
        )
        envelope = Envelope(
            condition=faults[0].condition, reason=reason, band_hz=band_hz, lines=faults[0].lines
        )
    elif impacts:
        envelope = Envelope(condition="abnormal", reason=impacts.reason, band_hz=band_hz)
    elif look.unnamed:
        envelope = Envelope(condition="not_assessed", reason=look.unnamed, band_hz=band_hz)
    elif doubt:
        envelope = Envelope(condition="not_assessed", reason=doubt, band_hz=band_hz)
    else:
        envelope = Envelope(condition="no_fault_found", reason=_healthy_reason(look), band_hz=band_hz)
    heights, lines = None, None
    if look.segment.speed:  # without one, the spectrum's axis is not one of orders
        heights = spectrum.heights[band].copy()
        lines = extract_lines(peaks, look.bands_hz, look.segment.band_powers)
    new_order = _new_order(look.envelope)
    return BearingDiagnosis(
        envelope,
        faults,
        impacts,
        look.speed_ratio,
        heights,
        spectrum.order_step,
        lines,
        new_order,
        look.survey,
    )


def _fault(look: Look, comb: Comb, plain: bool = False) -> Fault:
    """`plain`: the comb is of the plain spectrum, and not of a band's envelope."""
    part, bearing = comb.pattern.part, comb.pattern.bearing
    assert part and bearing
    lines = zip(
        comb.pattern.layout,
        comb.places.tolist(),
        comb.heights.tolist(),
        comb.line_evidence.tolist(),
        strict=False,
    )
    return Fault(
        condition=part,
        found_by="spectrum" if plain else "envelope",
        score=round(comb.evidence / LEAST_EVIDENCE, 2),
        depth=None if plain else round(comb.depth, 2),
        rms_g=None if plain else _rms_g(look, comb.band, comb.depth),
        order=round(comb.order, 4),
        rate_hz=round(comb.order * look.shaft_hz, 2),
        slip_percent=None if bearing.estimate else round(100 * comb.slip, 2),
        orders_estimated=bool(bearing.estimate),
        rolling_elements=comb.pattern.elements,
        bearing=look.bearings.index(bearing),
        band_hz=LOW_END_HZ if plain else look.bands_hz[comb.band],
        revolutions=round(look.envelope.spectrum.revolutions, 1),
        lines=[
            Line(
                order=round(order, 3),
                frequency_hz=round(order * look.shaft_hz, 1),
                harmonic=harmonic,
                sideband=sideband,
                height_db=round(10 * math.log10(height), 1),
            )
            for (harmonic, sideband), order, height, evidence in lines
            if evidence >= LINE_EVIDENCE
        ],
    )


def _rms_g(look: Look, band: int, depth: float) -> float:
    """Of the impacts alone: the share of the band's power that they modulate."""
    return float(f"{math.sqrt(min(depth, 1) * look.segment.band_powers[band]):.3g}")


def _part_in_words(fault: Fault, bearings: int) -> str:
    """With the bearing, if the channel hears several."""
    which = f"other bearing {fault.bearing}" if fault.bearing else "the channel's own bearing"
    return in_words(fault.condition) + f" of {which}" * (bearings > 1)


def _fault_reason(faults: Sequence[Fault], comb: Comb, plain: bool, bearings: int) -> str:
    first, bearing = faults[0], comb.pattern.bearing
    assert first.band_hz and bearing
    part = _part_in_words(first, bearings)
    what = f"Tones of the {part} with no impacts, as fluting gives"
    reason = (
        f"{what if plain else f'Impacts on the {part}'}: {len(first.lines)} lines "
        f"of order {first.order:.3f}, up to {max(line.height_db for line in first.lines):.0f} dB "
        f"above the floor, {_in_band(first.band_hz)}"
    )
    reason += "".join(f"; also on the {_part_in_words(fault, bearings)}" for fault in faults[1:])
    if bearing.estimate:
        reason += (
            f"; the orders are estimated from the size of a {bearing.estimate.designation}, "
            f"and this one fits {first.rolling_elements} rolling elements"
        )
    return f"{reason}."


def _impacts(look: Look, decision: Decision) -> Finding | None:
    order: float | None = None
    if comb := decision.unnamed:
        order, band, depth = comb.order, comb.band, comb.depth
        what, advice = "Impacts that no part explains", CHECK_SETUP
        if comb.pattern.part:
            what, advice = f"Faint impacts, perhaps on the {in_words(comb.pattern.part)}", WATCH
        elif look.unnamed:
            what, advice = "Regular impacts", GIVE_SETUP
    elif knock := decision.knock:
        order, band, depth = knock.order, knock.band, knock.depth
        what, advice = (
            f"{'A knock' if order == 1 else f'{order} knocks'} on every turn of the shaft",
            CHECK_SHAFT,
        )
    elif decision.impulsiveness:
        band_hz = (float(look.burst_band * STEP_BINS), float(look.burst_band * STEP_BINS + NARROWEST_BINS))
        middles_hz = np.mean(look.bands_hz, axis=1)
        return Finding(
            kind="impacts",
            alarm=BEARING_ALARM,
            reason=f"Irregular impacts that ring, {_in_band(band_hz)}.",
            advice=CHECK_BALLS,
            band_hz=band_hz,
            impulsiveness=round(decision.impulsiveness, 2),
            rms_g=_rms_g(look, int(np.abs(middles_hz - np.mean(band_hz)).argmin()), decision.impulsiveness),
        )
    else:
        return None
    rate_hz, order = order * look.shaft_hz, order if look.segment.speed else None
    at_order = f" (order {order:.2f})" if order else ""
    return Finding(
        kind="impacts",
        alarm=BEARING_ALARM,
        reason=f"{what}: {rate_hz:.1f} a second{at_order}, {_in_band(look.bands_hz[band])}.",
        advice=advice,
        rate_hz=round(rate_hz, 2),
        order=order and round(order, 4),
        band_hz=look.bands_hz[band],
        depth=round(depth, 2),
        rms_g=_rms_g(look, band, depth),
    )


def _healthy_reason(look: Look) -> str:
    reason = f"No fault order stands out in {look.envelope.spectrum.revolutions:.0f} revolutions"
    if faint := [comb.pattern.part for comb in look.survey.parts if comb.pattern.part]:
        reason = f"Lines of the {_listed(faint)} are present, but no deeper than rolling contact makes them"
    if hidden := list(_hidden(look)):
        reason += f"; a shaft or mains line could hide damage to the {_listed(hidden)}"
    return f"{reason}."


def _hidden(look: Look) -> Iterator[Part]:
    """The parts whose order lies on a high line of the shaft or the mains."""
    peaks = look.envelope.peaks
    high = look.envelope.interference & (peaks.heights > PLAIN_HEIGHT)
    lines = list(zip(peaks.orders[high].tolist(), peaks.tolerances[high].tolist(), strict=True))
    for bearing in look.bearings:
        for part, order in bearing.by_part().items():
            if any(abs(line - order) < tolerance + JITTER * order for line, tolerance in lines):
                yield part


def _new_order(envelope: MarkedSpectrum) -> float | None:
    """The deepest line that neither the baseline, the shaft nor the mains explains, if it is deep."""
    peaks = envelope.peaks
    if envelope.known is None or not len(peaks.orders):
        return None
    new = (
        ~(envelope.known | envelope.interference)
        & (peaks.orders > IMPACT_ORDERS[0])
        & (peaks.heights > PLAIN_HEIGHT)
    )
    powers = peaks.powers.max(axis=0) * new
    return float(peaks.orders[powers.argmax()]) if powers.max() >= DEEP**2 else None


def _in_band(band_hz: tuple[float, float]) -> str:
    return f"in the band from {band_hz[0]:.0f} to {band_hz[1]:.0f} Hz"


def _listed(parts: Sequence[Part]) -> str:
    return " and the ".join(map(in_words, dict.fromkeys(parts)))
