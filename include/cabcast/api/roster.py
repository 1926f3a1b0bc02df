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
from cabcast.planning.roster import plan_roster, read_cab_hours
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
    scenario: "TableSource | Sequence[TableSource]" = (),
    options: ReadOptions | None = None,
    output: Output = None,
) -> pd.DataFrame:
    """Cabs that cover each shift's busiest hour with the probability `service_level`.

    `by` is "borough" or a table of zone and area; without it all zones are one area. An `output`
    that ends in .xlsx gets a sheet to print.
    """
    settings, store = RosterSettings(service_level, utilisation, trip_minutes), open_store(store)
    service, layers = store.choose_service(service), as_list(scenario)
    measure = store.read(lambda snapshot: choose_demand(snapshot, service))
    request = Request(days, total=by is None, by=by, shifts=shifts, options=options)
    outlook, model_id = open_outlook(store, service, parse_date(start), request, measure, layers)
    require_hours(history := outlook.data.history)
    forecaster, first_day = outlook.by_area, outlook.start
    window = forecaster.look_back
    cab_hours = None if trip_minutes else store.read(lambda s: read_cab_hours(s, service, window))
    table = plan_roster(forecaster, days, cab_hours, settings)
    warn_of_hindsight(history, first_day, store.catalog().city.today())
    if measure == REQUESTS:
        log.info("The roster is for all requests, so its pickups include those that went unserved")
    elif not layers:
        keep_forecast(store, history, outlook.by_zone, model_id)
    if output and Path(output).suffix.lower() == ".xlsx":
        from cabcast.planning.sheet import write_roster

        label = f"{service}, simulated" if store.catalog().is_simulated else service
        write_roster(
            table, f"Cabs needed from {first_day:%-d %B %Y}: {label}", settings, Path(output)
        )
    elif output:
        write_table([table], Path(output))
    if output:
        log.info("Wrote %s", output)
    return table
