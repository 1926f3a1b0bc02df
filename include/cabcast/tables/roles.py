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
from cabcast.tables.text import fold, list_columns, require_column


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
    """`option` is the one that names the column, if any does."""

    noun: str
    option: str | None
    patterns: str  # set apart by spaces
    advised: str = ""  # the name to advise, where that is not the surest pattern

    def match(self, columns: Sequence[str]) -> list[str]:
        """The columns that the surest pattern fits."""
        return list(_match(self.patterns, tuple(columns)))

    def find(self, columns: Sequence[str], table: str, given: str | None = None) -> str | None:
        """The column that the user has `given`, or else the evident one."""
        if given:
            return require_column(columns, given, table)
        found = self.match(columns)
        if len(found) > 1:
            way_out = (
                f"Name one with {option(self.option)}" if self.option else "Keep or rename one"
            )
            raise CabcastError(
                f"{table} has several columns that could hold the {self.noun}: "
                f"{list_columns(found)}. {way_out}."
            )
        return found[0] if found else None

    def pick(self, columns: Sequence[str]) -> str | None:
        """For a role that no count depends on, where the plainest name may settle a tie."""
        return min(self.match(columns), key=len, default=None)

    def require(self, columns: Sequence[str], table: str, given: str | None = None) -> str:
        if column := self.find(columns, table, given):
            return column
        raise self.explain_absence(columns, table)

    def explain_absence(self, columns: Sequence[str], table: str) -> CabcastError:
        name = self.advised or self.patterns.split()[0]
        way_out = f"Name it with {option(self.option)}" if self.option else f"Call it {name}"
        return CabcastError(
            f"{table} has no evident column of {self.noun}. {way_out}. "
            f"It has: {list_columns(columns)}."
        )


_PICKUP = r"(?:[tl]pep|trip|ride)?(?:pickup|pickedup|pu|start|started|origin|from|departure)"
_DROPOFF = (
    r"(?:[tl]pep|trip|ride)?"
    r"(?:dropoff|droppedoff|drop|do|end|ended|destination|dest|to|arrival|return|finish|finished)"
)
_AREA = r"(?:location|zone|taxizone|communityarea|area|district|region|neighbou?rhood|cell)"
_STAND = r"(?:station|stand|rank|postcode|postalcode|zip|zipcode|ward)"
_ORDER = r"(?:booking|order|job|trip|ride|request)"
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
    return f"{end}{_STAND}(?:id|code|no|number) {end}{_STAND} {end}{_STAND}name"


