"""Where and when a fleet has lost work lately: orders that found no cab, or were cancelled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS, find_weekday
from cabcast.core.history import History
from cabcast.core.orders import State
from cabcast.store import spans
from cabcast.store.bookings import read_orders
from cabcast.store.catalog import STATES, WAITS
from cabcast.store.records import LiveRecords
from cabcast.store.snapshot import Snapshot

LOOK_BACK_DAYS = 56
WEEK_HOURS = 7 * 24
_SHORTAGE_RATIO = 2  # times the share that the whole city loses
_SHORTAGE_DEVIATIONS = 4  # so high because the worst of many runs of hours is tested


@dataclass(frozen=True)
class LostWork:
    """`cells` has a row for each `zone` (an index) and `hour` of the week, from Monday 00:00.

    Its sums are `served`, `unserved`, `cancelled`, `unserved_fares`, `cancelled_fares`, `waits`
    and `wait_minutes`. The fares are those quoted, or else the zone's usual ones.
    """

    days: int
    cells: pd.DataFrame

    @property
    def lost(self) -> str:
        """The column to look for shortages in. Some logs know only cancellations."""
        return "unserved" if self.cells["unserved"].any() else "cancelled"

    def find_shortages(self) -> pd.DataFrame:
        """Each zone's worst run of `hours` from an `hour`, if it stands out. The worst first."""
        cells, rows = self.cells, []
        orders = cells["served"] + cells[self.lost]
        usual = orders * cells[self.lost].sum() / max(orders.sum(), 1)
        scored = cells.assign(usual=usual, excess=cells[self.lost] - _SHORTAGE_RATIO * usual)
        for zone, own in scored.groupby("zone"):
            start, hours = _find_best_run(np.bincount(own["hour"], own["excess"], WEEK_HOURS))
            run = own[(own["hour"] - start) % WEEK_HOURS < hours].sum()
            if run[self.lost] > run["usual"] + _SHORTAGE_DEVIATIONS * np.sqrt(run["usual"] + 1):
                rows.append({**run, "zone": zone, "hour": start, "hours": hours})
        found = pd.DataFrame(rows, columns=[*scored.columns, "hours"])
        return found.sort_values("excess", ascending=False, ignore_index=True)


def read_lost_work(snapshot: Snapshot, history: History) -> LostWork | None:
    """Of the last known weeks. None if their log has neither statuses nor waits."""
    order_days = snapshot.catalog.services[history.service].order_days
    known = spans.span_days(history.known_days[-LOOK_BACK_DAYS:].view(np.int64))
    logged = spans.unite(order_days.get(STATES, []) + order_days.get(WAITS, []))
    if not (days := spans.intersect(logged, known)):
        return None
    orders = read_orders(snapshot, history.service, days)
    parts = [_sum_orders(rows.recode(history.zones)) for rows in orders]
    cells = pd.concat(parts).groupby(level=["zone", "hour"]).sum().reset_index()
    by_zone = cells.groupby("zone")[["served_fares", "served_priced"]].transform("sum")
    of_city = cells["served_fares"].sum() / max(cells["served_priced"].sum(), 1)
    usual_fare = (by_zone["served_fares"] + of_city) / (by_zone["served_priced"] + 1)
    for state in ("unserved", "cancelled"):
        cells[f"{state}_fares"] += (cells[state] - cells[f"{state}_priced"]) * usual_fare
    return LostWork(len(spans.list_days(days)), cells)


def _sum_orders(rows: LiveRecords) -> pd.DataFrame:
    waits = np.where(rows.state == State.SERVED, rows.waits, -1)
    sums = {"waits": waits >= 0, "wait_minutes": waits.clip(0) / 60}
    for state in (State.SERVED, State.UNSERVED, State.CANCELLED):
        is_own, name = rows.state == state, state.name.lower()
        is_priced = is_own & (rows.revenue > 0)
        fares = np.where(is_priced, rows.revenue, 0)
        sums |= {name: is_own, f"{name}_priced": is_priced, f"{name}_fares": fares}
    hours = 24 * find_weekday(rows.times // DAY_SECONDS) + rows.times // HOUR_SECONDS % 24
    table = pd.DataFrame(sums | {"zone": rows.zone_codes, "hour": hours})
    return table.groupby(["zone", "hour"]).sum()


def _find_best_run(values: np.ndarray) -> tuple[int, int]:
    """The start and length of the shortest run with the largest sum. It may pass the week's end."""
    sums, hours = np.r_[0, np.tile(values, 2).cumsum()], np.arange(WEEK_HOURS)
    runs = sums[hours[:, None] + 1 + hours] - sums[hours]
    longer, start = divmod(int(runs.round(6).argmax()), WEEK_HOURS)
    return start, longer + 1
