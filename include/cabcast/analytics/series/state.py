"""The state of a live object, in one of numpy's .npz files."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.core.serialization import Arrays
from cabcast.filesystem import locate

FilePath = str | os.PathLike[str]


def save_state(owner: object, path: FilePath) -> None:
    """Replaces the file in one step, so that a crash leaves the old state or the new."""
    with locate(path).publishing() as file:
        np.savez(file, allow_pickle=False, **dict(_flatten(owner, "")))


@contextmanager
def reading_state(path: FilePath, kind: str) -> Iterator[Arrays]:
    try:
        with locate(path).open() as file:
            yield dict(np.load(file, allow_pickle=False))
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
