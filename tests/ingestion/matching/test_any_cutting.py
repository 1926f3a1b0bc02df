"""However a true log is cut into exports, the store equals it, and no load lowers the total."""

import os
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import cabcast
from cabcast import CabcastError
from tests.support.logs import count_trips, read_counts, save

SEEDS = [
    pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 3))
    for seed in range(int(os.environ.get("CABCAST_SEEDS", "40")))
]
START = pd.Timestamp("2024-10-25 06:00", tz="Europe/Lisbon")  # The clocks go back on the 27th.
HOURS = 84
TWINS_AT_A_SEAM = 1042  # a seed with equal trips of two depots, where their exports meet
DAMAGES = {
    "none": lambda ids, random: ids,
    "all one": lambda ids, random: np.full(len(ids), "2.02303E+15"),
    "last digit": lambda ids, random: ids // 10 * 10,
    "nil": lambda ids, random: np.where(random.random(len(ids)) < 0.03, 0, ids),
    "shared": lambda ids, random: ids - (random.random(len(ids)) < 0.1),
    "wrapped": lambda ids, random: ids[0] + ids % (len(ids) // 3),
}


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
        },
        number * trips + np.arange(trips),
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


class Operator:
    """Loads exports, and answers each question truthfully. A trip is known by its row's label."""

    def __init__(self, store, folder):
        self.store, self.folder = store, folder
        self.given, self.total, self.questions, self.withdrawn = set(), 0, 0, 0
        cabcast.configure(store, timezone="Europe/Lisbon")

    def load(self, export, name):
        file, answer = save(export, self.folder / f"{name}.csv"), None
        try:
            [receipt] = cabcast.ingest(self.store, file)
        except CabcastError as question:
            answer = "add" if self.given.isdisjoint(export.index) else "replace"
            promised = re.search(rf"(?s)rows cannot tell.*{answer}=True`\D*([\d,]+)", str(question))
            [receipt] = cabcast.ingest(self.store, file, **{answer: True})
            demand = cabcast.demand(self.store).set_index("date")["pickups"]
            days = demand.index.isin(export["pickup_time"].dt.normalize())
            assert demand[days].sum() <= int(promised[1].replace(",", "")) <= demand.sum()
            self.questions += 1
        self.given.update(export.index)
        self.withdrawn += receipt.outcome.withdrawn if receipt.outcome else 0
        before, self.total = self.total, cabcast.demand(self.store)["pickups"].sum()
        assert answer == "replace" or self.total >= before

    def check(self, truth, telling_columns):
        """Only trips with equal rows may raise a question, or be miscounted."""
        twins = truth.duplicated(telling_columns, keep=False).sum()
        assert abs(self.total - len(truth)) <= twins + self.withdrawn
        if not twins:
            assert self.questions == 0
            assert read_counts(cabcast.demand(self.store, every="5min")) == count_trips(truth)


def choose(random, *choices):
    return choices[random.integers(len(choices))]


@pytest.mark.parametrize("seed", [*SEEDS, TWINS_AT_A_SEAM])
def test_the_store_equals_the_true_log(store, tmp_path, seed):
    random = np.random.default_rng(seed)
    rounding = choose(random, "s", "min", "15min")
    ids = choose(random, None, "rows", "counter", "unique")
    clock = choose(random, "pickup", "dropoff", "arrival")
    overlap = choose(random, 0, 0.3, 2, 30, 100)
    naming = choose(random, "export", "{depot}", "{depot}_2024{piece:04}", "{piece}")
    columns = ["pickup_time", "zone", *choose(random, [], *[["dropoff_time", "dropoff_zone"]] * 2)]
    trips = choose(random, 60, 400, 1500)
    depots = [simulate_depot(random, trips, n, rounding, ids) for n in range(choose(random, 1, 2))]
    exports = [
        (n, piece) for n, log in enumerate(depots) for piece in cut(random, log, clock, overlap)
    ]
    print(rounding, ids, clock, overlap, naming, columns, trips, len(depots))

    truth, operator = pd.concat(depots), Operator(store, tmp_path)
    written = columns + ["trip_id"] * ("trip_id" in truth)
    for place in random.permutation(len(exports)):
        depot, piece = exports[place]
        piece = piece[written]
        if ids == "rows":
            piece = piece.assign(id=np.arange(len(piece)) + 1)
        operator.load(piece, naming.format(depot=["east", "west"][depot], piece=place))
    # A counter that two depots share tells their trips apart no better than no id.
    operator.check(truth, written if ids == "unique" or not depots[1:] else columns)


@pytest.mark.parametrize("seed", SEEDS)
def test_filtered_extracts_and_damaged_ids_lose_nothing(store, tmp_path, seed):
    random = np.random.default_rng(seed)
    rounding, damage = choose(random, "s", "min"), choose(random, None, *DAMAGES)
    clock, overlap = choose(random, "pickup", "dropoff", "arrival"), choose(random, 0, 2, 30)
    columns = ["pickup_time", "zone", "dropoff_time", "dropoff_zone"]
    log = simulate_depot(random, choose(random, 60, 400, 1500), 0, rounding, None)
    if damage:
        log["trip_id"] = DAMAGES[damage](2_023_030_000_000_000 + log.index.to_numpy(), random)
    extracts = [
        log[random.random(len(log)) < 0.6],
        log[log["pickup_time"].dt.day_of_week < 5],
        log[log["zone"] < "e"],
        log[: len(log) * 9 // 10],
    ]
    exports = [*cut(random, log, clock, overlap), *(choose(random, *extracts) for _ in range(2))]
    print(rounding, damage, clock, overlap, len(log))

    operator, naming = Operator(store, tmp_path), choose(random, "export", "{}", "export_2024{:04}")
    for place in random.permutation(len(exports)):
        operator.load(exports[place][columns + ["trip_id"] * bool(damage)], naming.format(place))
    operator.check(log, columns)
