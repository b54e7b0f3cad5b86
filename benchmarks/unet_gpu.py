"""Whether a GPU gives a U-Net's classes as the processor does. It needs only NumPy and PyTorch.

Run it by itself: python benchmarks/unet_gpu.py
"""

import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).parents[1]))
from core.learn.unet import HALO, UNet
from core.learn.unet_training import Crops, Ground, trained, untrained

SIDE = 12 * HALO


def seabed(seed):
    """Three noisy bands, and four classes with winding boundaries."""
    rng, (rows, columns) = np.random.default_rng(seed), np.indices((SIDE, SIDE))
    classes = np.digitize(np.sin(rows / 31 + seed) + np.cos(columns / 43 + np.sin(rows / 57)), (-0.8, 0, 0.8))
    return (classes[..., None] + rng.normal(0, 1.5, (SIDE, SIDE, 3))).astype("f4"), classes


def crops(image, classes):
    """Every cell off the rim is a place that owns itself."""

    def blocks(cells):
        return cells.reshape(12, HALO, 12, HALO, -1).swapaxes(1, 2).reshape(144, HALO, HALO, -1)

    cells = np.indices((SIDE - 2 * HALO,) * 2).reshape(2, -1).T + HALO
    owners, places = np.full((SIDE, SIDE), -1), np.arange(len(cells))
    owners[tuple(cells.T)] = places
    around = (cells // HALO @ (12, 1))[:, None, None] + np.add.outer([-12, 0, 12], [-1, 0, 1])
    ground = Ground(blocks(image), blocks(owners)[..., 0], around, cells % HALO + HALO)
    return Crops(ground, places, classes[tuple(cells.T)], np.ones(len(places)))


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU.")
    every, (image, truth), same = crops(*seabed(0)), seabed(1), True
    for improved in (True, False):
        network = trained(untrained(UNet(improved, 8, 4, np.empty((2, 0)), {}), every), every, every, every, 12, 0)
        gpu = network(image)
        with patch("torch.cuda.is_available", return_value=False):
            cpu = network(image)
        differing = (gpu.argmax(axis=1) != cpu.argmax(axis=1)).sum()
        print(
            f"{'Improved' if improved else 'Standard'} U-Net: {differing} of {len(gpu):,} cells differ in class, and "
            f"probabilities by {abs(gpu - cpu).max():.1e} at most. {(gpu.argmax(axis=1) == truth.ravel()).mean():.1%} "
            "are right."
        )
        same &= differing <= 1e-4 * len(gpu)
    sys.exit(0 if same else 1)
