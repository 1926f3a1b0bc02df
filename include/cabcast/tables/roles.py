"""What a column is for, told by its name. Every reader finds its columns here.

A role is a list of patterns for a name without its case and punctuation, the surest first. The
first pattern that matches decides. If it matches two columns, the file is refused.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cabcast.core.errors import CabcastError
from cabcast.tables.text import fold, list_columns, require_column


@dataclass(frozen=True)
class Role:
    """`option` is the one that names the column, if any does."""

    noun: str
    option: str | None
    patterns: tuple[str, ...]

    def match(self, columns: Sequence[str]) -> list[str]:
        """The columns that the surest pattern fits."""
        folded = {column: fold(column) for column in columns}
        for pattern in self.patterns:
            if found := [column for column, name in folded.items() if re.fullmatch(pattern, name)]:
                return found
        return []

    def find(self, columns: Sequence[str], table: str, given: str | None = None) -> str | None:
        """The column that the user has `given`, or else the evident one."""
        if given:
            return require_column(columns, given, table)
        found = self.match(columns)
        if len(found) > 1:
            way_out = f"Name one with {self.option}" if self.option else "Keep or rename one"
            raise CabcastError(
                f"{table} has several columns that could hold the {self.noun}: "
                f"{list_columns(found)}. {way_out}."
            )
        return found[0] if found else None

    def require(self, columns: Sequence[str], table: str, given: str | None = None) -> str:
        if column := self.find(columns, table, given):
            return column
        raise self.explain_absence(columns, table)

    def explain_absence(self, columns: Sequence[str], table: str) -> CabcastError:
        way_out = f"Name it with {self.option}" if self.option else f"Call it {self.patterns[0]}"
        return CabcastError(
            f"{table} has no evident column of {self.noun}. {way_out}. "
            f"It has: {list_columns(columns)}."
        )


def _role(noun: str, option: str | None, *patterns: str) -> Role:
    return Role(noun, option, patterns)


_PICKUP = r"(?:[tl]pep|trip|ride)?(?:pickup|pickedup|pu|start|started|origin|from|departure)"
_AREA = r"(?:location|zone|taxizone|communityarea|area|district|region|neighbou?rhood|cell)"
_ID = r"(?:id|code|no|number)"


def _moments(prefix: str) -> tuple[str, ...]:
    return tuple(
        rf"{prefix}{end}(?:local|utc)?" for end in ("(?:datetime|timestamp)", "(?:time|at|ts|dt)")
    )


# Times
PICKUP_TIME = _role(
    "pickup times",
    "--time",
    *_moments("(?:[tl]pep|trip)?pickup"),
    *_moments(_PICKUP),
    *(f"{_PICKUP}{part}" for part in ("date", "day", "hour")),
    "pickup",
)
TRIP_TIME = _role(
    "pickup times",
    "--time",
    *PICKUP_TIME.patterns,
    *_moments("(?:trip|ride|local)?"),
    *("(?:trip|ride|service)?date", "ds", "(?:trip|ride|service)?day", "hour", "when", "period"),
    *_moments("(?:request|requested|booking|booked|order|created)"),
)
DATE = _role(
    "dates", "--time", f"{_PICKUP}date", f"{_PICKUP}day", "date", "(?:trip|ride|service)date", "day"
)
CLOCK = _role(
    "times of day", "--time", f"{_PICKUP}time", "time", f"{_PICKUP}hour", "hour(?:ofday)?"
)
PERIOD = _role("periods", None, r"(?:year)?(?:month|week|quarter)(?:start|of|ending)?|year")
SERIES_TIME = _role("times", "--time", "timestamp", "datetime", "time", "date", "ds")
TAP_TIME = _role(
    "times",
    "--time",
    "(.*pickup|tap|swipe|deal|transaction|boarding|(trip)?start)(datetime|time(stamp)?|at)",
    *("datetime|timestamp", "time", ".*(time|timestamp)", ".*date"),
)
WEATHER_TIME = _role(
    "dates",
    "--time",
    "date",
    "time",
    "datetime",
    "timestamp",
    "datelocal",
    "day",
    "time(?:iso8601|unixtime)",
)

# Places
ZONE = _role(
    "zones",
    "--zone",
    f"{_PICKUP}{_AREA}{_ID}",
    f"{_PICKUP}(?!location){_AREA}",
    f"{_PICKUP}(?!location){_AREA}name",
    *(f"(?:taxi)?zone{_ID}", "(?:taxi)?zone", "(?:taxi)?zonename"),
    f"{_AREA}(?:id|code)|uniqueid",
    f"(?!location){_AREA}",
    f"(?!location){_AREA}name",
)
# These serve only where there are no coordinates. A location may even be an address.
VAGUE_ZONE = _role(
    "zones",
    "--zone",
    *(
        f"{_PICKUP}(?:station|stand|rank|postcode|postalcode|zip|zipcode|ward){end}"
        for end in ("(?:id|code)", "")
    ),
    f"{_PICKUP}location|origin",
    "location",
)
PLAIN_ZONE = _role("zones", "--zone", "zone", "zoneid", "locationid", "pulocationid")
LONGITUDE = _role(
    "longitudes",
    "--lon",
    f".*{_PICKUP}.*(?:longitude|long?|lng)",
    "(?:gps)?(?:longitude|long?|lng)(?:deg)?",
)
LATITUDE = _role(
    "latitudes", "--lat", f".*{_PICKUP}.*lat(?:itude)?", "(?:gps)?lat(?:itude)?(?:deg)?"
)

# Trips and their counts
TOTAL = _role(
    "totals",
    None,
    "total(?:amount|amt)",
    "(?:trip|fare)?total(?:usd|eur|gbp)?",
    *(f"(?:trip|fare)?total{what}(?:usd|eur|gbp)?" for what in ("fare", "price", "cost", "paid")),
    *("fare", "amount", "price"),
)
COUNT = _role(
    "pickups",
    "--value",
    "(?:n|num|numberof|total)?pickups|pickups?count",
    "(?:n|num|numberof|total)?(?:trips|rides)|(?:trip|ride)s?count",
    *("counts?", "demand", "y"),
)
POINT_COUNT = _role("pickups", None, "pickups", "trips", "rides", "count")
SERIES_VALUE = _role("values", "--value", "value", "pickups", "actual", "y")
LINE = _role("lines", "--line", f"(?:bus)?(?:line|route)(?:{_ID}|name)?")
VEHICLE = _role("vehicles", "--vehicle", "(?:vehicle|bus|car|plate)(?:id|no|number)?")

# Events
EVENT_START = _role(
    "dates", "--time", "date", "start", "startdate", "from", "eventdate", "holidaydate", "day", "ds"
)
EVENT_END = _role("last days", None, "end", "enddate", "to", "until", "lastday")
EVENT_NAME = _role(
    "names", None, "name", "event", "eventname", "holiday", "holidayname", "title", "description"
)
EXCLUDE = _role("exclusions", None, "excluded?")

# Tables of zones
ZONE_ID = _role(
    "zone ids", "--zone", "locationid", "zoneid", "zonecode", "zonenumber", "id", "code", "zone"
)
ZONE_NAME = _role("names", None, "zonename", "name", "zone", "label", "title", "neighbou?rhood")
BOROUGH = _role("boroughs", None, "borough", "boroname", "district", "region")

# Weather. Its readings carry units in their names, which `sources.weather.columns` knows.
STATION = _role("stations", None, "station", "stationid")
ELEMENT = _role("elements", None, "element", "datatype", "attr")
READING = _role("readings", None, "value", "datavalue")
