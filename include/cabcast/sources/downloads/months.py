"""The monthly trip files that TLC publishes."""

import datetime as dt
import re
from dataclasses import dataclass

from cabcast.core.errors import CabcastError

FIRST_MONTHS = {"yellow": "2009-01", "green": "2014-01", "fhv": "2015-01", "fhvhv": "2019-02"}
FORMATS = ("parquet", "csv")
# TLC is usually two months behind. Past this, a missing file is a fault and not a delay.
LATEST_ARRIVAL_MONTHS = 6


@dataclass(frozen=True)
class TripMonth:
    service: str
    month: str
    format: str = "parquet"

    def __post_init__(self) -> None:
        if self.service not in FIRST_MONTHS:
            raise CabcastError(
                f"TLC publishes no service called {self.service!r}. Use {', '.join(FIRST_MONTHS)}."
            )
        if self.format not in FORMATS:
            raise CabcastError(f"There is no format called {self.format!r}. Use parquet or csv.")
        if count_months(self.month) < count_months(FIRST_MONTHS[self.service]):
            raise CabcastError(
                f"TLC's {self.service} trips start in {FIRST_MONTHS[self.service]}, "
                f"so there is no {self.month}."
            )

    @classmethod
    def from_file_name(cls, name: str) -> "TripMonth | None":
        found = re.match(r"([a-z]+)_tripdata_(\d{4}-\d\d)\.(parquet|csv)", name)
        return cls(*found.groups()) if found else None

    def __str__(self) -> str:
        return f"{self.service} {self.month}"

    @property
    def stem(self) -> str:
        return f"{self.service}_tripdata_{self.month}"

    @property
    def first_day(self) -> dt.date:
        return dt.date.fromisoformat(f"{self.month}-01")

    @property
    def last_day(self) -> dt.date:
        return dt.date.fromisoformat(f"{shift_month(self.month, 1)}-01") - dt.timedelta(days=1)

    @property
    def is_recent(self) -> bool:
        return shift_month(self.month, LATEST_ARRIVAL_MONTHS) >= f"{dt.date.today():%Y-%m}"


def count_months(month: str) -> int:
    found = re.fullmatch(r"([0-9]{4})-(0[1-9]|1[0-2])", month)
    if not found:
        raise CabcastError(f"{month!r} is not a month. Write it as 2019-01.")
    return int(found[1]) * 12 + int(found[2]) - 1


def shift_month(month: str, months: int) -> str:
    year, index = divmod(count_months(month) + months, 12)
    return f"{year:04}-{index + 1:02}"


def list_months(first: str, last: str) -> list[str]:
    """Both ends included."""
    count = count_months(last) - count_months(first) + 1
    if count < 1:
        raise CabcastError(f"The first month, {first}, is after the last, {last}.")
    if last > f"{dt.date.today():%Y-%m}":
        raise CabcastError(f"{last} has not begun. TLC publishes a month two months after its end.")
    return [shift_month(first, step) for step in range(count)]
