"""Times, which cabcast holds as seconds since 1970 on the city's wall clock."""

import numpy as np

SLOT_SECONDS = 300  # the finest step that is stored
HOUR_SECONDS = 3600
DAY_SECONDS = 86_400
FOREVER = 1 << 62
YEAR_DAYS = 365.25
STEP_SECONDS = {
    "day": DAY_SECONDS,
    "hour": HOUR_SECONDS,
    **{f"{minutes}min": 60 * minutes for minutes in (30, 15, 10, 5)},
}
INTRADAY_SECONDS = (900, 1800, HOUR_SECONDS)  # the steps of an intraday forecast


def find_weekday(days: np.ndarray) -> np.ndarray:
    """Monday is 0. `days` are dates, or days since 1970, which began on a Thursday."""
    return (days.astype(np.int64) + 3) % 7


def infer_step(times: np.ndarray) -> int:
    """The usual seconds from one distinct time to the next; 0 if there is only one."""
    seconds: np.ndarray = times[~np.isnat(times)].astype("datetime64[s]").view(np.int64)
    gaps = np.diff(np.unique(seconds))
    return int(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else 0


def find_resolution(seconds: np.ndarray) -> int:
    """The longest part of a day that all these times or lengths are a multiple of."""
    return int(np.gcd.reduce(seconds, initial=DAY_SECONDS))


def list_hours(dates: np.ndarray) -> np.ndarray:
    return (dates[:, None] + np.arange(24).astype("timedelta64[h]")).ravel()


def may_be_repeated_hours(times: np.ndarray) -> bool:
    """Whether the end of daylight saving could explain them: they lie in one night hour a year."""
    hours = np.unique(times.astype("datetime64[h]")).view(np.int64)
    return bool(((hours + 1) % 24 <= 4).all() and (np.diff(hours) > 300 * 24).all())


def span_month(month: str) -> tuple[int, int]:
    """The first second of a month such as "2021-01", and that of the next."""
    months = np.datetime64(month, "M") + np.array([0, 1], "timedelta64[M]")
    start, end = months.astype("datetime64[s]").view(np.int64)
    return int(start), int(end)
