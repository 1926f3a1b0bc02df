"""The figures of docs/planning.md: python -m benchmarks.planning [PART ...]"""

import logging
import statistics
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import shapely

import cabcast
from benchmarks.comparison import run_cabcast, run_command
from benchmarks.real_data import DATA
from cabcast.filesystem import locate
from cabcast.planning.rebalancing import apportion
from cabcast.planning.settings import THREE_SHIFTS, RosterSettings
from cabcast.sources.zones.shapes import read_zone_shapes

KEY = ["date", "shift", "zone"]
BUSY = ["Manhattan", "Queens", "Brooklyn", "Bronx"]  # the other two have a trip every few days
REPLAY_START = pd.Timestamp("2019-09-23")  # the settings were chosen on later days


def load_green(store: Path) -> None:
    zones = [DATA / "zones" / name for name in ("taxi_zone_lookup.csv", "taxi_zones.zip")]
    cabcast.ingest(store, DATA / "green", DATA / "weather" / "central_park.csv", *zones)


def count_green_hours() -> pd.DataFrame:
    """Each hour's pickups and the cabs that they needed, from the files by SQL."""
    return duckdb.execute(
        """with trips as (
            select lpep_pickup_datetime - interval 6 hour as moved, Borough as zone,
                epoch(lpep_dropoff_datetime - lpep_pickup_datetime) / 3600 as hours
            from read_parquet(?, filename = true, union_by_name = true) as logs
            join read_csv(?) on LocationID = PULocationID
            where PULocationID < 264 and coalesce(total_amount, 0) >= 0
              and contains(logs.filename, strftime(lpep_pickup_datetime, 'tripdata_%Y-%m'))
        ), hours as (
            select date_trunc('hour', moved) as moved, zone, count(*) as pickups,
                count(*) * coalesce(avg(hours) filter (hours > 0 and hours <= 3), 0) / ? as needed
            from trips group by all
        )
        select moved::date::timestamp as date, ?[1 + hour(moved) // 8] as shift, zone,
            pickups, needed
        from hours""",
        [
            str(DATA / "green" / "*.parquet"),
            str(DATA / "zones" / "taxi_zone_lookup.csv"),
            RosterSettings.utilisation,
            THREE_SHIFTS.split(","),
        ],
    ).df()


def count_green_shifts() -> pd.DataFrame:
    """Each shift's pickups and its busiest hour's need, and their means over four weeks before."""
    shifts = count_green_hours().groupby(KEY).agg({"pickups": "sum", "needed": "max"})
    grid = shifts.unstack(KEY[1:]).fillna(0)
    four_weeks = sum(grid.shift(7 * weeks) for weeks in range(1, 5)) / 4
    return grid.stack(KEY[1:]).join(four_weeks.stack(KEY[1:]).add_suffix("_mean")).fillna(0)


def score_shifts(store: Path) -> pd.DataFrame:
    load_green(store)
    options = {"by": "borough", "shifts": THREE_SHIFTS}
    rows = cabcast.validate(store, start="2023-01-01", horizons=[7], **options).forecasts
    rows = rows.join(count_green_shifts(), on=KEY).fillna(0)
    assert rows["actual"].eq(rows["pickups"]).all()
    return pd.DataFrame(
        {
            "areas": name,
            "cover80_pct": 100 * part["actual"].between(part["lo80"], part["hi80"]).mean(),
            "cover95_pct": 100 * part["actual"].between(part["lo95"], part["hi95"]).mean(),
            **{
                label: 100 * (part[column] - part["actual"]).abs().sum() / part["actual"].sum()
                for label, column in {"wape_pct": "forecast", "four_weeks": "pickups_mean"}.items()
            },
        }
        for name, part in _split(rows)
    )


def score_roster(store: Path) -> pd.DataFrame:
    """A model for each year, and a roster for each week. The mean is padded with hindsight."""
    load_green(store)
    needs, scores = count_green_shifts()[["needed", "needed_mean"]], []
    for year in (2022, 2023):
        cabcast.train(store, until=f"{year - 1}-12-31")
        weeks = pd.date_range(f"{year}-01-01", periods=52, freq="7D")
        rows = pd.concat(cabcast.roster(store, start=week.date(), by="borough") for week in weeks)
        for name, part in _split(rows.join(needs, on=KEY).fillna(0)):
            is_covered = part["cabs"] >= part["needed"]
            share, quarters = is_covered.mean(), is_covered.groupby(part["date"].dt.quarter).mean()
            paddings = (np.ceil(factor * part["needed_mean"]) for factor in np.arange(1, 5, 0.002))
            enough = (cabs for cabs in paddings if (cabs >= part["needed"]).mean() >= share)
            padded = next(map(np.sum, enough), None)
            shares = 100 * np.array([share, quarters.min(), quarters.max()])
            scores.append((year, name, *shares, part["cabs"].sum(), padded))
    columns = ["covered_pct", "worst_quarter", "best_quarter", "cabs", "padded_four_weeks"]
    return pd.DataFrame(scores, columns=["year", "areas", *columns])


