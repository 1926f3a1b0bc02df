"""However a true log is exported, the store equals it in every cell, or its rows cannot tell."""

import os
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from tests.support.logs import count_trips, read_counts, save

SEEDS = int(os.environ.get("CABCAST_SEEDS", "30"))
START = pd.Timestamp("2024-10-25 06:00", tz="Europe/Lisbon")  # The clocks go back on the 27th.
HOURS = 84
TWINS_AT_A_SEAM = 1042  # a seed with equal trips of two depots, where their exports meet


def simulate_depot(random, trips, number, rounding, ids):
    pickups = START + pd.to_timedelta(np.sort(random.integers(HOURS * 3600, size=trips)), "s")
    ends = pickups + pd.to_timedelta(random.integers(120, 4000, trips), "s")
    delays = np.where(random.random(trips) < 0.08, random.integers(40 * 3600, size=trips), 30)

    def write(times):
        return times.tz_convert("UTC").floor(rounding).tz_convert(START.tz).tz_localize(None)

    names = {"counter": np.arange(trips) + 1, "unique": [f"{number}-{n}x" for n in range(trips)]}
    log = pd.DataFrame(
        {
            "pickup_time": write(pickups),
            "dropoff_time": write(ends),
            "zone": random.choice(list("abcdefgh"), trips),
            "dropoff_zone": random.choice(list("abcdefgh"), trips),
            "pickup": pickups,
            "dropoff": ends,
            "arrival": ends + pd.to_timedelta(delays, "s"),
        }
    )
    return log.assign(trip_id=names[ids]) if ids in names else log


def cut(random, log, clock, overlap_hours):
    hours = (log[clock] - START) / pd.Timedelta(hours=1)
    edges = np.r_[0, np.sort(random.uniform(0, HOURS, random.integers(1, 5))), np.inf]
    pieces = (
        log[(hours >= start - overlap_hours) & (hours < end)].sort_values(clock)
        for start, end in pairwise(edges)
    )
    return [piece for piece in pieces if len(piece)]


@pytest.mark.parametrize("seed", [*range(SEEDS), TWINS_AT_A_SEAM])
def test_the_store_equals_the_true_log(store, tmp_path, seed):
    random = np.random.default_rng(seed)

    def choose(*choices):
        return choices[random.integers(len(choices))]

    rounding, ids = choose("s", "min", "15min"), choose(None, "rows", "counter", "unique")
    clock, overlap = choose("pickup", "dropoff", "arrival"), choose(0, 0.3, 2, 30, 100)
    naming = choose("export", "{depot}", "{depot}_2024{piece:04}", "{piece}")
    columns = ["pickup_time", "zone", *choose([], *[["dropoff_time", "dropoff_zone"]] * 2)]
    trips = choose(60, 400, 1500)
    depots = [simulate_depot(random, trips, n, rounding, ids) for n in range(choose(1, 2))]
    exports = [
        (n, piece) for n, log in enumerate(depots) for piece in cut(random, log, clock, overlap)
    ]
    print(rounding, ids, clock, overlap, naming, columns, trips, len(depots))
    truth = pd.concat(depots)
    written = columns + ["trip_id"] * ("trip_id" in truth)
    # A counter that two depots share tells their trips apart no better than no id.
    telling = written if ids == "unique" or not depots[1:] else columns
    can_tell = not truth.duplicated(telling).any()

    cabcast.configure(store, timezone="Europe/Lisbon")
    for place in random.permutation(len(exports)):
        depot, piece = exports[place]
        piece = piece[written]
        if ids == "rows":
            piece = piece.assign(id=np.arange(len(piece)) + 1)
        name = naming.format(depot=["east", "west"][depot], piece=place)
        try:
            cabcast.ingest(store, save(piece, tmp_path / f"{name}.csv"))
        except CabcastError as refusal:
            if can_tell or "the rows cannot tell" not in str(refusal):
                raise
            return
    assert read_counts(cabcast.demand(store, every="5min")) == count_trips(truth)
