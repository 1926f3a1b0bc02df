"""A count table's history, as a store would give it if it held nothing else."""

from dataclasses import replace

import numpy as np

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS, INTRADAY_SECONDS, SLOT_SECONDS, span_month
from cabcast.core.conditions import Holidays
from cabcast.core.counts import BLANK, Counts
from cabcast.core.errors import CabcastError
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import Event, History
from cabcast.ingestion.staged_load import StagedLoad
from cabcast.store import demand, history, spans
from cabcast.store.catalog import Feed, Service
from cabcast.store.coverage import add_closed_holidays, find_outages, update_coverage


def lay_out_history(
    staged: StagedLoad, holidays: Holidays, events: tuple[Event, ...]
) -> tuple[History, FineDemand | None]:
    """With its finest steps, if those are of an hour or less."""
    cells, known_until = staged.settle_cells(())
    cells = cells.select(cells.times < known_until)
    counts = cells.select(cells.pickups != BLANK).drop_unused_zones()
    if not counts:
        raise CabcastError(f"{staged.plan.name} has no count that is not in the future.")
    blanks, step = [cells.select(cells.pickups == BLANK)], staged.load.step_seconds
    seen = spans.until(staged.load.spans, known_until)
    days = spans.round_to_days(seen)
    entry = Service(
        feeds=[Feed(1, "frame", "counts", seen=seen)],
        exported=[(days[0][0], days[-1][1])],
        steps={step: days},
    )
    totals = counts.sum_zones(SLOT_SECONDS)

    def select_month(month: str) -> Counts:
        return totals.select(spans.contain([span_month(month)], totals.times))

    update_coverage(entry, days, counts, select_month)
    covered = add_closed_holidays(entry, holidays)

    def lay_out(seconds: int) -> demand.Grid:
        times = np.arange(covered[0][0], covered[-1][1], seconds)
        history.check_size(staged.plan.service, len(times), len(counts.zones), seconds)
        grid = demand.fill_grid(counts, blanks, times, seconds, covered, entry.unseen)
        history.blank_unusable(grid, seconds, events, staged.plan.timezone)
        return grid if seconds == DAY_SECONDS else replace(grid, pickups=grid.pickups.astype("f4"))

    steps = [seconds for seconds in INTRADAY_SECONDS if seconds % step == 0]
    by_hour = lay_out(HOUR_SECONDS) if steps else None
    by_day = lay_out(DAY_SECONDS)
    unseen = [*entry.unseen, *find_outages(by_day, entry.unseen, holidays, events)]
    whole = history.join_history(staged.plan.service, by_day, by_hour, unseen)
    whole = replace(whole, holidays=holidays, events=events)
    if not by_hour:
        return whole, None
    finest = lay_out(steps[0])
    fine = FineDemand(whole.days[0].item(), steps[0], finest.pickups)
    return whole, fine.until(fine.find_step(np.datetime64(seen[-1][1], "s")))
