"""The state of a live object, in a file of plain arrays."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from cabcast.errors import CabcastError
from cabcast.files import locate
from cabcast.files.arrays import Arrays, pack_arrays, unpack_arrays

FilePath = str | os.PathLike[str]


def save_state(owner: object, path: FilePath) -> None:
    """Replaces the file in one step, so that a crash leaves the old state or the new."""
    locate(path).write_bytes(pack_arrays(dict(_flatten(owner, ""))))


@contextmanager
def reading_state(path: FilePath, kind: str) -> Iterator[Arrays]:
    try:
        yield unpack_arrays(locate(path).read_bytes())
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise CabcastError(
            f"{path} is damaged, or is not the state of a {kind}. Give one that `save` wrote."
        ) from error


def take_fields(arrays: Arrays, prefix: str) -> dict:
    """The attributes that were saved directly under `prefix`, by name."""
    return {
        name.removeprefix(prefix): _unwrap(array)
        for name, array in arrays.items()
        if name.startswith(prefix) and "." not in name.removeprefix(prefix)
    }


def restore(owner: object, arrays: Arrays, prefix: str = "") -> None:
    """Overwrites every attribute of a fresh object, and of its parts, with what was saved."""
    for name, value in vars(owner).items():
        if hasattr(value, "__dict__"):
            restore(value, arrays, f"{prefix}{name}.")
        else:
            setattr(owner, name, _unwrap(arrays[prefix + name]))


def _flatten(owner: object, prefix: str) -> Iterator[tuple[str, np.ndarray]]:
    for name, value in vars(owner).items():
        if hasattr(value, "__dict__"):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, np.asarray(value)


def _unwrap(array: np.ndarray) -> object:
    return array if array.ndim else array.item()
