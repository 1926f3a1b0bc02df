"""The public handle on a store."""

import errno
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.history import History
from cabcast.core.trips import PICKUPS
from cabcast.core.wording import advise, command, option
from cabcast.filesystem import Location, locate
from cabcast.store import history, paths, side_tables
from cabcast.store.catalog import Catalog
from cabcast.store.measures import Travel, read_travel
from cabcast.store.snapshot import Change, DamagedFileError, Snapshot, defer
from cabcast.store.zone_books import read_service_map, read_service_zones

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import TypeIs

log = logging.getLogger(__name__)

DEFAULT_FOLDER = "cabcast-store"

Answer = TypeVar("Answer")


class Store:
    """The store at `url`, else CABCAST_STORE, else ./cabcast-store. The first write makes it."""

    def __init__(self, url: str | os.PathLike[str] | Location | None = None) -> None:
        if not isinstance(url, str | os.PathLike | Location | None):
            raise CabcastError(
                f"The first argument is a store's folder or URL, not a {type(url).__name__}. Load "
                f"a table with {command('ingest', 'TABLE')}, or give it to `cabcast.forecast`."
            )
        self.root = locate(url or os.environ.get("CABCAST_STORE") or DEFAULT_FOLDER)

    def __repr__(self) -> str:
        return f"Store({str(self.root)!r})"

    def catalog(self) -> Catalog:
        return Snapshot(self.root, _convert).catalog

    def read(self, reader: Callable[[Snapshot], Answer]) -> Answer:
        """Run `reader` on one snapshot, and again if a writer replaces its files meanwhile."""
        while True:
            snapshot = Snapshot(self.root, _convert)
            try:
                return reader(snapshot)
            except DamagedFileError:
                if Snapshot(self.root, _convert).published == snapshot.published:
                    raise

    @contextmanager
    def writing(self) -> Iterator[Change]:
        """Edit the store under its lock. The edits appear together at the end, or never."""
        self.catalog()  # Refuses a store that cannot be opened before anything is made in it.
        with (self.root / paths.LOCK).locked(), closing(Change(self.root, _convert)) as change:
            try:
                change.adopt_deferred()
                yield change
                change.publish()
            except BaseException:
                change.abandon()
                raise

    def keep(
        self, path: str, content: bytes, what: str, then: Callable[[Change], None] | None = None
    ) -> None:
        """Store a by-product of a command that only reads, if that is possible. It never waits.

        While another command holds the lock, the file is left for that one to publish. Otherwise
        `then` may go on with the same change. Where the store cannot be written, a message says
        that `what` (such as "The report") is not kept.
        """
        try:
            if (self.root / paths.LOCK).is_locked():
                defer(self.root, path, content)
                return
            with self.writing() as change:
                change.put(path, content)
                if then:
                    then(change)
        except (OSError, OutageError) as error:
            if getattr(error, "errno", None) in (errno.EACCES, errno.EPERM, errno.EROFS):
                log.info("%s is not kept in the store, which is read-only.", what)
            else:
                log.warning("%s is not kept in the store. %s", what, error)

    def finish_interrupted_change(self) -> None:
        """Move to their usual names the files that a killed writer published but left waiting."""
        if (self.root / paths.PENDING).exists():
            with self.writing():
                pass

    def choose_service(self, name: str | None = None) -> str:
        """The service called `name`, or the only one."""
        services = self.catalog().list_services()
        if not services:
            usual = (
                f"Load trips or counts with {command('ingest', 'PATH')}, or name another store "
                f"with {option('store')}"
            )
            advice = advise("load demand", usual)
            raise CabcastError(f"The store {self.root} holds no demand yet. {advice}.")
        if name is None and len(services) == 1:
            return services[0]
        if name is not None and paths.name_service(name) in services:
            return paths.name_service(name)
        problem = "several services" if name is None else f"no service called {name!r}"
        raise CabcastError(
            f"The store holds {problem}. Choose one with {option('service')}: "
            f"{', '.join(services)}."
        )

    def history(
        self, service: str | None = None, hourly: bool = False, measure: str = PICKUPS
    ) -> History:
        """`measure` is pickups, dropoffs, revenue or cab-hours."""
        chosen = self.choose_service(service)
        return self.read(lambda snapshot: history.read_history(snapshot, chosen, hourly, measure))

    def travel(self, service: str | None = None) -> Travel:
        """The usual minutes, and the share of trips, from each zone to each other."""
        chosen = self.choose_service(service)
        return self.read(lambda snapshot: read_travel(snapshot, chosen))

    def series(
        self, service: str | None, zone: str, step_seconds: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """A zone's times and pickups: NaN where unknown, excluded, or at a clock change."""
        chosen = self.choose_service(service)
        return self.read(lambda snapshot: history.read_series(snapshot, chosen, zone, step_seconds))

    def zones(self, service: str | None = None) -> side_tables.ZoneBook:
        """The names and shapes of a service's zones or, with no service, all that are stored."""
        if service is None:
            return self.read(side_tables.read_zones)
        return self.read(lambda snapshot: read_service_map(snapshot, service))

    def zone_names(self, service: str) -> dict[str, str]:
        return self.read(lambda snapshot: read_service_zones(snapshot, service)).names_by_id


def _convert(snapshot: Snapshot, content: bytes) -> None:
    from cabcast.store.migration import convert  # Imported late, since only an old store needs it.

    convert(snapshot, content)


StoreLike = Store | str | os.PathLike[str] | None


def open_store(store: StoreLike) -> Store:
    return store if isinstance(store, Store) else Store(store)


def is_frame(given: object) -> "TypeIs[pd.DataFrame]":
    """Anything that cannot name a store is taken for a table."""
    return not isinstance(given, Store | str | os.PathLike | Location | None)
