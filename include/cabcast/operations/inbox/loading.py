"""From the inbox into the store. One folder's trouble stops no other."""

import datetime as dt
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.wording import speaking
from cabcast.filesystem import Location
from cabcast.operations.inbox import drops, troubles
from cabcast.operations.inbox.drops import Drop
from cabcast.operations.inbox.options import FolderOptions, read_options
from cabcast.operations.problems import Problem, ShownError
from cabcast.operations.wording import OptionsFile, explain_refusal
from cabcast.store import Store

log = logging.getLogger(__name__)

_LOCK = "inbox.lock"


def empty_inbox(
    store: Store, inbox: Location, since: dt.datetime | None = None, reminds: bool = True
) -> None:
    """Ingest each file, oldest first, and move it out of the way. Then fail if any was left out.

    Files that were set aside since `since`, by an earlier try, also fail it. `reminds` sends a
    notice of each folder that waits. A frequent run turns it off, so as not to repeat the notice.
    """
    since = since or dt.datetime.now(dt.UTC)
    loader = _InboxLoader(store, inbox)
    with (store.root / _LOCK).locked():  # Two DAGs empty the inbox, perhaps at once.
        refused = [drop for drop in loader.find_drops() if loader.take(drop)]
        # Each gets a second try, since trips may have come just before the shapes that they need.
        for drop in refused:
            if reason := loader.take(drop):
                loader.set_aside(drop, reason)
    for folder in loader.waiting if reminds else ():
        troubles.report(folder)
    if loader.outages:
        raise OutageError("\n".join(loader.outages.values()))
    set_aside = [p for p in troubles.list_troubles(store, inbox) if p.since and p.since >= since]
    if left_out := loader.waiting + set_aside:
        raise ShownError(
            "\n".join(f"{each.subject} is not loaded. {each.text}" for each in left_out)
        )


@dataclass
class _InboxLoader:
    store: Store
    inbox: Location
    options: dict[Location, FolderOptions] = field(default_factory=dict)
    waiting: list[Problem] = field(default_factory=list)
    outages: dict[Location, str] = field(default_factory=dict)  # by folder

    def find_drops(self) -> list[Drop]:
        found = []
        for folder in drops.list_folders(self.inbox):
            try:
                if own := drops.list_drops(self.inbox, folder):
                    self.options[folder] = read_options(self.store, folder)
                    found += own
            except OutageError:
                raise
            except (CabcastError, OSError) as error:
                self.waiting.append(troubles.describe_waiting_folder(self.inbox, folder, error))
        return drops.keep_finished(found)

    def take(self, drop: Drop) -> str | None:
        """Why the drop was refused, if it was."""
        folder = drop.path.parent
        if folder in self.outages:
            return None  # A later file may correct the one that waits, so it must not go first.
        with self._holding_folder(drop), speaking(OptionsFile):
            try:
                service = None if folder == self.inbox else folder.name
                if self.options[folder].lists_cabs(drop.path):
                    return None  # It stays for `publish_moves`.
                self.options[folder].load(self.store, drop.path, service)
            except (CabcastError, PermissionError) as error:
                if not _is_files_fault(error, drop):
                    raise
                return explain_refusal(error, folder)
            drop.move(drops.DONE, troubles.stamp())
        return None

    def set_aside(self, drop: Drop, reason: str) -> None:
        with self._holding_folder(drop):
            if problem := troubles.set_aside(self.inbox, drop, reason):
                troubles.report(problem)

    @contextmanager
    def _holding_folder(self, drop: Drop) -> Iterator[None]:
        """A fault that is not the file's leaves it in place, and the other folders go on."""
        try:
            yield
        except Exception as error:
            name = troubles.name_in(self.inbox, drop.path)
            log.exception("%s stays in the inbox", name)
            self.outages[drop.path.parent] = f"{name} stays in the inbox. {error}"


def _is_files_fault(error: Exception, drop: Drop) -> bool:
    if isinstance(error, PermissionError):
        return str(error.filename).startswith(str(drop.path.path))
    return not isinstance(error, OutageError)
