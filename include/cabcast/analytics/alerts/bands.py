"""Alert bands for several series at once (lanes), one row of time after another."""

from typing import NamedTuple

import numpy as np

from cabcast.analytics.alerts.season import Season
from cabcast.analytics.alerts.spread import WARM_UP_ROWS, Drift, HourlyShare, Spread, Tails
from cabcast.analytics.alerts.two_way import TwoWayNetwork
from cabcast.analytics.series.series import from_roots, round_off, to_roots
from cabcast.core.clock import DAY_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.progress import track

CALM_ROWS = 12  # so many successive calm rows end an episode
BREAK_STEPS = 6  # a gap of more usual steps than this is a break in the series
CALM_SPREADS = 2.5  # a row this near to the usual value is calm
MIN_DRIFT_SPREADS = 0.5  # the narrowest that a drift can make one side of the band
MAX_BACKWARD_ERROR = 7.0  # in spreads. It would shrink the band to nothing, but half always stays.
RECORD_ROWS = 500  # from then on, a value that beats the record by this share of the range alerts
RECORD_MARGIN = 0.05
MIN_EXCESS_COUNT = 3  # a count must exceed the baseline by more than this to alert
HOLIDAY_WIDENING = 2.5
LEVEL_RATE = 0.01
MIN_MISMATCH_SPREAD = 0.1

METHODS = {
    "combined": {"season", "forward", "backward"},
    "seasonal": {"season"},
    "network": {"forward", "backward"},
    "forward": {"forward"},
}


class Pace:
    """Learns the usual time between rows, to tell a break from an uneven step."""

    def __init__(self, lanes: int) -> None:
        self.last = np.full(lanes, np.nan)
        self.step = np.full(lanes, np.nan)

    def follow(self, seconds: int, known: np.ndarray) -> np.ndarray:
        """The lanes in which this row comes after a break."""
        gap, longest = seconds - self.last, BREAK_STEPS * self.step
        step = np.where(np.isnan(longest), gap, 0.9 * self.step + 0.1 * np.minimum(gap, longest))
        self.step = np.where(known & (gap > 0), step, self.step)
        self.last = np.where(known, seconds, self.last)
        return gap > longest


class Episodes:
    """An episode opens at a breach and lasts until twelve rows, or a whole day, have been calm."""

    def __init__(self, lanes: int) -> None:
        self.is_open = np.zeros(lanes, bool)
        self.calm_rows = np.zeros(lanes)
        self.last_stir = np.zeros(lanes)  # the time of the last row that was not calm

    def find_settled(self, seconds: int, resumes: np.ndarray | bool) -> np.ndarray:
        """The lanes that have been calm for long enough to end an episode."""
        lapsed = (seconds - self.last_stir > DAY_SECONDS) & (resumes | (self.calm_rows > 0))
        return lapsed | (self.calm_rows >= CALM_ROWS)

    def follow(
        self,
        seconds: int,
        breach: np.ndarray,
        calm: np.ndarray,
        known: np.ndarray,
        settled: np.ndarray,
    ) -> np.ndarray:
        """The lanes in which an episode opens now."""
        still_open = self.is_open & ~settled
        not_calm = known & ~calm
        self.calm_rows = np.where(not_calm, 0, self.calm_rows + calm)
        self.last_stir = np.where(not_calm, seconds, self.last_stir)
        # Closed as soon as no later row could belong to it.
        self.is_open = (still_open | breach) & ~self.find_settled(seconds + 1, resumes=False)
        return breach & ~still_open


class Band(NamedTuple):
    """By lane, or by row and lane. `lo` and `hi` are NaN during a lane's warm-up."""

    baseline: np.ndarray
    lo: np.ndarray
    hi: np.ndarray
    alert: np.ndarray


