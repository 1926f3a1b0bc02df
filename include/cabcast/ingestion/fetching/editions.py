"""Which edition of each downloaded month is in the store."""

import msgspec

from cabcast.sources.downloads.months import TripMonth
from cabcast.store import paths
from cabcast.store.catalog import Catalog, Load
from cabcast.store.snapshot import Change, Snapshot

_PATH = f"{paths.RAW}/editions.json"


class Edition(msgspec.Struct, frozen=True):
    month: TripMonth
    tag: str  # the publisher's, such as an ETag
    load_id: str


def find_load(catalog: Catalog, service: str, month: str) -> Load | None:
    loads = catalog.services[service].loads if service in catalog.services else []
    return next((load for load in loads if load.month == month), None)


def read_editions(snapshot: Snapshot) -> dict[str, Edition]:
    """By the stem of the file's name. A month that the user has removed or replaced is left out."""
    if not snapshot.holds(_PATH):
        return {}
    return {
        edition.month.stem: edition
        for edition in msgspec.json.decode(snapshot.read(_PATH), type=list[Edition])
        if (load := find_load(snapshot.catalog, edition.month.service, edition.month.month))
        and load.id == edition.load_id
    }


def record_edition(change: Change, edition: Edition) -> None:
    editions = read_editions(change) | {edition.month.stem: edition}
    change.put(_PATH, msgspec.json.encode([editions[stem] for stem in sorted(editions)]))
