"""The catalog: the one file that says what a store holds. Replacing it publishes a change."""

import datetime as dt
import zoneinfo
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from cabcast.core.errors import CabcastError
from cabcast.sources.trips.tlc import TLC_SERVICES, TLC_TIMEZONE

FORMAT_VERSION = 1
TLC_DELAY_DAYS = 60

Span = tuple[int, int]
"""From and until (not included), in seconds since 1970 on the local clock."""

TableKind = Literal["weather", "events", "covariates", "zone names", "zone shapes"]


class City(Struct, frozen=True):
    timezone: str | None = None
    holidays: str | None = None
    location: tuple[float, float] | None = None

    def today(self) -> dt.date:
        return dt.datetime.now(zoneinfo.ZoneInfo(self.timezone) if self.timezone else None).date()


NEW_YORK = City(TLC_TIMEZONE, "US-NY", (40.779, -73.969))


class Original(Struct, frozen=True):
    """What is kept of a file that was read."""

    name: str
    size: int
    fingerprint: str


class Load(Struct, frozen=True):
    """One edition of a source of trips or counts."""

    id: str  # a digest of what was counted
    source: str
    originals: tuple[Original, ...]
    reading: str  # the options that the files were read with
    month: str | None  # set for a TLC month
    is_count_table: bool
    step_seconds: int
    spans: tuple[Span, ...]  # the time that it still covers
    rows_read: int
    set_aside: dict[str, int]
    loaded_at: dt.datetime
    is_cut: bool = False  # whether later loads replaced part of it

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


class SideTable(Struct, frozen=True):
    """A source of anything but demand. It is stored by itself, so that it can be taken out."""

    source: str
    kind: TableKind
    path: str
    originals: tuple[Original, ...]
    reading: str
    rows: int
    loaded_at: dt.datetime


class ModelEntry(Struct, frozen=True):
    id: str
    path: str
    trained_until: dt.date
    demand_fingerprint: str
    settings: dict[str, Any]
    scores: dict[str, float]
    created_at: dt.datetime


class Service(Struct):
    loads: list[Load] = []
    side_by_side: list[tuple[str, str]] = []  # pairs of sources that the user said add up
    covered: list[Span] = []  # whole days, closed ones included
    unseen: list[Span] = []  # the missing parts of partial days
    delay_days: int | None = None
    models: list[ModelEntry] = []  # oldest first
    current_model: str | None = None
    previous_model: str | None = None
    models_made: int = 0


class Catalog(Struct):
    format_version: int = FORMAT_VERSION
    is_simulated: bool = False
    city: City = field(default_factory=City)
    services: dict[str, Service] = {}
    side_tables: list[SideTable] = []
    checksums: dict[str, str] = {}  # of each file that the catalog vouches for, by path

    def list_services(self) -> list[str]:
        """The services that have demand."""
        return sorted(name for name, service in self.services.items() if service.loads)

    def delay_days(self, service: str) -> int:
        """How long after a day its demand arrives."""
        chosen = self.services[service].delay_days
        if chosen is not None:
            return chosen
        return TLC_DELAY_DAYS if service in TLC_SERVICES else 0


class _Version(Struct):
    format_version: int


def encode_catalog(catalog: Catalog) -> bytes:
    return msgspec.json.encode(catalog)


def decode_catalog(content: bytes, name: str) -> Catalog:
    version = msgspec.json.decode(content, type=_Version).format_version
    if version > FORMAT_VERSION:
        raise CabcastError(
            f"{name} has format version {version}, and this cabcast reads up to version "
            f"{FORMAT_VERSION}. Upgrade cabcast to open it."
        )
    return msgspec.json.decode(content, type=Catalog)
