"""The shallow convolutional network of the German Bight side-scan paper."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rasters.weyl import patch_weyl
from .examples import Examples
from .networks import pytorch, restored, seeded, train

_BATCH = 32
_EPOCH = 512  # Fewer rows are repeated, or training would stop before it had begun.


@dataclass(frozen=True)
class Cnn:
    """Untrained, it is a learner through `trained`."""

    columns: NDArray  # The features that are its input, shape (bands, size, size)
    weyl: bool  # Whether each band's two patch-Weyl transforms are channels too
    moments: NDArray | None = None  # Each channel's mean and standard deviation
    weights: dict[str, NDArray] | None = None

    def _images(self, x: NDArray) -> NDArray:
        images = x[:, self.columns]
        images = np.concatenate([images, *patch_weyl(images)], axis=1) if self.weyl else images
        return images if self.moments is None else (images - self.moments[0]) / self.moments[1]

    def _network(self, classes: int) -> Any:
        nn, (bands, size, _) = pytorch().nn, self.columns.shape
        channels = bands * (3 if self.weyl else 1)
        return nn.Sequential(
            nn.Conv2d(channels, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2),
            nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
            nn.Flatten(), nn.Linear(64 * (size // 4) ** 2, 64), nn.ReLU(), nn.Dropout(0.2), nn.Linear(64, classes),
        ).to(memory_format=pytorch().channels_last)  # fmt: skip

    def trained(self, examples: Examples) -> "Cnn":
        """RMSprop on the balanced cross-entropy, until the tuning loss has not fallen for ten epochs."""
        torch, images = pytorch(), self._images(examples.x)
        moments = np.array([images.mean(axis=(0, 2, 3)), images.std(axis=(0, 2, 3)) + 1e-6])[..., None, None]
        scaled = replace(self, moments=moments)
        with seeded(examples.seed) as device:
            network = self._network(examples.classes).to(device)
            training, tuning = (
                [torch.as_tensor(part, device=device) for part in (scaled._images(rows.x), rows.y, rows.balanced())]
                for rows in examples.split()
            )

            def losses(rows: list[Any], order: Any) -> Iterator[Any]:
                for x, y, weights in ([part[batch] for part in rows] for batch in order.split(_BATCH)):
                    yield torch.nn.functional.cross_entropy(network(x), y, reduction="none") @ weights.float() / _BATCH

            count = len(training[0])
            weights = train(
                network,
                torch.optim.RMSprop(network.parameters(), 2e-4, alpha=0.9),
                lambda: losses(training, torch.randperm(max(count, _EPOCH)) % count),
                lambda: float(sum(losses(tuning, torch.arange(len(tuning[0]))))) * _BATCH / len(tuning[0]),
                epochs=60,
                patience=10,
            )
        return replace(scaled, weights=weights)

    def __call__(self, x: NDArray) -> NDArray:
        torch, weights = pytorch(), self.weights or {}
        with seeded() as device, torch.no_grad():
            network = restored(self._network(len(weights["11.bias"])), weights).to(device)
            batches = torch.as_tensor(self._images(x)).split(max(2**17 // self.columns[0].size, 1))
            return np.concatenate([network(batch.to(device)).softmax(1).cpu().numpy() for batch in batches])
