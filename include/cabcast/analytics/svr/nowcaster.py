"""The next steps of one live series."""

import math
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from cabcast.analytics.series.series import Moment, is_next, read_observation, time_next_steps
from cabcast.analytics.series.state import FilePath, reading_state, save_state
from cabcast.analytics.svr.profile import look_up
from cabcast.analytics.svr.regression import LAGS, Regression, SvrParameters

# The names in a saved file, in the order of the fields that they fill.
_SETTING = [f"regression.setting.{name}" for name in ("kernel", "c", "gamma")]
_REGRESSION = [
    f"regression.{name}"
    for name in ("step", "profile", "scale", "lowest", "vectors", "weights", "intercept")
]
_RUN = ["last_seconds", "run"]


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

        Lags that a short run lacks count as usual.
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
        save_state(self, {name: name for name in (*_SETTING, *_REGRESSION, *_RUN)}, path)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        with reading_state(path, "Nowcaster") as saved:
            setting = SvrParameters(*(saved[name] for name in _SETTING))
            nowcaster = cls(Regression(setting, *(saved[name] for name in _REGRESSION)))
            nowcaster.last_seconds, nowcaster.run = (saved[name] for name in _RUN)
        return nowcaster
