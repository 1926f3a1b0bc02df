"""The next steps of one series, live or from a file, scored beside GM(1,1) and persistence."""

import logging
import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from cabcast.analytics.series.series import (
    FilePath,
    Moment,
    Series,
    check_steps,
    count_run,
    is_next,
    read_observation,
    reading_state,
    round_off,
    save_state,
    time_next_steps,
)
from cabcast.analytics.svr.grey import forecast_grey
from cabcast.analytics.svr.regression import (
    LAGS,
    Regression,
    SvrParameters,
    choose_setting,
    extend_by_index,
    find_forecastable,
    fit_regressions,
    list_lags,
    look_up,
)
from cabcast.core.clock import DAY_SECONDS, infer_step
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option

log = logging.getLogger(__name__)

TRAINING_ROWS = 10_000
FEWEST_EXAMPLES = 24
FEWEST_ROWS = 4
STRAY_SECONDS = 366 * DAY_SECONDS


class NowcastRow(NamedTuple):
    time: np.datetime64
    actual: float
    forecast: float


class Nowcaster:
    """A fitted regression and the latest rows, which is all that it keeps of the history."""

    def __init__(self, regression: Regression) -> None:
        self.regression = regression
        self.last_seconds = 0
        self.run = np.empty(0)  # The latest departures from the profile, since the last break.

    def observe(self, time: Moment, value: float | None) -> NowcastRow:
        """Takes in a row. Its forecast, from the rows before, is NaN for a run's first twelve."""
        moment, number = read_observation(time, value)
        if np.isnat(moment) or math.isnan(number):
            return NowcastRow(moment, number, np.nan)
        seconds = np.array([moment]).view(np.int64)
        if not is_next(seconds[0] - self.last_seconds, self.regression.step):
            self.run = np.empty(0)
        is_ready = len(self.run) == LAGS
        forecast = self.regression.predict(seconds, self.run[None]).item() if is_ready else np.nan
        self.run = np.append(self.run, number - look_up(self.regression.profile, seconds))[-LAGS:]
        self.last_seconds = int(seconds[0])
        return NowcastRow(moment, number, forecast)

    def forecast(self, steps: int | None = None) -> pd.DataFrame:
        """The next steps (by default half an hour's), each built on the forecasts before it.

        If the run is shorter than the lags, the missing departures are zero.
        """
        times = time_next_steps(self.last_seconds, self.regression.step, steps)
        lags = np.pad(self.run, (LAGS - len(self.run), 0))
        forecasts = []
        for seconds in times.view(np.int64)[:, None]:
            forecast = self.regression.predict(seconds, lags[None])
            lags = np.append(lags[1:], forecast - look_up(self.regression.profile, seconds))
            forecasts.append(forecast.item())
        return pd.DataFrame({"time": times, "actual": np.nan, "forecast": forecasts})

    def save(self, path: FilePath) -> None:
        save_state(self, path)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        with reading_state(path, "Nowcaster") as saved:
            setting = SvrParameters(**saved["regression"].pop("setting"))
            nowcaster = cls(Regression(setting, **saved["regression"]))
            nowcaster.last_seconds, nowcaster.run = saved["last_seconds"], saved["run"]
        return nowcaster


@dataclass(frozen=True)
class Nowcast:
    """`table` has `time`, `actual` and `forecast`. `scores` has a row for each method.

    They are one step ahead, on the test rows or else on the folds. A series too short for lags has
    no `nowcaster`, and its `scores` hold only each method's `next` value. `title` names the series
    that `table` is about.
    """

    title: str
    table: pd.DataFrame
    scores: pd.DataFrame
    description: str
    series: Series
    nowcaster: Nowcaster | None


