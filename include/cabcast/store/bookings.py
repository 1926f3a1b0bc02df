"""A service's single orders, read from its records: for the forecasts, and for the report."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cabcast.core.blocks import split_blocks
from cabcast.core.clock import DAY_SECONDS, FOREVER
from cabcast.core.columns import concatenate
from cabcast.core.counts import Grid, concatenate_counts
from cabcast.core.history import History
from cabcast.core.orders import REQUESTS, Bookings, OrderBook, State
from cabcast.core.trips import NO_TIME, PICKUPS
from cabcast.store import spans
from cabcast.store.catalog import BOOKING_TIMES, OPEN_BOOKINGS, Span
from cabcast.store.demand import list_zones
from cabcast.store.records import LiveRecords, read_records
from cabcast.store.snapshot import Snapshot

_KEPT_STATES = {PICKUPS: [State.SERVED], REQUESTS: [State.SERVED, State.UNSERVED]}
_LOOKBACK_DAYS = 240  # the days that calibrate a forecast's bands, and the history that they need


def read_orders(snapshot: Snapshot, service: str, days: list[Span]) -> Iterator[LiveRecords]:
    """The trip logs' rows on these days, each in the state that it is in now."""
    feeds = snapshot.catalog.services[service].feeds
    of_trips = [feed.number for feed in feeds if feed.kind == "trips"]
    for rows in read_records(snapshot, service, days):
        yield rows.select(np.isin(rows.feed, of_trips))


def read_booked(snapshot: Snapshot, service: str, step: int, window: Span) -> Iterator[Grid]:
    """The open bookings, from the last known day or the first that has any, to the last."""
    entry, zones = snapshot.catalog.services[service], list_zones(snapshot, service)
    opened = entry.order_days.get(OPEN_BOOKINGS, [])
    days = spans.unite([*opened, (entry.covered[-1][1] - DAY_SECONDS, entry.covered[-1][1])])
    orders = read_orders(snapshot, service, spans.clip(opened, window))
    parts = [rows.to_counts(rows.state == State.BOOKED) for rows in orders]
    booked = concatenate_counts([part.select(part.pickups) for part in parts]).recode(zones)
    extent = spans.clip([(days[0][0], days[-1][1])], window) or [(0, 0)]
    times = np.arange(*extent[0], step)
    return (
        Grid(own.view("M8[s]"), zones, booked.to_grid(own.min(initial=FOREVER), len(own), step))
        for own in (times[block] for block in split_blocks(len(times), len(zones)))
    )


def add_bookings(
    snapshot: Snapshot, history: History, measure: str = PICKUPS, start: dt.date | None = None
) -> History:
    """Attach the order book for forecasts from `start`, by default the history's last day."""
    entry = snapshot.catalog.services[history.service]
    timed, opened = (entry.order_days.get(name, []) for name in (BOOKING_TIMES, OPEN_BOOKINGS))
    last_day = history.days[-1].item()
    first = spans.to_seconds(min(start or last_day, last_day)) - _LOOKBACK_DAYS * DAY_SECONDS
    days = spans.clip(spans.unite([*timed, *opened]), (first, FOREVER))
    if measure not in _KEPT_STATES or not days:
        return history
    known_until = max(end for _, end in entry.list_seen())
    parts = [
        _list_bookings(rows, _KEPT_STATES[measure], known_until).recode(history.zones)
        for rows in read_orders(snapshot, history.service, days)
    ]
    bookings = concatenate(parts)
    last_loaded = max(feed.loaded_until for feed in entry.feeds)
    made = bookings.booked_times
    as_of = max(known_until, int(made.max(where=made < last_loaded, initial=NO_TIME)) + 1)
    # Whatever is open was made by then, even if the log does not say when.
    made = np.where(bookings.is_open & ((made == NO_TIME) | (made >= as_of)), as_of - 1, made)
    bookings = replace(bookings, booked_times=made)
    is_ahead = (made != NO_TIME) & (bookings.times >= made)
    bookings = bookings.select((bookings.zone_codes >= 0) & (is_ahead | bookings.is_open))
    first_time = max(timed[0][0], days[0][0]) if timed else as_of
    return replace(history, order_book=OrderBook(bookings, as_of, first_time))


def _list_bookings(rows: LiveRecords, kept_states: list[State], known_until: int) -> Bookings:
    """A booking whose time has passed without a new state is no longer open."""
    wanted = np.where(rows.wanted_times == NO_TIME, rows.times, rows.wanted_times)
    is_open = (rows.state == State.BOOKED) & (rows.times >= known_until)
    is_kept = np.isin(rows.state, kept_states)
    every = Bookings(rows.zones, rows.zone_codes, wanted, rows.booked_times, is_open, is_kept)
    return every.select(is_open | (rows.booked_times != NO_TIME))
