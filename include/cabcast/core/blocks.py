"""Work on many zones, days or rows goes a block at a time, so its scratch arrays stay small."""

from collections.abc import Callable, Mapping

import numpy as np

BLOCK_CELLS = 1 << 20


def split_blocks(count: int, cells_each: int) -> list[slice]:
    """One or more slices of `count` items, where each item takes `cells_each` array cells."""
    width = max(BLOCK_CELLS // max(cells_each, 1), 1)
    return [slice(first, min(first + width, count)) for first in range(0, max(count, 1), width)]


def join_blocks(
    compute: Callable[[slice], Mapping[str, np.ndarray]], count: int, cells_each: int, axis: int = 1
) -> dict[str, np.ndarray]:
    """Compute named arrays for each block, and concatenate them along `axis`."""
    blocks = split_blocks(count, cells_each)
    if len(blocks) == 1:
        return dict(compute(blocks[0]))
    joined: dict[str, np.ndarray] = {}
    for block in blocks:
        for name, part in compute(block).items():
            if name not in joined:
                shape = (*part.shape[:axis], count, *part.shape[axis + 1 :])
                joined[name] = np.empty(shape, part.dtype)
            joined[name].swapaxes(0, axis)[block] = part.swapaxes(0, axis)
    return joined
