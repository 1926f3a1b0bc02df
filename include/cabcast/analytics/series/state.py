"""The state of a live object, in one of numpy's .npz files.

Each owner lists the names in its file, and the attribute that each stands for. Users keep these
files, so when an attribute is renamed its name in the file stays.
"""

import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import numpy as np

from cabcast.core.errors import CabcastError
from cabcast.filesystem import locate

FilePath = str | os.PathLike[str]


def save_state(owner: object, attributes: Mapping[str, str], path: FilePath) -> None:
    """Replaces the file in one step, so that a crash leaves the old state or the new."""
    arrays = {name: attrgetter(attribute)(owner) for name, attribute in attributes.items()}
    with locate(path).publishing() as file:
        np.savez(file, allow_pickle=False, **arrays)


@contextmanager
def reading_state(path: FilePath, kind: str) -> Iterator[dict[str, Any]]:
    try:
        with locate(path).open() as file:
            arrays = np.load(file, allow_pickle=False)
            yield {name: array if array.ndim else array.item() for name, array in arrays.items()}
    except (KeyError, ValueError, TypeError, AttributeError, EOFError, zipfile.BadZipFile) as error:
        raise CabcastError(
            f"{path} is damaged, or is not the state of a {kind}. Give one that `save` wrote."
        ) from error


def restore(owner: object, attributes: Mapping[str, str], saved: Mapping[str, Any]) -> None:
    """Overwrites those of a fresh object, and of its parts."""
    for name, attribute in attributes.items():
        part, _, field = attribute.rpartition(".")
        setattr(attrgetter(part)(owner) if part else owner, field, saved[name])
