"""A newer frame, laid over the data that a model was fitted on."""

from dataclasses import replace

import numpy as np

from cabcast.core.clock import list_hours
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import Covariate, History, normalise_name
from cabcast.ingestion.frames.reading import FrameData
from cabcast.sources.weather.merge import impose_weather


def join_data(old: FrameData, new: FrameData) -> FrameData:
    """The new frame's series, with the old days before them, so it may hold only the latest."""
    before, after = old.data.history, new.data.history
    places = {zone: place for place, zone in enumerate(before.zones)}
    columns = np.array([places.get(zone, -1) for zone in after.zones])
    history = _join_days(before, after, columns, old.data.unit / new.data.unit)
    stored = {normalise_name(each.name): each for each in before.covariates}
    given = {normalise_name(each.name): each for each in after.covariates}
    covariates = [_join_values(stored.get(n), given.get(n), after.zones) for n in stored | given]
    weather = impose_weather(before.weather, after.weather)
    history = replace(history, weather=weather, covariates=tuple(covariates))
    fine = new.data.fine
    if fine and old.data.fine and old.data.fine.step_seconds == fine.step_seconds:
        fine = _join_steps(old.data.fine, fine, columns)
    return replace(new, data=replace(new.data, history=history, fine=fine))


def _join_days(old: History, new: History, columns: np.ndarray, scale: float) -> History:
    earlier = max((new.days[0] - old.days[0]).astype(int), 0)
    hourly = None
    if new.hourly is not None:
        unknown = np.empty((0, 24, len(old.zones)))
        hourly = _stack(
            unknown if old.hourly is None else old.hourly * scale, new.hourly, earlier, columns
        )
    days = new.days[0] + np.arange(-earlier, len(new.days)) * np.timedelta64(1, "D")
    return replace(
        new, days=days, daily=_stack(old.daily * scale, new.daily, earlier, columns), hourly=hourly
    )


def _join_steps(old: FineDemand, new: FineDemand, columns: np.ndarray) -> FineDemand:
    pickups = _stack(old.pickups, new.pickups, max(old.find_step(new.first_day), 0), columns)
    return FineDemand(min(old.first_day, new.first_day), new.step_seconds, pickups)


def _stack(old: np.ndarray, new: np.ndarray, earlier: int, columns: np.ndarray) -> np.ndarray:
    """The new rows start `earlier` rows after the old, which fill the NaNs of their first."""
    joined = np.full((earlier + len(new), *new.shape[1:]), np.nan, new.dtype)
    kept = old[: earlier + 1][..., columns]  # The new frame may start during a day.
    joined[: len(kept)] = np.where(columns >= 0, kept, np.nan)
    np.copyto(joined[earlier:], new, where=np.isfinite(new))
    return joined


def _join_values(old: Covariate | None, new: Covariate | None, zones: tuple[str, ...]) -> Covariate:
    layers = [each for each in (old, new) if each]
    dates = np.unique(np.concatenate([each.dates.astype("M8[D]") for each in layers]))
    dates = list_hours(dates) if any(each.is_hourly for each in layers) else dates
    below, above = layers[0].align(dates, zones), layers[-1].align(dates, zones)
    values = np.where(np.isnan(above), below, above)
    if any(each.zones for each in layers):
        return Covariate(layers[0].name, dates, zones, values)
    return Covariate(layers[0].name, dates, None, values[:, 0])
