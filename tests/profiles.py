"""SEG-Y files of a seabed whose depth and reflection coefficient are known, written byte by byte."""

import struct

import numpy as np
from synthetic import EAST, NORTH

INTERVAL, FREQUENCY, PULSE = 40e-6, 4000, 0.4e-3  # The pulse's length is at half its height.


def echoes(depths, coefficients, samples=1500, delays=0, noise=2e-5, seed=0):
    """Raw traces with the outgoing pulse, the seabed, a stronger layer 3 m down, the multiple, and noise."""
    depths, coefficients = (part[:, None] for part in np.broadcast_arrays(depths, coefficients))
    times = np.reshape(delays, (-1, 1)) + INTERVAL * np.arange(samples)
    traces = noise * np.random.default_rng(seed).standard_normal((len(depths), samples))
    traces += np.exp(-(((times / 0.5e-3) ** 2 + 1) ** 0.5) + 1) * np.sin(2 * np.pi * FREQUENCY * times)
    for depth, coefficient in ((depths, coefficients), (depths + 3, 0.5), (2 * depths, -(coefficients**2))):
        traces += wavelet(times, depth) * coefficient / (2 * depth)
    return traces


def wavelet(times, depth):
    late = times - 2 * depth / 1500
    return 0.5 ** ((2 * late / PULSE) ** 2) * np.cos(2 * np.pi * FREQUENCY * late)


def write_segy(path, traces, x=None, y=None, order=">", unit=1, scalar=-100, interval=INTERVAL, **headers):
    """Positions are as stored, before the scalar. Without them the line runs east, at a metre a trace."""
    count, samples = traces.shape
    places = {"x": (72, "i4"), "y": (76, "i4"), "scalar": (70, "i2"), "unit": (88, "i2"), "samples": (114, "u2"),
              "interval": (116, "u2"), "delay": (108, "i2"), "kind": (28, "i2"), "weight": (168, "i2"),
              "depth": (60, "i4"), "trace": (240, f"({samples},)f4")}  # fmt: skip
    offsets, kinds = zip(*places.values(), strict=True)
    records = np.zeros(count, {"names": list(places), "offsets": offsets, "formats": [order + k for k in kinds]})
    x, y = (100 * (EAST + np.arange(count)), 100 * NORTH) if x is None else (x, y)
    given = {"x": np.rint(x), "y": np.rint(y), "scalar": scalar, "unit": unit, "samples": samples, "trace": traces}
    for name, values in {**given, "interval": round(interval * 1e6), **headers}.items():
        records[name] = values
    head = bytearray(b"\x40" * 3200 + bytes(400))
    struct.pack_into(f"{order}5H", head, 3216, round(interval * 1e6), 0, samples, 0, 5)
    path.write_bytes(head + records.tobytes())
    return path
