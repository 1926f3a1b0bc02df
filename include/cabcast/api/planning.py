"""`roster`."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cabcast.api.forecasting import as_list
from cabcast.core.dates import DateLike, parse_date
from cabcast.forecasting.registry import read_current_model
from cabcast.forecasting.start import choose_start
from cabcast.ingestion.scenario import apply_scenario
from cabcast.planning.areas import choose_areas
from cabcast.planning.roster import plan_roster, read_cab_hours
from cabcast.planning.settings import THREE_SHIFTS, RosterSettings
from cabcast.planning.shifts import parse_shifts, require_hours
from cabcast.planning.sums import AreaForecaster
from cabcast.store import StoreLike, open_store
from cabcast.store.history import read_history
from cabcast.store.zone_books import read_service_zones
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
    settings, spans = RosterSettings(service_level, utilisation, trip_minutes), parse_shifts(shifts)
    store = open_store(store)
    service, city = store.choose_service(service), store.catalog().city
    book = store.read(lambda snapshot: read_service_zones(snapshot, service))
    model, history = store.read(
        lambda snapshot: (
            read_current_model(snapshot, service),
            read_history(snapshot, service, hourly=True),
        )
    )
    require_hours(history)
    cab_hours = None if trip_minutes else store.read(lambda s: read_cab_hours(s, service))
    names = {zone: named.name for zone, named in book.names.items()}
    history = apply_scenario(history, as_list(scenario), options, names, city.timezone)
    areas = choose_areas(by, history.zones, book.names, options, total=by is None)
    first_day = parse_date(start) or choose_start(history, city.today())
    forecaster = AreaForecaster(model, history, areas, spans, first_day, city.timezone)
    table = plan_roster(forecaster, days, cab_hours, settings)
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
