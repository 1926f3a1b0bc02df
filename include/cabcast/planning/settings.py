"""What a user may choose about a roster."""

from dataclasses import dataclass

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option

THREE_SHIFTS = "06-14,14-22,22-06"
MAX_CABS = 1_000_000


def check_fleet(cabs: int) -> None:
    if not 1 <= cabs <= MAX_CABS or cabs % 1:
        raise CabcastError(
            f"{option('cabs')} is a whole number from 1 to {MAX_CABS:,}, not {cabs}."
        )


@dataclass(frozen=True)
class RosterSettings:
    """`utilisation` is the share of a cab's time that it can spend with a passenger."""

    service_level: float = 0.9
    utilisation: float = 0.6
    trip_minutes: float | None = None
    cabs: int | None = None  # of a fixed fleet

    def __post_init__(self) -> None:
        if self.cabs is not None:
            check_fleet(self.cabs)
        if not 0.001 <= self.service_level <= 0.999:
            raise CabcastError(
                f"{option('service-level')} is a probability from 0.001 to 0.999, such as 0.9, not "
                f"{self.service_level:g}."
            )
        if not 0.01 <= self.utilisation <= 1:
            raise CabcastError(
                f"{option('utilisation')} is a share from 0.01 to 1, such as 0.6, not "
                f"{self.utilisation:g}."
            )
        if self.trip_minutes is not None and not 0 < self.trip_minutes <= 1440:
            raise CabcastError(
                f"{option('trip-minutes')} is above 0 and at most a day's, not "
                f"{self.trip_minutes:g}."
            )

    def describe(self) -> str:
        aim = f"Enough cabs for the busiest hour of {100 * self.service_level:g}% of shifts"
        if self.cabs is not None:
            aim = f"At most {self.cabs:,} on the road at once, placed where they cover most"
        return (
            f"{aim}, if each carries passengers {100 * self.utilisation:g}% of the time. A shift "
            "is dated by its start."
        )
