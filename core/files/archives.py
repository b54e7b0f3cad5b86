"""Dataclasses and arrays in a ZIP archive, as JSON and plain `.npy` files. Reading one runs no code from it."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, LookupError, TypeError, AttributeError,
    ArithmeticError, RuntimeError, MemoryError,
)  # fmt: skip


def member(name: str) -> zipfile.ZipInfo:
    """Without a date, so that the same model makes the same file."""
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED
    return member


def encoded(value: Any, archive: zipfile.ZipFile) -> Any:
    """Anything but a number, text or a tuple becomes an object whose one key says what it is."""
    if isinstance(value, np.ndarray):
        with archive.open(member(name := f"{len(archive.infolist())}.npy"), "w") as file:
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
        return np.load(io.BytesIO(archive.read(content)), allow_pickle=False)
    items = {key: decoded(item, archive, parts, read) for key, item in content.items()}
    return items if kind == "dict" else {part.__name__: part for part in parts}[kind](**items)
