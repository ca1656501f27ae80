"""Tells a frame like the training data from one that is not."""

import math

import torch
from torch import Tensor, nn

from bearingwatch_models.networks.base import SILENCE, Network, centred

SEGMENTS, SEGMENT_LENGTH = 16, 64  # bands of 190 Hz: the shape that a housing gives, and not single tones
LOW_BANDS = 18  # of those bands: up to 3.4 kHz, which even a card at 8 kHz delivers
SHRINKAGE = 0.02  # keeps a measurement that never varied in training from deciding alone
COVERED = 0.995  # of each class's known frames
MARGIN = 1.5  # on the squared distance, for drift that the known frames do not show


class SpectralShape(nn.Module):
    """A frame's log spectrum about its mean power, and its log kurtosis. Gain changes neither."""

    bank: Tensor

    def __init__(self) -> None:
        super().__init__()
        lag = torch.arange(SEGMENT_LENGTH)[:, None] + 0.5
        phase = 2 * math.pi * lag * (torch.arange(SEGMENT_LENGTH // 2) + 0.5) / SEGMENT_LENGTH
        window = torch.sin(math.pi * lag / SEGMENT_LENGTH) ** 2
        self.register_buffer("bank", window * torch.cat([phase.cos(), phase.sin()], 1), persistent=False)

    def forward(self, frames: Tensor, length: int) -> tuple[Tensor, Tensor]:
        frames = centred(frames)  # as the network does, so the exported graph does it once
        squares = frames * frames
        squares = squares * (1 / (squares.mean(-1, keepdim=True) + SILENCE))
        kurtosis = (squares * squares).mean(-1)
        if length != SEGMENTS * SEGMENT_LENGTH:
            spread = frames[..., : length - length % SEGMENTS].reshape(-1, SEGMENTS, length // SEGMENTS)
            frames = spread[..., :SEGMENT_LENGTH]
        spectra = frames.reshape(-1, SEGMENT_LENGTH) @ self.bank
        power = (spectra * spectra).reshape(-1, 2 * SEGMENTS, SEGMENT_LENGTH // 2).mean(1)
        shape = torch.log(power / (power.mean(-1, keepdim=True) + SILENCE) + 1e-6)
        return shape, torch.log(kurtosis + 1e-3)


class DeployedNetwork(nn.Module):
    """A network as it is exported: probabilities, whether it applies, and its features.

    It applies when the frame's signature lies near those of the class that it names: within the
    Mahalanobis distance that covers the frames given to `calibrate`.
    """

    whitening: Tensor
    centres: Tensor
    limits: Tensor

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, self.spectral_shape = network, SpectralShape()
        for name in ("whitening", "centres", "limits"):
            self.register_buffer(name, torch.empty(0))

    def measure(self, frames: Tensor, *shaft: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, features = self.network(frames, *shaft)
        shape, kurtosis = self.spectral_shape(frames, self.network.frame_length)
        if self.network.takes_shaft:
            # It suits any rig's spectrum and any size of fault, but not a pure tone or a single shock.
            return logits, features, torch.cat([shape[:, :LOW_BANDS].mean(-1, keepdim=True), kurtosis], 1)
        return logits, features, torch.cat([shape, kurtosis, torch.log(1 + features.abs())], 1)

    def forward(self, frames: Tensor, *shaft: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, features, signature = self.measure(frames, *shaft)
        named = logits.argmax(1)
        applicable = self._distance(signature, named) <= self.limits[named]
        if shaft:
            applicable = applicable & self.network.in_range(*shaft)
        return logits.softmax(1), applicable.float(), features

    def calibrate(self, signatures: Tensor, classes: Tensor, trained_on: Tensor) -> None:
        """Centres and spread come from the frames `trained_on`; the limits also cover the others."""
        every = range(int(classes.max()) + 1)
        means = torch.stack([signatures[trained_on & (classes == each)].mean(0) for each in every])
        within = (signatures - means[classes])[trained_on].double()
        covariance = within.T @ within / len(within)
        variances = covariance.diagonal()
        covariance = covariance + torch.diag(SHRINKAGE * (variances + variances.mean()) + 1e-9)
        self.whitening = torch.linalg.cholesky(torch.linalg.inv(covariance)).float().contiguous()
        self.centres = means @ self.whitening
        distances = self._distance(signatures, classes)
        groups = [
            [distances[(classes == each) & part] for part in (trained_on, ~trained_on)] for each in every
        ]
        self.limits = MARGIN * torch.tensor(
            [max(float(group.quantile(COVERED)) for group in pair if len(group)) for pair in groups]
        )

    def restore(self, state: dict[str, Tensor]) -> "DeployedNetwork":
        self.whitening, self.centres, self.limits = state["whitening"], state["centres"], state["limits"]
        self.load_state_dict(state)
        return self.eval()

    def _distance(self, signatures: Tensor, classes: Tensor) -> Tensor:
        apart = signatures @ self.whitening - self.centres[classes]
        return (apart * apart).sum(1)
