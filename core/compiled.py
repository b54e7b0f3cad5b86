"""How functions are compiled with numba, and the few elementary ones that its loops lack.

Kernels are serial and release the GIL, and `Work` runs them on threads: numba's own parallel loops abort
the process when two tools run at once.

The C library's logarithm and arctangent take one value at a time, which keeps a whole loop from using
vector instructions. The series here are branch-free and good to single precision.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from .work import compiling

Function = TypeVar("Function", bound=Callable[..., Any])

# NaN marks missing values, so the fast-math flags that assume it away stay off.
_FAST = {"contract", "arcp", "nsz"}
_OPTIONS = {"error_model": "numpy", "fastmath": _FAST, "no_cfunc_wrapper": True}
_compile: Any = partial(numba.njit, nogil=True, cache=True, **_OPTIONS)

# numba takes a plain number for a double, which would halve the speed of a loop in single precision.
f4: Callable[[float], float] = np.float32  # type: ignore[assignment]
i4: Callable[[Any], int] = np.int32  # type: ignore[assignment]
u2: Callable[[Any], int] = np.uint16  # type: ignore[assignment]
ZERO, ONE, NAN, DEGREE = f4(0), f4(1), f4(math.nan), f4(math.pi / 180)


class _Watch(event.Listener):
    """Says when our code is being compiled."""

    def on_start(self, happened: event.Event) -> None:
        if happened.data["dispatcher"].py_func.__module__.startswith(__package__):
            compiling.set()

    def on_end(self, happened: event.Event) -> None:
        pass


event.register("numba:compile", _Watch())


def kernel(function: Function) -> Function:
    """Compile a loop over arrays, and keep the machine code on disk."""
    return _compile()(function)  # type: ignore[no-any-return]


def summing(function: Function) -> Function:
    """A kernel that may add its floats in any order, so that its sums use vector instructions."""
    return _compile(fastmath=_FAST | {"reassoc"})(function)  # type: ignore[no-any-return]


def formula(function: Function) -> Function:
    """Compile a function into the kernels that call it."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)  # type: ignore[no-any-return]


@formula
def span(first: Any, index: int) -> range:
    """The indices from `first[index]` up to the next. Unsigned ones spare numba a check for negatives."""
    return range(np.uint64(first[index]), np.uint64(first[index + 1]))


@formula
def decibels(ratio: float) -> float:
    """10 log10 of a positive number, within 1e-4 dB. NaN and infinity give NaN."""
    bits = np.float32(ratio).view(np.int32)
    exponent: Any = np.int32(np.int32(bits - 0x3F3504F3) >> 23)  # Leaves a mantissa between √½ and √2.
    mantissa: Any = np.int32(bits - (exponent << 23)).view(np.float32)
    s = (mantissa - ONE) / (mantissa + ONE)
    natural = f4(exponent) * f4(math.log(2)) + s * (f4(2) + s * s * (f4(2 / 3) + s * s * f4(2 / 5)))
    return natural * f4(10 / math.log(10)) + ZERO * f4(ratio)


@formula
def arctangent(opposite: float, adjacent: float) -> float:
    """The angle in degrees, from -90 to 90 and within 1e-4, where `adjacent` is positive."""
    side = abs(opposite)
    # Turn by the nearest of 0, 45 and 90 degrees, which leaves a tangent under 0.42 for the series.
    low, high = side < f4(0.41421356) * adjacent, adjacent < f4(0.41421356) * side
    above = side if low else (-adjacent if high else side - adjacent)
    below = adjacent if low else (side if high else side + adjacent)
    t = above / below
    u = t * t
    series = t * (ONE - u * (f4(1 / 3) - u * (f4(1 / 5) - u * (f4(1 / 7) - u * (f4(1 / 9) - u * f4(1 / 12))))))
    return math.copysign((ZERO if low else (f4(90) if high else f4(45))) + series / DEGREE, opposite)


@formula
def exponential(power: float) -> float:
    """e to a power of at most 80, within 3 parts in 10 million. Powers under -80 count as -80."""
    power = power if power > f4(-80) else f4(-80)
    twos = np.floor(power * f4(1 / math.log(2)) + f4(0.5))
    r = power - twos * f4(0.693359375) + twos * f4(2.12194440e-4)  # ln 2 in two parts, the first exact
    series = ONE + r * (
        ONE + r * (f4(1 / 2) + r * (f4(1 / 6) + r * (f4(1 / 24) + r * (f4(1 / 120) + r * f4(1 / 720)))))
    )
    scale: Any = np.int32((np.int32(twos) + 127) << 23).view(np.float32)
    return f4(series * scale)
