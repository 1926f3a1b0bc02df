"""How far a file shows its feed to be known. The rows after that moment are bookings."""

from cabcast.core.clock import DAY_SECONDS, HOUR_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.orders import State
from cabcast.core.trips import LONGEST_TRIP_SECONDS
from cabcast.core.wording import command
from cabcast.ingestion.matching.agreement import MAX_UTC_OFFSET_HOURS
from cabcast.ingestion.matching.overlap import Overlap
from cabcast.ingestion.staged_load import StagedLoad
from cabcast.store import spans
from cabcast.store.catalog import NEVER
from cabcast.store.database import Database
from cabcast.store.record_files import is_within
from cabcast.store.records import select_state

_HAS_NO_ID = "(id IS NULL OR is_id_shared OR is_id_numbered)"


def find_known_until(database: Database, staged: StagedLoad) -> int:
    """From the rows of the view `staged` that are neither strays nor in the future."""
    roles, is_past = staged.plan.files[0].roles, f"time < {staged.past_until}"
    if not (roles.status or roles.booked or roles.dropoff_time or roles.seconds or roles.minutes):
        [latest] = database.read_row(f"SELECT max(time) FILTER ({is_past}) FROM staged")
    else:
        latest = _find_finished(database, is_past) if roles.status else None
        latest = latest or _find_latest_event(database, is_past, staged.plan.now)
    resolution = DAY_SECONDS if staged.load.step_seconds == DAY_SECONDS else 1
    return NEVER if latest is None else (latest // resolution + 1) * resolution


def count_states(database: Database, known_until: int) -> dict[str, int]:
    state = select_state(str(known_until))
    found = dict(database.run(f"SELECT {state}, count(*) FROM incoming GROUP BY 1"))
    return {state.name.lower(): found.get(state, 0) for state in State}


def settle_bookings(overlap: Overlap) -> None:
    """Of two exports' open bookings with no id, only the newer's stay.

    With --replace, the stored ones that the file lacks go even if they have ids.
    """
    _check_clock(overlap)
    revision, feed, load = overlap.revision, overlap.feed, overlap.revision.load
    is_replaced = revision.staged.answer == "replace"
    if load.start < load.known_until < feed.known_until and not is_replaced:
        revision.ignore(f"""
            FROM incoming WHERE depot = {overlap.depot} AND is_open AND {_HAS_NO_ID}
                AND (time >= {feed.known_until} OR {is_within(feed.seen)})""")
    elif booked_days := revision.writer.list_booked_days():
        # A row with no state may be a trip, so it goes only if the file reaches back to it.
        revision.withdraw(f"""
            FROM ({revision.select_current(spans.list_months(booked_days))})
            ANTI JOIN pairs ON key = old_key
            WHERE feed = {feed.number} AND is_open AND withdrawn_by IS NULL
                AND ({_HAS_NO_ID} OR {is_replaced})
                AND (state = {State.BOOKED} OR time >= {overlap.ours.times[0]})""")


def _check_clock(overlap: Overlap) -> None:
    """If the feed's next export lies wholly in the next hours, it is on another clock than ours."""
    plan, (first, last) = overlap.revision.staged.plan, overlap.ours.times
    follows = overlap.theirs.rows and overlap.feed.known_until <= overlap.theirs.times[1] <= first
    is_just_ahead = plan.now < first <= last < plan.now + MAX_UTC_OFFSET_HOURS * HOUR_SECONDS
    if follows and is_just_ahead and not plan.timezone:
        raise CabcastError(
            f"{plan.name} has only rows in the future by this machine's clock, and there is no "
            "time zone to tell trips from bookings. Set the city's, as in "
            f"{command('configure', timezone='Europe/Lisbon')}."
        )


def _find_finished(database: Database, is_past: str) -> int | None:
    """A booking may be cancelled days ahead, so a cancellation counts only if none is to come."""
    ended, cancelled, coming = database.read_row(f"""
        SELECT max(time) FILTER ({is_past} AND state IN ({State.SERVED}, {State.UNSERVED})),
            max(time) FILTER ({is_past} AND state = {State.CANCELLED}),
            max(time) FILTER (NOT {is_past} OR coalesce(state = {State.BOOKED}, true))
        FROM staged""")
    if coming is not None and (ended is None or coming > ended):
        return ended
    return max(moment for moment in (ended, cancelled) if moment is not None)


def _find_latest_event(database: Database, is_past: str, now: int) -> int | None:
    """The latest booking or drop-off. A street hail has no booking, so its pickup counts."""
    is_timed = f"dropoff_time - time BETWEEN 0 AND {LONGEST_TRIP_SECONDS} AND dropoff_time <= {now}"
    has_come = f"{is_past} AND state IS DISTINCT FROM {State.BOOKED}"
    ended, booked, hailed, latest, last, notice, share_ended = database.read_row(f"""
        SELECT max(if({is_timed}, dropoff_time, time)) FILTER ({is_past} AND dropoff_time NOT NULL),
            max(booked_time) FILTER (booked_time <= least({now}, time + {DAY_SECONDS})),
            max(time) FILTER ({has_come} AND booked_time IS NULL),
            max(time) FILTER ({has_come}),
            max(time), greatest(min(time - booked_time), 0), count(dropoff_time) / count(*)
        FROM staged""")
    hailed = None if booked is None and share_ended > 1 / 2 else hailed
    if not (moments := [moment for moment in (ended, booked, hailed) if moment is not None]):
        return None
    # Rows that end so soon after it are no bookings: the export was cut by pickup time.
    if latest is not None and last - max(moments) <= notice + LONGEST_TRIP_SECONDS:
        moments.append(latest)
    return max(moments)
