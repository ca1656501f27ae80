"""Pre-whitening, and the envelopes of a bank of bands against shaft angle."""

from dataclasses import dataclass
from functools import cache
from itertools import groupby

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from bearingwatch.core.stream import Floats, Signal
from bearingwatch.dsp.angle_grid import average_between
from bearingwatch.dsp.rows import block_maxima, in_lanes, means, overlapping
from bearingwatch.dsp.spectrum import FADE_S, Spectrum, fade_edges, fft_length, geometric_means, medians

# Widths are in bins of about 1 Hz. The narrowest band holds a ring-down of a millisecond.
NARROWEST_BINS = 1536
# Resonances widen with frequency, so each tier of bands is twice as wide as the last and reaches further.
WIDEST_BINS = 8 * NARROWEST_BINS
LEVEL_BINS = 128  # the spectrum's local level is taken over far more than a tone, and less than a resonance
VALLEY_LEVELS = 25  # its valleys are looked for over 3 kHz, more than a resonance
TONE_CEILING = 3.0  # times the local level: tones are cut down, so that their beats do not pass for impacts
CEILING_SHAFT_HZ = 30.0  # above this speed, both limits on tones rise
CEILING_EXPONENT = 0.7  # at 1, the tones of healthy rolling contact pass for damage
TONE_PEAK = 15.0  # times the local level: a tone this high lifts that level with its leakage
VALLEY_WEIGHT = 0.05  # of the power that a resonance gets; not 0, for impacts that ring nothing
# Multiples of a band's mean power. Switching spikes are cut off at the first, and what is left is
# compressed above the second, so that a few spikes cannot bury a comb.
SPIKE_CEILING = 14.0
KNEE = 6.0
# What whitening leaves of a strong tone rings at both ends of the window, and beats there like impacts.
# A band with this much of its mean power at both ends is used only in the middle.
TRANSIENT_S = 0.1
TRANSIENT_POWER = 1.3
TINY = 1e-30


@dataclass(frozen=True)
class _Tier:
    """Bands of one width, evenly spread from 0 Hz."""

    width: int
    step: int
    count: int


