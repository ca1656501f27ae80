"""The channel-attention CNN of the first paper, and its plain CNN."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bearingwatch_models.networks.base import Network, scaled

# The paper's Table 1: kernel, channels, stride. It pads every convolution, so 16 steps reach the pooling.
LAYERS = ((128, 32, 8), (9, 64, 1), (6, 64, 1), (3, 64, 1))
ATTENTION_REDUCTION = 4  # the paper leaves the width of the attention's hidden layer open


class Attention(nn.Sequential):
    """A weight between 0 and 1 for each channel, from the channels' means."""

    def __init__(self, channels: int) -> None:
        hidden = channels // ATTENTION_REDUCTION
        super().__init__(
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(channels, hidden),
            nn.ReLU(),
            nn.Linear(hidden, channels),
            nn.Sigmoid(),
        )


class CaCnn(Network):
    """Four convolutions, with channel attention between them.

    Signals are images one row high, because 2-D convolutions have the fast kernels on a CPU.
    Batch normalisation only speeds training: export folds it into the convolutions, which leaves the
    paper's network.
    """

    frame_length = 1024

    def __init__(
        self, classes: int, attention: bool = True, batch_norm: bool = True, keep_level: bool = False
    ) -> None:
        super().__init__()
        self.keep_level = keep_level
        self.convolutions = nn.ModuleList()
        self.norms = nn.ModuleList()
        self.attentions = nn.ModuleList()
        inputs = 1
        for kernel, channels, stride in LAYERS:
            # A strided convolution is a plain one over the stride's phases, which is much faster.
            taps = kernel // stride
            self.convolutions.append(nn.Conv2d(inputs * stride, channels, (1, taps), padding=(0, taps // 2)))
            self.norms.append(nn.BatchNorm2d(channels) if batch_norm else nn.Identity())
            if attention and len(self.attentions) < len(LAYERS) - 1:
                self.attentions.append(Attention(channels))
            inputs = channels
        self.classifier = nn.Linear(inputs, classes)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        stride = LAYERS[0][2]
        x = scaled(frames, self.keep_level).reshape(-1, 1, self.frame_length // stride, stride)
        x = x.permute(0, 3, 1, 2)
        for depth, (convolution, norm) in enumerate(zip(self.convolutions, self.norms, strict=True)):
            x = torch.relu(norm(convolution(x)))
            if depth < len(LAYERS) - 1:
                # An even kernel gives one step too many, which the pooling drops.
                pooled = functional.max_pool2d(x, (1, 2))
                # The weights are positive, so after the pooling they give the same for half the work.
                x = pooled * (1 + self.attentions[depth](x))[..., None, None] if self.attentions else pooled
        features = x.mean((2, 3))
        return self.classifier(features), features

    def first_filters(self) -> Tensor:
        return self.get_parameter("convolutions.0.weight").detach()[:, :, 0].transpose(1, 2).flatten(1)
