"""`configure`."""

import logging

from cabcast.core.errors import CabcastError
from cabcast.core.limits import MAX_FORECAST_DAYS
from cabcast.core.wording import option
from cabcast.sources.holidays import explain_missing_region, name_region
from cabcast.store import StoreLike, open_store
from cabcast.store.catalog import City
from cabcast.store.city import fill_city, name_timezone, set_city

log = logging.getLogger(__name__)


def configure(
    store: StoreLike = None,
    *,
    timezone: str | None = None,
    holidays: str | None = None,
    location: tuple[float, float] | None = None,
    delay_days: int | None = None,
    service: str | None = None,
) -> City:
    """Set what is given, and return the store's city.

    `delay_days` says how late a service's data arrives; promotion scores models at that delay.
    """
    store = open_store(store)
    if location and not (abs(location[0]) <= 90 and abs(location[1]) <= 180):
        raise CabcastError(f"{location} is not a latitude and a longitude, such as 38.72,-9.14.")
    if delay_days is not None and not 0 <= delay_days <= MAX_FORECAST_DAYS // 3:
        raise CabcastError(f"The delay must be from 0 to {MAX_FORECAST_DAYS // 3} days.")
    given = City(
        timezone=name_timezone(timezone) if timezone else None,
        holidays=name_region(holidays) if holidays else None,
        location=(float(location[0]), float(location[1])) if location else None,
    )
    if given != City() or delay_days is not None:
        delayed = store.choose_service(service) if delay_days is not None else None
        before = store.catalog()
        with store.writing() as change:
            set_city(change, fill_city(given, change.catalog.city))
            if delayed:
                change.catalog.services[delayed].delay_days = delay_days
        if before.list_services() and before.city.timezone not in (
            None,
            change.catalog.city.timezone,
        ):
            log.warning(
                "Stored times that came with a UTC offset are still in %s. To move them, ingest "
                f"their files again with {option('replace')}.",
                before.city.timezone,
            )
    city = store.catalog().city
    if given.holidays and (lack := explain_missing_region(given.holidays, city.today().year)):
        log.warning(lack)
    return city
