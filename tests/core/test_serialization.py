import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cabcast.core.serialization import Arrays, deserialize, serialize


class SlowGarbage:
    """Hands over to another thread in the middle of a garbage collection."""

    def __init__(self):
        self.cycle = self

    def __del__(self):
        time.sleep(1e-4)


def test_threads_read_arrays_side_by_side():
    content = serialize({"weights": np.arange(6).reshape(2, 3)})

    def read(depth):
        """The fault shows between threads whose stacks differ in depth."""
        if depth:
            return read(depth - 1)
        SlowGarbage()
        return deserialize(content, Arrays)["weights"].tolist()

    usual = gc.get_threshold()
    try:
        with ThreadPoolExecutor(4) as pool:
            for threshold in range(5, 60, 5):
                gc.set_threshold(threshold, 1 << 30)
                assert list(pool.map(read, range(40))) == [[[0, 1, 2], [3, 4, 5]]] * 40
    finally:
        gc.set_threshold(*usual)
