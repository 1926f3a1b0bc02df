"""The record's scores, which are a validation's."""

import datetime as dt
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from cabcast.core.history import History
from cabcast.core.zone_ids import label_zones
from cabcast.forecasting.backtest.scoring import follow_medians, score_horizon
from cabcast.forecasting.features.calendar import find_latest_weekday
from cabcast.forecasting.features.timeline import read_cells
from cabcast.forecasting.metrics import find_busy_zones
from cabcast.forecasting.quantiles import EDGES
from cabcast.forecasting.track_record.outcomes import (
    find_recent_window,
    match_outcomes,
    read_rows,
)
from cabcast.store import spans
from cabcast.store.catalog import Span
from cabcast.store.history import read_history
from cabcast.store.snapshot import Snapshot

RECENT_DAYS = 28


@dataclass(frozen=True)
class TrackRecord:
    """Issued forecasts whose pickups are now known.

    `rows` has issued (the day), lead, model, date, zone, actual, forecast, lo80, hi80, lo95, hi95,
    mean, naive, normals, median and is_busy. Lead 1 is the day after the last that was known.
    """

    rows: pd.DataFrame
    history: History

    @property
    def first_day(self) -> dt.date:
        return self.rows["date"].min().date()

    @property
    def last_day(self) -> dt.date:
        return self.rows["date"].max().date()

    def score(self) -> dict[str, float]:
        """All leads together: the columns of `Validation.scores`, `days` (those scored), and
        `all_cover80_pct`, which counts the quiet zones too."""
        return _score(self.rows)

    def score_by(self, *keys: str) -> pd.DataFrame:
        """Those scores for each `lead`, `zone`, `model` or `date`, or several of these."""
        return pd.DataFrame(
            dict(zip(keys, values, strict=True)) | _score(rows)
            for values, rows in self.rows.groupby(list(keys))
        )

    def keep_newest(self, days: int = RECENT_DAYS) -> Self:
        """Only so many of the days scored."""
        first = np.unique(self.rows["date"])[-days:][0]
        return replace(self, rows=self.rows[self.rows["date"] >= first])

    def add_up(self, areas: dict[str, np.ndarray]) -> Self:
        """Each area as one zone. `areas` has their places in the history's zones.

        An area's forecast is the sum of its zones' means. Bands do not add up, so it has none.
        """
        zones, labels = label_zones(self.history.zones), label_zones(list(areas))
        of_zones = {
            zone: label
            for label, places in zip(labels, areas.values(), strict=True)
            for zone in zones[places]
        }
        rows = self.rows.assign(
            zone=self.rows["zone"].map(of_zones),
            forecast=self.rows["mean"],
            normals=self.rows["mean"] + self.rows["normals"] - self.rows["forecast"],
        )
        amounts = ["actual", "forecast", "mean", "naive", "normals", "median"]
        sums = rows.groupby(["issued", "lead", "model", "date", "zone"])[amounts].sum(min_count=1)
        rows = sums.reset_index().assign(is_busy=True, **dict.fromkeys(EDGES, np.nan))
        return replace(self, rows=rows)


def read_track_record(snapshot: Snapshot, service: str, window: Span) -> TrackRecord | None:
    """The forecasts of the days in `window`; None if none can be scored yet."""
    if not (held := spans.clip(snapshot.catalog.services[service].covered, window)):
        return None
    window = (held[0][0], held[-1][1])
    if not (parts := read_rows(snapshot, service, window)):
        return None
    history = read_history(snapshot, service, hourly=False)
    issued, actual = match_outcomes(parts, history, window)
    if not len(issued):
        return None
    dates = issued.times.view("datetime64[s]")
    days = (dates.astype("M8[D]") - history.days[0]).astype(int)
    latest = find_latest_weekday(days, days - issued.lead)
    medians = read_cells(follow_medians(history.daily), latest, issued.zone_codes[:, None])
    amounts = ("forecast", *EDGES, "mean", "naive", "normals")
    rows = {
        "issued": issued.issue_times.view("datetime64[s]"),
        "lead": issued.lead.astype(int),
        "model": issued.model,
        "date": dates,
        "zone": label_zones(history.zones)[issued.zone_codes],
        "actual": actual,
        **{name: issued.arrays[name].astype(float) for name in amounts},
        "median": np.nan_to_num(medians[:, 0]).astype(float),
        "is_busy": find_busy_zones(history.daily[history.days < dates.min()])[issued.zone_codes],
    }
    return TrackRecord(pd.DataFrame(rows), history)


def read_recent_record(snapshot: Snapshot, service: str) -> TrackRecord | None:
    """The newest 28 days scored, within the demand's last three months. None if there are none."""
    record = read_track_record(snapshot, service, find_recent_window(snapshot, service))
    return record and record.keep_newest()


def _score(rows: pd.DataFrame) -> dict[str, float]:
    scores = score_horizon(rows, rows["zone"][rows["is_busy"]].nunique())
    is_held = rows["actual"].between(rows["lo80"], rows["hi80"])
    scores |= {"days": rows["date"].nunique(), "all_cover80_pct": 100 * is_held.mean()}
    if rows["lo80"].isna().all():
        scores |= dict.fromkeys(["cover80_pct", "cover95_pct", "all_cover80_pct"], np.nan)
    return scores
