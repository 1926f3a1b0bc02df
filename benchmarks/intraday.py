"""The tables of docs/intraday.md: python -m benchmarks.intraday [TABLE...]"""

import datetime as dt
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import cabcast
from benchmarks.real_data import DATA
from cabcast.core.fine_demand import FineDemand
from cabcast.core.history import History
from cabcast.engine import LocalEngine
from cabcast.forecasting.intraday.inputs import InputTables
from cabcast.forecasting.intraday.model import IntradayModel
from cabcast.forecasting.intraday.profile import build_step_timeline
from cabcast.forecasting.intraday.training_set import choose_settings, prepare_intraday_set
from cabcast.forecasting.model import Model
from cabcast.forecasting.network.training_set import choose_held_out
from cabcast.forecasting.settings import TrainingSettings
from cabcast.store.history import read_fine_demand

MANHATTAN = DATA / "counts" / "manhattan_halfhourly_2019.parquet"
LEADS = (1, 4)
BUSY_PICKUPS = 20  # in a step
QUIET_PICKUPS = 10  # a day


def load(folder: Path, source: Path | pd.DataFrame) -> cabcast.Store:
    store = cabcast.Store(folder)
    cabcast.configure(store, timezone="America/New_York", holidays="US-NY")
    cabcast.ingest(store, source, DATA / "weather" / "central_park.csv")
    return store


def score_manhattan(scratch: Path) -> pd.DataFrame:
    manhattan = load(scratch / "manhattan", MANHATTAN)
    validation = cabcast.validate(manhattan, start="2019-10-01", every="30min", leads=(*LEADS, 8))
    busy = validation.forecasts[validation.forecasts["forecast"] >= BUSY_PICKUPS]
    inside = busy["actual"].between(busy["lo80"], busy["hi80"]).groupby(busy["lead"]).mean()
    return _select_scores(validation.scores.assign(busy_cover80_pct=100 * inside.to_numpy()))


def score_green(scratch: Path) -> pd.DataFrame:
    green, year = load(scratch / "green", DATA / "green"), {"start": "2023-01-01", "every": "hour"}
    validation = cabcast.validate(green, leads=(1, 2, 3, 4), **year)
    rows, day_ahead = validation.forecasts, cabcast.validate(green, horizons=[1], **year).forecasts
    sizes = 24 * day_ahead.groupby("zone")["actual"].mean()
    quiet = sizes.index[sizes < QUIET_PICKUPS]

    def measure(rows: pd.DataFrame) -> pd.Series:
        return (rows["forecast"] - rows["actual"]).abs()

    scores = validation.scores.assign(
        hourly_forecast_mae=measure(day_ahead).mean(),
        quiet_mae=measure(rows)[rows["zone"].isin(quiet)].groupby(rows["lead"]).mean().to_numpy(),
        quiet_hourly_forecast_mae=measure(day_ahead)[day_ahead["zone"].isin(quiet)].mean(),
    )
    return _select_scores(scores)


