"""The improved U-Net of the South China Sea sediment paper, and the standard one that it is compared with."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .networks import pytorch, restored, seeded

LEVELS = 3
STRIDE = 2**LEVELS  # Cells pooled into one at the bottom. An image's sides and corner are multiples of it.
REACH = 35  # The most rows or columns between a cell and one that bears on its class
HALO = 40  # The reach, in whole strides
_AT_ONCE = 2**15  # Cells


@dataclass(frozen=True)
class UNet:
    improved: bool
    width: int  # Channels in the first level. Each level below has twice as many.
    classes: int
    moments: NDArray  # Each feature's mean and standard deviation, shape (2, features)
    weights: dict[str, NDArray]

    def __post_init__(self) -> None:
        if not (0 < self.width <= 64 and 0 < self.classes <= 300):
            raise ValueError("a network of an impossible size")

    def layers(self) -> Any:
        """Untrained. With pooling indices, what comes up to a level must have as many channels as were pooled there."""
        nn, layers = pytorch().nn, {}

        def convolution(given: int, made: int, size: int = 3) -> Any:
            return nn.Sequential(
                nn.Conv2d(given, made, size, padding=size // 2, bias=False), nn.BatchNorm2d(made), nn.ReLU(inplace=True)
            )

        given = self.moments.shape[1] + 1
        for level in range(LEVELS + 1):
            own, size = self.width * 2**level, 3 if level < LEVELS else 1
            handed_up = own // 2 if self.improved and level else own
            layers[f"first{level}"] = convolution(given, own, size)
            layers[f"second{level}"] = convolution(own, own if level < LEVELS else handed_up, size)
            given = own + self.width * self.improved
            if level < LEVELS:
                layers[f"decoder{level}"] = nn.Sequential(convolution(2 * own, own), convolution(own, handed_up))
                if not self.improved:
                    layers[f"up{level}"] = nn.ConvTranspose2d(2 * own, own, 2, stride=2)
        layers["head"] = nn.Conv2d(self.width, self.classes, 1)
        return nn.ModuleDict(layers).to(memory_format=pytorch().channels_last)

    def scores(self, layers: Any, x: Any) -> Any:
        """From `inputs` to log-odds, shape (images, classes, rows, columns)."""
        torch, kept = pytorch(), []
        pool, unpool = torch.nn.functional.max_pool2d, torch.nn.functional.max_unpool2d
        x = pyramid = layers["first0"](x)
        for level in range(LEVELS):
            skipped = layers[f"second{level}"](x)
            x, indices = pool(skipped, 2, return_indices=True)
            kept.append((skipped, indices))
            if self.improved:
                pyramid = pool(pyramid, 2)
                x = torch.cat([x, pyramid], 1)
            x = layers[f"first{level + 1}"](x)
        x = layers[f"second{LEVELS}"](x)
        for level, (skipped, indices) in reversed(list(enumerate(kept))):
            x = unpool(x, indices, 2) if self.improved else layers[f"up{level}"](x)
            x = layers[f"decoder{level}"](torch.cat([x, skipped], 1))
        return layers["head"](x)

    def inputs(self, images: NDArray, device: Any) -> Any:
        """Features of shape (images, rows, columns, features), standardised, and a channel that marks the gaps."""
        scaled = ((images - self.moments[0]) / self.moments[1]).clip(-8, 8)
        gaps = np.isnan(scaled[..., :1])
        channels = np.concatenate([np.nan_to_num(scaled), gaps], axis=-1, dtype=np.float32)
        return pytorch().as_tensor(channels, device=device).permute(0, 3, 1, 2)

    def __call__(self, x: NDArray) -> NDArray:
        """The probabilities of the cells of an image or a stack of them, row by row. The features come last."""
        images = x.reshape(-1, *(1, *x.shape)[-3:])
        _, height, width, _ = images.shape
        images = np.pad(images, ((0, 0), (0, -height % STRIDE), (0, -width % STRIDE), (0, 0)), constant_values=np.nan)
        with seeded() as device, pytorch().no_grad():
            layers, found = restored(self.layers(), self.weights).to(device), []
            for some in self.inputs(images, device).split(max(_AT_ONCE // images[0, ..., 0].size, 1)):
                shares = self.scores(layers, some)[..., :height, :width].permute(0, 2, 3, 1).softmax(-1)
                found.append(shares.reshape(-1, self.classes).cpu().numpy())
        return found[0] if len(found) == 1 else np.concatenate(found)
