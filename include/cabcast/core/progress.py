"""A progress bar for long work, shown only at a terminal."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Step = TypeVar("Step")


def track(steps: Iterable[Step], label: str, total: int) -> Iterable[Step]:
    if not sys.stderr.isatty():
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc=label, total=total, leave=False, delay=0.5, unit="step")
