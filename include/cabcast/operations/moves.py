"""Moves for the files of cabs that lie in the inbox."""

import datetime as dt
import logging

import msgspec

from cabcast.core.errors import CabcastError, OutageError
from cabcast.core.wording import speaking
from cabcast.filesystem import Location
from cabcast.operations.health import ask_for_timezone
from cabcast.operations.inbox import drops, troubles
from cabcast.operations.inbox.options import FolderOptions, read_options
from cabcast.operations.notes import MOVES_ORIGIN, MovesOrigin
from cabcast.operations.problems import ShownError
from cabcast.operations.results import MOVES
from cabcast.operations.wording import OptionsFile, explain_refusal
from cabcast.store import Store, spans
from cabcast.store.delays import find_complete_until

log = logging.getLogger(__name__)


def publish_moves(store: Store, inbox: Location) -> None:
    """Plan by each folder's newest file of cabs. A file serves once, since its cabs move."""
    refusals = [r for folder in drops.list_folders(inbox) if (r := _serve(store, inbox, folder))]
    if refusals:
        raise ShownError("\n".join(refusals))


def _serve(store: Store, inbox: Location, folder: Location) -> str | None:
    """Why the folder's newest file was set aside, if it was."""
    try:
        options = read_options(store, folder)
        finished = drops.keep_finished(drops.list_drops(inbox, folder))
        files = [drop for drop in finished if options.lists_cabs(drop.path)]
    except OutageError:
        raise
    except (CabcastError, OSError):
        return None  # The files wait. `empty_inbox` reports the folder.
    if not files:
        return None
    *outdated, newest = files
    for drop in outdated:
        drop.move(drops.DONE, troubles.stamp())
    options.set_city(store)
    if request := ask_for_timezone(store.catalog()):
        log.warning("Time zone: %s", request)
        return None
    try:
        with speaking(OptionsFile):
            _plan(store, newest.path, options, None if folder == inbox else folder.name)
    except OutageError:
        raise
    except CabcastError as error:
        reason = explain_refusal(error, folder)
        if problem := troubles.set_aside(inbox, newest, reason):
            troubles.report(problem)
        return f"{troubles.name_in(inbox, newest.path)} gave no moves. {reason}"
    newest.move(drops.DONE, troubles.stamp())
    return None


def _plan(store: Store, file: Location, options: FolderOptions, service: str | None) -> None:
    # Loaded here, since most runs find no file.
    from cabcast.api.planning import plan_for_cabs
    from cabcast.planning.dispatch import LONGEST_WAIT_SECONDS

    service = store.choose_service(options.loading.get("service", service))
    origin = MovesOrigin(file.name, dt.datetime.fromtimestamp(int(file.modified()), dt.UTC))
    if not origin.is_fresh:
        log.warning("%s is %d minutes old, so it gives no moves.", file.name, origin.minutes_old)
        shown = store.read(lambda snapshot: MOVES_ORIGIN.read(snapshot, service))
        if not (shown and shown.is_fresh):
            MOVES_ORIGIN.write(store, service, origin)
        return
    known_until = store.read(lambda snapshot: find_complete_until(snapshot, service))
    age = store.catalog().city.now() - spans.to_datetime(known_until)
    if age.total_seconds() > LONGEST_WAIT_SECONDS:
        raise CabcastError(f"The demand of {service} is too old to plan by. Send newer trips.")
    plan = plan_for_cabs(store, service, file, None, options.idle, options.reading_cabs)
    origin = msgspec.structs.replace(origin, is_planned=True, warnings=plan.warnings)
    with store.writing() as change:
        MOVES.put(change, service, plan.table)
        MOVES_ORIGIN.put(change, service, origin)