def make_nowcast(series: Series, test: Series | None, steps: int | None) -> Nowcast:
    check_steps(steps, option("steps"))
    series = _drop_late_strays(series.tidy())[-TRAINING_ROWS:]
    step = infer_step(series.times)
    if len(find_forecastable(series, step)) < FEWEST_EXAMPLES:
        if test is not None:
            raise _explain_shortage(series, f"{LAGS + FEWEST_EXAMPLES} in a row")
        return _extend_short_series(series, step, steps)
    if test is not None:
        test = _check_test(series, test.tidy(), step)

    setting, rows, forecasts = choose_setting(series, step)
    [regression] = fit_regressions(series, step, [setting], TRAINING_ROWS)
    scored = series if test is None else test
    nowcaster = Nowcaster(regression)
    for time, value in zip(scored.times[-LAGS:], scored.values[-LAGS:], strict=True):
        nowcaster.observe(time, value)

    if test is None:
        table = nowcaster.forecast(steps)
    else:
        rows = find_forecastable(test, step)
        forecasts = regression.predict_rows(test, rows)
        table = pd.DataFrame({"time": test.times[rows], "actual": test.values[rows]})
        table["forecast"] = forecasts
    scores = score_methods(scored, rows, forecasts)
    where = "of its own past" if test is None else f"after learning from {series.title}"
    error = np.format_float_positional(scores["mae"][0], 3, fractional=False, trim="-")
    description = f"One step ahead, it was off by {error} on average, in {len(rows):,} rows {where}"
    return Nowcast(scored.title, table, scores, description, series, nowcaster)


def score_methods(series: Series, rows: np.ndarray, forecasts: np.ndarray) -> pd.DataFrame:
    actual, lags = series.values[rows], series.values[list_lags(rows)]
    methods = {"SVR": forecasts, "GM(1,1)": forecast_grey(lags), "persistence": lags[:, -1]}
    # A constant has no correlation, and GM(1,1) can grow past all bounds.
    with np.errstate(all="ignore"):
        scores = [
            (name, abs(own - actual).mean(), ((own - actual) ** 2).mean(), _correlate(own, actual))
            for name, own in methods.items()
        ]
    return pd.DataFrame(scores, columns=["method", "mae", "mse", "correlation"])


def _correlate(first: np.ndarray, second: np.ndarray) -> float:
    return ((first - first.mean()) * (second - second.mean())).mean() / (first.std() * second.std())


def _drop_late_strays(series: Series) -> Series:
    """A mistyped year would otherwise be the time that the nowcast goes on from."""
    last = series[-FEWEST_ROWS:]
    leaps = np.flatnonzero(np.diff(last.seconds) > max(STRAY_SECONDS, 2 * infer_step(series.times)))
    if not len(leaps):
        return series
    strays = last[leaps[0] + 1 :]
    log.warning(
        "%s: left out the rows from %s on, long after the rest.", series.name, strays.times[0]
    )
    return series[: -len(strays)]


def _check_test(series: Series, test: Series, step: int) -> Series:
    if (own := infer_step(test.times)) and not 2 / 3 < own / step < 3 / 2:
        raise CabcastError(
            f"{test.name} has a row every {own:,} seconds, and {series.name} one every {step:,}. "
            "Give both in the same steps."
        )
    if not len(find_forecastable(test, step)):
        raise _explain_shortage(test, f"{LAGS + 1} in a row")
    if np.isin(test.times, series.times).any():
        log.warning("%s has times that were also trained on, which may flatter it.", test.name)
    return test


def _extend_short_series(series: Series, step: int, steps: int | None) -> Nowcast:
    run = series.values[-1 - count_run(series, step)[-1] :] if len(series) else series.values
    if len(run) < FEWEST_ROWS:
        raise _explain_shortage(series, f"its last {FEWEST_ROWS} in a row")
    times = time_next_steps(int(series.seconds[-1]), step, steps)
    forecasts = round_off(extend_by_index(run, len(times))).clip(0 if run.min() >= 0 else -np.inf)
    table = pd.DataFrame({"time": times, "actual": np.nan, "forecast": forecasts})
    nexts = {"SVR": forecasts[0], "GM(1,1)": forecast_grey(run[None])[0], "persistence": run[-1]}
    scores = pd.DataFrame(list(nexts.items()), columns=["method", "next"])
    description = f"With too few rows to learn a pattern, it extends the last {len(run)}"
    return Nowcast(series.title, table, scores, description, series, None)


def _explain_shortage(series: Series, needed: str) -> CabcastError:
    return CabcastError(
        f"{series.name} has too few values at even steps: a nowcast needs {needed}, with no gap "
        "and no repeated time. Give a longer series, or add its rows up into even steps."
    )