class BandBank:
    """Overlapping bands of several widths that cover a spectrum up to `top_hz`."""

    def __init__(self, sample_rate_hz: float, top_hz: float) -> None:
        bin_hz = sample_rate_hz / fft_length(sample_rate_hz)
        self.top_hz = top_hz
        self._top = top = max(1, int(top_hz / bin_hz) // LEVEL_BINS) * LEVEL_BINS
        self._tiers: list[_Tier] = []
        width = NARROWEST_BINS
        while width > top:
            width //= 2
        while width <= min(WIDEST_BINS, 1.25 * top):
            most = 1 if width == WIDEST_BINS else 3 if self._tiers else 4
            span = max(min(top - width, width * (most - 1) // 2), 0)
            count = 1 + round(2 * span / width)
            self._tiers.append(_Tier(width, max(span // max(count - 1, 1), 1), count))
            width *= 2
        edges = [
            (index * tier.step, min(index * tier.step + tier.width, top))
            for tier in self._tiers
            for index in range(tier.count)
        ]
        if top > 1.1 * WIDEST_BINS:
            # One more band takes all above, folded to the same width: an envelope does not mind aliasing.
            self._tiers[-1] = _Tier(WIDEST_BINS, WIDEST_BINS, 2)
            edges.append((WIDEST_BINS, top))
        self.bands_hz: list[tuple[float, float]] = [
            (round(low * bin_hz), round(high * bin_hz)) for low, high in edges
        ]
        # The fastest modulation that each band can show.
        self.beats_hz = np.minimum(np.diff(edges)[:, 0], WIDEST_BINS) * bin_hz / 2

    def envelopes(self, spectrum: Spectrum, edges_s: Floats, shaft_hz: float) -> list[Signal]:
        """Each band's envelope, averaged between these times, in arrays of (channels, some bands, cells).

        It is the band's power relative to its mean, so a line's amplitude is a depth of modulation.
        """
        white, envelopes = self._whiten(spectrum, shaft_hz), []
        filled, needed = spectrum.duration_s * spectrum.bin_hz, len(edges_s) - 1

        def kept(tier: _Tier) -> int:
            """Samples of its power: halved for as long as each cell gets one."""
            length = tier.width
            while length * filled >= 2 * needed and length % 2 == 0:
                length //= 2
            return length

        for length, tiers in groupby(self._tiers, kept):
            power = np.concatenate([_band_powers(white, tier, length, filled) for tier in tiers], axis=1)
            rate_hz = length * spectrum.bin_hz
            envelope = _swing(power[..., : max(1, round(filled * length))], rate_hz)
            envelopes.append(average_between(envelope, edges_s * rate_hz))
        return envelopes

    def _whiten(self, spectrum: Spectrum, shaft_hz: float) -> NDArray[np.complex64]:
        """Flat, but for the resonances, which is where impacts ring."""
        channels, top = len(spectrum.values), self._top
        magnitudes = spectrum.magnitudes[:, :top]
        blocks = magnitudes.reshape(channels, -1, LEVEL_BINS)
        # 80 dB under the mean there is only the rounding of float32 to whiten.
        level = geometric_means(blocks) + (means(magnitudes) * 1e-4 + TINY)
        # Regular impacts are tones too. The faster they come, the fewer and higher those are.
        allowance = max(1, shaft_hz / CEILING_SHAFT_HZ) ** CEILING_EXPONENT
        weights = _resonance_weights(level, block_maxima(magnitudes, LEVEL_BINS) / allowance)
        ceilings = TONE_CEILING * allowance * level

        def gains(bins: slice) -> Signal:
            part = slice(bins.start // LEVEL_BINS, bins.stop // LEVEL_BINS)
            divisor = np.maximum(blocks[:, part], ceilings[:, part, None])
            return np.asarray(np.divide(weights[:, part, None], divisor, out=divisor).reshape(channels, -1))

        white = np.empty((channels, 2 * WIDEST_BINS), np.complex64)
        unfolded = slice(0, min(top, 2 * WIDEST_BINS))
        np.multiply(spectrum.values[:, unfolded], gains(unfolded), out=white[:, unfolded])
        white[:, unfolded.stop :] = 0
        for start in range(unfolded.stop, top, WIDEST_BINS):
            bins = slice(start, min(start + WIDEST_BINS, top))
            white[:, WIDEST_BINS:][:, : bins.stop - start] += spectrum.values[:, bins] * gains(bins)
        return white


def _band_powers(white: NDArray[np.complex64], tier: _Tier, length: int, filled: float) -> Signal:
    """Without spikes, and summed to this many samples. `filled` is the share of them that hold signal."""
    bands = overlapping(white, tier.width, tier.step)[:, : tier.count]
    power = np.abs(in_lanes(scipy.fft.ifft, bands, tier.width))
    power *= power
    _cut_spikes(power, SPIKE_CEILING / filled)
    while power.shape[-1] > length:
        power = power[..., ::2] + power[..., 1::2]
    return np.asarray(power)


def _swing(power: Signal, rate_hz: float) -> Signal:
    """In place: the compressed power, faded at the ends and wherever those ring."""
    mean, edge = means(power), max(1, round(TRANSIENT_S * rate_hz))
    ends = np.minimum(means(power[..., :edge]), means(power[..., -edge:]))
    ringing = (ends > TRANSIENT_POWER * mean)[..., 0]
    envelope = _over_knee(power, mean)
    fade_edges(envelope, round(2 * FADE_S * rate_hz))
    if ringing.any():
        envelope[ringing] = _middle(envelope[ringing], 2 * edge)
    return envelope


def _middle(envelopes: Signal, fade: int) -> Signal:
    """Without the ends, and without the offset that they gave."""
    envelopes -= medians(envelopes)[:, None]
    fade_edges(envelopes, fade)
    fade_edges(envelopes, fade)
    return envelopes


def _resonance_weights(levels: Signal, peaks: Signal) -> Signal:
    """Near 1 where the spectrum stands above its valleys, but not where a tone's leakage has lifted it."""
    # The lowest of many levels lies about a tenth under their valley.
    valleys = 1.1 * levels.T.take(_neighbours(levels.shape[1]), axis=0).min(axis=0).T
    lifted = peaks > TONE_PEAK * levels
    towering = lifted & (peaks > TONE_PEAK**2 * valleys)
    lifted[:, 1:] |= towering[:, :-1]
    lifted[:, :-1] |= towering[:, 1:]
    return np.asarray(np.sqrt(np.maximum(1 - np.square(valleys / levels), 0) * ~lifted + VALLEY_WEIGHT))


@cache
def _neighbours(levels: int) -> NDArray[np.intp]:
    return (np.arange(levels) + np.arange(VALLEY_LEVELS)[:, None] - VALLEY_LEVELS // 2).clip(0, levels - 1)


def low_waveform(spectrum: Spectrum, edges_s: Floats) -> Signal:
    """The low end of the signal itself, where the shaft's harmonics are, averaged between these times."""
    waveform = scipy.fft.irfft(spectrum.values[:, : NARROWEST_BINS + 1], 2 * NARROWEST_BINS)
    waveform /= np.sqrt(means(np.square(waveform - means(waveform)))) + TINY
    return average_between(waveform, edges_s * 2 * NARROWEST_BINS * spectrum.bin_hz)


def compress(power: Signal) -> Signal:
    """In place: the swing of power about its mean, with the highest peaks brought down."""
    _cut_spikes(power, SPIKE_CEILING)
    return _over_knee(power, means(power))


def _cut_spikes(power: Signal, ceiling: float) -> None:
    """In place, at this multiple of each row's mean. The power is left as a share of that ceiling."""
    power *= 1 / (ceiling * means(power) + TINY)
    np.minimum(power, np.ones(power.shape[-1], np.float32), out=power)  # a lone 1 is not vectorised


def _over_knee(power: Signal, mean: Signal) -> Signal:
    power *= 1 / (mean + TINY)
    power += KNEE
    envelope = np.log(power, out=power)
    envelope -= means(envelope)
    envelope *= 1 + KNEE  # undoes the logarithm's slope
    return envelope
