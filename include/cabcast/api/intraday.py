"""`nowcast` of all zones."""

from typing import Any

import pandas as pd

from cabcast.api.wording import Frames
from cabcast.core.wording import speaking
from cabcast.forecasting.forecast import name_zones
from cabcast.forecasting.intraday.registry import choose_step, load_intraday
from cabcast.forecasting.intraday.staleness import log_age
from cabcast.forecasting.settings import TrainingSettings
from cabcast.store import StoreLike, open_store
from cabcast.tables import ReadOptions


def nowcast_zones(
    store: StoreLike = None,
    *,
    service: str | None = None,
    every: str | None = None,
    steps: int | None = None,
) -> pd.DataFrame:
    """Every zone's pickups with 80% and 95% bands, from the newest complete step on.

    By default for four hours, in the shortest step that the demand is stored by.
    """
    store = open_store(store)
    service, catalog = store.choose_service(service), store.catalog()
    predictor = load_intraday(store, service, choose_step(catalog, service, every))
    table = predictor.tabulate(steps, catalog.city.timezone)
    log_age(service, predictor.demand, catalog.city)
    return name_zones(table, store.zone_names(service))


def nowcast_frame(
    frame: Any, every: str | None, steps: int | None, options: ReadOptions | None
) -> pd.DataFrame:
    from cabcast.ingestion.frames.reading import describe_frame
    from cabcast.planning.fitted import Fitted

    with speaking(Frames):
        fitted = Fitted.fit(frame, describe_frame(options), TrainingSettings())
        return fitted.nowcast(every, steps)
