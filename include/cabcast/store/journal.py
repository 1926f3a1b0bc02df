"""Every load of a service. A feed may send 35,000 a year, too many for the catalog.

The journal is in pages, chosen by the files' fingerprint, so a load reads and writes only one.
"""

from collections.abc import Sequence

import msgspec
import xxhash

from cabcast.store import paths
from cabcast.store.catalog import Load, Original, Service
from cabcast.store.snapshot import Change, Snapshot

_PAGE_DIGITS = 1


class Journal:
    def __init__(self, snapshot: Snapshot, service: str) -> None:
        self._snapshot, self._service = snapshot, service
        self._entry = snapshot.catalog.services.get(service) or Service()
        # Each load is decoded only if it is asked for.
        self._pages: dict[str, dict[str, msgspec.Raw]] = {}
        self._changed: set[str] = set()

    def find(self, originals: Sequence[Original]) -> Load | None:
        """The load that came from these very bytes, under any name."""
        key = join_fingerprints(originals)
        if found := self._read_page(locate_page(self._service, key)).get(key):
            return msgspec.json.decode(found, type=Load)
        same = (load for load in self._entry.loads if join_fingerprints(load.originals) == key)
        return next(same, None)

    def list_loads(self) -> list[Load]:
        """Oldest first."""
        stored = self._snapshot.list_files(paths.of_service(paths.JOURNAL, self._service))
        pages = map(self._read_page, {*stored, *self._pages})
        decode = msgspec.json.Decoder(Load).decode
        loads = [decode(load) for page in pages for load in page.values()]
        return sorted([*loads, *self._entry.loads], key=lambda load: load.number)

    def add(self, load: Load) -> None:
        if load.feeds:
            key = join_fingerprints(load.originals)
            self._edit_page(key)[key] = msgspec.Raw(msgspec.json.encode(load))
        else:
            self._entry.loads.append(load)
            self._entry.loads.sort(key=lambda each: (each.spans, each.id))

    def remove(self, load: Load) -> None:
        if load in self._entry.loads:
            self._entry.loads.remove(load)
        else:
            key = join_fingerprints(load.originals)
            del self._edit_page(key)[key]

    def save(self, change: Change) -> None:
        for path in sorted(self._changed):
            if self._pages[path]:
                change.put(path, msgspec.json.encode(self._pages[path]))
            else:
                change.drop(path)

    def _edit_page(self, key: str) -> dict[str, msgspec.Raw]:
        self._changed.add(locate_page(self._service, key))
        return self._read_page(locate_page(self._service, key))

    def _read_page(self, path: str) -> dict[str, msgspec.Raw]:
        if path not in self._pages:
            content = self._snapshot.read(path) if self._snapshot.holds(path) else b"{}"
            self._pages[path] = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
        return self._pages[path]


def locate_page(service: str, key: str) -> str:
    return paths.of_service(paths.JOURNAL, service, f"{key[:_PAGE_DIGITS]}.json")


def join_fingerprints(originals: Sequence[Original]) -> str:
    return xxhash.xxh3_128_hexdigest("".join(sorted(f.fingerprint for f in originals)).encode())
