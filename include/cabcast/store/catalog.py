"""The catalog: the one file that says what a store holds. Replacing it publishes a change."""

import datetime as dt
import zoneinfo
from collections.abc import Sequence
from typing import Any, Literal

import msgspec
import xxhash
from msgspec import Struct, field

from cabcast.core.clock import FOREVER
from cabcast.core.errors import CabcastError
from cabcast.sources.trips.tlc import TLC_SERVICES, TLC_TIMEZONE

FORMAT_VERSION = 3
TLC_DELAY_DAYS = 60
NEVER = -FOREVER

Span = tuple[int, int]
"""From and until (not included), in seconds since 1970 on the local clock."""

TableKind = Literal["weather", "events", "covariates", "zone names", "zone shapes"]
FeedKind = Literal["trips", "counts", "citywide counts"]
Answer = Literal["add", "replace"]

# The keys of `Service.order_days`.
STATES, WAITS, BOOKING_TIMES, OPEN_BOOKINGS = "states", "waits", "booking times", "open bookings"

_SEAL = b',"seal":"%b"}'


class City(Struct, frozen=True):
    timezone: str | None = None
    holidays: str | None = None
    location: tuple[float, float] | None = None

    def localize(self, moment: dt.datetime) -> dt.datetime:
        """An aware time as the city's wall clock shows it."""
        zone = zoneinfo.ZoneInfo(self.timezone) if self.timezone else None
        return moment.astimezone(zone).replace(tzinfo=None)

    def now(self) -> dt.datetime:
        return self.localize(dt.datetime.now(dt.UTC))

    def today(self) -> dt.date:
        return self.now().date()


NEW_YORK = City(TLC_TIMEZONE, "US-NY", (40.779, -73.969))


class Original(Struct, frozen=True):
    """What is kept of a file that was read."""

    name: str
    size: int
    fingerprint: str


class Load(Struct, frozen=True):
    """One ingest of a source of trips or counts. A summed load (a TLC month) keeps no records."""

    id: str  # the label of its block of rows, if it is summed
    source: str
    originals: tuple[Original, ...]
    reading: str  # the options that the files were read with
    month: str | None  # set for a TLC month
    is_count_table: bool
    step_seconds: int
    spans: tuple[Span, ...]  # the time of its rows
    rows_read: int
    set_aside: dict[str, int]
    loaded_at: dt.datetime
    is_cut: bool = False  # whether part of it was replaced
    number: int = 0  # counts the service's loads, from 1
    feeds: dict[int, tuple[Span, ...]] = {}  # the time that it covers, by feed; empty if summed
    withdrawn: int = 0  # the stored trips or cells that it withdrew
    is_stale: bool = False  # whether its file is read again if given, to fill in what was lost
    is_coarse: bool = False  # whether only its counts are kept, with no other measure
    known_until: int = FOREVER  # its later rows were bookings

    @property
    def kind(self) -> str:
        return "counts" if self.is_count_table else "trips"

    @property
    def rows_counted(self) -> int:
        return self.rows_read - sum(self.set_aside.values())

    @property
    def start(self) -> int:
        return self.spans[0][0]

    @property
    def end(self) -> int:
        return self.spans[-1][1]

    @property
    def known_end(self) -> int:
        return min(self.end, self.known_until)


class Feed(Struct):
    """One depot's run of exports."""

    number: int
    name: str
    kind: FeedKind
    patterns: list[str] = []  # of its newest files' paths, without their dates
    is_named: bool = False  # by the user, or by a column
    is_additive: bool = field(default=False, name="is_apart")  # by the user's --add
    answers: dict[str, Answer] = {}  # by question
    moved_ids: int = 0  # ids that came again at another time, with the same places
    reused_ids: int = 0  # ids that came again at another time and with other places
    columns: dict[str, str] = {}  # as the user has named them, by role
    statuses: dict[str, str] = {}  # the state that the user has given each word
    seen: list[Span] = []
    known_until: int = NEVER  # its later rows are bookings
    loaded_until: int = NEVER  # just after its last load, on the city's clock
    longest_wait: int = 0  # the longest interval between the ends of two exports
    last_load: int = 0
    last_source: str = ""
    last_withdrawal: int = 0  # the number of a load

    def note_wait(self, before: Sequence[Span], added: Sequence[Span]) -> None:
        if before and added:
            self.longest_wait = max(self.longest_wait, added[-1][1] - before[-1][1])