class Bands:
    """The season says what is usual, and the network follows the departures from it.

    All but the record values are learnt on square roots. A NaN value is ignored.
    """

    def __init__(self, lanes: int, method: str = "combined") -> None:
        if method not in METHODS:
            raise CabcastError(f"There is no method {method!r}. Use one of: {', '.join(METHODS)}.")
        self.method = method
        self.season = Season(lanes)
        self.network = TwoWayNetwork(lanes)
        self.departures = Spread(lanes)  # from what is usual
        self.errors = Spread(lanes)  # of the baseline
        self.mismatches = Spread(lanes)  # of the backward recall
        self.tails = Tails(lanes)
        self.drift = Drift(lanes)
        self.hours = HourlyShare(lanes)
        self.pace = Pace(lanes)
        self.episodes = Episodes(lanes)
        self.mean = np.zeros(lanes)  # stands in until there is a season
        self.level = np.zeros(lanes)  # how far the series has been running above its season
        self.lowest = np.full(lanes, np.nan)
        self.highest = np.full(lanes, np.nan)
        self.is_whole = np.ones(lanes, bool)

    def observe(self, seconds: int, values: np.ndarray, holiday: bool) -> Band:
        """Draws the band from earlier rows, judges `values` by it, and then learns from them."""
        parts = METHODS[self.method]
        known = ~np.isnan(values)
        hour = seconds // 3600 % 24
        widening = HOLIDAY_WIDENING if holiday else 1.0
        resumes = self.pace.follow(seconds, known)
        self.network.stretch[resumes] = self.drift.carried[resumes] = 0

        seasonal = self.season.expect(seconds) if "season" in parts else np.nan
        has_season = ~np.isnan(seasonal)
        usual = np.where(has_season, seasonal + self.level, self.mean)
        # The least spread is half the step between whole numbers, or just above rounding error.
        size = abs(usual)
        least = self.is_whole * (np.hypot(size, 1) - size) / 2 + 1e-6 * size + 1e-12
        departure_spread = self.departures.estimate(least)
        mismatch_spread = self.mismatches.estimate(MIN_MISMATCH_SPREAD)
        following, mismatch = self.network.recall()
        centre = usual + ("forward" in parts) * following * departure_spread
        backward_error = ("backward" in parts) * mismatch / mismatch_spread
        # After a break the network has nothing to go on.
        spread = np.where(resumes, departure_spread, self.errors.estimate(least))
        spread = np.maximum(spread * self.hours.estimate(hour), least)
        unit = np.where(self.errors.rows < WARM_UP_ROWS, np.nan, spread * widening)
        room = widening * self.drift.find_room(departure_spread) + [centre - usual, usual - centre]
        baseline, lo, hi = self._draw(centre, unit, backward_error, room)

        roots = np.where(known, to_roots(values), usual)
        departure = (roots - usual) / widening
        breach = (values < lo) | (values > hi)
        calm = known & ~breach & (abs(departure) <= CALM_SPREADS * departure_spread)
        settled = self.episodes.find_settled(seconds, resumes)
        alert = self.episodes.follow(seconds, breach, calm, known, settled)

        scored = known & ~np.isnan(self.lowest)  # Nothing came before the first value.
        self.tails.learn((roots - centre) / unit, known, settled & calm)
        squares = self.errors.learn((roots - centre) / widening, spread, scored)
        self.hours.learn(hour, squares / self.errors.estimate(least) ** 2, scored)
        self.mismatches.learn(mismatch, mismatch_spread, scored)
        self.departures.learn(departure, departure_spread, scored)
        self.drift.learn(departure, departure_spread, scored)
        standardised = scored * widening * departure / self.departures.estimate(least)
        self.network.learn(standardised, scored)
        self.season.learn(seconds, roots, known)
        clipped = np.minimum(np.maximum(standardised, -CALM_SPREADS), CALM_SPREADS)
        self.level += has_season * LEVEL_RATE * (clipped * departure_spread)
        self._keep_records(values, roots, known)
        return Band(baseline, lo, hi, alert)

    def observe_all(self, seconds: np.ndarray, values: np.ndarray, holiday: np.ndarray) -> Band:
        """`observe` for each row of `values` (rows × lanes) in turn."""
        baseline, lo, hi = np.empty((3, *values.shape))
        alert = np.empty(values.shape, bool)
        rows = zip(seconds.tolist(), values, holiday.tolist(), strict=True)
        for at, row in enumerate(track(rows, "Drawing bands", len(values))):
            baseline[at], lo[at], hi[at], alert[at] = self.observe(*row)
        return Band(baseline, lo, hi, alert)

    def _draw(
        self, centre: np.ndarray, spread: np.ndarray, backward_error: np.ndarray, room: np.ndarray
    ) -> np.ndarray:
        """The baseline, and the tails' band, narrowed by the backward check, drift and records."""
        # The forward and backward errors are bounded jointly, by an ellipse.
        left = np.sqrt(np.maximum(1 - (backward_error / MAX_BACKWARD_ERROR) ** 2, 1 / 4))
        room = np.maximum(room, MIN_DRIFT_SPREADS * spread)
        far = np.minimum(left * self.tails.estimate() * spread, room)
        below, above = np.stack([far, np.minimum(far, CALM_SPREADS * spread)], axis=1)
        far_lo, near_lo = from_roots(centre - below)
        far_hi, near_hi = from_roots(centre + above)
        # A value well beyond all that were ever seen needs less evidence.
        span = self.highest - self.lowest
        margin = np.where(self.errors.rows < RECORD_ROWS, np.inf, RECORD_MARGIN * span)
        lo = np.minimum(np.maximum(far_lo, self.lowest - margin), near_lo)
        hi = np.maximum(np.minimum(far_hi, self.highest + margin), near_hi)
        # Zero for a series that was never negative, and NaN before the first value.
        bottom = np.where(self.lowest < 0, -np.inf, 0 * self.lowest)
        baseline = np.maximum(from_roots(centre), bottom)
        hi = np.maximum(hi, baseline + MIN_EXCESS_COUNT * self.is_whole)
        return round_off(np.maximum([baseline, lo, hi], bottom))

    def _keep_records(self, values: np.ndarray, roots: np.ndarray, known: np.ndarray) -> None:
        rate = np.maximum(1 / (self.errors.rows + 1), LEVEL_RATE)
        self.mean += known * rate * (roots - self.mean)
        self.lowest = np.fmin(self.lowest, values)
        self.highest = np.fmax(self.highest, values)
        self.is_whole &= ~(values % 1 > 0)
