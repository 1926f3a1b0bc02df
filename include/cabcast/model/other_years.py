"""What happened around the same day in other years."""

import numpy as np

from cabcast.model.calendar import FAR, count_whole_weeks
from cabcast.model.timeline import Rows, Timeline, find_latest_weekday, read_cells

YEARS_BACK = {1: 1.0, 2: 0.7, 3: 0.5}
YEARS_ON = {-1: 1.0}
_HALF_WINDOW = 21  # `usual` three weeks after a day is centred on it


def compare_other_years(
    timeline: Timeline, rows: Rows, weekday_share: np.ndarray, hindsight: bool
) -> dict[str, np.ndarray]:
    """Each input as a weighted mean over the years that have it."""
    sums: dict[str, np.ndarray] = {}
    weights: dict[str, np.ndarray] = {}
    for years, weight in (YEARS_BACK | (YEARS_ON if hindsight else {})).items():
        if years > 1 and count_whole_weeks(years - 1) > timeline.known_days:
            continue
        for name, values in _compare_year(timeline, rows, weekday_share, years).items():
            known = ~np.isnan(values)
            sums[name] = sums.get(name, 0) + np.where(known, weight * values, 0)
            weights[name] = weights.get(name, 0) + np.float32(weight) * known
    means = {name: sums[name] / np.maximum(weights[name], 1e-6) for name in sums}
    return means | {"other_years_known": np.sign(weights["other_years_drift"])}


def _compare_year(
    timeline: Timeline, rows: Rows, weekday_share: np.ndarray, years: int
) -> dict[str, np.ndarray]:
    levels, calendar = timeline.levels, timeline.calendar
    limits = rows.origins if years > 0 else np.full(len(rows), timeline.known_days - 1)

    def read(table: np.ndarray, days: np.ndarray) -> np.ndarray:
        return read_cells(table, np.where(days > limits, -1, days), rows.zones)

    def centre(days: np.ndarray) -> np.ndarray:
        return np.minimum(days + _HALF_WINDOW, limits)

    def stand_out(days: np.ndarray) -> np.ndarray:
        return read(levels.actual, days) - read(
            levels.usual, find_latest_weekday(days, centre(days))
        )

    # A lead of over a year is treated as the same season within the year.
    years_to_day = years + (rows.leads - 1) // 364
    same_weekday = rows.days - count_whole_weeks(years_to_day)
    same_date = calendar.match_days(rows.days, years_to_day)
    origins = rows.origins - count_whole_weeks(years)
    offsets = calendar.offset.take(same_weekday, mode="clip")
    near_holiday = (calendar.offset[rows.days] != FAR)[:, None]
    comparable = (
        (offsets == calendar.offset[rows.days])
        | ((np.abs(offsets) > 1) & (np.abs(calendar.offset[rows.days]) > 1))
    )[:, None]
    level_then = read(levels.level, np.where(origins >= 14, origins, -1))
    level = np.where(
        (same_weekday <= limits)[:, None] & (same_weekday >= 0)[:, None],
        read(levels.level, centre(same_weekday)),
        np.nan,
    )
    date_level = read(levels.level, centre(same_date))
    usual = read(levels.usual, find_latest_weekday(same_weekday, centre(same_weekday)))
    usual_then = read(levels.usual, find_latest_weekday(same_weekday, origins))
    week_end = np.minimum(same_date + 3, limits)
    fresh = (rows.leads[:, None] ** -0.5).astype(np.float32)
    dated = stand_out(same_date)
    return {
        "other_years_drift": level - level_then,
        "other_years_weekday_drift": usual - level - (usual_then - level_then),
        "other_years_weekday": np.where(comparable, stand_out(same_weekday), np.nan),
        "other_years_date": np.where(near_holiday, np.nan, dated),
        "other_years_holiday": np.where(near_holiday, dated, np.nan),
        "other_years_holiday_level": np.where(
            near_holiday, read(levels.actual, same_date) - date_level - weekday_share, np.nan
        ),
        "other_years_week": read(levels.week_surprise, week_end)
        + read(levels.level, week_end - 7)
        - date_level
        + 0 * dated,
        "other_years_last_week": read(levels.week_surprise, origins) + 0 * level_then,
        "other_years_last_day": fresh
        * stand_out(calendar.match_days(rows.origins, np.full(len(rows), years))),
    }
