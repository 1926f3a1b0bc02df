"""A simulated town for the demo: its zones, weather, events and taxi trips. None of it is real."""

import datetime as dt
from pathlib import Path

import holidays
import numpy as np
import pandas as pd
import shapely

from cabcast.sources.zones.names import ZoneName
from cabcast.sources.zones.shapes import ZoneShapes

TIMEZONE = "America/New_York"
HOLIDAYS = "US-NY"
LOCATION = (41.0, -72.0)

_DAYS = 2 * 365 + 60
_OUTLOOK_DAYS = 7
_MEAN_PICKUPS = 110

# For each kind of zone: its weekdays from Monday, its peak hours, and its change on a holiday.
_KINDS: dict[str, tuple[list[float], list[tuple[int, float, float]], float]] = {
    "offices": ([1.1, 1.2, 1.25, 1.25, 1.15, 0.55, 0.45], [(9, 1.5, 0.5), (18, 2, 1)], 0.45),
    "homes": ([1.0, 1.0, 1.05, 1.05, 1.1, 0.95, 0.85], [(8, 1.3, 1), (14, 4, 0.4)], 0.75),
    "nightlife": ([0.55, 0.6, 0.75, 1.0, 1.45, 1.75, 1.0], [(23, 2.5, 1), (19, 2, 0.4)], 1.1),
    "travel": ([1.15, 0.9, 0.9, 1.05, 1.2, 0.7, 1.15], [(11, 3, 0.7), (19, 3, 1)], 1.2),
}
_ZONES = {
    "offices": ["Exchange", "Civic Square", "Tower Row", "Foundry Park", "Courthouse"],
    "nightlife": ["Old Town", "Lantern Street", "Theatre Quarter", "Canal Side"],
    "travel": ["Central Station", "Ferry Port", "Airport"],
    "homes": [
        "Elm Hill",
        "Northfield",
        "Orchard",
        "Millbrook",
        "Seaview",
        "Stadium",
        "Larch Grove",
        "Westgate",
    ],
}
_ZONE_KINDS = {name: kind for kind, names in _ZONES.items() for name in names}
_ZONE_IDS = {name: number for number, name in enumerate(_ZONE_KINDS, 1)}
_EVENT_ZONE = "Stadium"
_SHORT_ZONES = ("Old Town", "Lantern Street")  # of cabs, on Friday nights
_BOOKED_SHARE = 0.25
_RADIUS_KM = 5
# The kind of zone that draws trips in each span of hours.
_DRAWS = {
    (0, 5): "homes",
    (5, 11): "offices",
    (11, 17): "travel",
    (17, 21): "nightlife",
    (21, 24): "homes",
}
_CANCELLED_SHARE, _UNSERVED_SHARE, _SHORTAGE_SHARE = 0.04, 0.01, 0.35
_NOTICE_HOURS, _WAIT_SECONDS = 20, 300


def write_simulated_town(folder: Path, last_day: dt.date, seed: int = 0) -> None:
    """Write the files that a fleet would bring, with the orders as they stood after `last_day`."""
    random = np.random.default_rng(seed)
    days = pd.date_range(end=last_day + dt.timedelta(_OUTLOOK_DAYS), periods=_DAYS + _OUTLOOK_DAYS)
    weather = _simulate_weather(days, random)
    is_match = (days.day_of_week >= 4) & (random.random(len(days)) < 0.14)
    match_days = days[is_match].union(days[-4:-3])
    events = pd.DataFrame({"date": match_days, "name": "Home match"})
    events["zone"] = _ZONE_IDS[_EVENT_ZONE]

    folder.mkdir(parents=True, exist_ok=True)
    trips = _simulate_trips(weather, match_days, random)
    weather.to_csv(folder / "simulated_weather.csv", index=False)
    events.to_csv(folder / "simulated_events.csv", index=False)
    (folder / "simulated_zones.geojson").write_bytes(_draw_zones(random))
    trips = _finish_trips(trips, random)
    clock = trips["pickup_time"].dt
    is_short = trips["zone"].isin([_ZONE_IDS[name] for name in _SHORT_ZONES])
    is_short &= (clock.day_of_week == 4) & (clock.hour >= 20)
    orders = simulate_orders(trips, days[_DAYS], _BOOKED_SHARE, is_short.to_numpy(), random)
    orders.to_parquet(folder / "simulated_trips.parquet", index=False)


