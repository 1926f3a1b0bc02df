"""`roster`."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cabcast.core.dates import DateLike, parse_date
from cabcast.core.orders import REQUESTS
from cabcast.forecasting.track_record.issuing import keep_forecast, warn_of_hindsight
from cabcast.planning.outlook import Request, as_list
from cabcast.planning.roster import plan_roster, read_past_hours
from cabcast.planning.settings import THREE_SHIFTS, RosterSettings
from cabcast.planning.shifts import require_hours
from cabcast.planning.stored import open_outlook
from cabcast.store import StoreLike, open_store
from cabcast.store.measures import choose_demand
from cabcast.tables import ReadOptions, TableSource
from cabcast.tables.export import write_table

log = logging.getLogger(__name__)

Output = str | os.PathLike[str] | None


def roster(
    store: StoreLike = None,
    *,
    service: str | None = None,
    start: DateLike | None = None,
    days: int = 7,
    by: "TableSource | None" = None,
    shifts: str | Sequence[str] = THREE_SHIFTS,
    service_level: float = RosterSettings.service_level,
    utilisation: float = RosterSettings.utilisation,
    trip_minutes: float | None = None,
    cabs: int | None = None,
    scenario: "TableSource | Sequence[TableSource]" = (),
    options: ReadOptions | None = None,
    output: Output = None,
) -> pd.DataFrame:
    """Cabs that cover each shift's busiest hour with the probability `service_level`.

    `by` is "borough" or a table of zone and area; without it all zones are one area. An `output`
    that ends in .xlsx gets a sheet to print.

    With `cabs`, at most so many are on the road at once, placed where they cover most. The table
    then also has `needed`, and `uncovered`: the requests that are expected to find no cab.
    """
    settings = RosterSettings(service_level, utilisation, trip_minutes, cabs)
    store = open_store(store)
    service, layers = store.choose_service(service), as_list(scenario)
    measure = store.read(lambda snapshot: choose_demand(snapshot, service))
    request = Request(days, total=by is None, by=by, shifts=shifts, options=options)
    outlook, model_id = open_outlook(store, service, parse_date(start), request, measure, layers)
    require_hours(history := outlook.data.history)
    forecaster, first_day = outlook.by_area, outlook.start
    hours = None if trip_minutes else store.read(lambda s: read_past_hours(s, forecaster, measure))
    plan = plan_roster(forecaster, days, hours, settings)
    for sentence in plan.describe_shortage():
        log.info("%s", sentence)
    warn_of_hindsight(history, first_day, store.catalog().city.today())
    if measure == REQUESTS:
        log.info("The roster is for all requests, so its pickups include those that went unserved")
    elif not layers:
        keep_forecast(store, history, outlook.by_zone, model_id)
    if output and Path(output).suffix.lower() == ".xlsx":
        from cabcast.planning.sheet import write_roster

        label = f"{service}, simulated" if store.catalog().is_simulated else service
        write_roster(plan, f"from {first_day:%-d %B %Y}: {label}", Path(output))
    elif output:
        write_table([plan.table], Path(output))
    if output:
        log.info("Wrote %s", output)
    return plan.table
