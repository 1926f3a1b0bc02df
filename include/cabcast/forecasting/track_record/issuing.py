"""Which forecasts enter the record, and with what."""

import datetime as dt
import logging

import numpy as np

from cabcast.core.history import History
from cabcast.core.wording import command
from cabcast.forecasting.backtest.scoring import forecast_naively
from cabcast.forecasting.forecast import Forecast
from cabcast.forecasting.model import choose_start, find_last_known_day
from cabcast.forecasting.rounding import flatten
from cabcast.forecasting.track_record.outcomes import IssuedRows, keep_rows
from cabcast.store import Store, spans

log = logging.getLogger(__name__)

KEPT_DAYS = 92  # of one forecast. Years of every zone, issued daily, would swamp the store.


def keep_forecast(store: Store, history: History, forecast: Forecast, model_id: str | None) -> None:
    """Enter a forecast in the track record, as far as it is of the future.

    `forecast` is what `Model.predict_ahead` made of `history`, which is the store's own history of
    pickups: no scenario, and no other measure. Every zone's days are kept, whichever tables the
    caller shows. Call it outside `Store.read`. It never waits, and a store that cannot be written
    is no error.
    """
    predictor, last_known = forecast.predictor, find_last_known_day(history)
    # With data over a year old, the present is the day after it. So history can be played through.
    present = choose_start(history, store.catalog().city.today())
    first_unseen = max(present, predictor.model.trained_until + dt.timedelta(1))
    kept = np.flatnonzero(predictor.dates >= np.datetime64(first_unseen))[:KEPT_DAYS]
    if not len(kept) or history.days[predictor.origins[0]] < np.datetime64(last_known):
        return
    forecast = forecast.select_days(kept)
    columns = flatten(forecast.round_days(forecast.predictor.zones))
    columns.pop("booked", None)
    columns["normals"] = forecast.find_normals("day", columns["forecast"])
    dates = predictor.dates[kept]
    rows = lay_out_rows(history, last_known, present, int(model_id or 0), dates, columns)
    keep_rows(store, history.service, rows)


def warn_of_hindsight(history: History, first_day: dt.date, today: dt.date) -> None:
    if first_day < choose_start(history, today) and first_day < today:
        log.warning(
            "%s is in the past, so this is not the forecast that was issued then: today's model "
            "and weather may know how those days went. %s scores the issued ones.",
            *(first_day, command("scores")),
        )


def lay_out_rows(
    history: History,
    last_known: dt.date,
    issued_on: dt.date,
    model: int,
    dates: np.ndarray,
    columns: dict[str, np.ndarray],
) -> IssuedRows:
    """`columns` run through the zones of each date. It adds seasonal naive, as of `last_known`."""
    days, zones = (dates - history.days[0]).astype(int), len(history.zones)
    origins = np.full(len(days), (last_known - history.days[0].item()).days)
    leads = days - origins
    naive = forecast_naively(history.daily, origins, days, leads.min())
    return IssuedRows(
        zones=history.zones,
        zone_codes=np.tile(np.arange(zones, dtype=np.int32), len(days)),
        times=dates.astype("datetime64[s]").view(np.int64).repeat(zones),
        issue_times=np.full(naive.size, spans.to_seconds(issued_on)),
        lead=leads.astype(np.int16).repeat(zones),
        model=np.full(naive.size, model, np.int32),
        **{n: cells.astype(np.float32).ravel() for n, cells in {**columns, "naive": naive}.items()},
    )