def write_idle_cabs(path: Path) -> None:
    """They wait where trips have left them: at the airport, and among the outer homes."""
    idle = {"Airport": 14, "Westgate": 8, "Seaview": 7, "Larch Grove": 6, "Orchard": 4}
    pd.DataFrame(idle.items(), columns=["zone", "cabs"]).to_csv(path, index=False)


def _simulate_weather(days: pd.DatetimeIndex, random: np.random.Generator) -> pd.DataFrame:
    size = len(days)
    mean_c = 12 - 12 * np.cos(2 * np.pi * (days.day_of_year.to_numpy() - 20) / 365)
    mean_c += np.convolve(random.normal(0, 2.2, size), np.ones(3), "same")
    wet_mm = random.exponential(9, size) * (random.random(size) < 0.3)
    return pd.DataFrame(
        {
            "date": days,
            "tmax_c": (mean_c + 4).round(1),
            "tmin_c": (mean_c - 4).round(1),
            "rain_mm": wet_mm.round(1),
            "snow_mm": (10 * wet_mm * (mean_c < -1)).round(),
            "wind_ms": random.gamma(4, 0.8, size).round(1),
        }
    )


def _simulate_trips(
    weather: pd.DataFrame, match_days: pd.DatetimeIndex, random: np.random.Generator
) -> pd.DataFrame:
    days = pd.DatetimeIndex(weather["date"])
    calendar = holidays.country_holidays("US", subdiv="NY")
    is_holiday = np.array([day in calendar for day in days.date])
    city = np.exp(
        0.06 * np.arange(len(days)) / 365
        + 0.07 * np.cos(4 * np.pi * (days.day_of_year.to_numpy() - 120) / 365)
        + 0.05 * np.log1p(weather["rain_mm"].to_numpy())
        - 0.002 * weather["snow_mm"].to_numpy()
        + random.normal(0, 0.015, len(days))
    )
    logs = []
    for name, kind in _ZONE_KINDS.items():
        weekdays, peaks, on_holiday = _KINDS[kind]
        size = _MEAN_PICKUPS * random.lognormal(0, 0.3) * (0.8 if kind == "homes" else 1.6)
        expected = size * city * np.take(weekdays, days.day_of_week)
        expected *= np.where(is_holiday, on_holiday, 1)
        if name == _EVENT_ZONE:
            expected *= np.where(days.isin(match_days), 2.2, 1)
        dates = days.to_numpy().repeat(random.poisson(expected))
        times = dates + _draw_seconds(peaks, len(dates), random).astype("timedelta64[s]")
        logs.append(pd.DataFrame({"pickup_time": times, "zone": _ZONE_IDS[name]}))
    return pd.concat(logs).sort_values("pickup_time")


