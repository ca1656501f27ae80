"""Streaming, anti-aliased resampling from the card's rate to a model's."""

from functools import cache

import numpy as np
import scipy.fft
import soxr
from numpy.typing import NDArray

from bearingwatch.core.stream import Signal
from bearingwatch.dsp.spectrum import Spectrum

# Flat to 91% of the new Nyquist frequency, with aliases 96 dB down: below any accelerometer's noise.
QUALITY = "MQ"
# A window's spectrum gives all of its output but the ends, which it has faded and wrapped round. Those come
# from a short transform across the join of two windows. These lengths are in hundredths of a second.
END, SETTLING = 2, 1  # what is taken from the join on each side, and how far a cut is felt
LEAST_OUTPUT_HZ = 12_000  # below it the filter is longer than these allow for


class Resampler:
    """Serves one unbroken stretch of signal.

    Output sample k stands at time k / `to_hz`, with no phase delay. The filter holds back up to about
    0.1 s of the newest signal, until more arrives or the stretch ends.
    """

    def __init__(self, from_hz: float, to_hz: float, channels: int) -> None:
        self._from_hz, self._to_hz = from_hz, to_hz
        self._step_in, self._step_out = round(from_hz) // 100, round(to_hz) // 100
        self._held = np.empty((channels, 0), np.float32)  # the last window's end, while spectra serve
        self._streams: list[soxr.ResampleStream] = []  # from the first samples that no spectrum serves
        self._repeated = 0  # of the streams' first output, what has been given already

    def push(self, samples: Signal, last: bool = False, spectrum: Spectrum | None = None) -> Signal:
        """The output that is ready, shaped (channels, n). With `last`, all that is still held too.

        With the `spectrum` of these samples, it gives the same for a fraction of the work.
        """
        if self._from_hz == self._to_hz:
            return samples
        if spectrum is None or last or self._streams or not self._is_served_by(spectrum):
            return self._filtered(samples, last)
        reach, end = (END + SETTLING) * self._step_in, END * self._step_out
        is_first = not self._held.size
        join = np.zeros((len(samples), 2 * reach), np.float32)
        join[:, reach - self._held.shape[1] : reach], join[:, reach:] = self._held, samples[:, :reach]
        self._held = samples[:, -reach:].copy()
        across = self._from_spectrum(scipy.fft.rfft(join), 2 * reach)
        middle = self._from_spectrum(spectrum.values, samples.shape[1])[:, end:-end]
        middle += spectrum.offsets
        settling = SETTLING * self._step_out
        return np.concatenate([across[:, settling + end * is_first : -settling], middle], axis=1)

    def _is_served_by(self, spectrum: Spectrum) -> bool:
        """Whether it is of a whole second, and each hundredth begins on a sample at both rates."""
        return (
            spectrum.duration_s == spectrum.bin_hz == 1
            and LEAST_OUTPUT_HZ <= self._to_hz < self._from_hz
            and self._from_hz % 100 == self._to_hz % 100 == 0
        )

    def _from_spectrum(self, values: NDArray[np.complex64], length: int) -> Signal:
        gains = _filter_gains(self._from_hz, self._to_hz, length)
        return np.asarray(scipy.fft.irfft(values[:, : len(gains)] * gains))

    def _filtered(self, samples: Signal, last: bool) -> Signal:
        if not self._streams:
            # One stream for each channel: soxr would want several interleaved, which costs a transpose.
            self._streams = [
                soxr.ResampleStream(self._from_hz, self._to_hz, 1, "float32", QUALITY) for _ in samples
            ]
            if self._held.size:
                samples, self._repeated = np.hstack([self._held, samples]), SETTLING * self._step_out
        rows = zip(self._streams, samples, strict=True)
        output = np.array([stream.resample_chunk(np.ascontiguousarray(row), last) for stream, row in rows])
        repeated = min(self._repeated, output.shape[1])
        self._repeated -= repeated
        return output[:, repeated:]


@cache
def _filter_gains(from_hz: float, to_hz: float, length: int) -> Signal:
    """soxr's filter at each bin of so many samples, from its answer to an impulse in their middle."""
    impulse = np.zeros(length, np.float32)
    impulse[length // 2] = 1
    return np.asarray(np.abs(scipy.fft.rfft(soxr.resample(impulse, from_hz, to_hz, QUALITY))))