class SideTable(Struct, frozen=True):
    """A source of anything but demand. It is stored by itself, so that it can be taken out."""

    source: str
    kind: TableKind
    path: str
    originals: tuple[Original, ...]
    reading: str
    rows: int
    loaded_at: dt.datetime
    service: str | None = None  # set for a zone table that was loaded for one service
    columns: dict[str, str] = {}  # as the user has named them, by role


class ModelEntry(Struct, frozen=True):
    id: str
    path: str
    trained_until: dt.date
    demand_fingerprint: str
    settings: dict[str, Any]
    scores: dict[str, float]
    created_at: dt.datetime


class Service(Struct):
    loads: list[Load] = []  # the summed ones; the journal has the rest
    loads_made: int = 0
    loads_converted: int = 0  # loads up to this number were made in an older format
    feeds: list[Feed] = []
    side_by_side: list[tuple[str, str]] = []  # sources and feeds that the user said add up
    exported: list[Span] = []  # whole days, from the first to the last of each load
    covered: list[Span] = []  # whole days, closed ones included
    unseen: list[Span] = []  # the missing parts of partial days
    steps: dict[int, list[Span]] = {}  # the days that have rows of each length, in seconds
    unmeasured: dict[str, list[Span]] = {}  # the days that lack each measure
    order_days: dict[str, list[Span]] = {}  # the days with states, waits or bookings
    delay_days: int | None = None
    models: list[ModelEntry] = []  # oldest first
    current_model: str | None = None
    previous_model: str | None = None
    models_made: int = 0

    def list_seen(self) -> list[Span]:
        """The spans of every feed and summed load, which may overlap."""
        summed = (span for load in self.loads for span in load.spans)
        return [*summed, *(span for feed in self.feeds for span in feed.seen)]


class Catalog(Struct):
    format_version: int = FORMAT_VERSION
    is_simulated: bool = False
    city: City = field(default_factory=City)
    services: dict[str, Service] = {}
    side_tables: list[SideTable] = []
    checksums: dict[str, str] = {}  # of each published file, by path

    def list_services(self) -> list[str]:
        """The services that have demand."""
        return sorted(name for name, service in self.services.items() if service.covered)

    def delay_days(self, service: str) -> int:
        """How long after a day its demand arrives."""
        chosen = self.services[service].delay_days
        if chosen is not None:
            return chosen
        return TLC_DELAY_DAYS if service in TLC_SERVICES else 0


class _Version(Struct):
    format_version: int


def encode_catalog(catalog: Catalog) -> bytes:
    """Its last field is a checksum of the rest."""
    return _seal(msgspec.json.encode(catalog)[:-1])


def is_sealed(content: bytes) -> bool:
    """Whether a catalog matches its own checksum."""
    return content == _seal(content[: -len(_seal(b""))])


def _seal(opening: bytes) -> bytes:
    return opening + _SEAL % xxhash.xxh3_64_hexdigest(opening).encode()


def decode_catalog(content: bytes, store_name: str) -> Catalog:
    version = msgspec.json.decode(content, type=_Version).format_version
    if version > FORMAT_VERSION:
        raise CabcastError(
            f"{store_name} has format version {version}, and this cabcast reads up to version "
            f"{FORMAT_VERSION}. Upgrade cabcast to open it."
        )
    return msgspec.json.decode(content, type=Catalog)
