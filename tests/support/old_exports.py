"""The simulated exports from which release 0.2.0 made `tests/store/simulated_store_v2`.

They use no random generator, whose draws could change with numpy's version.
"""

import numpy as np
import pandas as pd

ZONES = np.array(["north", "south", "port"])


def simulate_depot(trips, salt):
    """From 2024-03-01 to 2024-04-09."""
    draws = [(np.arange(trips) + salt) ** 2 * prime % 1_000_003 for prime in (7919, 104_729, 613)]
    seconds = (np.arange(trips) + draws[0] / 1_000_003) * 40 * 86_400 // trips
    pickups = pd.Timestamp("2024-03-01") + pd.to_timedelta(seconds, "s")
    return pd.DataFrame(
        {
            "pickup_time": pickups,
            "dropoff_time": pickups + pd.to_timedelta(200 + draws[1] % 1800, "s"),
            "zone": ZONES[draws[1] % 3],
            "dropoff_zone": ZONES[draws[2] % 3],
            "fare": 5 + draws[2] % 20,
        }
    )


EAST = simulate_depot(1200, 11).assign(trip_id=[f"Trip-{n + 7000}" for n in range(1200)], cab="K1")
WEST = simulate_depot(800, 5003)
FIRST_EAST = EAST[:1110]  # to 2024-04-06
# It moves a trip into April, and rezones another.
PATCH = EAST.loc[[925, 100]].copy()
PATCH.loc[925, ["pickup_time", "dropoff_time"]] += pd.Timedelta(hours=9)
PATCH.loc[100, "zone"] = "quay"
TRUE_EAST = pd.concat([EAST.drop(PATCH.index), PATCH]).sort_index()
# Release 0.2.0 took this filtered extract for a correction, and withdrew the other trips.
EXTRACT = WEST[(WEST.index % 4 > 0) | (WEST.index < 8) | (WEST.index > 790)]
COUNTS = pd.DataFrame(
    {
        "date": pd.date_range("2024-03-25", periods=10).repeat(2),
        "zone": ["mill", "quay"] * 10,
        "pickups": [*range(10, 29), None],
    }
)
GREEN = WEST[:300].assign(zone=7, dropoff_zone=9)