def _select_scores(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.set_index("lead").filter(regex="mae|cover").T


class Trial:
    """Manhattan's half hours, with a day-ahead model of the days before `start`."""

    def __init__(self, scratch: Path, start: dt.date, end: dt.date) -> None:
        store = load(scratch / "manhattan", MANHATTAN)
        self.history: History = store.history()
        name, first = self.history.service, self.history.days[0]
        self.demand: FineDemand = store.read(lambda s: read_fine_demand(s, name, 1800, first))
        self.steps = np.arange(*(self.demand.find_step(d) for d in (start, end + dt.timedelta(1))))
        self.past = self.history.until(start - dt.timedelta(1)), self.demand.until(self.steps[0])
        self.engine = LocalEngine()
        with self.engine.scratch() as folder:
            self.model = Model.fit(self.past[0], TrainingSettings(), self.engine, folder)
        self.settings = choose_settings(self.model.settings, *self.past)

    def run(self, settings: TrainingSettings) -> tuple[IntradayModel, dict[str, float]]:
        with self.engine.scratch() as folder, Clock() as scores:
            intraday = IntradayModel.fit(self.model, *self.past, self.engine, folder, settings)
        origins = np.arange(self.steps[0] - LEADS[-1] + 1, self.steps[-1] + 1)
        forecast = intraday.predict(self.model, self.history, self.demand, origins)
        for lead in LEADS:
            rounded = forecast.round(self.steps - lead + 1 - origins[0], lead - 1)
            scores[f"mae_{lead}"] = self.score(rounded["forecast"])
        return intraday, scores

    def score(self, forecast: np.ndarray) -> float:
        return float(np.nanmean(np.abs(forecast - self.demand.pickups[self.steps])))


class Clock(dict[str, float]):
    def __enter__(self) -> "Clock":
        self._started = time.perf_counter(), time.process_time()
        return self

    def __exit__(self, *_: object) -> None:
        wall, cpu = self._started
        self.update(seconds=time.perf_counter() - wall, cpu_seconds=time.process_time() - cpu)


def compare_rules(scratch: Path) -> pd.DataFrame:
    """Inside the training span: to August, scored on September."""
    trial = Trial(scratch, dt.date(2019, 9, 1), dt.date(2019, 9, 30))
    default, rows = trial.settings, {}
    for name, settings in {
        "1 worker": replace(default, workers=1),
        "1 worker, 4 times the rounds": replace(default, workers=1, rounds=4 * default.rounds + 3),
        **{rule: replace(default, combine=rule) for rule in ("best", "average", "ensemble")},
    }.items():
        intraday, rows[name] = trial.run(settings)
        curve = (f"{done.held_out.mae:.3f} at {done.seconds:.1f} s" for done in intraday.rounds)
        print(f"{name}, held out: {', '.join(curve)}", flush=True)
    return pd.DataFrame(rows).T


def compare_with_lightgbm(scratch: Path) -> pd.DataFrame:
    """It needs a model for each lead, and is timed on two of the eight, without its inputs."""
    import lightgbm

    trial = Trial(scratch, dt.date(2019, 10, 1), dt.date(2019, 12, 31))
    rows = {"cabcast, 8 leads": trial.run(trial.settings)[1]}
    learnt = prepare_intraday_set(trial.model, *trial.past)
    dates = trial.demand.find_times(trial.steps - LEADS[-1]).astype("datetime64[D]")
    arguments = trial.model, trial.history, trial.demand, np.r_[dates, dates[-1] + 1], dates[0]
    later = build_step_timeline(*arguments, learnt.timeline.of_hours)
    later_tables, shift = (
        InputTables(later, learnt.similar),
        later.demand.find_step(trial.demand.first_day),
    )

    def read(tables: InputTables, origins: np.ndarray, lead: int) -> tuple[np.ndarray, ...]:
        zones = np.tile(np.arange(len(learnt.similar)), (len(origins), 1))
        batch = tables.gather(origins, zones)
        shared = np.repeat(batch.shared[:, None], zones.shape[1], axis=1)
        inputs = np.concatenate([zones[..., None], batch.own, shared], axis=2, dtype=np.float32)
        return inputs.reshape(zones.size, -1), batch.baseline[..., lead - 1].ravel()

    def prepare(days: np.ndarray, lead: int) -> lightgbm.Dataset:
        origins = (48 * days[:, None] + np.arange(48)).ravel()
        inputs, baseline = read(learnt.tables, origins, lead)
        actual = learnt.timeline.demand.pickups[origins + lead - 1].ravel()
        known = np.isfinite(actual)
        start = np.log(baseline[known])
        return lightgbm.Dataset(
            inputs[known], actual[known], init_score=start, categorical_feature=[0]
        )

    peer = rows["LightGBM, 2 leads"] = {"seconds": 0.0, "cpu_seconds": 0.0}
    held_out = choose_held_out(learnt.days)
    settings = {"objective": "poisson", "metric": "l1", "num_leaves": 63, "verbose": -1}
    settings |= {
        "learning_rate": 0.1,
        "feature_fraction": 0.5,
        "min_data_in_leaf": 200,
        "num_threads": 1,
    }
    for lead in LEADS:
        train, check = prepare(np.setdiff1d(learnt.days, held_out), lead), prepare(held_out, lead)
        with Clock() as taken:
            stop = [lightgbm.early_stopping(20, verbose=False)]
            trees = lightgbm.train(settings, train, 500, [check], callbacks=stop)
        inputs, baseline = read(later_tables, trial.steps - lead + 1 + shift, lead)
        means = (baseline * trees.predict(inputs)).reshape(len(trial.steps), -1)
        peer.update({name: peer[name] + seconds for name, seconds in taken.items()})
        peer[f"mae_{lead}"] = trial.score(np.floor(means + 1 / 3))  # a Poisson count's median
        print(f"Lead {lead}, {trees.best_iteration} trees: {rows}", flush=True)
    return pd.DataFrame(rows).T


TABLES = {
    "manhattan": score_manhattan,
    "green": score_green,
    "peer": compare_with_lightgbm,
    "rules": compare_rules,
}

if __name__ == "__main__":
    for topic in sys.argv[1:] or TABLES:
        with tempfile.TemporaryDirectory() as folder:
            print(TABLES[topic](Path(folder)).round(4).to_string(), flush=True)
