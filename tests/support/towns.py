"""Simulated roads, and trip logs with destinations."""

import json

import numpy as np
import pandas as pd
import shapely

from cabcast.planning.roads import Roads
from tests.support.logs import simulate_log

MINUTES = {"north": 0, "south": 8, "port": 16}  # along one road


def line_up(*minutes):
    """Zones along one road, whose trips end where they began."""
    apart = np.array([[abs(a - b) if a != b else 4 for b in minutes] for a in minutes], float)
    return Roads(tuple(map(str, range(len(minutes)))), apart, np.eye(len(minutes)))


def draw_roads(zones, random):
    places = random.uniform(0, 25, (zones, 2))
    minutes = 2 + np.linalg.norm(places[:, None] - places, axis=2)
    return Roads(tuple(map(str, range(zones))), minutes, random.dirichlet(np.ones(zones), zones))


def simulate_trips(start, end, per_day=600, seed=0):
    """From north and south. Half end at the port, where nobody asks for a cab. Each pays 20."""
    log = simulate_log(start, end, per_day, ("north", "south"), seed=seed)
    ends = np.random.default_rng(seed).choice([*MINUTES, "port"], len(log))
    apart = (log["zone"].map(MINUTES) - pd.Series(ends, log.index).map(MINUTES)).abs().clip(4)
    dropoffs = log["pickup_time"] + pd.to_timedelta(apart, "min")
    return log.assign(dropoff_zone=ends, dropoff_time=dropoffs, total=20)


def draw_shapes(path):
    names = {"north": "North", "south": "<b>South", "port": "=Port"}
    features = [
        {
            "type": "Feature",
            "properties": {"zone": zone, "name": name},
            "geometry": shapely.box(place, 0, place + 1, 1).__geo_interface__,
        }
        for place, (zone, name) in enumerate(names.items())
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path
