"""The store's city: its time zone, its public holidays and its place."""

import zoneinfo

from cabcast.core.errors import CabcastError
from cabcast.core.wording import command
from cabcast.sources.holidays import list_holidays
from cabcast.sources.trips.tlc import TLC_SERVICES
from cabcast.store import paths
from cabcast.store.catalog import NEW_YORK, City
from cabcast.store.side_tables import pack_holidays
from cabcast.store.snapshot import Change


def choose_city(stored: City, services: list[str]) -> City:
    """TLC's services run in New York, unless the user has said otherwise."""
    return fill_city(stored, NEW_YORK) if set(services) & set(TLC_SERVICES) else stored


def fill_city(city: City, defaults: City) -> City:
    return City(
        city.timezone or defaults.timezone,
        city.holidays or defaults.holidays,
        city.location or defaults.location,
    )


def set_city(change: Change, city: City) -> None:
    is_stored = city.holidays == change.catalog.city.holidays and change.holds(paths.HOLIDAYS)
    if city.holidays and not is_stored:
        change.put(paths.HOLIDAYS, pack_holidays(list_holidays(city.holidays)))
    change.catalog.city = city


def name_timezone(name: str) -> str:
    """The time zone's name as the IANA database spells it."""
    known = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    if (spelled := known.get(name.strip().replace(" ", "_").lower())) is None:
        raise CabcastError(f"{name!r} is not a time zone. Give a name such as Europe/Lisbon.")
    return spelled


def list_missing(city: City) -> list[str]:
    """What the store has not been told, and what follows from that."""
    lacks = {
        "timezone": (city.timezone, "times with a UTC offset cannot be read"),
        "holidays": (city.holidays, "forecasts treat public holidays as ordinary days"),
        "location": (city.location, "weather cannot be fetched"),
    }
    return [
        f"No {name} set, so {effect}. Set it with {command('configure', '', **{name: None})}."
        for name, (value, effect) in lacks.items()
        if value is None
    ]
