"""Reading binary records out of a mapped file."""

import mmap
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
from numpy.typing import NDArray

from ..compiled import formula, kernel
from ..errors import InputError
from ..work import checkpoint

_WINDOW = 16 << 20


def first_bytes(path: Path, count: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        remedy = "Give a folder as FOLDER." if path.is_dir() else "Check its name and that you may read it."
        raise InputError(path, f"it cannot be opened ({error.strerror}). {remedy}") from error


def mapped(path: Path | str) -> NDArray:
    """A file's bytes, read-only. It stays open until the array and its views are dropped."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return np.frombuffer(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ), np.uint8)
    finally:
        os.close(descriptor)


def bytes_in(file: BinaryIO, spans: Sequence[tuple[int, int]]) -> bytes | memoryview:
    """From each start to its stop, joined. Few are quicker to read, and many to map.

    Mapped ones hold memory only while they are kept.
    """
    wanted, parts = sum(stop - start for start, stop in spans), list[bytes | memoryview]()
    if any(stop - start > 1 << 17 for start, stop in spans):
        whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        parts = [whole[start:stop] for start, stop in spans]
    else:
        for start, stop in spans:
            file.seek(start)
            parts.append(file.read(stop - start))
    found = parts[0] if len(parts) == 1 else b"".join(parts)
    if len(found) != wanted:
        raise OSError("it ends early")
    return found


class RecordFile:
    """A file mapped into memory, for one thread.

    Pages that were touched count as memory, so the map is renewed whenever reading leaves a window of it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._renew(0)

    def _renew(self, start: int) -> None:
        checkpoint()
        self.data = mapped(self.path)
        self._window = (start - _WINDOW // 8, start + _WINDOW)

    def walk(self, step: Callable[..., tuple[NDArray, int]], limit: int | None) -> tuple[NDArray, int]:
        """Index the file, or its first `limit` bytes. Gives the rows, and where the walk ended.

        `step(data, start, stop)` indexes records that begin before `stop`, and says where the next begins.
        """
        end = min(len(self.data), limit or len(self.data))
        found, position = [], 0
        while position < end:
            if position >= self._window[1]:
                self._renew(position)
            rows, reached = step(self.data, position, min(self._window[1], end))
            found.append(rows.view(np.uint8).copy())  # Bytes copy faster than fields.
            if reached == position:
                break
            position = reached
        return np.concatenate(found).view(rows.dtype), position

    def near(self, offset: int) -> NDArray:
        """The file's bytes, for a kernel that reads one block of pings from here on."""
        if not self._window[0] <= offset < self._window[1]:
            self._renew(offset)
        return self.data

    def gather(self, offsets: NDArray, record: np.dtype, counts: NDArray | None = None) -> NDArray:
        """The record at each offset, or `counts` of them from each, end to end.

        Zeros stand in where an offset is negative or the records would pass the end of the file.
        """
        starts = offsets.ravel().astype(np.int64)
        sizes = (np.ones_like(starts) if counts is None else counts.astype(np.int64)) * record.itemsize
        out = np.empty(sizes.sum(), np.uint8)
        run, at = _copy(self.data, self._window, starts, sizes, 0, out, 0)
        while run < len(starts):
            self._renew(int(starts[run]))
            run, at = _copy(self.data, self._window, starts, sizes, run, out, at)
        return native(out.view(record)).reshape(offsets.shape if counts is None else -1)


def layout(size: int, order: Literal["<", ">"] = "<", **fields: tuple[int, str]) -> np.dtype:
    """A record of `size` bytes, from each wanted field's offset and type."""
    offsets, formats = zip(*fields.values(), strict=True)
    description: Any = {"names": list(fields), "offsets": offsets, "formats": formats, "itemsize": size}
    return np.dtype(description).newbyteorder(order)


def stretches(values: NDArray, starts: NDArray, counts: NDArray) -> NDArray:
    """`counts` values from each start, end to end."""
    out, size = np.empty(counts.sum(), values.dtype), values.itemsize
    source = values.view(np.uint8)
    source.flags.writeable = False  # As a mapped file is, so that one compiled kernel serves both.
    _copy(source, (0, len(source)), starts * size, counts * size, 0, out.view(np.uint8), 0)
    return out


def native(records: NDArray) -> NDArray:
    return records if records.dtype.isnative else records.astype(records.dtype.newbyteorder("="))


@kernel
def _copy(
    data: NDArray, window: tuple[int, int], starts: NDArray, sizes: NDArray, run: int, out: NDArray, at: int
) -> tuple[int, int]:
    """Copy runs of bytes until one starts outside the window. Gives that run, and how far `out` is filled."""
    while run < len(starts) and (starts[run] < 0 or window[0] <= starts[run] < window[1]):
        start, size = starts[run], sizes[run]
        source, target = data[start : start + size], out[at : at + size]
        if start >= 0 and len(source) == size:
            for index in range(size):
                target[index] = source[index]
        else:
            target[:] = 0
        run, at = run + 1, at + size
    return run, at


@formula
def big_endian(data: NDArray, at: int, size: int) -> int:
    """The unsigned integer in `size` bytes."""
    value = 0
    for index in range(size):
        value = value * 256 + data[np.uint64(at + index)]
    return value


@formula
def little_endian(data: NDArray, at: int, size: int) -> int:
    value = 0
    for index in range(size):
        value = value * 256 + data[np.uint64(at + size - 1 - index)]
    return value


def lost_bytes(lost: int) -> list[str]:
    """The warning for a file with bytes that make no whole record."""
    warning = f"it is cut off or damaged: {lost:,} bytes could not be read. Its whole pings were used."
    return [warning] if lost > 0 else []
