"""Training the networks of one fold: the 3D network, then its heads, then the calibration of the count."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..cores.recipe import Core, resized
from .core_networks import (
    HEADS,
    Counter,
    expected,
    features,
    log_rates,
    new_network,
    on_cells,
    on_squares,
    tensor,
    window_sums,
)
from .core_tally import Tally
from .muon import Muon
from .networks import pytorch, restored, seeded, train

BATCHES = 100  # In an epoch
_SIDE = 28  # Of a training piece, in cells
_BLUR = 2  # Cells over which a position is spread
_SEARCHED = 150_000  # Cells in which each epoch looks for mistakes
_DRAWN = 1000  # Windows of each class for the heads


@dataclass(frozen=True)
class Labelled:
    core: Core
    animals: NDArray  # How many at each scan point

    @cached_property
    def count(self) -> int:
        return int(self.animals.sum())

    @cached_property
    def labels(self) -> NDArray:
        return self.core.windows.labels(self.animals)

    @cached_property
    def spread(self) -> NDArray:
        """The animals on the core's cells, each blurred about its position."""
        cells = resized(self.animals, self.core.echoes.shape[:2])
        return np.asarray(ndimage.gaussian_filter(cells * (self.animals.size / cells.size), _BLUR))

    @cached_property
    def squares(self) -> NDArray:
        """The map that a perfect network would give."""
        return on_squares(self.spread)


Place = tuple[Labelled, complex]  # A cell, as x + iy


def fit(training: Sequence[Labelled], tuning: Sequence[Labelled], epochs: int, seed: int) -> Counter:
    """`tuning` volumes stop the training. Without any, the training ones do."""
    rng, seen = np.random.default_rng(seed), [*training, *tuning]
    with seeded(seed) as device:
        network = new_network().to(device)
        restored(network, _fit_map(network, training, tuning or training, epochs, rng))
        maps = [expected(network, volume.core.echoes) for volume in seen]
        weights = _fit_heads(network, seen, maps, rng)
    return Counter((weights,), Tally.fitted(maps, [volume.squares for volume in seen]))


def _fit_map(
    network: Any, training: Sequence[Labelled], tuning: Sequence[Labelled], epochs: int, rng: np.random.Generator
) -> dict[str, NDArray]:
    """Of every eight pieces, three lie on animals, four on recent mistakes and one anywhere."""
    animals = _places(training, [volume.spread**4 for volume in training], rng)
    anywhere = _places(training, [np.ones_like(volume.spread) for volume in training], rng)

    def losses() -> Iterator[Any]:
        mistakes = _mistakes(network, training, rng)
        for _ in range(BATCHES):
            places = [next(source) for source in (*[animals] * 3, *[mistakes] * 4, anywhere)]
            echoes, known = map(np.array, zip(*(_piece(*place, rng) for place in places), strict=True))
            echoes += 0.7 * echoes.std() * (rng.random(echoes.shape[1:], np.float32) - 0.5)
            yield _deviance(network, echoes, known)

    def tuning_loss() -> float:
        return sum(float(_deviance(network, volume.core.echoes[None], volume.spread[None])) for volume in tuning)

    hidden = [weights for weights in network.parameters() if weights.ndim > 2 and min(weights.shape[:2]) > 1]
    return train(network, Muon(network, hidden, epochs * BATCHES), losses, tuning_loss, epochs, max(epochs // 2, 3))


def _deviance(network: Any, echoes: NDArray, animals: NDArray) -> Any:
    """Poisson's, which is least when the map's sums are the expected counts. For 100 squares, less a constant."""
    found, known = log_rates(network, features(network, echoes)), tensor(network, on_squares(animals))
    return 100 * (found.exp() - known * found).mean()


def _places(volumes: Sequence[Labelled], weights: Sequence[NDArray], rng: np.random.Generator) -> Iterator[Place]:
    """Cells without end, drawn in proportion to their weights."""
    totals = np.cumsum(np.concatenate([cells.ravel() for cells in weights]), dtype=float)
    starts = np.cumsum([0, *(cells.size for cells in weights)])
    while True:
        drawn = np.searchsorted(totals, rng.random() * totals[-1])
        index = int(np.searchsorted(starts, drawn, "right")) - 1
        yield volumes[index], complex(*divmod(drawn - starts[index], weights[index].shape[1]))


def _mistakes(network: Any, volumes: Sequence[Labelled], rng: np.random.Generator) -> Iterator[Place]:
    """Places drawn by how wrong the network now is about the number of animals round them."""
    shuffled = [volumes[index] for index in rng.permutation(len(volumes))]
    before = itertools.accumulate((volume.spread.size for volume in shuffled), initial=0)
    searched = [volume for volume, cells in zip(shuffled, before, strict=False) if cells < _SEARCHED]
    network.eval()
    errors = [expected(network, volume.core.echoes, 1) - volume.squares for volume in searched]
    network.train()
    weights = [
        on_cells(ndimage.gaussian_filter(e, 1) ** 2, v.spread.shape) for e, v in zip(errors, searched, strict=True)
    ]
    return _places(searched, weights, rng)


def _piece(volume: Labelled, centre: complex, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Echoes and animals round a place: turned, mirrored, moved, stretched and brightened at random.

    The nearest cells are taken, as interpolating would smooth the speckle.
    """
    echoes, steps = volume.core.echoes, np.arange(_SIDE) - (_SIDE - 1) / 2
    zoom, stretch, contrast = np.exp(rng.uniform(-1, 1, 3) * (0.1, 0.12, 0.15))
    grid = (steps[:, None] + rng.choice([1j, -1j]) * steps) * zoom * np.exp(2j * np.pi * rng.random())
    grid += centre + complex(*rng.uniform(-3, 3, 2))
    x, y = np.rint([grid.real, grid.imag]).astype(int)
    inside = (x >= 0) & (x < echoes.shape[0]) & (y >= 0) & (y < echoes.shape[1])
    layers = np.rint(np.arange(echoes.shape[2]) * stretch - rng.uniform(-1, 4)).astype(int)
    x, y = x * inside, y * inside
    taken = echoes[x, y].take(layers, 2, mode="clip") * (inside[..., None] * np.float32(contrast))
    return taken, volume.spread[x, y] * inside * np.float32(zoom**2)


def _fit_heads(
    network: Any, volumes: Sequence[Labelled], maps: Sequence[NDArray], rng: np.random.Generator
) -> dict[str, NDArray]:
    """Each head learns from as many windows of each of its classes, drawn at random."""
    torch = pytorch()
    sums = np.concatenate([window_sums(v.core, m).reshape(-1, 3) for v, m in zip(volumes, maps, strict=True)])
    labels, drawn = np.concatenate([volume.labels.ravel() for volume in volumes]), {}
    for head, classes in HEADS.items():
        own = np.minimum(labels, classes - 1)
        rows = np.concatenate([rng.choice(np.flatnonzero(own == label), _DRAWN) for label in np.unique(own)])
        drawn[head] = tensor(network, sums[rows]), tensor(network, own[rows]).long()

    def loss() -> Any:  # The smoothing keeps windows that training has made easy from making the heads certain.
        entropy = torch.nn.functional.cross_entropy
        return sum(entropy(network[head](x), y, label_smoothing=0.02) for head, (x, y) in drawn.items())

    optimiser = torch.optim.Adam([weights for head in HEADS for weights in network[head].parameters()], 0.03)
    return train(network, optimiser, lambda: (loss() for _ in range(25)), lambda: float(loss()), 8, 2)
