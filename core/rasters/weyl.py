"""The Weyl transform (Qiu and others 2016).

For the 16 values y of a 4 by 4 block, W[a, b] is the sum over v of ±y[v] y[v xor a] / 4, where the sign is
negative if b and v share an odd number of bits. That is zero whenever a and b share an odd number.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hadamard

from ..compiled import ZERO, f4, summing
from .patches import Patch
from .windows import Block, check_size

_SIGNS = hadamard(16)
NONZERO = [(a, b) for a in range(16) for b in range(16) if _SIGNS[a, b] > 0]


def _plan() -> tuple[NDArray, NDArray]:
    """The 136 coefficients as 17 Hadamard transforms of 8 terms, and where each coefficient comes out.

    Each term joins two products whose signs go together: those of v and v xor a, or for a = 0, of v and v + 8.
    A row of the plan holds the four cells of a term, and the sign between its products.
    """
    plan, places = list[tuple[int, ...]](), {}
    for a, sign in [(0, 1), (0, -1), *((a, 1) for a in range(1, 16))]:
        partner = a or 8
        half = [v for v in range(16) if v < v ^ partner]
        for b in np.flatnonzero(_SIGNS[partner] == sign):
            places[a, int(b)] = len(plan) + int(np.argmax(_SIGNS[:8, :8] @ _SIGNS[b, half]))
        plan += [(v, v ^ a, v ^ partner, v ^ partner ^ a, sign) for v in half]
    return np.array(plan), np.array([places[pair] for pair in NONZERO])


_PLAN, _PLACES = _plan()


class Weyl(Patch):
    """The mean of |W| over a patch's whole blocks of grey levels, for the coefficients that are not always zero."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_size(self.size, 4)

    def names(self) -> list[tuple[str, str]]:
        return [("weyl", f"weyl_{a}_{b}") for a, b in NONZERO]

    def __call__(self, block: Block) -> NDArray:
        return _weyl(block.levels(self.levels), *self.corners(block), self.size // 4, _PLAN)[:, _PLACES]


def patch_weyl(patches: NDArray) -> NDArray:
    """The transforms of the symmetric and skew parts of patches (..., n, n), n a power of two: (2, ..., n, n)."""
    size = patches.shape[-1]
    v, a = np.meshgrid(range(size), range(size))
    signs = (hadamard(size) / (2 * np.sqrt(size))).astype(patches.dtype)
    straight, turned = patches[..., v, v ^ a] @ signs, patches[..., v ^ a, v] @ signs
    return np.array([straight + turned, straight - turned])


@summing
def _weyl(levels: NDArray, tops: NDArray, lefts: NDArray, side: int, plan: NDArray) -> NDArray:
    found = np.empty((len(tops), len(plan)), np.float32)
    y, g = np.empty((16, side * side), np.float32), np.empty((8, side * side), np.float32)
    for place in range(len(tops)):
        blocks = np.uint64(0)
        for top in range(tops[place], tops[place] + 4 * side, 4):
            for left in range(lefts[place], lefts[place] + 4 * side, 4):
                gaps = 0
                for v in range(16):
                    level = levels[np.uint64(top + (v >> 2)), np.uint64(left + (v & 3))]
                    y[v, blocks] = level
                    gaps |= level
                blocks += np.uint64(gaps >= 0)
        scale = f4(0.25 / blocks) if blocks else f4(np.nan)
        for first in range(0, len(plan), 8):
            for term in range(8):
                p, q, r, s, sign = plan[first + term]
                for k in range(blocks):
                    g[term, k] = y[p, k] * y[q, k] + f4(sign) * y[r, k] * y[s, k]
            w0 = w1 = w2 = w3 = w4 = w5 = w6 = w7 = ZERO
            for k in range(blocks):
                a0, a1, a2, a3 = g[0, k] + g[1, k], g[0, k] - g[1, k], g[2, k] + g[3, k], g[2, k] - g[3, k]
                a4, a5, a6, a7 = g[4, k] + g[5, k], g[4, k] - g[5, k], g[6, k] + g[7, k], g[6, k] - g[7, k]
                b0, b1, b2, b3, b4, b5, b6, b7 = a0 + a2, a1 + a3, a0 - a2, a1 - a3, a4 + a6, a5 + a7, a4 - a6, a5 - a7
                w0, w1, w2, w3 = w0 + abs(b0 + b4), w1 + abs(b1 + b5), w2 + abs(b2 + b6), w3 + abs(b3 + b7)
                w4, w5, w6, w7 = w4 + abs(b0 - b4), w5 + abs(b1 - b5), w6 + abs(b2 - b6), w7 + abs(b3 - b7)
            for term, total in enumerate((w0, w1, w2, w3, w4, w5, w6, w7)):
                found[place, first + term] = total * scale
    return found
