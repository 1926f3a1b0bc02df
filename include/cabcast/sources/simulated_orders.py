"""Simulated trips as a dispatch system would export them: with bookings, waits and lost orders."""

import numpy as np
import pandas as pd

_CANCELLED_SHARE, _UNSERVED_SHARE, _SHORTAGE_SHARE = 0.04, 0.01, 0.35
_NOTICE_HOURS, _WAIT_SECONDS = 20, 300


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
