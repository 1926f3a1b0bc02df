"""Simulated trips in TLC's 17-column yellow layout, expanded from counts by day and zone.

Only the number of pickups in each zone and day follows the counts. The rest is made up.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

HEADER = (
    "VendorID,tpep_pickup_datetime,tpep_dropoff_datetime,passenger_count,trip_distance,RatecodeID,"
    "store_and_fwd_flag,PULocationID,DOLocationID,payment_type,fare_amount,extra,mta_tax,"
    "tip_amount,tolls_amount,improvement_surcharge,total_amount"
)
_HOURLY_SHARES = np.array(
    [6, 4, 3, 2, 2, 2, 4, 7, 9, 9, 9, 9, 10, 10, 10, 10, 9, 11, 13, 12, 11, 11, 10, 8]
)
_DAY = 86_400
_KINDS_OF_TRIP = 20_000
_METERS_LAG_SECONDS = 1_800  # TLC's rows are in order only roughly


def spread_pickups(
    month: str, pickups: int, seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Dates, zones and counts for a month, with a few busy zones and many quiet ones."""
    random = np.random.default_rng(seed)
    days = np.arange(np.datetime64(month), np.datetime64(month) + 1, dtype="datetime64[D]")
    shares = np.tile(random.lognormal(0, 2, 263), len(days))
    counts = random.multinomial(pickups, shares / shares.sum())
    return days.repeat(263), np.tile(np.arange(1, 264), len(days)), counts


def write_trips(
    path: Path,
    dates: np.ndarray,
    zones: np.ndarray,
    pickups: np.ndarray,
    *,
    uncounted_share: float = 0.0,
    seed: int = 0,
) -> int:
    """Write a CSV file with a row for each pickup, and return how many rows it has.

    `uncounted_share` adds rows that must not count: half reversals, half in an unknown zone.
    """
    random = np.random.default_rng(seed)
    dates, zones, pickups = np.asarray(dates, "M8[D]"), np.asarray(zones), np.asarray(pickups)
    clocks = pa.array([f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}," for s in range(_DAY)])
    vendors = pa.array(["1,", "2,"])
    zone_texts = pa.array([str(zone) for zone in range(266)])
    rides, fares = _invent_trips(random)
    rows = 0
    with path.open("wb") as file:
        file.write(f"{HEADER}\n".encode())
        for date in np.unique(dates[pickups > 0]):
            day_zones = zones[dates == date].repeat(pickups[dates == date])
            extra = int(len(day_zones) * uncounted_share / 2)
            day_zones = np.r_[day_zones, random.choice(day_zones, extra), np.full(extra, 264)]
            count = len(day_zones)
            kinds = random.integers(_KINDS_OF_TRIP, size=count)
            reversals = np.zeros(count, bool)
            reversals[count - 2 * extra : count - extra] = True
            shuffled = random.permutation(count)
            hours = np.arange(24).repeat(
                random.multinomial(count, _HOURLY_SHARES / _HOURLY_SHARES.sum())
            )
            starts = hours * 3600 + random.integers(3600, size=count)
            starts = starts[np.argsort(starts + random.integers(_METERS_LAG_SECONDS, size=count))]
            ends = starts + 120 + kinds % 1_500
            lines = pc.binary_join_element_wise(
                vendors.take(kinds % 2),
                f"{date} ",
                clocks.take(starts),
                pa.array([f"{date} ", f"{date + 1} "]).take(ends // _DAY),
                clocks.take(ends % _DAY),
                rides.take(kinds),
                zone_texts.take(day_zones[shuffled]),
                fares.take(kinds + _KINDS_OF_TRIP * reversals[shuffled]),
                "",
            )
            file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
            rows += count
    return rows


def write_slim_trips(path: Path, dates: np.ndarray, zones: np.ndarray, pickups: np.ndarray) -> None:
    """Parquet with only the five columns that are read, so that years of trips fit one file."""
    random, writer = np.random.default_rng(0), None
    for date in np.unique(dates):
        day_zones = random.permutation(zones[dates == date].repeat(pickups[dates == date]))
        starts = date + np.sort(random.integers(_DAY, size=len(day_zones))).astype("m8[s]")
        kinds = random.integers(_KINDS_OF_TRIP, size=len(day_zones))
        trips = pa.table(
            {
                "pickup_time": starts,
                "dropoff_time": starts + (120 + kinds % 1_500).astype("m8[s]"),
                "pickup_zone": day_zones,
                "dropoff_zone": 1 + kinds % 263,
                "total": 4 + kinds / 500,
            }
        )
        writer = writer or pq.ParquetWriter(path, trips.schema, use_dictionary=False)
        writer.write_table(trips)
    if writer:
        writer.close()


def convert_to_parquet(csv: Path, parquet: Path) -> None:
    """The same trips as TLC publishes them now: times in microseconds, large row groups."""
    times = dict.fromkeys(HEADER.split(",")[1:3], pa.timestamp("us"))
    reader = arrow_csv.open_csv(
        csv,
        arrow_csv.ReadOptions(block_size=96 << 20),
        convert_options=arrow_csv.ConvertOptions(column_types=times),
    )
    with pq.ParquetWriter(parquet, reader.schema, compression="zstd") as writer:
        for batch in reader:
            writer.write_batch(batch, row_group_size=batch.num_rows)


def _invent_trips(random: np.random.Generator) -> tuple[pa.Array, pa.Array]:
    """The fields before the pickup zone, and those after it: first as paid, then as reversed."""
    rides, paid, reversed_ = [], [], []
    miles = random.lognormal(0.6, 0.8, _KINDS_OF_TRIP).round(2)
    draws = random.integers((1, 1, 0, 0), (7, 264, 3, 3), (_KINDS_OF_TRIP, 4))
    for distance, (riders, destination, extra, tipping) in zip(miles, draws.tolist(), strict=True):
        fare = round(5 + 6 * distance) / 2
        charges = [fare, extra / 2, 0.5, round(fare * tipping / 10, 2), 5.76 * (distance > 9), 0.3]
        charges.append(round(sum(charges), 2))
        rides.append(f"{riders},{distance:.2f},1,N,")
        for lines, sign in ((paid, 1), (reversed_, -1)):
            amounts = ",".join(f"{sign * charge + 0:g}" for charge in charges)
            lines.append(f",{destination},{1 if tipping else 2},{amounts}\n")
    return pa.array(rides), pa.array(paid + reversed_)
