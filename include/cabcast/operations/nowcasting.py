"""The next hours and the alerts of the services whose demand is fresh."""

import numpy as np
import pandas as pd

from cabcast.analytics.alerts.unusual import LEARNING_DAYS, find_latest_episodes
from cabcast.api.live import nowcast_zones
from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.history import History
from cabcast.forecasting.intraday.registry import is_fresh
from cabcast.operations.notes import Note
from cabcast.operations.results import ALERTS, NOWCAST
from cabcast.store import Store, side_tables
from cabcast.store.catalog import Catalog
from cabcast.store.demand import list_zones
from cabcast.store.history import read_fine_demand
from cabcast.store.models import fingerprint_demand
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_zones

ALERT_DAYS = 2

_NOWCAST_STATE = Note("nowcast.json", str)


def choose_services(store: Store, service: str | None) -> list[str]:
    """The one named, or else each fresh one whose demand or model is newer than its nowcast."""
    if service:
        return [store.choose_service(service)]

    def is_due(snapshot: Snapshot, name: str) -> bool:
        catalog = snapshot.catalog
        if not catalog.services[name].current_model or not is_fresh(catalog, name):
            return False
        return _NOWCAST_STATE.read(snapshot, name) != _describe_state(catalog, name)

    return store.read(
        lambda snapshot: [s for s in snapshot.catalog.list_services() if is_due(snapshot, s)]
    )


def publish_nowcast(store: Store, service: str) -> None:
    state = _describe_state(store.catalog(), service)
    table = nowcast_zones(store, service=service)
    with store.writing() as change:
        NOWCAST.put(change, service, table)
        _NOWCAST_STATE.put(change, service, state)


def publish_alerts(store: Store, service: str) -> None:
    ALERTS.write(store, service, store.read(lambda snapshot: _find_alerts(snapshot, service)))


def _find_alerts(snapshot: Snapshot, service: str) -> pd.DataFrame:
    """Judged on every complete hour, including those of the unfinished day."""
    end = np.datetime64(snapshot.catalog.services[service].covered[-1][1], "s")
    first_day = end.astype("datetime64[D]") - np.timedelta64(LEARNING_DAYS + ALERT_DAYS, "D")
    demand = read_fine_demand(snapshot, service, HOUR_SECONDS, first_day)
    days = np.unique(demand.find_times(np.arange(len(demand.pickups))).astype("datetime64[D]"))
    hourly = demand.read_days(np.datetime64(demand.first_day), len(days))
    so_far = np.where(np.isfinite(hourly).any(axis=1), np.nansum(hourly, axis=1), np.nan)
    zones, holidays = list_zones(snapshot, service), side_tables.read_holidays(snapshot)
    history = History(service, zones, days, so_far, hourly, holidays=holidays)
    episodes = find_latest_episodes(history, ALERT_DAYS)
    newest = pd.Timestamp(demand.find_times(np.array(len(demand.pickups) - 1)).item())
    names = read_service_zones(snapshot, service).names_by_id
    return episodes.assign(
        baseline=episodes["baseline"].round(1),
        lo=np.ceil(10 * episodes["lo"]) / 10,  # inwards, so that a count outside stays outside
        hi=np.floor(10 * episodes["hi"]) / 10,
        end=episodes["end"].clip(upper=newest),
        peak=episodes["peak"].clip(upper=newest),
        name=[names.get(zone, zone) for zone in episodes["zone"]],
    )


def _describe_state(catalog: Catalog, service: str) -> str:
    """What a nowcast depends on. Loads count too, since one may change only the bookings."""
    entry = catalog.services[service]
    loads = f" {entry.loads_made}" * bool(entry.order_days)
    return f"{entry.current_model} {fingerprint_demand(catalog, service)}{loads}"
