"""What a column is for, told by its name. Every reader finds its columns here.

A role is a list of patterns for a name without its case and punctuation, the surest first. The
first pattern that matches decides. If it matches two columns, the file is refused, unless one is
the other in UTC.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.tables.options import ROLES, name_column
from cabcast.tables.text import fold, list_columns


class NoColumnError(CabcastError):
    """A table lacks a column that it needs, perhaps since it is of another kind."""


def find_twin(columns: Sequence[str], column: str, word: str, *others: str) -> str | None:
    """The column that is named alike, with one of `others` for `word`: OutTime for OutDate."""
    names = {fold(column).replace(word, other) for other in others} - {fold(column)}
    return next((each for each in columns if fold(each) in names), None)


def is_in_utc(column: str) -> bool:
    return fold(column).endswith("utc")


@lru_cache(1 << 10)  # A folder's files have the same columns.
def _match(patterns: str, columns: tuple[str, ...]) -> list[str]:
    folded = {column: fold(column) for column in columns}
    for pattern in map(re.compile, patterns.split()):
        if found := [column for column, name in folded.items() if pattern.fullmatch(name)]:
            return [column for column in found if not is_in_utc(column)] or found
    return []


@dataclass(frozen=True)
class Role:
    """`option` is the name by which the user gives it a column, if there is one."""

    noun: str
    option: str | None
    patterns: str  # set apart by spaces
    advised: str = ""  # the name to advise, where that is not the surest pattern

    def match(self, columns: Sequence[str]) -> list[str]:
        """The columns that the surest pattern fits."""
        return list(_match(self.patterns, tuple(columns)))

    def find(self, columns: Sequence[str], table: str) -> str | None:
        """The column that fits. `RoleFinder.find` also heeds those that the user has named."""
        found = self.match(columns)
        if len(found) > 1:
            remedy = f"Name one with {self.spell()}" if self.option else "Keep or rename one"
            raise CabcastError(
                f"{table} has several columns that could hold the {self.noun}: "
                f"{list_columns(found)}. {remedy}."
            )
        return found[0] if found else None

    def pick(self, columns: Sequence[str]) -> str | None:
        """As `find`, but the shortest name settles a tie."""
        return min(self.match(columns), key=len, default=None)

    def explain_absence(self, columns: Sequence[str], table: str) -> CabcastError:
        name = self.advised or self.patterns.split()[0]
        remedy = f"Name it with {self.spell()}" if self.option else f"Call it {name}"
        return NoColumnError(
            f"{table} has no evident column of {self.noun}. {remedy}. "
            f"It has: {list_columns(columns)}."
        )

    def spell(self) -> str:
        """The option that names its column. A role outside `ROLES` has an option of its own."""
        return name_column(self.option) if self.option in ROLES else option(str(self.option))


_PICKUP = r"(?:[tl]pep|trip|ride)?(?:pickup|pickedup|pu|start|started|origin|from|departure)"
_DROPOFF = (
    r"(?:[tl]pep|trip|ride)?"
    r"(?:dropoff|droppedoff|drop|do|end|ended|destination|dest|to|arrival|return|finish|finished)"
)
_AREA = r"(?:location|zone|taxizone|communityarea|area|district|region|neighbou?rhood|cell)"
_STAND = r"(?:station|stand|rank|postcode|postalcode|zip|zipcode|ward)"
_ORDER = r"(?:booking|order|job|trip|ride|request)"
_KEY = r"(?:id|uuid|key|no|nr|number|ref|reference)"
_DURATION = r"(?:(?:trip|ride)?duration|trip|ride)(?:in)?"
_DROPOFF_PLACE = f"{_DROPOFF}(?:station|centroid)?"
_ID = r"(?:id|code|no|number)"
_LON, _LAT, _MONEY = "(?:longitude|long?|lng)", "lat(?:itude)?", "(?:usd|eur|gbp)?"


def _moments(prefix: str) -> str:
    return f"{prefix}(?:datetime|timestamp)(?:local|utc)? {prefix}(?:time|at|ts|dt)(?:local|utc)?"


def _wishes(words: str) -> str:
    stem = f"(?:(?:{words})(?:pickup)?|pickup(?:{words}))"
    return f"{_moments(stem)} {stem}(?:for)?"


def _areas(end: str) -> str:
    return f"{end}{_AREA}{_ID} {end}(?!location){_AREA} {end}(?!location){_AREA}name"


def _stands(end: str) -> str:
    return f"{end}{_STAND}{_ID} {end}{_STAND} {end}{_STAND}name"


# Times
CAME_TIME = Role(
    "pickup times",
    "pickup",
    f"{_moments('(?:[tl]pep|trip)?pickup')} {_moments(_PICKUP)} {_moments('actual(?:pickup)?')}",
)
PICKUP_TIME = Role(
    "pickup times",
    "time",
    f"{CAME_TIME.patterns} {_PICKUP}date {_PICKUP}day {_PICKUP}hour pickup",
)
WANTED_TIME = Role(
    "wanted times",
    "wanted",
    f"{_wishes('wanted|scheduled|required|due|planned')} {_wishes('request(?:ed)?')}",
)
BOOKED_TIME = Role(
    "booking times",
    "booked",
    f"{_ORDER}(?:created|made|placed|received)(?:at|on|time|datetime)?(?:local|utc)? "
    f"{_moments('(?:booking|booked|order|ordered|reservation|reserved)')} "
    "booked(?:on)?|(?:date|time)booked "
    f"{_moments('(?:created|creation)')} created(?:on)?",
)
TRIP_TIME = Role(
    "pickup times",
    "time",
    f"{PICKUP_TIME.patterns} {_moments('(?:trip|ride|local)?')} (?:trip|ride|service)?date ds "
    f"(?:trip|ride|service)?day hour when period {WANTED_TIME.patterns} {BOOKED_TIME.patterns}",
)
DATE = Role("dates", "date", f"{_PICKUP}date {_PICKUP}day date (?:trip|ride|service)date day")
HOUR = Role("hours", None, f"{_PICKUP}hour hour(?:ofday)? (?:{_PICKUP})?hr|hh|hourstart")
CLOCK = Role("times of day", "clock", f"{_PICKUP}time time {HOUR.patterns}")
DROPOFF_TIME = Role(
    "drop-off times",
    "dropoff-time",
    f"{_moments(_DROPOFF)} {_moments('(?:completed|completion)')} dropoff|return",
)
UPDATED_TIME = Role(
    "times of change",
    "updated",
    "(?:last|date)?(?:updated?|modified|changed)(?:at|on|time|date|datetime|timestamp|ts)?(?:utc)?",
)
DROPOFF_DATE = Role("drop-off dates", "dropoff-date", f"{_DROPOFF}(?:date|day)")
DURATION_SECONDS = Role("durations", "seconds", f"{_DURATION}s(?:ecs?|econds)")
DURATION_MINUTES = Role("durations", "minutes", f"{_DURATION}min(?:s|utes)?")
PERIOD = Role("periods", None, "(?:year)?(?:month|week|quarter)(?:start|of|ending)?|year")
SERIES_TIME = Role("times", "time", "timestamp datetime time date ds")
WEATHER_TIME = Role(
    "dates",
    "time",
    "date time datetime timestamp datelocal day time(?:iso8601|unixtime) "
    "datetime(?:lst|local) (?:local|obs|observation|reference)(?:date|datetime|time|timestamp) ds",
)
TAP_TIME = Role(
    "times",
    "time",
    "(.*pickup|tap|swipe|deal|transaction|boarding|(trip)?start)(datetime|time(stamp)?|at) "
    "datetime|timestamp time .*(time|timestamp) .*date",
)

# Places
ZONE = Role(
    "zones",
    "zone",
    f"{_areas(_PICKUP)} (?:taxi)?zone{_ID} (?:taxi)?zone (?:taxi)?zonename "
    f"{_AREA}(?:id|code)|uniqueid (?!location){_AREA} (?!location){_AREA}name",
)
# A station is the zone where there are no shapes to place coordinates in.
STAND = Role("zones", "zone", _stands(_PICKUP))
# The last resort, where there are no coordinates. A location may even be an address.
VAGUE_ZONE = Role("zones", "zone", f"{STAND.patterns} {_PICKUP}location|origin location")
DROPOFF_ZONE = Role("drop-off zones", "dropoff-zone", _areas(_DROPOFF))
DROPOFF_STAND = Role(
    "drop-off zones", "dropoff-zone", f"{_stands(_DROPOFF)} {_DROPOFF}location|destination"
)
DROPOFF_LONGITUDE = Role("drop-off longitudes", "dropoff-lon", _DROPOFF_PLACE + _LON)
DROPOFF_LATITUDE = Role("drop-off latitudes", "dropoff-lat", _DROPOFF_PLACE + _LAT)
PLAIN_ZONE = Role("zones", "zone", "zone zoneid locationid pulocationid uniqueid")
LONGITUDE = Role("longitudes", "lon", f".*{_PICKUP}.*{_LON} (?:gps)?{_LON}(?:deg)?")
LATITUDE = Role("latitudes", "lat", f".*{_PICKUP}.*{_LAT} (?:gps)?{_LAT}(?:deg)?")
ROUTE = Role(
    "routes",
    "route",
    f"(?:trip|ride|route)?(?:polyline|linestring|wkt|geometry|geom|trajectory)(?:coordinates)? "
    f"{_PICKUP}(?:location|point)?coordinates coordinates {_PICKUP}point "
    "(?:trip|ride|gps)?(?:route|path|track)",
)
DROPOFF_POINT = Role(
    "drop-off points",
    "dropoff-point",
    f"{_DROPOFF}(?:location|point)?coordinates {_DROPOFF}(?:location|point)",
)

# Trips and their counts
TOTAL = Role(
    "totals",
    "total",
    "total(?:amount|amt) "
    + " ".join(f"(?:trip|fare)?total{of}{_MONEY}" for of in ("", "fare", "price", "cost", "paid"))
    + f" fare amount price {_ORDER}(?:value|fare|amount|price) (?:quoted|estimated)(?:fare|price)",
)
COUNT = Role(
    "pickups",
    "value",
    "(?:n|num|numberof|total)?pickups|pickups?count "
    "(?:n|num|numberof|total)?(?:trips|rides)|(?:trip|ride)s?count counts? demand "
    "(?:n|num|numberof|total)?(?:orders|bookings|journeys)|(?:order|booking|journey)s?count y",
)
TRIP_ID = Role(
    "ids",
    "id",
    f"trip{_KEY} ride{_KEY} journey{_KEY} job{_KEY} order{_KEY} booking{_KEY} id|uuid|uniquekey",
)
CAB = Role(
    "vehicles",
    "vehicle",
    "(?:vehicle|cab|taxi|car|bike)(?:id|no|nr|number)? (?:licen[cs]e|number)?plate(?:no|number)? "
    "medallion|registration driver(?:id|no|number|name)?",
)
STATUS = Role("statuses", "status", f"{_ORDER}(?:status|state|outcome|result) status outcome state")
CANCELLATION = Role(
    "cancellations",
    "cancelled",
    f"(?:is|was|car|{_ORDER})?cancell?(?:ed|ation)(?:flag)? " + _moments("cancel(?:l?ed|lation)?"),
)
DEPOT = Role("depots", "depot", "(?:depot|garage|feed)(?:id|code|name)?")
POINT_COUNT = Role("pickups", "value", "pickups trips rides count")
SERIES_VALUE = Role("values", "value", "value pickups actual y")
LINE = Role("lines", "line", f"(?:bus)?(?:line|route)(?:{_ID}|name)?")
VEHICLE = Role("vehicles", "vehicle", "(?:vehicle|bus|car|plate)(?:id|no|number)?")

# Events
EVENT_START = Role(
    "dates", "time", "date start startdate from eventdate holidaydate day ds startdatetime|starts"
)
EVENT_END = Role("last days", "end", "end enddate to until lastday enddatetime|ends")
EVENT_START_TIME = Role("start times", "clock", "starttime|fromtime time start|starts|from")
EVENT_END_TIME = Role("end times", "end-clock", "endtime|totime|untiltime")
EVENT_NAME = Role("names", "name", "name event eventname holiday holidayname title description")
EXCLUDE = Role("exclusions", "exclude", "excluded?")
UPLIFT = Role("uplifts", "uplift", "uplift (?:expected)?uplift(?:pickups|trips|pct|percent)?")
EVENT_PICKUPS = Role("pickups", "value", "pickups override(?:pickups)?")
LIKE = Role("similar events", "like", "like similarto")

# Events and covariates
COVARIATE_DATE = Role("dates", "time", "date day ds datetime|timestamp time .*date")
SIDE_ZONE = Role("zones", "zone", f"{PLAIN_ZONE.patterns} zonename {_AREA}{_ID}|uniqueid area")

# Tables of zones
ZONE_ID = Role("zone ids", "zone", "locationid zoneid zonecode zonenumber id code zone")
ZONE_NAME = Role("names", "name", "zonename name zone label title neighbou?rhood")
BOROUGH = Role("boroughs", "borough", "borough boroname district region")

# Weather. Its readings carry units in their names, which `sources.weather.columns` knows.
STATION = Role(
    "stations",
    "station",
    "station stationid station(?:code|no|number|abbr)|stn|climateid stationname",
)
ELEMENT = Role("elements", "element", "element datatype attr")
READING = Role("readings", "reading", "value datavalue")