def score_fleet(store: Path) -> pd.DataFrame:
    """Each week's fleet is 80% of its largest shift's need. The rivals share each shift's cabs by
    the last four weeks' pickups: the borough's in all, or those of that weekday and shift."""
    load_green(store)
    cabcast.train(store, until="2022-12-31")
    plans = []
    for week in pd.date_range("2023-01-01", periods=52, freq="7D"):
        plan = partial(cabcast.roster, store, start=week.date(), by="borough")
        fleet = round(0.8 * plan().groupby(KEY[:2])["cabs"].sum().max())
        plans.append(plan(cabs=fleet).assign(week=week))
    rows = pd.concat(plans, ignore_index=True)
    rows["by_shift"] = rows.join(count_green_shifts()["pickups_mean"], on=KEY)["pickups_mean"]
    rows["by_borough"] = rows.groupby(["week", "zone"])["by_shift"].transform("sum")
    for _, shift in rows.groupby(KEY[:2]):
        for rival in ("by_shift", "by_borough"):
            weights = shift[rival].fillna(0).to_numpy()
            rows.loc[shift.index, rival] = apportion(shift["cabs"].sum(), weights)
    hours = count_green_hours().merge(rows.drop(columns=["pickups", "needed"]), on=KEY)
    lost = {
        name: (hours["pickups"] * (1 - hours[name] / hours["needed"]).clip(0)).sum()
        for name in ("cabs", "by_shift", "by_borough")
    }
    totals = {"requests": hours["pickups"].sum(), "expected_uncovered": rows["uncovered"].sum()}
    return pd.DataFrame([totals | lost])


def _split(rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    busy = rows[rows["zone"].isin(BUSY)]
    return [("all", rows), ("the four busy", busy), *rows.groupby("zone")]


def time_trips(trips: pd.DataFrame) -> pd.DataFrame:
    """At 12 km/h, over 1.3 times the distance between the zones' centres."""
    shapes = read_zone_shapes(locate(DATA / "zones" / "taxi_zones.zip"))
    km = np.zeros(264, complex)
    centres = shapely.get_coordinates(shapely.centroid(shapes.polygons))
    km[list(map(int, shapes.zones))] = 111.2 * centres @ (np.cos(np.radians(40.75)), 1j)
    seconds = 1.3 * np.abs(km[trips["zone"]] - km[trips["dropoff_zone"]]) / 12 * 3600
    return trips.assign(dropoff_time=trips["pickup_time"] + seconds.clip(60).astype("m8[s]"))


def simulate_manhattan() -> pd.DataFrame:
    """Real flows by half hour, as trips at random times within it."""
    flows = pd.read_parquet(DATA / "counts" / "manhattan_flows_2019.parquet")
    trips = flows.loc[flows.index.repeat(flows["trips"]), ["time", "origin", "destination"]]
    trips.columns = ["pickup_time", "zone", "dropoff_zone"]
    trips["pickup_time"] += np.random.default_rng(0).integers(1800, size=len(trips)).astype("m8[s]")
    return time_trips(trips.reset_index(drop=True))


def score_replay(store: Path) -> pd.DataFrame:
    trips = simulate_manhattan()
    cabcast.configure(store, timezone="America/New_York", holidays="US-NY")
    cabcast.ingest(store, trips[trips["pickup_time"] < REPLAY_START], service="simulated")
    cabcast.train(store)
    week = trips[(trips["pickup_time"] - REPLAY_START).dt.days.between(0, 6)]
    runs = [(5000, False), (5000, True), (4000, False), (6000, False)]
    tables = {run: cabcast.replay(store, week, cabs=run[0], carry_over=run[1]) for run in runs}
    return pd.concat(tables, names=["cabs", "carry_over"]).droplevel(-1).reset_index()


def time_moves(store: Path) -> pd.DataFrame:
    """Five simulated weeks up to now in TLC's 263 zones, and 1,500 idle cabs."""
    random, now = np.random.default_rng(0), pd.Timestamp.now().floor("s")
    sizes = random.lognormal(0, 1.3, 263)
    starts, ends = 1 + random.choice(263, (2, 2_000_000), p=sizes / sizes.sum())
    times = now - pd.to_timedelta(random.integers(35 * 86_400, size=len(starts)), "s")
    trips = time_trips(pd.DataFrame({"pickup_time": times, "zone": starts, "dropoff_zone": ends}))
    cabcast.ingest(store, trips, DATA / "zones" / "taxi_zones.zip", service="simulated")
    cabcast.train(store)
    cabs = store.parent / "cabs.csv"
    pd.DataFrame({"zone": random.integers(1, 264, 1500)}).to_csv(cabs, index=False)
    run_cabcast("--store", store, "moves", cabs)
    commands = {
        "moves": lambda: run_cabcast("--store", store, "moves", cabs),
        "import pandas, pyarrow": lambda: run_command("-c", "import pandas, pyarrow"),
    }
    seconds = {
        name: statistics.median(run()[0] for _ in range(5)) for name, run in commands.items()
    }
    calls = timeit.repeat(partial(cabcast.moves, store, cabs), number=1, repeat=6)
    seconds["cabcast.moves, once loaded"] = statistics.median(calls[1:])
    return pd.DataFrame(seconds.items(), columns=["command", "seconds"])


PARTS = {
    "shifts": score_shifts,
    "roster": score_roster,
    "fleet": score_fleet,
    "replay": score_replay,
    "speed": time_moves,
}

if __name__ == "__main__":
    logging.disable(logging.WARNING)  # of each past week that is planned
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            print(PARTS[part](Path(scratch, "store")).round(2).to_string(index=False), flush=True)
