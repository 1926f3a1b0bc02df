"""Card taps into stop visits: maximum-weight k-means on the clock of each vehicle."""

from collections.abc import Sequence

import numpy as np

from cabcast.analytics.clustering.lloyd import Groups, converge, count_distinct, find_nearest
from cabcast.analytics.clustering.seeding import SAMPLE_POINTS, pick_heaviest
from cabcast.core.clock import DAY_SECONDS
from cabcast.core.serialization import Arrays, deserialize, serialize
from cabcast.engine import Engine, Job, Record
from cabcast.filesystem import locate

RADIUS_SECONDS = 60
_MOST_SPLIT_TAPS = 200_000
_KEY = "visits"


def find_visits(vehicles: np.ndarray, seconds: np.ndarray, engine: Engine) -> np.ndarray:
    """Each tap's visit, numbered by vehicle and then by time.

    No ball reaches across a gap longer than the radius, so the taps are first cut there into
    bursts, and each burst is clustered by itself.
    """
    taps, places = count_distinct(np.column_stack([vehicles, seconds]))
    vehicle, second = taps.centres.T
    gaps = (np.diff(second) > RADIUS_SECONDS) | (np.diff(second // DAY_SECONDS) != 0)
    starts = np.r_[True, gaps | (np.diff(vehicle) != 0)]
    bursts = np.flatnonzero(starts)
    count = min(len(bursts), 2 + len(taps) // _MOST_SPLIT_TAPS)
    edges = [run[0] for run in np.array_split(bursts, count)]
    columns = {"seconds": second, "counts": taps.counts, "starts": starts}
    with engine.scratch() as folder:
        splits = []
        for first, end in zip(edges, [*edges[1:], len(taps)], strict=True):
            file = folder / f"taps-{first}.msgpack"
            file.write_bytes(serialize({name: x[first:end] for name, x in columns.items()}))
            splits.append(str(file))
        job = Job("stop visits", RADIUS_SECONDS, splits, map_bursts, reduce_visits)
        return engine.run(job)[_KEY].arrays["visits"][places]


def map_bursts(plan: int, split: str) -> Record:
    """Mark the first tap of each visit. The plan is the radius, and a split is a file's URL."""
    arrays = deserialize(locate(split).read_bytes(), Arrays)
    seconds, counts, starts = arrays["seconds"], arrays["counts"], arrays["starts"]
    firsts = np.flatnonzero(starts)
    ends = np.r_[firsts[1:], len(starts)]
    is_long = seconds[ends - 1] - seconds[firsts] > plan
    for first, end in zip(firsts[is_long], ends[is_long], strict=True):
        for start in range(first, end, SAMPLE_POINTS):
            taps = slice(start, min(start + SAMPLE_POINTS, end))
            starts[taps] = _split_burst(seconds[taps] - seconds[start], counts[taps], plan)
    return Record(_KEY, {"starts": starts}, {"taps": int(counts.sum())})


def reduce_visits(plan: int, records: Sequence[Record]) -> Record:
    starts = np.concatenate([record.arrays["starts"] for record in records])
    return Record(_KEY, {"visits": np.cumsum(starts) - 1})


def _split_burst(seconds: np.ndarray, counts: np.ndarray, radius: int) -> np.ndarray:
    times = seconds[:, None]
    seeds = times[pick_heaviest(np.abs(times - seconds), counts, radius)]
    visits = converge(Groups(times, counts, np.zeros_like(counts)), seeds)
    return np.diff(find_nearest(times, visits.centres), prepend=-1) != 0
