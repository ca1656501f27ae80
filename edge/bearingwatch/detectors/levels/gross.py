"""Tells a gross fault from the signal alone, for a unit that was never seen healthy."""

import numpy as np

from bearingwatch.core.stream import Floats, Signal
from bearingwatch.dsp.levels import BAND_EDGES_HZ, overall_db
from bearingwatch.dsp.rows import means

GROSS_G = 4.0  # RMS; four times the loudest healthy rig among the public recordings
# Impacts ring the resonances, and then die away. So the low bands, and the moments between two impacts,
# still show the healthy machine. Healthy machines stay under 21 dB over the first and 9 dB over the second.
GROSS_DB = 24.0
RINGING_ABOVE_HZ = 800.0
# An inverter's whine can stand as far over a very quiet machine, but it is weaker than this, and steadier.
RINGING_G = 1.0
RINGING_OVER_PAUSES_DB = 18.0
BURSTS_DB = 6.0  # over the pauses; steady noise gives 3 dB, and less once it is clipped
MOMENT_S = 0.0005  # shorter than the pause between two impacts, and longer than a period of their ringing
LEAST_MOMENT_SAMPLES = 6  # fewer can all be near zero by chance
QUIET_SHARE = 0.1


def shows_impacts(signal: Signal, sample_rate_hz: float) -> bool:
    """For a clipped signal, which cannot be demodulated: whether it comes in bursts."""
    return _over_pauses_db(signal, sample_rate_hz) >= BURSTS_DB


def gross_level(rms_g: float | None) -> str | None:
    """A sentence, if no healthy machine vibrates so much. `rms_g` is None when the units are not known."""
    if rms_g and rms_g >= GROSS_G:
        return f"The overall level of {rms_g:.1f} g RMS is far beyond a healthy machine's."
    return None


def gross_impacts(signal: Signal, sample_rate_hz: float, bands_db: Floats, rms_g: float | None) -> str | None:
    """A sentence, if the impacts of a damaged bearing dwarf the machine's own vibration."""
    low_bands = int(np.searchsorted(BAND_EDGES_HZ, RINGING_ABOVE_HZ))
    over_low_db = overall_db(bands_db) - overall_db(bands_db[:low_bands])
    over_pauses_db = _over_pauses_db(signal, sample_rate_hz)
    if over_pauses_db >= GROSS_DB:
        return f"The overall level is {over_pauses_db:.0f} dB over that between the impacts."
    if over_low_db >= GROSS_DB and ((rms_g or 0) >= RINGING_G or over_pauses_db >= RINGING_OVER_PAUSES_DB):
        return f"The overall level is {over_low_db:.0f} dB over that below {RINGING_ABOVE_HZ:.0f} Hz."
    return gross_level(rms_g)


def _over_pauses_db(signal: Signal, sample_rate_hz: float) -> float:
    """The mean power over that of the quietest moments. 0 if those are digital silence."""
    length = max(round(MOMENT_S * sample_rate_hz), LEAST_MOMENT_SAMPLES)
    moments = (signal[: len(signal) // length * length] - means(signal)).reshape(-1, length)
    powers = np.sort(np.einsum("ij,ij->i", moments, moments))
    quiet = powers[int(QUIET_SHARE * len(powers))] if len(powers) else 0.0
    return float(10 * np.log10(means(powers)[0] / quiet)) if quiet else 0.0
