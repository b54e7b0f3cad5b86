"""Muon (Jordan et al. 2024), an optimiser that makes each step of a layer orthogonal.

Faint features then grow as fast as strong ones, which suits small networks with few steps to spend. PyTorch's own
takes no convolutions, and is missing before version 2.9.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .networks import pytorch

_RATE, _ADAM_RATE, _MOMENTUM = 0.1, 0.01, 0.9


class Muon:
    """Steps the `hidden` weights, and leaves the rest to AdamW. The rates rise, and then fall to 0 over `steps`."""

    def __init__(self, network: Any, hidden: Sequence[Any], steps: int) -> None:
        torch = pytorch()
        self._network, self._hidden = network, [(weights, torch.zeros_like(weights)) for weights in hidden]
        self._adam = torch.optim.AdamW([own for own in network.parameters() if all(own is not h for h in hidden)])
        self._shares = iter(np.interp(np.arange(steps) + 0.5, [0, 0.15 * steps, steps], [0, 1, 0]).tolist())

    def zero_grad(self) -> None:
        self._network.zero_grad()

    def step(self) -> None:
        share = next(self._shares)
        self._adam.param_groups[0]["lr"] = share * _ADAM_RATE
        self._adam.step()
        with pytorch().no_grad():
            for weights, momentum in self._hidden:
                ahead = weights.grad + _MOMENTUM * momentum.mul_(_MOMENTUM).add_(weights.grad)
                weights -= share * _RATE * orthogonal(ahead.flatten(1)).reshape(weights.shape)


def orthogonal(matrix: Any) -> Any:
    """The same singular vectors, with singular values near 1, by Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * square @ square - 4.775 * square) @ matrix
    return matrix
