"""The next hours and the alerts of the services whose demand is fresh."""

import numpy as np
import pandas as pd

from cabcast.analytics.alerts.unusual import LEARNING_DAYS, find_latest_episodes
from cabcast.api.intraday import nowcast_zones
from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.history import History
from cabcast.forecasting.intraday.registry import is_fresh
from cabcast.operations.daily import save_table
from cabcast.operations.notes import read_note, write_note
from cabcast.operations.pruning import ALERTS, NOWCASTS, prune
from cabcast.store import Store, paths, side_tables
from cabcast.store.catalog import Catalog
from cabcast.store.coverage.recent import read_fine_demand
from cabcast.store.demand import list_zones
from cabcast.store.models import fingerprint_demand
from cabcast.store.snapshot import Snapshot
from cabcast.store.zone_books import read_service_zones

ALERT_DAYS = 2


def choose_services(store: Store, service: str | None) -> list[str]:
    """The one named, or else each fresh one whose demand or model is newer than its nowcast."""
    if service:
        return [store.choose_service(service)]

    def is_due(snapshot: Snapshot, name: str) -> bool:
        catalog = snapshot.catalog
        if not catalog.services[name].current_model or not is_fresh(catalog, name):
            return False
        return read_note(snapshot, _locate_state(name), str) != _describe_state(catalog, name)

    return store.read(
        lambda snapshot: [s for s in snapshot.catalog.list_services() if is_due(snapshot, s)]
    )


def publish_nowcast(store: Store, service: str) -> None:
    state = _describe_state(store.catalog(), service)
    save_table(store, NOWCASTS, service, nowcast_zones(store, service=service))
    write_note(store, _locate_state(service), state)
    prune(store, service)


def publish_alerts(store: Store, service: str) -> None:
    save_table(store, ALERTS, service, store.read(lambda snapshot: _find_alerts(snapshot, service)))
    prune(store, service)


def _find_alerts(snapshot: Snapshot, service: str) -> pd.DataFrame:
    """From complete hours, those of the unfinished day too."""
    end = np.datetime64(snapshot.catalog.services[service].covered[-1][1], "s")
    first_day = end.astype("datetime64[D]") - LEARNING_DAYS - ALERT_DAYS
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
    """A load may bring only bookings."""
    entry = catalog.services[service]
    loads = f" {entry.loads_made}" * bool(entry.order_days)
    return f"{entry.current_model} {fingerprint_demand(catalog, service)}{loads}"


def _locate_state(service: str) -> str:
    return paths.of_service("decisions", service, "nowcast.json")