# Times
CAME_TIME = Role(
    "pickup times",
    "time",
    f"{_moments('(?:[tl]pep|trip)?pickup')} {_moments(_PICKUP)} {_moments('actual(?:pickup)?')}",
)
PICKUP_TIME = Role(
    "pickup times",
    "time",
    f"{CAME_TIME.patterns} {_PICKUP}date {_PICKUP}day {_PICKUP}hour pickup",
)
WANTED_TIME = Role(
    "wanted times",
    None,
    f"{_wishes('wanted|scheduled|required|due|planned')} {_wishes('request(?:ed)?')}",
)
BOOKED_TIME = Role(
    "booking times",
    None,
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
DATE = Role("dates", "time", f"{_PICKUP}date {_PICKUP}day date (?:trip|ride|service)date day")
CLOCK = Role("times of day", "time", f"{_PICKUP}time time {_PICKUP}hour hour(?:ofday)?")
HOUR = Role("hours", None, f"{_PICKUP}hour hour(?:ofday)?")
DROPOFF_TIME = Role(
    "drop-off times",
    None,
    f"{_moments(_DROPOFF)} {_moments('(?:completed|completion)')} dropoff|return",
)
UPDATED_TIME = Role(
    "times of change",
    None,
    "(?:last|date)?(?:updated?|modified|changed)(?:at|on|time|date|datetime|timestamp|ts)?(?:utc)?",
)
DROPOFF_DATE = Role("drop-off dates", None, f"{_DROPOFF}(?:date|day)")
DURATION_SECONDS = Role(
    "durations", None, "(?:(?:trip|ride)?duration|trip|ride)(?:in)?s(?:ecs?|econds)"
)
DURATION_MINUTES = Role(
    "durations", None, "(?:(?:trip|ride)?duration|trip|ride)(?:in)?min(?:s|utes)?"
)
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
# These serve where there are no shapes to place coordinates in.
STAND = Role("zones", "zone", _stands(_PICKUP))
# These serve only where there are no coordinates. A location may even be an address.
VAGUE_ZONE = Role("zones", "zone", f"{STAND.patterns} {_PICKUP}location|origin location")
DROPOFF_ZONE = Role("drop-off zones", None, _areas(_DROPOFF))
DROPOFF_STAND = Role("drop-off zones", None, f"{_stands(_DROPOFF)} {_DROPOFF}location|destination")
DROPOFF_LONGITUDE = Role("drop-off longitudes", None, f"{_DROPOFF}(?:station|centroid)?{_LON}")
DROPOFF_LATITUDE = Role("drop-off latitudes", None, f"{_DROPOFF}(?:station|centroid)?{_LAT}")
PLAIN_ZONE = Role("zones", "zone", "zone zoneid locationid pulocationid uniqueid")
LONGITUDE = Role("longitudes", "lon", f".*{_PICKUP}.*{_LON} (?:gps)?{_LON}(?:deg)?")
LATITUDE = Role("latitudes", "lat", f".*{_PICKUP}.*{_LAT} (?:gps)?{_LAT}(?:deg)?")

# Trips and their counts
TOTAL = Role(
    "totals",
    None,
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
    " ".join(
        f"{trip}(?:id|uuid|key|no|nr|number|ref|reference)"
        for trip in ("trip", "ride", "journey", "job", "order", "booking")
    )
    + " id|uuid|uniquekey",
)
CAB = Role(
    "vehicles",
    None,
    "(?:vehicle|cab|taxi|car|bike)(?:id|no|nr|number)? (?:licen[cs]e|number)?plate(?:no|number)? "
    "medallion|registration driver(?:id|no|number|name)?",
)
STATUS = Role("statuses", None, f"{_ORDER}(?:status|state|outcome|result) status outcome state")
CANCELLATION = Role(
    "cancellations",
    None,
    f"(?:is|was|car|{_ORDER})?cancell?(?:ed|ation)(?:flag)? " + _moments("cancel(?:l?ed|lation)?"),
)
DEPOT = Role("depots", "feed", "(?:depot|garage|feed)(?:id|code|name)?")
POINT_COUNT = Role("pickups", None, "pickups trips rides count")
SERIES_VALUE = Role("values", "value", "value pickups actual y")
LINE = Role("lines", "line", f"(?:bus)?(?:line|route)(?:{_ID}|name)?")
VEHICLE = Role("vehicles", "vehicle", "(?:vehicle|bus|car|plate)(?:id|no|number)?")

# Events
EVENT_START = Role(
    "dates", "time", "date start startdate from eventdate holidaydate day ds startdatetime|starts"
)
EVENT_END = Role("last days", None, "end enddate to until lastday enddatetime|ends")
EVENT_START_TIME = Role("start times", None, "starttime|fromtime time start|starts|from")
EVENT_END_TIME = Role("end times", None, "endtime|totime|untiltime")
EVENT_NAME = Role("names", None, "name event eventname holiday holidayname title description")
EXCLUDE = Role("exclusions", None, "excluded?")
UPLIFT = Role("uplifts", None, "uplift (?:expected)?uplift(?:pickups|trips|pct|percent)?")
EVENT_PICKUPS = Role("pickups", None, "pickups override(?:pickups)?")
LIKE = Role("similar events", None, "like similarto")

# Events and covariates
COVARIATE_DATE = Role("dates", "time", "date day ds datetime|timestamp time .*date")
SIDE_ZONE = Role("zones", "zone", f"{PLAIN_ZONE.patterns} zonename {_AREA}{_ID}|uniqueid area")

# Tables of zones
ZONE_ID = Role("zone ids", "zone", "locationid zoneid zonecode zonenumber id code zone")
ZONE_NAME = Role("names", None, "zonename name zone label title neighbou?rhood")
BOROUGH = Role("boroughs", None, "borough boroname district region")

# Weather. Its readings carry units in their names, which `sources.weather.columns` knows.
STATION = Role(
    "stations", None, "station stationid station(?:code|no|number|abbr)|stn|climateid stationname"
)
ELEMENT = Role("elements", None, "element datatype attr")
READING = Role("readings", None, "value datavalue")
