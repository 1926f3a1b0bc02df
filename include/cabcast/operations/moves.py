"""Moves for the files of cabs that lie in the inbox."""

import logging
import time

from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.wording import speaking
from cabcast.filesystem import Location
from cabcast.operations.inbox import drops, troubles
from cabcast.operations.inbox.drops import Drop
from cabcast.operations.inbox.options import read_options
from cabcast.operations.problems import ShownError
from cabcast.operations.pruning import MOVES, prune
from cabcast.operations.wording import OptionsFile, explain_refusal
from cabcast.store import Store, spans
from cabcast.store.coverage.recent import find_complete_until
from cabcast.tables import ReadOptions

log = logging.getLogger(__name__)

FRESH_MINUTES = 30


def publish_moves(store: Store, inbox: Location) -> None:
    """Each file serves once, since its cabs move. One that is old or outdated is only put away."""
    refusals = []
    for folder in drops.list_folders(inbox):
        files = drops.keep_finished(drops.list_drops(inbox, folder, of_cabs=True))
        for drop in files:
            try:
                if drop is files[-1] and time.time() - drop.path.modified() < 60 * FRESH_MINUTES:
                    with speaking(OptionsFile):
                        _plan(store, drop, None if folder == inbox else folder.name)
                else:
                    log.info("%s is too old to move cabs by", troubles.name_in(inbox, drop.path))
            except OutageError:
                raise
            except CabcastError as error:
                reason = explain_refusal(error, folder)
                troubles.set_aside(inbox, drop, reason)
                refusals.append(f"{troubles.name_in(inbox, drop.path)} gave no moves. {reason}")
            else:
                drop.move(drops.DONE, troubles.stamp())
    if refusals:
        raise ShownError("\n".join(refusals))


def _plan(store: Store, drop: Drop, service: str | None) -> None:
    # Loaded here, since most runs find no file.
    from cabcast.api.moves import moves
    from cabcast.operations.daily import save_table
    from cabcast.planning.dispatch import LONGEST_WAIT_SECONDS

    options = read_options(store, drop.path.parent)
    service = store.choose_service(options.loading.get("service", service))
    known_until = store.read(lambda snapshot: find_complete_until(snapshot, service))
    age = store.catalog().city.now() - spans.to_datetime(known_until)
    if age.total_seconds() > LONGEST_WAIT_SECONDS:
        raise CabcastError(f"The demand of {service} is too old to plan by. Send newer trips.")
    # The folder's other options name the columns of its trips.
    reading = ReadOptions(encoding=options.reading.encoding)
    table = moves(store, drop.path, idle=options.idle, service=service, options=reading)
    save_table(store, MOVES, service, table)
    prune(store, service)
