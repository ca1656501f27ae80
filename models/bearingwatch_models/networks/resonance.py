"""The shipped resonance CNN: one model for any speed and any bearing.

It keeps the second paper's stages: band-pass, rectify, low-pass, narrow-band filters at the fault rates,
dense layers. Its narrow-band filters follow the shaft angle and the fault orders that it is given, and
the dense layers see only how far lines stand above their surroundings.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bearingwatch_models.networks.base import Network
from bearingwatch_models.networks.demodulation import (
    BANDS,
    BINS,
    FRAME_LENGTH,
    Demodulator,
    OrderSpectrumLayer,
)

LABELS = ("normal", "outer_race", "inner_race", "rolling_element")
PARTS = 3
RPM_RANGE = (120.0, 8000.0)  # below it, one second holds too few impacts to show a period
SLIPS, MAX_SLIP = 33, 0.03  # a bearing slips by up to 2%, and a nominal speed is off as well
# (multiple of the fault order, sidebands away from it). The harmonics come first.
LINES = (
    *((harmonic, 0) for harmonic in (1, 2, 3, 4, 5, 6)),
    *((harmonic, side) for harmonic in (1, 2, 3, 4) for side in (-1, 1)),
    *((harmonic, side) for harmonic in (1, 2) for side in (-2, 2)),
    (0.5, 0),  # a ball's spin; for a race, a sign that the line is a harmonic of something else
    (1.5, 0),
    (0, 1),  # the modulation itself
    (0, 2),
)
COMB = 4  # harmonics in the plain comb, and in the test against whole orders
COMB_WEIGHT = 5.0  # logits for each unit of mean height, which is 4.3 dB
FLOOR_BINS = 20
LOW_FLOORS = 5  # the floor under the first 100 bins
TYPICAL_FLOOR = 6.5  # of the log power, for noise
MAINS_HZ = (50, 60, 150, 180, *range(100, 700, 100), *range(120, 840, 120))
WIDTH = 24


class ResonanceCnn(Network):
    """Classifies the envelope order spectrum into LABELS, or into a user's `own_classes`.

    For ablation, `first_layer=False` leaves the filters where they start, and `dense=False` leaves only
    a plain harmonic comb with learned thresholds.
    """

    frame_length = FRAME_LENGTH
    takes_shaft = True
    not_mains: Tensor
    line_orders: Tensor
    shaft_sidebands: Tensor
    comb_orders: Tensor
    is_slipped: Tensor
    slip_sizes: Tensor
    smoothing: Tensor
    floor_means: Tensor

    def __init__(self, own_classes: int = 0, first_layer: bool = True, dense: bool = True) -> None:
        super().__init__()
        self.dense = dense
        self.demodulator = Demodulator().requires_grad_(first_layer)
        self.spectrum = OrderSpectrumLayer()
        # At a steady speed a one-second frame puts each mains line into a single bin.
        not_mains = torch.ones(BINS).index_fill(0, torch.tensor([0, *MAINS_HZ]), 0)
        for name, value in ({"not_mains": not_mains} | _constants(not_mains)).items():
            self.register_buffer(name, value, persistent=False)
        # The same weights judge every band, slip and part, so all faults teach all three.
        self.lines = nn.Linear(len(LINES), WIDTH, bias=False)
        self.floors = nn.Linear(2, WIDTH, bias=False)
        self.context = nn.Linear(2 * COMB + 2 + PARTS, WIDTH)
        self.candidates = nn.Linear(2 * WIDTH, WIDTH)
        self.comparison = nn.Sequential(nn.Linear(3 * WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, 1))
        self.thresholds = nn.Parameter(torch.tensor([2.2, 2.2, 1.6]))
        self.own = nn.Linear(PARTS * WIDTH, own_classes) if own_classes else None

    def forward(self, frames: Tensor, revolutions: Tensor, orders: Tensor) -> tuple[Tensor, Tensor]:
        spectrum = self.spectrum(self.demodulator(frames), revolutions)
        turns = revolutions[:, -1:]
        heights, floors, closeness = self._look_up(spectrum, turns, orders)
        # The dense layers only correct a plain comb, so a fault of a shape never seen still gets a score.
        best = heights[..., :COMB].mean(-1).amax(1).reshape(-1, PARTS, SLIPS).amax(2, keepdim=True)
        scores = COMB_WEIGHT * (best[..., 0] - self.thresholds)
        if self.dense:
            seen = torch.relu(
                self.lines(heights - 1)
                + self.floors(floors)[:, :, None]
                + self._context(closeness, turns)[:, None]
            )
            seen = torch.relu(self.candidates(torch.cat([seen.amax(1), seen.mean(1)], -1)))
            seen = seen.reshape(-1, PARTS, SLIPS, WIDTH)
            best, usual = seen.amax(2), seen.mean(2)
            others = best.sum(1, keepdim=True) - best
            scores = scores + self.comparison(torch.cat([best, usual, others], -1))[..., 0]
        features = best.flatten(1)
        return self.own(features) if self.own else functional.pad(scores, (1, 0)), features

    def first_filters(self) -> Tensor:
        pairs = self.demodulator.filters()
        unit = pairs / pairs.square().sum((1, 2), keepdim=True).sqrt()
        return torch.view_as_complex(
            torch.einsum("bf,fpt->btp", self.demodulator.mix, unit).contiguous()
        ).detach()

    def in_range(self, revolutions: Tensor, orders: Tensor) -> Tensor:
        turns = revolutions[:, -1]
        trained = (turns >= RPM_RANGE[0] / 60 * (1 - MAX_SLIP)) & (
            turns <= RPM_RANGE[1] / 60 * (1 + MAX_SLIP)
        )
        return trained & (orders.amax(1) * turns < BINS)

    def _look_up(self, spectrum: Tensor, turns: Tensor, orders: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each part's and slip's line heights in every band, the floors, and closeness to whole orders."""
        cage = orders[:, :1] / (orders[:, :1] + orders[:, 1:2])
        places = torch.cat([orders, cage], 1) @ self.line_orders + self.shaft_sidebands
        half_bins = ((places * (2 * turns)).abs() + 0.5).floor()
        half_bins = (half_bins * (half_bins < 2 * BINS - 2))[:, None]
        bins = (half_bins * 0.5).floor()

        notched = spectrum * self.not_mains
        # The difference of two neighbours is the filter halfway between them.
        between = (notched[..., :-1] - notched[..., 1:]) * 0.5**0.5
        both = torch.cat([notched, between], -1)
        power = (both * both).sum(2)
        # A mean of logarithms, which a few strong lines hardly raise. A notched bin adds that of 1.
        floor = torch.log(power[..., :BINS] + torch.where(self.not_mains > 0, 1e-6, 1.0))
        floor = floor.reshape(-1, BANDS, BINS // FLOOR_BINS, FLOOR_BINS).mean(-1) @ self.smoothing

        lines = power.gather(2, (half_bins * BINS - bins * (2 * BINS - 1)).long().expand(-1, BANDS, -1))
        blocks = (bins * (1 / FLOOR_BINS) + 0.5 / FLOOR_BINS).long().expand(-1, BANDS, -1)
        scale = (0.25 * torch.exp(-floor)).gather(2, blocks)
        heights = torch.log(1 + lines * scale).reshape(-1, BANDS, PARTS * SLIPS, len(LINES))

        # Shaft, magnetic and inverter lines sit on whole orders: exactly with a tach, nearly without.
        combs = orders @ self.comb_orders
        misses = (combs - combs.round()) * (
            turns * self.is_slipped + (1 - self.is_slipped) / (MAX_SLIP * combs)
        )
        closeness = torch.exp(-(misses * misses)).reshape(-1, PARTS * SLIPS, 2 * COMB)
        # Heights over the floor give a line's depth of modulation, and irregular impacts raise the floor.
        return heights, floor @ self.floor_means - TYPICAL_FLOOR, closeness

    def _context(self, closeness: Tensor, turns: Tensor) -> Tensor:
        """The layer's inputs are `closeness`, the slip, the speed and the part. Most are constant."""
        weights = self.context.weight.T
        constant = self.slip_sizes * weights[2 * COMB] + weights[-PARTS:].repeat_interleave(SLIPS, 0)
        speed = torch.log(turns.clamp(min=1) / 30) * weights[2 * COMB + 1]
        return closeness @ weights[: 2 * COMB] + (constant + self.context.bias) + speed[:, None]


def _constants(not_mains: Tensor) -> dict[str, Tensor]:
    """Matrices that stand for many small steps, each of which would cost a call in the exported graph."""
    slips, parts = torch.linspace(-MAX_SLIP, MAX_SLIP, SLIPS)[:, None], torch.eye(PARTS)[..., None, None]
    multiples, sidebands = torch.tensor(LINES).T
    # Sidebands move with an error in the speed but not with slip, so they move half as far.
    harmonics, spacings = parts * multiples * (1 + slips), parts * sidebands * (1 + slips / 2)
    nominal = (parts * multiples).expand_as(harmonics)
    blocks = torch.eye(BINS // FLOOR_BINS)
    shares = not_mains.reshape(-1, FLOOR_BINS).mean(-1, keepdim=True)
    return {
        # From the parts' orders and the cage's to every line. The races' sidebands are the shaft's.
        "line_orders": torch.cat([harmonics, spacings[-1:]]).flatten(1),
        "shaft_sidebands": spacings[:-1].sum(0).flatten(),
        "comb_orders": torch.cat([harmonics[..., :COMB], nominal[..., :COMB]], -1).flatten(1),
        "is_slipped": (torch.arange(2 * COMB) < COMB).float().repeat(PARTS * SLIPS),
        "slip_sizes": (slips.abs() / MAX_SLIP).repeat(PARTS, 1),
        "smoothing": functional.avg_pool1d(blocks / shares, 3, 1, 1, count_include_pad=False),
        "floor_means": torch.stack([blocks[:LOW_FLOORS].mean(0), blocks.mean(0)], 1),
    }
