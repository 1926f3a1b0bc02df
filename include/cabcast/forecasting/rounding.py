"""Forecasts rounded and labelled as users get them."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from cabcast.core.clock import list_hours
from cabcast.forecasting.bookings import MEAN_DECIMALS, OnHand
from cabcast.forecasting.distribution import Estimate, PredictiveDistribution
from cabcast.forecasting.quantiles import EDGES, interpolate_quantile, name_quantile

log = logging.getLogger(__name__)

MONTHS_IN = {"month": 1, "quarter": 3}

# By column, as times × zones: forecast, the bands' edges, mean, and booked where the log has any.
Figures = dict[str, np.ndarray]


def flatten(figures: Figures, quantiles: Sequence[float] = ()) -> dict[str, np.ndarray]:
    """A table's columns, with one for each quantile after `mean`."""
    columns = {name: values for name, values in figures.items() if name != "booked"}
    for name, probability in {name_quantile(each): each for each in quantiles}.items():
        edges = np.stack([figures[edge] for edge in EDGES], axis=-1)
        columns[name] = interpolate_quantile(figures["forecast"], edges, probability).round(2)
    if "booked" in figures:
        columns["booked"] = figures["booked"].astype(np.int64)
    return {name: values.ravel() for name, values in columns.items()}


def round_days(rest: PredictiveDistribution, on_hand: OnHand | None = None) -> Figures:
    """The median of a count is a whole number."""
    return enclose(rest.median, rest.edges, rest.mean, on_hand, np.rint)


def round_totals(rest: Estimate, on_hand: OnHand | None = None) -> Figures:
    return enclose(rest.centre, rest.edges, rest.centre, on_hand, lambda each: each.round(1))


def round_within_days(by_hour: np.ndarray, decimals: int) -> np.ndarray:
    """By rounding each day's running total, so that its hours still add up."""
    running = by_hour.reshape(-1, 24, by_hour.shape[1]).cumsum(axis=1).round(decimals)
    return np.diff(running, axis=1, prepend=0).round(decimals).reshape(by_hour.shape)


def enclose(
    centre: np.ndarray,
    edges: np.ndarray,
    mean: np.ndarray,
    on_hand: OnHand | None,
    round_centre: Callable[[np.ndarray], np.ndarray],
) -> Figures:
    """Adds the bookings `on_hand`, rounds, and widens the bands so that they hold the forecast."""
    if on_hand:
        edges = on_hand.shift_edges(centre, edges)
        centre, mean = centre + on_hand.mean, mean + on_hand.mean
    forecast, edges = round_centre(centre), np.rint(edges)
    edges[..., ::2] = np.minimum(edges[..., ::2], np.floor(forecast)[..., None])
    edges[..., 1::2] = np.maximum(edges[..., 1::2], np.ceil(forecast)[..., None])
    bands = dict(zip(EDGES, np.moveaxis(edges, -1, 0), strict=True))
    figures = {"forecast": forecast, **bands, "mean": mean.round(MEAN_DECIMALS)}
    return figures | {"booked": on_hand.booked} if on_hand else figures


def list_periods(dates: np.ndarray, every: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's time, and the place of each period's first day."""
    if every in MONTHS_IN:
        _, firsts = np.unique(find_period_ends(dates, every), return_index=True)
        if find_period_ends(dates[0] - np.timedelta64(1, "D"), every) > dates[0]:
            log.info("The first %s's total counts its days from %s on", every, dates[0])
    else:
        firsts = np.arange(0, len(dates), 7 if every == "week" else 1)
    return list_hours(dates) if every == "hour" else dates[firsts], firsts


def find_period_ends(dates: np.ndarray, every: str) -> np.ndarray:
    """The day after each date's calendar month or quarter."""
    periods = dates.astype("M8[M]").astype(int) // MONTHS_IN[every]
    return ((periods + 1) * MONTHS_IN[every]).astype("M8[M]").astype("M8[D]")


def find_skipped_hours(dates: np.ndarray, timezone: str | None) -> np.ndarray:
    """Days × 24."""
    return is_skipped_time(list_hours(dates), timezone).reshape(-1, 24)


def is_skipped_time(times: np.ndarray, timezone: str | None) -> np.ndarray:
    index = pd.DatetimeIndex(times)
    local = index.tz_localize(timezone, ambiguous=np.zeros(len(times), bool), nonexistent="NaT")
    return np.asarray(local.isna())


def label_rows(times: np.ndarray, zones: np.ndarray) -> dict[str, np.ndarray]:
    """The `date` (or `time`) and `zone` columns of times × zones."""
    name = "date" if times.dtype == "datetime64[D]" else "time"
    return {
        name: np.repeat(times.astype("datetime64[s]"), len(zones)),
        "zone": np.tile(zones, len(times)),
    }
