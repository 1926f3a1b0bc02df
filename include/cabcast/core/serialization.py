"""Dataclasses and arrays as bytes, with no pickle: MessagePack, each array in numpy's format."""

import io
import threading
from collections import Counter
from typing import Any, TypeVar, get_origin

import msgspec
import numpy as np

Arrays = dict[str, np.ndarray]
Value = TypeVar("Value")

# numpy reads a header with `ast`, which early Python 3.11 cannot run in two threads (gh-106905).
_header_lock = threading.Lock()


def serialize(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_save_array)


def deserialize(content: bytes, kind: type[Value]) -> Value:
    return msgspec.msgpack.decode(content, type=kind, dec_hook=_load)


def _save_array(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _load(kind: type, content: Any) -> object:
    if get_origin(kind) is Counter:
        return Counter(content)
    with _header_lock:
        return np.load(io.BytesIO(content), allow_pickle=False)
