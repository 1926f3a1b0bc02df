"""Fine steps for the live methods, which must not take a step that is still filling for a drop."""

from dataclasses import dataclass

import numpy as np

from cabcast.core.clock import DAY_SECONDS, SLOT_SECONDS
from cabcast.core.columns import concatenate
from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand
from cabcast.core.orders import State
from cabcast.core.trips import LONGEST_TRIP_SECONDS, PICKUPS
from cabcast.store import demand, paths, spans
from cabcast.store.catalog import Feed, Span
from cabcast.store.history import read_usable_steps
from cabcast.store.records import LiveRecords, read_live
from cabcast.store.snapshot import Snapshot
from cabcast.tables.arrow import open_bytes

_ARRIVED_SHARE = 0.95
_RECENT_DAYS = 2
_FEW_TRIPS = 3
_GAPS_SAMPLED = 20
_LULL_GAPS = 5  # a wait of so many usual gaps between pickups may be chance


@dataclass(frozen=True)
class RecentSteps(demand.Grid):
    """The steps that end after `complete_until` are NaN."""

    complete_until: np.datetime64  # the end of the service's last complete step


def read_recent(
    snapshot: Snapshot,
    service: str,
    step_seconds: int,
    window: Span | None = None,
    measure: str = PICKUPS,
) -> RecentSteps:
    """`window` is widened to whole days."""
    demand.require_step(snapshot, service, step_seconds)
    entry = snapshot.catalog.services[service]
    if window and not spans.clip(entry.covered, window):
        raise CabcastError(f"{service} has no demand on {spans.describe_days(window)}.")
    window = window and spans.round_to_days([window])[0]
    grid = read_usable_steps(snapshot, service, step_seconds, window, measure)
    end = find_complete_until(snapshot, service) // step_seconds * step_seconds
    grid.pickups[grid.times.view(np.int64) >= end] = np.nan
    return RecentSteps(grid.times, grid.zones, grid.pickups, np.datetime64(end, "s"))


def read_fine_demand(
    snapshot: Snapshot,
    service: str,
    step_seconds: int,
    first_day: np.datetime64,
    measure: str = PICKUPS,
) -> FineDemand:
    """From that day, or the first that is stored, to the end of the newest complete step."""
    start = int(first_day.astype("datetime64[s]").astype(int))
    window = (start, snapshot.catalog.services[service].covered[-1][1])
    steps = read_recent(snapshot, service, step_seconds, window, measure)
    demand = FineDemand(steps.times[0].item().date(), step_seconds, steps.pickups)
    return demand.until(demand.find_step(steps.complete_until))


def find_complete_until(snapshot: Snapshot, service: str) -> int:
    """The time before which nearly all trips have arrived, in every feed that is up to date."""
    entry = snapshot.catalog.services[service]
    latest = max(end for _, end in entry.list_seen())
    if any(load.end == latest for load in entry.loads):
        return latest
    # One that is further behind leaves only its own zones unknown.
    feeds = [f for f in entry.feeds if f.seen and f.seen[-1][1] > latest - LONGEST_TRIP_SECONDS]
    settled = [feed.seen[-1][1] for feed in feeds if feed.kind != "trips"]
    if of_trips := [feed for feed in feeds if feed.kind == "trips"]:
        records = _read_latest(snapshot, service, latest)
        if records is None:
            return latest
        settled += [_find_settled(f, records.select(records.feed == f.number)) for f in of_trips]
    return min(settled, default=latest)


def _read_latest(snapshot: Snapshot, service: str, latest: int) -> LiveRecords | None:
    start = latest - _RECENT_DAYS * DAY_SECONDS
    files = (paths.monthly(paths.RECORDS, service, m) for m in spans.list_months([(start, latest)]))
    months = (read_live(open_bytes(snapshot.read(path))) for path in files if snapshot.holds(path))
    feeds = snapshot.catalog.services[service].feeds
    parts = [
        rows.select((rows.times >= start) & (rows.judge(feeds)[0] == State.SERVED))
        for month in months
        for rows in month
    ]
    return concatenate(parts) if parts else None


def _find_settled(feed: Feed, trips: LiveRecords) -> int:
    end = feed.seen[-1][1]
    if len(trips) < 2:
        return end
    # How long before the end of an export lay the pickups that only a later one brought.
    exports = np.unique(trips.arrived_by)
    previous = np.r_[0, exports][np.searchsorted(exports, trips.arrived_by)]
    wait = np.quantile(np.maximum(previous - trips.times, 0), _ARRIVED_SHARE)
    durations = trips.durations
    timed = durations >= 0
    if timed.any():
        last_dropoff = int((trips.times + durations)[timed].max())
        # An export of finished trips has no drop-off long after its last pickup.
        is_cut_by_pickup = np.sum((trips.times + durations)[timed] > end) >= _FEW_TRIPS and (
            last_dropoff - end > np.median(durations[timed])
        )
        if not is_cut_by_pickup:
            wait = max(wait, np.quantile(durations[timed], _ARRIVED_SHARE) - (last_dropoff - end))
    if wait > 0:
        return end - int(min(wait, LONGEST_TRIP_SECONDS))
    # The last pickup falls a little short of the moment when the export was cut.
    gaps = np.diff(np.unique(trips.times)[-_GAPS_SAMPLED:])
    return end + min(SLOT_SECONDS, int(_LULL_GAPS * gaps.sum() / max(1, len(gaps))))
