"""Alert bands for several series at once (lanes), one row of time after another."""

from typing import NamedTuple

import numpy as np

from cabcast.analytics.alerts.season import Season
from cabcast.analytics.alerts.spread import SETTLING_ROWS, Drift, HourlyShare, Spread, Tails
from cabcast.analytics.alerts.two_way import TwoWayNetwork
from cabcast.analytics.series.series import from_roots, round_off, to_roots
from cabcast.core.clock import DAY_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.progress import track

CALM_ROWS = 12
BREAK_STEPS = 6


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
        self.last_stir = np.zeros(lanes)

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
        stirs = known & ~calm
        self.calm_rows = np.where(stirs, 0, self.calm_rows + calm)
        self.last_stir = np.where(stirs, seconds, self.last_stir)
        # Closed as soon as no later row could belong to it.
        self.is_open = (still_open | breach) & ~self.find_settled(seconds + 1, resumes=False)
        return breach & ~still_open


# In spreads: a row within ORDINARY of the baseline is calm, and a drift can narrow the band
# to DRIFTING.
ORDINARY = 2.5
DRIFTING = 0.5
# A backward check that fails by this many spreads would use up the whole band; half always stays.
MAX_BACKWARD_ERROR = 7.0
RECORD_MARGIN = 0.05
RECORD_ROWS = 500
# A count must exceed the baseline by more than this to alert, however empty the zone.
MIN_EXCESS_COUNT = 3
HOLIDAY_WIDENING = 2.5
LEVEL_RATE = 0.01
LEAST_MISMATCH = 0.1

METHODS = {
    "combined": {"season", "forward", "backward"},
    "seasonal": {"season"},
    "network": {"forward", "backward"},
    "forward": {"forward"},
}


class Band(NamedTuple):
    """By lane, or by row and lane. `lo` and `hi` are NaN until a lane has settled."""

    baseline: np.ndarray
    lo: np.ndarray
    hi: np.ndarray
    alert: np.ndarray


class Bands:
    """The season says what is usual, and the network follows the departures from it.

    All but the records are learnt on square roots. A NaN value teaches nothing.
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
        self.network.forget_stretch(resumes)
        self.drift.forget(resumes)

        seasonal = self.season.expect(seconds) if "season" in parts else np.nan
        has_season = ~np.isnan(seasonal)
        usual = np.where(has_season, seasonal + self.level, self.mean)
        least = self._find_least_spread(usual)
        departure_spread = self.departures.estimate(least)
        mismatch_spread = self.mismatches.estimate(LEAST_MISMATCH)
        following, mismatch = self.network.recall()
        centre = usual + ("forward" in parts) * following * departure_spread
        backward_error = ("backward" in parts) * mismatch / mismatch_spread
        # After a break the network has nothing to go on.
        spread = np.where(resumes, departure_spread, self.errors.estimate(least))
        spread = np.maximum(spread * self.hours.estimate(hour), least)
        unit = np.where(self.errors.rows < SETTLING_ROWS, np.nan, spread * widening)
        room = widening * self.drift.find_room(departure_spread) + [centre - usual, usual - centre]
        baseline, lo, hi = self._draw(centre, unit, backward_error, room)

        roots = np.where(known, to_roots(values), usual)
        departure = (roots - usual) / widening
        breach = (values < lo) | (values > hi)
        calm = known & ~breach & (abs(departure) <= ORDINARY * departure_spread)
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
        nudge = np.minimum(np.maximum(standardised, -ORDINARY), ORDINARY) * departure_spread
        self.level += has_season * LEVEL_RATE * nudge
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

    def _find_least_spread(self, usual: np.ndarray) -> np.ndarray:
        """Half the step between whole numbers, or else a little above rounding error."""
        size = abs(usual)
        return self.is_whole * (np.hypot(size, 1) - size) / 2 + 1e-6 * size + 1e-12

    def _draw(
        self, centre: np.ndarray, spread: np.ndarray, backward_error: np.ndarray, room: np.ndarray
    ) -> np.ndarray:
        """The baseline, and the band that the tails, the drift's room and the records leave."""
        # The forward and backward errors are bounded jointly, by an ellipse.
        left = np.sqrt(np.maximum(1 - (backward_error / MAX_BACKWARD_ERROR) ** 2, 1 / 4))
        far = np.minimum(left * self.tails.estimate() * spread, np.maximum(room, DRIFTING * spread))
        below, above = np.stack([far, np.minimum(far, ORDINARY * spread)], axis=1)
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
