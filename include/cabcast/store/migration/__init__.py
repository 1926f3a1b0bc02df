"""The one reader of stores of format versions 1 and 2.

Their files are converted in memory as they are read, so a store that cannot be written still
opens. The next change publishes the converted files in its one atomic step.
"""

from collections.abc import Callable
from functools import partial

from cabcast.store import paths
from cabcast.store.migration import loads, results
from cabcast.store.migration.bookings import replay_loads, set_future_apart
from cabcast.store.migration.records import OldRecords
from cabcast.store.snapshot import Snapshot


def convert(snapshot: Snapshot, content: bytes) -> None:
    """Gives the snapshot a new catalog, and what makes each file that differs from the stored."""
    read = snapshot.read_published
    catalog, unjournalled = loads.convert_catalog(content)
    stored = list(catalog.checksums)
    converters: dict[str, Callable[[], bytes]] = {
        path: partial(converter, read, path)
        for path in stored
        if (converter := results.find_converter(path, catalog))
    }
    for service, entry in catalog.services.items():
        pages = [
            read(n) for n in stored if n.startswith(paths.of_service(paths.JOURNAL, service) + "/")
        ]
        replay_loads(entry.feeds, pages, unjournalled[service], catalog.city.timezone)
        records = OldRecords(service, unjournalled[service], stored, read)
        converters |= records.list_converters(entry)
        converters |= loads.list_pages(service, unjournalled[service], stored, read, records)
        converters |= results.list_track_record(catalog, service, stored, read)
    catalog.checksums = dict.fromkeys(converters, "") | catalog.checksums
    snapshot.catalog, snapshot.converters = catalog, converters
    set_future_apart(snapshot)
