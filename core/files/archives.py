"""Dataclasses and arrays in a ZIP archive, as JSON and plain `.npy` files. Reading one runs no code from it."""

import json
import tokenize
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, LookupError, TypeError, AttributeError,
    ArithmeticError, RuntimeError, MemoryError, SyntaxError, tokenize.TokenError,
)  # fmt: skip
LONGEST_JSON = 16_000_000  # Bytes


def write_json(archive: zipfile.ZipFile, name: str, content: Any) -> None:
    archive.writestr(_member(name, archive), json.dumps(content, indent=1 if archive.compression else None))


def read_json(archive: zipfile.ZipFile, name: str) -> Any:
    with _opened(archive, name) as file:
        return json.loads(file.read(LONGEST_JSON))


def encoded(value: Any, archive: zipfile.ZipFile) -> Any:
    """Anything but a number, text or a tuple becomes an object whose one key says what it is."""
    if isinstance(value, np.ndarray):
        with archive.open(
            _member(name := f"{len(archive.infolist())}.npy", archive), "w", force_zip64=value.nbytes > 1e9
        ) as file:
            np.save(file, value, allow_pickle=False)
        return {"array": name}
    if isinstance(value, np.generic):
        return value.item()
    if is_dataclass(value):
        return {type(value).__name__: {f.name: encoded(getattr(value, f.name), archive) for f in fields(value)}}
    if isinstance(value, dict):
        return {"dict": {key: encoded(item, archive) for key, item in value.items()}}
    return [encoded(item, archive) for item in value] if isinstance(value, tuple | list) else value


def decoded(value: Any, archive: zipfile.ZipFile, parts: Sequence[type], read: set[str]) -> Any:
    """`parts` are the only classes that may be made, and `read` the arrays so far."""
    if not isinstance(value, dict):
        return tuple(decoded(item, archive, parts, read) for item in value) if isinstance(value, list) else value
    ((kind, content),) = value.items()
    if kind == "array":
        if content in read:
            raise ValueError("an array that is used twice")
        read.add(content)
        return _array(archive, content)
    items = {key: decoded(item, archive, parts, read) for key, item in content.items()}
    return items if kind == "dict" else {part.__name__: part for part in parts}[kind](**items)


def _array(archive: zipfile.ZipFile, name: str) -> NDArray:
    """Of a type that kernels take. An empty one could claim any shape, at no cost to the file."""
    with _opened(archive, name) as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
        rest = file.read(1)  # The checksum is tested at the end.
    if rest or array.dtype.char not in "?bBhHiIlLqQfdFD" or not array.dtype.isnative:
        raise ValueError("an array of an unknown kind")
    if not array.size and max(array.shape) > 100_000:
        raise ValueError("an array of an impossible shape")
    return array


def _member(name: str, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """Without a date, so that the same model makes the same file."""
    member = zipfile.ZipInfo(name)
    member.compress_type = archive.compression
    return member


def _opened(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """Python unpacks the other methods without limit, whatever size the member states."""
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("an unknown compression")
    return archive.open(name)
