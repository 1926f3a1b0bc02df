"""Somebody else's forecasts, to be scored on the same rows as a validation's."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.core.zone_ids import ZoneLookup
from cabcast.forecasting.backtest.scoring import WITH_ACCURACY, score_column
from cabcast.sources.zones.codes import name_zone
from cabcast.tables import ReadOptions, Table, TableSource, read_table, roles
from cabcast.tables.date_and_clock import pair_date_and_clock, read_wall_times
from cabcast.tables.roles import Role
from cabcast.tables.text import find_column, fold, list_columns

log = logging.getLogger(__name__)

_FORECAST = Role("forecasts", "value", "forecasts? yhat predict(?:ion|ed)s?|pred mean")
_NO_FORECAST = ("y", "actual", "cutoff", "name")


@dataclass(frozen=True)
class Rival:
    """`rows` has `time` and `other`, and may have `zone`, `horizon`, `lead` and `shift`."""

    name: str
    rows: pd.DataFrame


def keep_shared(ours: pd.DataFrame, rival: Rival | None) -> tuple[pd.DataFrame, dict[str, float]]:
    """Our rows that the rival has a forecast for, with that as `other`, and its scores on them."""
    if not rival:
        return ours, {}
    theirs, time = rival.rows, ours["time" if "time" in ours else "date"]
    keys = ours.assign(time=time.astype("M8[s]"), zone=ours["zone"].astype(str))
    if "zone" not in theirs and ours["zone"].nunique() > 1:
        raise roles.ZONE.explain_absence([*theirs.columns], rival.name)
    shared = [name for name in theirs.columns if name in keys]
    if len(repeats := theirs.drop_duplicates().loc[lambda rows: rows.duplicated(shared)]):
        raise CabcastError(
            f"{rival.name} has several forecasts for {repeats['time'].iloc[0]} in one zone. "
            "Keep one, or tell them apart in a column called horizon."
        )
    found = keys[shared].merge(theirs.drop_duplicates(shared), "left", shared)["other"]
    joined = ours.assign(other=found.to_numpy()).dropna(subset="other")
    if joined.empty:
        label = "".join(f" at {n} {ours[n].iloc[0]}" for n in ("horizon", "lead") if n in shared)
        raise CabcastError(
            f"{rival.name} has no forecast{label} for the days and zones that are scored, "
            f"from {time.min():%Y-%m-%d} to {time.max():%Y-%m-%d}. Check its dates and zones, "
            f"and {option('from')} and {option('horizon')}."
        )
    if missing := len(ours) - len(joined):
        log.warning(
            "%s lacks %s of the %s rows, which are left out for both.",
            *(rival.name, f"{missing:,}", f"{len(ours):,}"),
        )
    return joined, score_column(joined, "other", WITH_ACCURACY) | {"other_missing": missing}


def read_rival(
    source: TableSource, options: ReadOptions | None, timezone: str | None, lookup: ZoneLookup
) -> Rival:
    table = read_table(source, options)
    time = pair_date_and_clock(table, table.require_role(roles.TRIP_TIME, table.options.time))
    rows = {"time": read_wall_times(table, time, timezone)}
    if zone := table.find(roles.ZONE, table.options.zone):
        codes, texts = table.encode(zone)
        rows["zone"] = np.array([lookup.find(name_zone(text)) for text in texts], object)[codes]
    for name in ("horizon", "lead", "shift"):
        if column := find_column(table.columns, name):
            table.taken[name] = column
            rows[name] = table.text(column) if name == "shift" else table.numbers(column)
    rows["other"] = table.numbers(_find_forecasts(table, time))
    return Rival(table.name, pd.DataFrame(rows).dropna())


def _find_forecasts(table: Table, time: tuple[str, ...]) -> str:
    """Other libraries call the column after their model."""
    if named := table.find(_FORECAST, table.options.value):
        return named
    others = [n for n in table.left_out if n not in time and fold(n) not in _NO_FORECAST]
    numeric = [name for name in others if table.is_named(name) and table.is_numeric(name)]
    if len(numeric) != 1:
        raise CabcastError(
            f"{table.name} has no one evident column of forecasts. Call it forecast. It has: "
            f"{list_columns(table.columns)}."
        )
    return numeric[0]
