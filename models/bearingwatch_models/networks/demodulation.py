"""The front of the shipped resonance CNN: from a frame to envelope spectra against shaft angle."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bearingwatch_models.clips import ANGLE_KNOTS
from bearingwatch_models.networks.base import SILENCE, centred

FRAME_LENGTH = 12_000
FILTERS, TAPS = 8, 64
# The envelope keeps lines up to 1,500 Hz: two harmonics of a 6205's inner race at 8,000 rpm.
STRIDE = 4
POINTS = FRAME_LENGTH // STRIDE
BINS = POINTS // 2
# Which filters each band starts from: overlapping bands of 1.5 to 2.25 kHz, above the lowest 750 Hz.
START_BANDS = ((1, 3), (2, 5), (4, 7), (6, 8))
BANDS = len(START_BANDS)
ROWS, COLUMNS = 60, 50  # the two factors of POINTS through which the exported graph takes its DFT


class Demodulator(nn.Module):
    """Learned band-pass filters, rectification and compression.

    Each filter's output is scaled to unit power before filters are added into bands. That whitens the
    signal, so neither gain nor a rig's loudest tone dominates a band.
    """

    def __init__(self) -> None:
        super().__init__()
        width = 0.5 / FILTERS
        self.centres = nn.Parameter(torch.arange(FILTERS) + 0.5)  # in starting widths
        self.log_widths = nn.Parameter(torch.full((FILTERS,), math.log(width)))  # cycles a sample
        self.mix = nn.Parameter(
            torch.tensor(
                [[float(low <= each < high) for each in range(FILTERS)] for low, high in START_BANDS]
            )
        )
        self.log_knee = nn.Parameter(torch.full((BANDS, 1), -1.0))  # power above it is compressed

    def filters(self) -> Tensor:
        """(FILTERS, 2, TAPS): pairs in quadrature, whose summed squares are a smooth envelope."""
        lag = torch.arange(TAPS) - (TAPS - 1) / 2
        low_pass = torch.sin(math.pi * self.log_widths.exp()[:, None] * lag) / lag
        low_pass = low_pass * torch.cos(math.pi * lag / TAPS) ** 2
        phase = math.pi / FILTERS * self.centres[:, None] * lag
        return torch.stack([low_pass * phase.cos(), low_pass * phase.sin()], 1)

    def forward(self, frames: Tensor) -> Tensor:
        """Log envelopes, (n, BANDS, POINTS)."""
        phases = centred(frames).reshape(-1, 1, POINTS, STRIDE).permute(0, 3, 1, 2)
        taps = TAPS // STRIDE
        weight = self.filters().reshape(2 * FILTERS, 1, taps, STRIDE).permute(0, 3, 1, 2)
        pairs = functional.conv2d(functional.pad(phases, (taps // 2, taps // 2 - 1)), weight)
        pairs = pairs.reshape(-1, FILTERS, 2 * POINTS)
        power = (pairs * pairs).mean(-1)
        # A filter 50 dB below the rest holds only what leaks from them, and is not amplified.
        gain = torch.rsqrt(power + 1e-5 * power.mean(-1, keepdim=True) + SILENCE)
        bands = (functional.normalize(self.mix, dim=1) * gain[:, None, :]) @ pairs
        return torch.log((bands * bands).reshape(-1, BANDS, 2, POINTS).sum(2) + self.log_knee.exp())


class OrderSpectrumLayer(nn.Module):
    """A bank of narrow-band filters against shaft angle: bin k is k cycles in the frame's revolutions."""

    upsample: Tensor
    first: Tensor
    twiddle: Tensor
    second: Tensor

    def __init__(self) -> None:
        super().__init__()
        knots, points = np.linspace(0, POINTS, ANGLE_KNOTS), np.arange(POINTS)
        rows, columns = np.arange(ROWS), np.arange(COLUMNS)

        def turn(cycles: np.ndarray) -> np.ndarray:
            return np.stack([np.cos(2 * np.pi * cycles), -np.sin(2 * np.pi * cycles)])

        cos, sin = turn(np.outer(rows[: ROWS // 2], rows) / ROWS)
        constants = {
            "upsample": np.stack([np.interp(points, knots, row) for row in np.diag(np.ones(ANGLE_KNOTS))]),
            "first": turn(np.outer(columns, columns) / COLUMNS),
            "twiddle": turn(np.outer(rows, columns) / POINTS),
            "second": np.block([[cos, -sin], [sin, cos]]),
        }
        for name, value in constants.items():
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32), persistent=False)

    def forward(self, envelopes: Tensor, revolutions: Tensor) -> Tensor:
        """The real parts of BINS bins and then the imaginary parts, (n, BANDS, 2, BINS)."""
        turned = revolutions / revolutions[:, -1:].clamp(min=1e-6)
        steps = (turned[:, 1:] - turned[:, :-1]).clamp(min=1e-6)
        # When the shaft passes evenly spaced angles: the inverse of a curve made of straight lines.
        even = torch.linspace(0, 1, ANGLE_KNOTS)[:, None]
        when = ((even - turned[:, None, :-1]) / steps[:, None, :]).clamp(0, 1).mean(-1)
        upsample = self.upsample
        if torch.onnx.is_in_onnx_export():
            upsample = upsample.reshape(-1, COLUMNS, ROWS).transpose(1, 2).flatten(1)
        nearest = (when @ upsample * POINTS + 0.5).clamp(0, POINTS - 1).long()
        grid = envelopes.gather(2, nearest[:, None].expand(-1, BANDS, -1))

        if not torch.onnx.is_in_onnx_export():
            spectrum = torch.fft.rfft(grid)[..., :BINS]
            return torch.stack([spectrum.real, spectrum.imag], 2)

        # The same transform in two steps of small matrices: onnxruntime's own DFT is many times slower.
        grid = grid.reshape(-1, ROWS, COLUMNS)
        real, imaginary = grid @ self.first[0], grid @ self.first[1]
        cos, sin = self.twiddle[0], self.twiddle[1]
        turned = torch.cat([real * cos - imaginary * sin, real * sin + imaginary * cos], 1)
        return (self.second @ turned).reshape(-1, BANDS, 2, BINS)
