"""The newest stored nowcast and alerts, as the page shows them."""

from dataclasses import dataclass

import pandas as pd

from cabcast.core.clock import infer_step
from cabcast.forecasting.intraday.staleness import describe_staleness
from cabcast.operations.airflow.page.files import read_newest_table
from cabcast.operations.health import ask_for_timezone
from cabcast.operations.pruning import ALERTS, NOWCASTS
from cabcast.reporting.episodes import FEWEST_PICKUPS
from cabcast.store.snapshot import Snapshot

_SHOWN_ZONES = 10
_SHOWN_ALERTS = 5


@dataclass(frozen=True)
class NextHours:
    busiest: pd.DataFrame  # names down, times across
    total: pd.Series  # the means of all zones
    staleness: str | None
    alerts: list[dict]  # those that are still open, the largest first


def describe_next_hours(snapshot: Snapshot, service: str) -> NextHours | None:
    rows = read_newest_table(snapshot, NOWCASTS, service, ["time"])
    if rows is None:
        return None
    busiest = rows.groupby(["zone", "name"])["mean"].sum().nlargest(_SHOWN_ZONES).index
    table = rows.pivot_table("forecast", ["zone", "name"], "time").loc[busiest].droplevel("zone")
    times = rows["time"].to_numpy()
    staleness = None
    if not ask_for_timezone(snapshot.catalog):  # The server's clock may be hours off the city's.
        staleness = describe_staleness(times.min(), infer_step(times), snapshot.catalog.city)
    return NextHours(
        table, rows.groupby("time")["mean"].sum(), staleness, _list_open_alerts(snapshot, service)
    )


def _list_open_alerts(snapshot: Snapshot, service: str) -> list[dict]:
    rows = read_newest_table(snapshot, ALERTS, service, ["start", "peak"])
    if rows is None or rows.empty:
        return []
    rows["gap"] = (rows["value"] - rows["baseline"]).abs()
    rows = rows[rows["is_open"] & (rows["is_silent"] | (rows["gap"] >= FEWEST_PICKUPS))]
    return rows.nlargest(_SHOWN_ALERTS, "gap").to_dict("records")
