"""Lanes whose counts have stopped. A band cannot tell: it learns the zeros within days."""

import numpy as np
import pandas as pd

# Chance alone all but never leaves a stretch empty that usually holds this many.
FEWEST_MISSED = 20


def list_silences(times: np.ndarray, counts: np.ndarray) -> pd.DataFrame:
    """The lanes that end in a run of zeros over twice as long as any before it.

    Each has its `lane`, the run's `start`, and as `baseline` the mean row before the run.
    """
    rows = []
    for lane, values in enumerate(counts.T):
        known = np.flatnonzero(~np.isnan(values))
        busy = np.flatnonzero(values[known])
        if not len(busy):
            continue
        *earlier, run = np.diff(busy, prepend=-1, append=len(known)) - 1
        mean = values[known[: busy[-1] + 1]].mean()
        # A mean of few pickups is uncertain, and so is the number missed.
        missed = min(run * mean, values[known].sum())
        if run > 2 * max(earlier) and missed >= FEWEST_MISSED:
            rows.append((lane, times[known[-run]], mean))
    columns = [("lane", int), ("start", times.dtype), ("baseline", float)]
    return pd.DataFrame(np.array(rows, columns))