def _finish_trips(trips: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Gives each a destination, an end and a fare. Mornings go to work, evenings home."""
    kinds = np.array(list(_ZONE_KINDS.values()))
    centres = _place_centres(len(kinds))
    km = _RADIUS_KM * np.abs(centres[:, None] - centres) + 1
    origins, hours = trips["zone"].to_numpy() - 1, trips["pickup_time"].dt.hour.to_numpy()
    destinations = np.zeros(len(trips), int)
    for (start, end), wanted in _DRAWS.items():
        pull = np.exp(-km / _RADIUS_KM) * np.where(kinds == wanted, 4, 1)
        for origin, weights in enumerate(pull):
            rows = np.flatnonzero((origins == origin) & (hours >= start) & (hours < end))
            destinations[rows] = random.choice(len(kinds), len(rows), p=weights / weights.sum())
    driven = km[origins, destinations]
    seconds = (120 + 130 * driven) * random.lognormal(0, 0.25, len(trips))
    return trips.assign(
        dropoff_time=trips["pickup_time"] + seconds.astype("timedelta64[s]"),
        dropoff_zone=destinations + 1,
        fare=(3 + 1.5 * driven + seconds / 200).round(2),
    )


def _place_centres(count: int) -> np.ndarray:
    """On a spiral in the unit circle, as complex numbers."""
    turns = np.arange(count)
    return np.sqrt((turns + 0.5) / count) * np.exp(2.4j * turns)


def _draw_seconds(
    peaks: list[tuple[int, float, float]], count: int, random: np.random.Generator
) -> np.ndarray:
    """Times of day around peaks of (hour, spread in hours, weight), over a broad background."""
    hours, spreads, weights = np.array([*peaks, (15, 6, 0.6)]).T
    peak = random.choice(len(hours), count, p=weights / weights.sum())
    return (random.normal(hours[peak], spreads[peak]) % 24 * 3600).astype(np.int64)


def _draw_zones(random: np.random.Generator) -> bytes:
    """An island, cut into cells that spiral out from its centre."""
    centres = _place_centres(len(_ZONE_IDS))
    centres += random.normal(0, 0.04, len(centres)) + 1j * random.normal(0, 0.04, len(centres))
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    coast = (1.15 + 0.07 * np.sin(3 * angles) + 0.04 * np.cos(7 * angles)) * np.exp(1j * angles)

    def place(points: np.ndarray) -> np.ndarray:
        return np.column_stack([LOCATION[1] + 0.07 * points.real, LOCATION[0] + 0.04 * points.imag])

    island = shapely.Polygon(place(coast))
    points = shapely.MultiPoint(place(centres))
    cells = shapely.get_parts(shapely.voronoi_polygons(points, extend_to=island, ordered=True))
    names = {str(number): ZoneName(name) for name, number in _ZONE_IDS.items()}
    return ZoneShapes(tuple(names), shapely.intersection(cells, island), names).to_bytes()


def simulate_orders(
    trips: pd.DataFrame,
    now: pd.Timestamp,
    booked_share: float,
    is_short: np.ndarray,
    random: np.random.Generator,
) -> pd.DataFrame:
    """The export at `now`. Each earlier trip is served, and the lost orders come on top of them.

    `trips` has `pickup_time` and may run on past `now`. Cabs are scarce for those that `is_short`.
    """
    chances: dict[str, np.ndarray | float] = {
        "Completed": 1,
        "Cancelled": _CANCELLED_SHARE,
        "No car available": np.where(is_short, _SHORTAGE_SHARE, _UNSERVED_SHARE),
    }
    rows = [np.flatnonzero(random.random(len(trips)) < chance) for chance in chances.values()]
    order = np.argsort(np.concatenate(rows), kind="stable")
    places = np.concatenate(rows)[order]
    states = np.repeat(np.arange(len(rows)), list(map(len, rows)))[order]
    orders = trips.iloc[places].reset_index(drop=True)

    is_booked = random.random(len(orders)) < booked_share
    waits = random.gamma(3, _WAIT_SECONDS / 3, len(orders)) * np.where(is_short[places], 2.5, 1)
    wanted = orders["pickup_time"] - (waits * np.where(is_booked, 0.2, 1)).astype("m8[s]")
    notice = random.lognormal(np.log(3600 * _NOTICE_HOURS), 1, len(orders)).astype("m8[s]")
    booked = (wanted - notice).where(is_booked)
    is_coming = orders["pickup_time"] >= now
    states[is_coming] = len(chances)
    times = [name for name in ("pickup_time", "dropoff_time") if name in orders]
    return orders.assign(
        **{name: orders[name].where(states == 0) for name in times},
        order_id=np.arange(1, len(orders) + 1),
        booked_at=booked,
        requested_time=wanted,
        status=pd.Categorical.from_codes(states, pd.Index([*chances, "Booked"])),
    )[~is_coming | (booked < now)]
