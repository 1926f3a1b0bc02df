"""Which days a validation forecasts, and from how far away."""

import datetime as dt
from dataclasses import dataclass

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.core.wording import option


@dataclass(frozen=True)
class ValidationPlan:
    """From `start` to `end` (by default the end of the data), for each horizon N: every N days,
    forecast the next N from the demand up to `gap` days before them."""

    start: dt.date
    end: dt.date | None = None
    horizons: tuple[int, ...] = (1, 7)
    gap: int = 0
    every: str = "day"

    def __post_init__(self) -> None:
        if self.end is not None and self.end < self.start:
            raise CabcastError(
                f"{option('to', self.end)} is before {option('from', self.start)}. Swap them."
            )
        if not self.horizons or min(self.horizons) < 1:
            raise CabcastError(f"{option('horizon')} must be at least 1 day.")
        if self.gap < 0:
            raise CabcastError(f"{option('gap')} must be 0 days or more, not {self.gap}.")
        if max(self.horizons) + self.gap > MAX_FORECAST_DAYS:
            raise CabcastError(
                f"Forecasts reach at most {MAX_FORECAST_DAYS} days past the data. Shorten "
                f"{option('horizon')} or {option('gap')}."
            )
        if self.every not in ("day", "hour"):
            raise CabcastError(f"{option('every')} must be day or hour, not {self.every!r}.")
