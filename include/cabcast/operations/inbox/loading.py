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
from cabcast.operations.notices import notify
from cabcast.operations.problems import Problem, ShownError
from cabcast.operations.wording import OptionsFile, explain_refusal
from cabcast.store import Store

log = logging.getLogger(__name__)

_LOCK = "inbox.lock"


def empty_inbox(
    store: Store, inbox: Location, since: dt.datetime | None = None, reminds: bool = True
) -> None:
    """Ingest each file, oldest first, and move it out of the way. Then fail if any was left out.

    What an earlier try has set aside counts too, back to `since`. `reminds` sends a notice of each
    folder that waits, which a frequent run would send again and again.
    """
    since = since or dt.datetime.now(dt.UTC)
    emptying = _Emptying(store, inbox)
    with (store.root / _LOCK).locked():  # Two DAGs empty the inbox, and may meet.
        refused = [drop for drop in emptying.find_drops() if emptying.take(drop)]
        # Each gets a second try, since trips may have come just before the shapes that they need.
        for drop in refused:
            if reason := emptying.take(drop):
                emptying.set_aside(drop, reason)
    for folder in emptying.waiting if reminds else ():
        _report(folder)
    if emptying.outages:
        raise OutageError("\n".join(emptying.outages.values()))
    set_aside = [p for p in troubles.list_troubles(store, inbox) if p.since and p.since >= since]
    if left_out := emptying.waiting + set_aside:
        raise ShownError(
            "\n".join(f"{each.subject} is not loaded. {each.text}" for each in left_out)
        )


@dataclass
class _Emptying:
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
                _report(problem)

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


def _report(problem: Problem) -> None:
    notify(f"{problem.subject} is not loaded. {problem.text}")
