"""The networks that find buried animals in a core (after Kadoi et al. 2024), and what they say of one.

One 3D convolutional network turns a whole volume into a map of the animals expected in each square, so windows share
their convolutions. Two heads read a window's sums of that map: absent or present, and 0, 1, or 2 or more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cores.recipe import Core, resized
from ..work import checkpoint
from .core_tally import Tally
from .networks import pytorch, restored, seeded

STRIDE = 4  # A core's cells across a square of the map
HEADS = {"presence": 2, "count": 3}
_DEPTH_STRIDE = 8
_MIRRORS = ((1, 1), (-1, 1), (1, -1), (-1, -1))


def new_network() -> Any:
    torch = pytorch()
    nn = torch.nn

    def solid(inputs: int, outputs: int, *shape: Any) -> Any:
        layers = nn.Conv3d(inputs, outputs, *shape, bias=False), nn.BatchNorm3d(outputs), nn.ReLU(True)
        return nn.Sequential(*layers).to(memory_format=torch.channels_last_3d)

    def flat(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> Any:
        return nn.Sequential(
            nn.Conv2d(inputs, outputs, kernel, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)
        )

    parts = {
        "echoes": nn.Sequential(solid(1, 8, 4, 2, 1), solid(8, 16, (1, 1, 6), (1, 1, 2), (0, 0, 2))),
        "depth": nn.Linear(1, 16, bias=False),
        "bodies": solid(16, 16, (1, 1, 4), (1, 1, 2), (0, 0, 1)),
        "plan": nn.Sequential(flat(16, 24), flat(24, 24), flat(24, 32, 4, 2), flat(32, 32), nn.Conv2d(32, 1, 1)),
        **{name: nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, classes)) for name, classes in HEADS.items()},
    }
    nn.init.constant_(parts["plan"][-1].bias, -4)  # Most squares are empty.
    return nn.ModuleDict(parts)


def tensor(network: Any, values: NDArray) -> Any:
    """In single precision, where the network is."""
    return pytorch().as_tensor(np.ascontiguousarray(values), device=network["depth"].weight.device).float()


def _padded(echoes: NDArray) -> NDArray:
    """To whole squares, with the usual level."""
    strides = (1, STRIDE, STRIDE, _DEPTH_STRIDE)[-echoes.ndim :]
    return np.pad(echoes, [(0, -side % stride) for side, stride in zip(echoes.shape, strides, strict=True)])


def features(network: Any, echoes: NDArray) -> Any:
    """The last 3D maps, from echoes of shape (pieces, x, y, layers)."""
    given = tensor(network, _padded(echoes))[:, None].contiguous(memory_format=pytorch().channels_last_3d)
    found = network["echoes"](given)
    depths = network["depth"](tensor(network, np.arange(found.shape[-1])[:, None] / 24))
    return network["bodies"](found + depths.T[:, None, None])


def log_rates(network: Any, maps: Any) -> Any:
    """The logarithm of the animals expected in each square. Each 3D map gives its strongest response at any depth."""
    return network["plan"](maps.amax(-1))[:, 0]


def expected(network: Any, echoes: NDArray, mirrors: int = 4) -> NDArray:
    """The animals in each square of one volume, as the mean over its mirror images."""
    echoes, rates = _padded(echoes), []
    for x, y in _MIRRORS[:mirrors]:
        checkpoint()
        with pytorch().no_grad():
            rates.append(log_rates(network, features(network, echoes[None, ::x, ::y]))[0].exp().cpu().numpy()[::x, ::y])
    return np.asarray(np.mean(rates, axis=0))


def on_cells(squares: NDArray, shape: Sequence[int]) -> NDArray:
    return np.kron(squares, np.full((STRIDE, STRIDE), STRIDE**-2, np.float32))[: shape[0], : shape[1]]


def on_squares(cells: NDArray) -> NDArray:
    """Sums over the last two axes."""
    for axis in (-2, -1):
        cells = np.add.reduceat(cells, np.arange(0, cells.shape[axis], STRIDE), axis)
    return cells


def window_sums(core: Core, squares: NDArray) -> NDArray:
    """What the heads read, shape (x, y, 3): the animals expected in each window, with none to all of its margin."""
    cells = on_cells(squares, core.echoes.shape)
    points = resized(cells, core.scan.shape) * (cells.size / np.prod(core.scan.shape))
    sums = [core.windows.sums(points, share * core.windows.margin) for share in (0, 0.7, 1)]
    return np.asarray(np.log(np.stack(sums, axis=-1) + 0.1))


def grad_cam(network: Any, echoes: NDArray) -> NDArray:
    """Where the last 3D maps raise the expected count, in the echoes' shape. The most is 1, or that count if less.

    Grad-CAM weighs each map by its mean gradient. Over a whole volume that mean is mostly sand, so here each place
    keeps its own.
    """
    torch = pytorch()
    with torch.no_grad():
        maps = features(network, echoes[None])
    animals = log_rates(network, maps.requires_grad_()).exp().sum()
    (slopes,) = torch.autograd.grad(animals, maps)
    heat = (slopes * maps.detach()).sum(dim=1, keepdim=True).relu()
    heat = torch.nn.functional.interpolate(heat, _padded(echoes).shape, mode="trilinear")[0, 0].cpu().numpy()
    heat = heat[tuple(map(slice, echoes.shape))]
    return np.asarray(heat / max(heat.max(), 1e-30) * min(animals.item(), 1))


@dataclass(frozen=True)
class Finding:
    squares: NDArray  # The animals expected in each, before calibration
    presence: NDArray  # Each window's probability of holding an animal
    classes: NDArray  # Its probabilities of 0, 1, and 2 or more, shape (x, y, 3)
    count: int


@dataclass(frozen=True)
class Counter:
    """The mean of some trained networks."""

    members: tuple[dict[str, NDArray], ...]
    tally: Tally

    def __call__(self, core: Core) -> Finding:
        with seeded() as device, pytorch().no_grad():
            found = [self._one(network, core) for network in self._networks(device)]
        squares, presence, classes = (np.mean(part, axis=0) for part in zip(*found, strict=True))
        return Finding(squares, presence[..., 1], classes, self.tally(squares))

    @staticmethod
    def _one(network: Any, core: Core) -> list[NDArray]:
        squares = expected(network, core.echoes)
        sums = tensor(network, window_sums(core, squares))
        return [squares, *(network[head](sums).softmax(-1).cpu().numpy() for head in HEADS)]

    def attention(self, core: Core) -> NDArray:
        with seeded() as device:
            return np.asarray(np.mean([grad_cam(network, core.echoes) for network in self._networks(device)], axis=0))

    def _networks(self, device: Any) -> list[Any]:
        return [restored(new_network(), weights).to(device) for weights in self.members]

    def try_out(self) -> None:
        """Raises if what was read from a file is not a set of these networks."""
        with seeded() as device:
            values = [array for weights in self.members for array in weights.values()]
            if not (
                self._networks(device) and self.tally.unit > 0 and all(np.isfinite(array).all() for array in values)
            ):
                raise ValueError("no usable network")
